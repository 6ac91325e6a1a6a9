// Radix select: finds which keys of a long segment can be among its first k.
//
// The threshold is the digits of the k-th key that are known so far, from the highest down. A tie
// is a key that matches the threshold in those digits. Each pass makes a histogram of the ties'
// next digit, from which `consider` extends the threshold. The search ends as soon as the ties and
// the keys below them fit the tiles that k items need anyway, and a few spare ones. Those keys are
// then copied out in order, and listed as a segment for the sort in `segment_work.cuh`.
#pragma once

#include <primjit/primitives/segmented_sort/segment_work.cuh>
#include <primjit/primitives/select/parts.cuh>

namespace primjit {

/// The select of one entry of the list `selecting`.
template <class Job>
class RadixSelect {
  using Code = typename SegmentPass<Job>::Code;

 public:
  static constexpr int digits = abi::select_digits(sizeof(Code));

  PJ_INLINE RadixSelect(const Job& job, u32 index)
      : entry(LongSegments(job, job.step().selecting)[index]),
        job_(job),
        index_(index),
        state_(job.step().selections[index]) {}

  /// Reads the segment's keys.
  PJ_INLINE SegmentPass<Job> input() const { return {job_, entry.segment, {entry.begin, 0, 0}}; }

  /// The position at which a tile of the list starts. The first may start before the segment.
  PJ_INLINE i64 first_of(i64 tile) const {
    return (tile - entry.first_tile) * Job::tuning.select_items -
           primjit::select_skew(job_, entry.begin);
  }
  PJ_INLINE i64 end_tile() const { return i64{entry.first_tile} + entry.tiles; }

  PJ_INLINE bool begun() const { return state_.decided != 0; }
  PJ_INLINE bool ended() const { return state_.ties > 0; }
  PJ_INLINE bool is_above(Code code) const { return known(code) > threshold(); }
  PJ_INLINE bool is_below(Code code) const { return known(code) < threshold(); }
  PJ_INLINE bool is_tie(Code code) const { return known(code) == threshold(); }
  PJ_INLINE u32 digit(Code code) const { return (code >> job_.step().shift) & (digits - 1); }
  PJ_INLINE u64* histogram() const { return job_.step().histograms + u64{index_} * (digits + 1); }

  /// Of the ties, `lower` have a lower digit than `digit` and `count` have this one. If the k-th
  /// key is among the latter, the digit is added to the threshold for the next launch.
  PJ_INLINE void consider(u32 digit, i64 lower, i64 count) const {
    const abi::SegmentSortStep& step = job_.step();
    const i64 k = lesser(step.k, entry.size);
    const i64 below = state_.below + lower;
    if (below >= k || below + count < k) return;
    abi::Selection next{.decided = ~u64{0} << step.shift,
                        .threshold = state_.threshold | u64{digit} << step.shift,
                        .below = below};
    constexpr i64 tile = Job::tuning.tile_items;
    const i64 spare = entry.size / (abi::items_per_spare_candidate * tile) * tile;
    const bool fits = below + count <= step.room + spare;
    if (fits && below + count > step.room) {
      PJ_REACHED("top-k: spare tiles");
    }
    if (fits || step.shift == step.begin_bit) {
      next.ties = fits ? count : k - below;
      const i64 kept = below + next.ties;
      // These are no more items than `selecting` has, so there is room.
      next.base = LongSegments(job_, step.merging)
                      .add(entry.segment, entry.begin, kept, tiles_for(kept))
                      ->base;
    }
    step.selections[index_] = next;
  }

  /// Copies the item at `position`, which is the `rank`-th below the threshold or the `rank`-th
  /// tie.
  PJ_INLINE void keep(i64 position, bool tie, i64 rank) const {
    if (rank >= (tie ? state_.ties : state_.below)) return;
    // The CPU sorts the candidates without merges.
    const int passes =
        Job::tuning.on_cpu ? 0 : primjit::merge_passes(tiles_for(state_.below + state_.ties));
    const SegmentPass<Job> pass(job_, entry.segment, {entry.begin, 0, state_.base}, {},
                                primjit::arrays_before(job_.step(), passes + 1));
    if (tie) rank += state_.below;
    pass.put_key(rank, pass.key(position));
    if (pass.moves_payload()) pass.put_payload(rank, position);
  }

  /// Whether the `rank`-th tie is kept.
  PJ_INLINE bool wants_tie(i64 rank) const { return rank < state_.ties; }

  const abi::LongSegment entry;

 private:
  PJ_INLINE static u32 tiles_for(u64 items) {
    return divide_up<u64>(items, Job::tuning.tile_items);
  }
  PJ_INLINE Code known(Code code) const { return code & static_cast<Code>(state_.decided); }
  PJ_INLINE Code threshold() const { return static_cast<Code>(state_.threshold); }

  const Job& job_;
  u32 index_;
  abi::Selection state_;
};

/// Gives each of `blocks` a contiguous range of the tiles. Calls `count(select, tile, end)`
/// for those of each segment in this block's range, unless its search has ended.
template <class Job, class Count>
PJ_INLINE void for_open_ranges(const Job& job, u32 block, u32 blocks, Count count) {
  const LongSegments list(job, job.step().selecting);
  if (list.tiles() == 0) return;
  const i64 each = static_cast<u32>(list.tiles() - 1) / blocks + 1;
  i64 tile = block * each;
  const i64 end = lesser(tile + each, list.tiles());
  if (tile >= end) return;
#pragma unroll 1
  for (u32 index = list.find(tile); tile < end; ++index) {
    const RadixSelect<Job> select(job, index);
    const i64 stop = lesser(select.end_tile(), end);
    if (!select.ended()) count(select, tile, stop);
    tile = stop;
  }
}

}  // namespace primjit
