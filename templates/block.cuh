// Every block algorithm. A kernel compiles sooner if it includes only those that it uses.
#pragma once

#include <primjit/block/difference.cuh>
#include <primjit/block/discontinuity.cuh>
#include <primjit/block/exchange.cuh>
#include <primjit/block/histogram.cuh>
#include <primjit/block/load.cuh>
#include <primjit/block/merge_sort.cuh>
#include <primjit/block/radix_rank.cuh>
#include <primjit/block/radix_sort.cuh>
#include <primjit/block/reduce.cuh>
#include <primjit/block/run_length.cuh>
#include <primjit/block/scan.cuh>
#include <primjit/block/shuffle.cuh>
#include <primjit/block/store.cuh>
#include <primjit/block/threads.cuh>
