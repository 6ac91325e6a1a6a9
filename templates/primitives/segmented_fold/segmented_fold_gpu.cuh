// Segmented reduce, scan, argmin and argmax. Each form of segments has kernels of its own, and a
// binary has those that its request's `segment_form` leaves possible.
#pragma once

#include <primjit/primitives/segmented_fold/columns_gpu.cuh>
#include <primjit/primitives/segmented_fold/offsets_gpu.cuh>
#include <primjit/primitives/segmented_fold/row_scan_gpu.cuh>
#include <primjit/primitives/segmented_fold/rows_gpu.cuh>

// Asks for three resident blocks, which leaves 80 registers to each thread of a block of 256.
#undef PJ_RESIDENT_BLOCKS
#define PJ_RESIDENT_BLOCKS(threads) ((threads) <= 256 && sizeof(pj_Value) <= 8 ? 3 : 1)
