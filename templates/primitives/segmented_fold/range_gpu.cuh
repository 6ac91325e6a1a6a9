// Some lanes of a warp fold a range of adjacent items of one segment, with wide loads.
//
// A range may start anywhere, so it is cut into a head, whole chunks and a tail. The cuts are at
// indices that are multiples of a chunk, whatever the arrays' addresses. An unaligned array is
// therefore read with narrower loads, but gives the same bits.
#pragma once

#include <primjit/collective/stripes.cuh>
#include <primjit/grid/running.cuh>
#include <primjit/primitives/segmented_fold/folds.cuh>

namespace primjit::gpu {

using Warp = detail::WarpTeam<platform::warp_size>;
using platform::computed_once;

/// The calling thread among `count` adjacent lanes of its warp.
struct Lanes {
  int rank;
  int count;
};

/// The arrangement of one thread's chunk.
template <int Width>
using OneChunk = detail::Stripes<detail::WarpTeam<1>, Width, Width>;

/// Stores `Width` results with one access, as a plain store would each. `to` must be aligned.
template <int Width, class To, class Value>
PJ_INLINE void write_chunk(To* to, const Value* results) {
  detail::Chunk<To, Width> chunk;
#pragma unroll
  for (int k = 0; k < Width; ++k) chunk.item[k] = primjit::convert<To>(results[k]);
  chunk.template write<true>(to);
}

/// Its places count in operator order, which with `Job::reverse` runs against memory.
template <class Job>
struct ChunkedRange {
  using Fold = FoldOf<Job>;
  using Value = typename Fold::Value;
  static constexpr int width = Job::chunk_items;
  /// So many chunks of each thread are in flight at once.
  static constexpr int rounds = Job::tuning.rounds;
  using Inputs = typename Job::template Rows<width>;

  const Fold& fold;
  /// The segment's number, and the index of its position 0.
  i64 number;
  i64 origin;
  /// The index of place 0.
  i64 start;
  i64 size;
  int head = computed_once(
      static_cast<int>(lesser<i64>((Job::reverse ? start + 1 : -start) & (width - 1), size)));
  i64 chunks = computed_once(static_cast<i64>(static_cast<u64>(size - head) / width));
  int tail = (static_cast<int>(size) - head) & (width - 1);

  PJ_INLINE i64 index(i64 place) const { return Job::reverse ? start - place : start + place; }
  /// The lowest index of a chunk.
  PJ_INLINE i64 chunk_index(i64 chunk) const {
    return index(head + chunk * width + (Job::reverse ? width - 1 : 0));
  }
  /// From the index of a chunk to that of the one so many later.
  PJ_INLINE static int distance(int chunks) { return (Job::reverse ? -width : width) * chunks; }
  /// Where a chunk's `k`th item in operator order lies in it.
  PJ_INLINE static constexpr int mirror(int k) { return Job::reverse ? width - 1 - k : k; }

  PJ_INLINE Value item(i64 place) const {
    const i64 i = index(place);
    return Fold::lift(fold.load(number, i - origin, i), i - origin);
  }

  /// Reads a chunk in each round, from index `i` on and `apart` chunks apart. Unless `Whole`, it
  /// stops after `left` chunks. Then `inputs` should be zeroed: the assembler keeps a register that
  /// may be unset reserved throughout the kernel.
  template <bool Wide, bool Whole>
  PJ_INLINE void read(Inputs* inputs, i64 i, int apart, int left) const {
#pragma unroll
    for (int k = 0; k < rounds; ++k) {
      if (Whole || k * apart < left)
        fold.job.template read<OneChunk<width>, Wide>(inputs[k], i + k * i64{distance(apart)});
    }
  }
  PJ_INLINE void read_any(Inputs* inputs, i64 i, int apart, int left) const {
    if (width == 1 || fold.job.launch.aligned) {
      read<true, false>(inputs, i, apart, left);
    } else {
      read<false, false>(inputs, i, apart, left);
    }
  }

