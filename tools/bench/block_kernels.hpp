// Small kernels around one block algorithm each, on the public library and on CUB.
#pragma once

#include <array>
#include <string>

#include "primjit/kernel.hpp"

namespace primjit::bench {

struct BlockKernel {
  struct Side {
    const char* header;
    const char* body;
  };

  const char* name;
  const char* type;
  /// As `primjit bench library` gives it for CUB 3.0 on sm_90. The tests hold ours against it.
  int cub_registers;
  Side ours;
  Side cub;

  /// Both sides load and store by the same plain loops, so only the algorithm differs.
  std::string source(const Side& side) const {
    return std::string("#include <") + side.header + ">\nusing T = " + type + R"cuda(;
extern "C" __global__ void __launch_bounds__(256) tile(T* data, int* more) {
  const unsigned first = (blockIdx.x * 256 + threadIdx.x) * 8;
  T items[8];
  for (int k = 0; k < 8; ++k) items[k] = data[first + k];
)cuda" + side.body +
           R"cuda(
  for (int k = 0; k < 8; ++k) data[first + k] = items[k];
})cuda";
  }

  Kernel request() const {
    return {.source = source(ours),
            .name = "tile",
            .params = {{"data", Type::pointer_to(type[0] == 'f' ? f32 : i32)},
                       {"more", Type::pointer_to(i32)}}};
  }
};

inline constexpr std::array<BlockKernel, 5> block_kernels{{
    {"block reduce",
     "float",
     16,
     {"primjit/block/reduce.cuh", R"cuda(
  __shared__ primjit::block::ReduceScratch<T, 256> scratch;
  const T total = primjit::block::reduce_to_first(scratch, items, primjit::Sum{});
  if (threadIdx.x == 0) data[first] = total;
  return;)cuda"},
     {"cub/block/block_reduce.cuh", R"cuda(
  using Reduce = cub::BlockReduce<T, 256>;
  __shared__ Reduce::TempStorage scratch;
  const T total = Reduce(scratch).Sum(items);
  if (threadIdx.x == 0) data[first] = total;
  return;)cuda"}},
    {"block scan",
     "float",
     27,
     {"primjit/block/scan.cuh", R"cuda(
  __shared__ primjit::block::ScanScratch<T, 256> scratch;
  primjit::block::inclusive_scan(scratch, items, primjit::Sum{});)cuda"},
     {"cub/block/block_scan.cuh", R"cuda(
  using Scan = cub::BlockScan<T, 256, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scratch;
  Scan(scratch).InclusiveSum(items, items);)cuda"}},
    {"block radix sort",
     "int",
     62,
     {"primjit/block/radix_sort.cuh", R"cuda(
  __shared__ primjit::block::RadixSortScratch<T, 256, 8> scratch;
  primjit::block::radix_sort(scratch, items);)cuda"},
     {"cub/block/block_radix_sort.cuh", R"cuda(
  using Sort = cub::BlockRadixSort<T, 256, 8>;
  __shared__ Sort::TempStorage scratch;
  Sort(scratch).Sort(items);)cuda"}},
    {"block radix sort of pairs",
     "float",
     64,
     {"primjit/block/radix_sort.cuh", R"cuda(
  __shared__ primjit::block::RadixSortScratch<T, 256, 8, int> scratch;
  int values[8];
  for (int k = 0; k < 8; ++k) values[k] = more[first + k];
  primjit::block::radix_sort_pairs(scratch, items, values);
  for (int k = 0; k < 8; ++k) more[first + k] = values[k];)cuda"},
     {"cub/block/block_radix_sort.cuh", R"cuda(
  using Sort = cub::BlockRadixSort<T, 256, 8, int>;
  __shared__ Sort::TempStorage scratch;
  int values[8];
  for (int k = 0; k < 8; ++k) values[k] = more[first + k];
  Sort(scratch).Sort(items, values);
  for (int k = 0; k < 8; ++k) more[first + k] = values[k];)cuda"}},
    {"block merge sort",
     "int",
     26,
     {"primjit/block/merge_sort.cuh", R"cuda(
  __shared__ primjit::block::MergeSortScratch<T, 256, 8> scratch;
  primjit::block::merge_sort(scratch, items);)cuda"},
     {"cub/block/block_merge_sort.cuh", R"cuda(
  using Sort = cub::BlockMergeSort<T, 256, 8>;
  __shared__ Sort::TempStorage scratch;
  Sort(scratch).Sort(items, [](T a, T b) { return a < b; });)cuda"}},
}};

}  // namespace primjit::bench
