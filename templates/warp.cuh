// Every warp algorithm. A kernel compiles sooner if it includes only those that it uses.
#pragma once

#include <primjit/warp/difference.cuh>
#include <primjit/warp/discontinuity.cuh>
#include <primjit/warp/exchange.cuh>
#include <primjit/warp/histogram.cuh>
#include <primjit/warp/lanes.cuh>
#include <primjit/warp/load.cuh>
#include <primjit/warp/merge_sort.cuh>
#include <primjit/warp/radix_rank.cuh>
#include <primjit/warp/radix_sort.cuh>
#include <primjit/warp/reduce.cuh>
#include <primjit/warp/run_length.cuh>
#include <primjit/warp/scan.cuh>
#include <primjit/warp/segmented_reduce.cuh>
#include <primjit/warp/shuffle.cuh>
#include <primjit/warp/store.cuh>
