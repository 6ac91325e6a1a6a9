// Folds a `Batch` whose segments are long, with no tile in shared memory. The warps cut the batch
// into equal parts, as the blocks do the whole, and each streams through the segments of its part.
#pragma once

#include <primjit/collective/search.cuh>
#include <primjit/primitives/segmented_fold/batch_gpu.cuh>
#include <primjit/primitives/segmented_fold/pieces_gpu.cuh>
#include <primjit/primitives/segmented_fold/range_gpu.cuh>

namespace primjit::gpu {

/// What a segment costs a warp apart from its items, in units of the cost of one item.
inline constexpr int warp_overhead = 256;

/// Whether the share's part of the batch has that many items for each of its segments.
template <class Job>
PJ_INLINE bool has_long_portions(const Batch<Job>& batch) {
  return batch.end() - batch.begin() > (batch.last_owner() - batch.first_owner()) * warp_overhead;
}

/// Returns the fold of the share's part of the calling thread's segment, if that has any items.
/// All threads call it; it passes one barrier.
template <class Job, class Fold = FoldOf<Job>>
PJ_INLINE auto fold_long_portions(const Fold& fold, const Batch<Job>& batch,
                                  typename Pieces<Job, Fold>::Storage& storage) {
  constexpr int lanes = lesser(Job::threads, Warp::size);
  // A short last warp has no part.
  constexpr int warps = Job::threads / lanes;
  const int t = platform::thread_index();
  const int warp = detail::BlockTeam<Job::threads>::warp_index();
  // By warp: its fold of a segment that continues from the warp before, marked by the owner plus 1.
  auto& heads = storage.totals.of;

  if (warp < warps) {
    const int first = batch.first_owner();
    const int last = batch.last_owner();
    const auto overhead_before = [&](int owner) { return (owner - first) * warp_overhead; };
    const auto each = static_cast<i64>(
        divide_up<u64>(batch.end() - batch.begin() + overhead_before(last), warps));
    const i64 begin = batch.begin() + warp * each;
    if (Warp::rank() == 0) heads[warp].mark = 0;
    int owner = detail::partition_point(
        first, last, [&](int k) { return batch.end_of(k) + overhead_before(k) <= begin; });
#pragma unroll 1
    for (; owner <= last; ++owner) {
      const i64 start =
          batch.start_of(owner) > batch.begin() ? batch.start_of(owner) : batch.begin();
      const i64 low = begin - overhead_before(owner);
      if (start >= low + each) break;
      const i64 from = start > low ? start : low;
      const i64 to = lesser(lesser(batch.end_of(owner), batch.end()), low + each);
      if (from >= to) continue;
      const i64 index = batch.index(owner, from);
      const ChunkedRange<Job> range{fold, batch.number(owner), index - batch.position(owner, from),
                                    computed_once(index), computed_once(to - from)};
      const auto total = gpu::fold_range(range, {Warp::rank(), lanes}, range.chunks);
      if (Warp::rank() > 0) continue;
      if (from == start) {
        storage.folds[owner] = total;
      } else {
        heads[warp] = {owner + 1, total};
      }
    }
  }
  platform::barrier();
  typename Fold::Value total{};
  if (const Portion own = batch.portion(t); own.from < own.to) total = storage.folds[t];
#pragma unroll 1
  for (int w = 1; w < warps; ++w) {
    if (heads[w].mark == t + 1) total = fold.op(total, heads[w].fold);
  }
  return total;
}

}  // namespace primjit::gpu
