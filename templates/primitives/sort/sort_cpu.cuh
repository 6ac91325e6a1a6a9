// Sort and argsort on the CPU. Numbers take a sample sort, or one counting pass if they have one
// byte. Keys with a `compare` take the same passes as on a GPU.
#pragma once

#include <primjit/primitives/sort/merge_sort_cpu.cuh>
#include <primjit/primitives/sort/radix_sort_cpu.cuh>
#include <primjit/primitives/sort/sample_sort_cpu.cuh>

namespace primjit::cpu {

/// A plain sort has one segment.
struct WholeArray {
  template <class Job>
  PJ_INLINE static SortPass<Job> pass(const Job& job, const abi::SortRange& /*range*/) {
    return SortPass<Job>(job);
  }
  PJ_INLINE static i64 wanted(const auto& /*job*/, i64 results) { return results; }
};

/// The whole sort of numbers that fit a tile, and the start of one of more.
template <class Job>
PJ_INLINE void sort_numbers(const Job& job, platform::Block) {
  using Sort = SampleSort<Job, WholeArray>;
  const Sort sort(job);
  const abi::SortRange all{.size = job.size()};
  if (all.size > Sort::tile_items) return sort.put_off(all);
  const int count = static_cast<int>(all.size);
  typename Sort::template Room<Sort::tile_items> room(job.step().begin_bit, job.step().end_bit);
  sort.read(all, 0, count, room.items());
  sort.write(all, 0, count, room.sort(count));
}

template <class Job>
PJ_INLINE void sort_sample(const Job& job, platform::Block block) {
  SampleSort<Job, WholeArray>(job).sample(block);
}

template <class Job>
PJ_INLINE void sort_distribute(const Job& job, platform::Block block) {
  SampleSort<Job, WholeArray>(job).distribute(block);
}

template <class Job>
PJ_INLINE void sort_collect(const Job& job, platform::Block block) {
  SampleSort<Job, WholeArray>(job).collect(block);
}

/// Moves large values once, after their indices have been sorted.
template <class Job>
PJ_INLINE void sort_gather(const Job& job, platform::Block block) {
  const auto* const indices = static_cast<const i64*>(job.step().payload);
  const Range range = cpu::range_of(job, block);
  for (i64 i = range.begin; i < range.end; ++i) {
    job.arguments.values_out[i] = job.arguments.values[indices[i]];
  }
}

}  // namespace primjit::cpu
