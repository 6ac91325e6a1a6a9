// Segmented sort and argsort of numbers on the CPU. One thread sorts a short segment in its caches,
// and long segments go through the rounds of a sample sort.
#pragma once

#include <primjit/grid/range_cpu.cuh>
#include <primjit/primitives/segmented_sort/segment_work.cuh>
#include <primjit/primitives/sort/row_sort_cpu.cuh>
#include <primjit/primitives/sort/sample_sort_cpu.cuh>

namespace primjit::cpu {

/// Where a segment of numbers comes from and goes to.
struct SegmentEnds {
  template <class Job>
  PJ_INLINE static SegmentPass<Job> pass(const Job& job, const abi::SortRange& range) {
    if constexpr (Job::tuning.top_k) {
      const i64 to = primjit::result_origin(job, range.segment, range.begin);
      return {job, range.segment, {range.begin, 0, to}};
    } else {
      const abi::SegmentSortStep& step = job.step();
      return {job,
              range.segment,
              {range.begin, range.base, range.base},
              step.source,
              step.transposed ? step.even : abi::SortArrays{}};
    }
  }
  PJ_INLINE static i64 wanted(const auto& job, i64 results) {
    return primjit::wanted(job, results);
  }
};

/// Asks for the lines of the items that follow these, so that they arrive during a sort.
template <class Job>
PJ_INLINE void prefetch_following(const Job& job, i64 begin, i64 count) {
  constexpr int line = 64 / sizeof(typename Job::Value);
  if (count > 1024 || primjit::stride_of(job) != 1) return;
#pragma nounroll
  for (i64 i = begin; i < begin + count; i += line) {
    cpu::read_ahead<line>(job, i, 8192);
    if constexpr (Job::plain_store) cpu::read_ahead<line>(job.code.pj_output() + i, 8192);
  }
}

/// Sorts short rows of one size side by side, and returns how many it has taken.
template <class Job, class Room>
PJ_INLINE int sort_joined_rows(const SampleSort<Job, SegmentEnds>& sort, Room& room, i64 segment,
                               int rows, int size) {
  // So many stay in the first cache.
  const int batch = lesser(rows, 1024 / size) / sort_lanes * sort_lanes;
  if (batch == 0) return 0;
  const abi::SortRange range{.segment = segment, .begin = segment * size, .base = segment * size};
  sort.read(range, 0, batch * size, room.items());
  if constexpr (Job::tuning.payload.argsort) {
    using Position = typename Job::Result;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int p = size; p < batch * size; ++p)
      room.items().payload[p] = static_cast<Position>(room.items().payload[p - size]);
  }
  cpu::sort_rows(room.sorter, room.items(), room.spare(), i64{batch} * size, size);
  sort.write(range, 0, batch * size, room.spare());
  return batch;
}

/// Sorts the short segments, and leaves the long ones to the rounds.
template <class Job>
  requires(!Job::tuning.top_k)
PJ_INLINE void sort_numbers(const Job& job, platform::Block block) {
  using Sort = SampleSort<Job, SegmentEnds>;
  const Sort sort(job);
  const abi::SegmentSortStep& step = job.step();
  const LongSegments list(job, step.merging);
  for (u32 index = block.index; index < list.size(); index += block.grid) {
    const abi::LongSegment entry = list[index];
    sort.put_off(
        {.segment = entry.segment, .begin = entry.begin, .base = entry.base, .size = entry.size});
  }
  typename Sort::template Room<Sort::cached_items> room(step.begin_bit, step.end_bit);
  const i64 tasks = Pieces<Job>::tasks(job);
  for (i64 task = list.tiles() + block.index; task < tasks; task += block.grid) {
    const Pieces<Job> pieces(job, task);
    for (int piece = 0; piece < pieces.count;) {
      const auto [bases, size] = pieces[piece];
      const i64 segment = pieces.segment(piece);
      const int joined =
          step.joins_rows && size > 1
              ? cpu::sort_joined_rows(sort, room, segment, pieces.count - piece, size)
              : 0;
      if (joined == 0 && size > 0) {
        const abi::SortRange range{.segment = segment, .begin = bases.begin, .base = bases.to};
        sort.read(range, 0, size, room.items());
        cpu::prefetch_following(job, bases.begin, size);
        sort.write(range, 0, size, room.sort(size));
      }
      piece += joined == 0 ? 1 : joined;
    }
  }
}

template <class Job>
PJ_INLINE void sort_sample(const Job& job, platform::Block block) {
  SampleSort<Job, SegmentEnds>(job).sample(block);
}

template <class Job>
PJ_INLINE void sort_distribute(const Job& job, platform::Block block) {
  SampleSort<Job, SegmentEnds>(job).distribute(block);
}

template <class Job>
PJ_INLINE void sort_collect(const Job& job, platform::Block block) {
  SampleSort<Job, SegmentEnds>(job).collect(block);
}

}  // namespace primjit::cpu