  /// The fold of a chunk that has been read from index `i`.
  PJ_INLINE Value fold_chunk(const Inputs& inputs, i64 i) const {
    Value total = Fold::lift(fold.load(inputs, mirror(0), number, origin, i + mirror(0)), 0);
#pragma unroll
    for (int k = 1; k < width; ++k) {
      const auto next = fold.load(inputs, mirror(k), number, origin, i + mirror(k));
      total = fold.op(total, Fold::lift(next, k));
    }
    return Fold::moved(total, i - origin);
  }
};

/// For each of `Rounds` values, lane 0 gets the fold over the lanes. Of all the values, counted
/// round after round, the first `valid` exist. The whole warp calls it.
template <int Rounds, class Fold, class Value>
PJ_INLINE void fold_lanes(const Fold& fold, Value* values, Lanes lanes, int valid) {
#pragma unroll 1
  for (int distance = 1; distance < lanes.count; distance *= 2) {
    const int other = lanes.rank + distance;
#pragma unroll
    for (int k = 0; k < Rounds; ++k) {
      const Value right = Warp::shuffle_down(values[k], distance);
      if (other < lesser(valid - k * lanes.count, lanes.count))
        values[k] = fold.merge(values[k], right);
    }
  }
}

/// Returns to lane 0 the fold of `value_at(k)` for each `k` below `count`, which is not 0. The
/// whole warp calls it.
template <class Fold, class ValueAt>
PJ_INLINE auto fold_runs(const Fold& fold, u32 count, Lanes lanes, ValueAt value_at) {
  const u32 each = divide_up<u32>(count, lanes.count);
  const int busy_lanes = static_cast<int>(divide_up(count, each));
  const u32 begin = lanes.rank * each;
  RunningFold<typename Fold::Value> total{};
#pragma unroll 1
  for (u32 k = begin; k < lesser(begin + each, count); ++k) total.take(fold, value_at(k));
  gpu::fold_lanes<1>(fold, &total.fold, lanes, busy_lanes);
  return total.fold;
}

/// Each lane folds the chunks that coalesced loads give it, and the lanes meet only at the end.
template <class Range>
PJ_INLINE auto fold_unordered(const Range& range, Lanes lanes) {
  constexpr int rounds = Range::rounds;
  const auto& fold = range.fold;
  const int step = rounds * lanes.count;
  RunningFold<typename Range::Value> total{};
  const i64 apart = Range::distance(lanes.count);
  i64 i = range.chunk_index(lanes.rank);
#pragma unroll 1
  for (i64 left = range.chunks - lanes.rank; left > 0;) {
    // This checks everything. It takes the first and the last step, and all of an unaligned array.
    const int some = static_cast<int>(lesser<i64>(left, step));
    typename Range::Inputs inputs[rounds]{};
    range.read_any(inputs, i, lanes.count, some);
#pragma unroll
    for (int k = 0; k < rounds; ++k) {
      if (k == 0 || k * lanes.count < some)
        total.take(fold, range.fold_chunk(inputs[k], i + k * apart));
    }
    left -= step;
    i += rounds * apart;
    if (detail::stays_rolled<typename Range::Value> || !fold.job.launch.aligned) continue;
#pragma unroll 1
    for (; left > step - lanes.count; left -= step, i += rounds * apart) {
      typename Range::Inputs whole_step[rounds];
      range.template read<true, true>(whole_step, i, lanes.count, step);
#pragma unroll
      for (int k = 0; k < rounds; ++k)
        total.fold = fold.op(total.fold, range.fold_chunk(whole_step[k], i + k * apart));
    }
  }

  const int edges = range.head + range.tail;
#pragma unroll 1
  for (int k = lanes.rank; k < edges; k += lanes.count) {
    const auto item = range.item(k < range.head ? k : k + range.chunks * Range::width);
    total.fold = total.exists ? fold.merge(total.fold, item) : item;
    total.exists = true;
  }
  const i64 valid = range.chunks > edges ? range.chunks : edges;
  gpu::fold_lanes<1>(fold, &total.fold, lanes, static_cast<int>(lesser<i64>(valid, lanes.count)));
  return total.fold;
}

/// The lanes meet after every round of loads, and the first carries the fold on.
template <class Range>
PJ_INLINE auto fold_ordered(const Range& range, Lanes lanes, i64 most_chunks) {
  constexpr int rounds = Range::rounds;
  const auto& fold = range.fold;
  const int step = rounds * lanes.count;
  RunningFold<typename Range::Value> total{};
  const auto take_items = [&](i64 from, int count) {
#pragma unroll 1
    for (int k = 0; k < count && lanes.rank == 0; ++k) total.take(fold, range.item(from + k));
  };
  take_items(0, range.head);
#pragma unroll 1
  for (i64 first = 0; first < most_chunks; first += step) {
    const int valid =
        static_cast<int>(lesser(range.chunks - lesser(first, range.chunks), i64{step}));
    const i64 i = range.chunk_index(first + lanes.rank);
    typename Range::Inputs inputs[rounds]{};
    range.read_any(inputs, i, lanes.count, valid - lanes.rank);
    typename Range::Value values[rounds]{};
#pragma unroll
    for (int k = 0; k < rounds; ++k) {
      if (k * lanes.count + lanes.rank < valid)
        values[k] = range.fold_chunk(inputs[k], i + Range::distance(k * lanes.count));
    }
    gpu::fold_lanes<rounds>(fold, values, lanes, valid);
#pragma unroll
    for (int k = 0; k < rounds; ++k) {
      if (lanes.rank == 0 && k * lanes.count < valid) total.take(fold, values[k]);
    }
  }
  take_items(range.size - range.tail, range.tail);
  return total.fold;
}

/// Returns the fold of the range to lane 0. The whole warp calls it, with one `most_chunks` that
/// none of its ranges exceeds.
template <class Range>
PJ_INLINE auto fold_range(const Range& range, Lanes lanes, i64 most_chunks) {
  if constexpr (Range::Fold::commutes) {
    return gpu::fold_unordered(range, lanes);
  } else {
    return gpu::fold_ordered(range, lanes, most_chunks);
  }
}

}  // namespace primjit::gpu
