// Merge sort on the CPU: each block sorts a tile in cache, and in each later pass fills one tile
// of the result, from pieces that a search along the merge path has found.
#pragma once

#include <primjit/primitives/sort/sort_buffer_cpu.cuh>
#include <primjit/primitives/sort/sort_pass.cuh>

namespace primjit::cpu {

/// Merges `keys[left, left_end)` and `keys[right, right_end)`, and calls `take(place, index)` once
/// for each place of the result. No branch depends on a comparison, and the two ends of the result
/// are filled at once, since each is a chain of dependent loads.
///
/// If `less` is not an ordering, the two ends could take the same item, so they stop before they
/// meet. With `Retakes`, which is faster for short ranges, they go on. If they have then crossed,
/// `take` is called again for each place, and the ranges are only joined.
template <bool Retakes = false, class Key, class Less, class Take>
PJ_INLINE void merge_ranges(const Key* keys, i64 left, i64 left_end, i64 right, i64 right_end,
                            const Less& less, Take take) {
  const i64 count = left_end - left + right_end - right;
  const i64 steps = lesser(left_end - left, right_end - right);
  if (steps < 16 || less(keys[right], keys[left_end - 1])) {
    i64 a = left;
    i64 b = right;
    i64 a_last = left_end - 1;
    i64 b_last = right_end - 1;
    i64 p = 0;
    // A step takes at most two items of a range.
    for (i64 stop = Retakes ? steps : steps / 2; p < stop;) {
      for (; p < stop; ++p) {
        const bool from_b = less(keys[b], keys[a]);
        take(p, __builtin_unpredictable(from_b) ? b : a);
        b += from_b;
        a += !from_b;
        const bool from_a = less(keys[b_last], keys[a_last]);
        take(count - 1 - p, __builtin_unpredictable(from_a) ? a_last : b_last);
        a_last -= from_a;
        b_last -= !from_a;
      }
      if (!Retakes) stop += (lesser(a_last - a, b_last - b) + 1) / 2;
    }
    if (!Retakes || (a <= a_last + 1 && b <= b_last + 1)) {
      for (const i64 stop = count - p; p < stop; ++p) {
        const bool from_b = a > a_last || (b <= b_last && less(keys[b], keys[a]));
        take(p, from_b ? b : a);
        b += from_b;
        a += !from_b;
      }
      return;
    }
  }
  for (i64 p = 0; p < left_end - left; ++p) take(p, left + p);
  for (i64 p = 0; p < right_end - right; ++p) take(left_end - left + p, right + p);
}

template <class Job, class Pass>
PJ_INLINE void merge_sort_tile(SortBuffers<Job>& buffers, const Pass& pass, int count) {
  for (int run = 1; run < count; run *= 2, buffers.flip()) {
    SortBuffer<Job>& from = buffers.now();
    SortBuffer<Job>& to = buffers.next();
    for (int begin = 0; begin < count; begin += 2 * run) {
      const int middle = lesser(begin + run, count);
      cpu::merge_ranges<true>(from.keys(), begin, middle, middle, lesser(middle + run, count), pass,
                              [&](i64 place, i64 index) {
                                to.keys()[begin + place] = from.keys()[index];
                                if (pass.moves_payload())
                                  to.payload()[begin + place] = from.payload()[index];
                              });
    }
  }
}

/// The first pass, and the whole sort of an input that fits one tile.
template <class Job>
PJ_INLINE void sort_tiles(const Job& job, platform::Block block) {
  const SortPass<Job> pass(job);
  const i64 first = (job.step().first_tile + block.index) * Job::items;
  if (first >= job.size()) return;
  const int count = static_cast<int>(lesser<i64>(job.size() - first, Job::items));
  SortBuffers<Job> buffers;
  buffers.now().load(pass, first, count);
  cpu::merge_sort_tile(buffers, pass, count);
  buffers.now().store(pass, 0, count, first);
}

/// Each later pass.
template <class Job>
PJ_INLINE void sort_merge(const Job& job, platform::Block block) {
  const SortPass<Job> pass(job);
  const i64 tile = job.step().first_tile + block.index;
  const i64 first = tile * Job::items;
  if (first >= job.size()) return;
  const int count = static_cast<int>(lesser<i64>(job.size() - first, Job::items));

  const auto* const keys = pass.keys();
  const RunPair runs = RunPair::of(tile, job.step().run_tiles, Job::items, job.size());
  const auto [before, through] = pass.merge_of(tile, Job::items).cut(tile);
  const i64 left = through - before;
  const i64 a = runs.begin + before;
  const i64 b = runs.middle + first - a;
  cpu::merge_ranges(keys, a, a + left, b, b + count - left, pass, [&](i64 place, i64 index) {
    pass.put_key(first + place, keys[index]);
    if (pass.moves_payload()) pass.put_payload(first + place, pass.payload(index));
  });
}

}  // namespace primjit::cpu
