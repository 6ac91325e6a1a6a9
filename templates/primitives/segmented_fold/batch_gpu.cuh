// A block goes through its share in batches of segments. Each thread owns one segment of a batch.
// Read `shares.cuh` first.
//
// The items of a batch are numbered by place, which counts on from one segment to the next. A tile
// is a range of places, and an item's index in memory is its place, negated in a reverse scan, plus
// a shift for its segment. These numbers are kept in shared memory, which leaves the registers to
// the tiles.
#pragma once

#include <primjit/block/scan.cuh>
#include <primjit/primitives/segmented_fold/shares.cuh>

namespace primjit {

/// Units of the line that `Shares` cuts.
struct Work {
  i64 units;

  PJ_INLINE Work operator+(Work other) const { return {units + other.units}; }
};

template <>
inline constexpr bool detail::stays_rolled<Work> = true;

namespace gpu {

template <class Job>
class Batch {
 public:
  struct Storage {
    /// By owner: the places of its segment, and its shift.
    i64 starts[Job::threads];
    i64 ends[Job::threads];
    i64 shifts[Job::threads];
    /// The places that the share has, and the owners of the segments in which they begin and end.
    i64 begin;
    i64 end;
    u16 first_owner;
    u16 last_owner;
    block::ScanScratch<Work, Job::threads> totals;
  };

  /// All threads make it.
  PJ_INLINE Batch(Storage& storage, const Shares<Job>& shares)
      : storage_(storage), shares_(shares) {
    // The last checkpoint at or before the target. Each round probes one per thread, so that a
    // million take three trips to memory and not twenty.
    i64 low = 0;
#pragma unroll 1
    for (i64 left = shares.checkpoints(); left > 1;) {
      const auto apart = static_cast<i64>(divide_up<u64>(left, Job::threads + 1));
      const i64 probe = (platform::thread_index() + 1) * apart;
      const bool before = probe < left && shares.unit_at(low + probe) <= shares.target();
      const i64 passed = apart * platform::barrier_count(before);
      low += passed;
      left = lesser(left - passed, apart);
    }
    turn_ = shares.turn_at(low);
    unit_ = shares.unit_at(low);
  }

  PJ_INLINE bool exists() const { return turn_ < shares_.step.segments && unit_ < shares_.end(); }
  PJ_INLINE void advance() { turn_ += Job::threads; }

  /// Reads the segments, and returns whether the share has some of the calling thread's. All
  /// threads call it; it starts and ends with a barrier.
  PJ_INLINE bool read() {
    const int t = platform::thread_index();
    const bool owns = t < owners();
    Segment segment{};
    if (owns) segment = shares_.segments.row(number(t));

    const Work work{owns ? segment.size + abi::segment_overhead : 0};
    const auto scanned = block::scan(storage_.totals, work, Sum{});
    const i64 after = unit_ + scanned.inclusive.units;
    const i64 unit = after - work.units;
    const i64 start = unit - unit_ - t * abi::segment_overhead;
    unit_ += scanned.total.units;
    // The segments in which the share begins and ends, or else those nearest to there.
    const bool final = t == owners() - 1;
    const bool last = owns && unit < shares_.end() && (final || after >= shares_.end());
    const bool first = shares_.tails_only() ? last
                                            : owns && (t == 0 || unit <= shares_.begin()) &&
                                                  (final || after > shares_.begin());
    const Portion portion = shares_.portion(unit, segment.size);
    storage_.starts[t] = start;
    storage_.ends[t] = start + segment.size;
    storage_.shifts[t] = segment.index(Job::reverse ? start + segment.size - 1 : -start);
    if (first) {
      const bool needless = shares_.tails_only() && portion.to == segment.size;
      storage_.begin = start + (needless ? portion.to : portion.from);
      storage_.first_owner = static_cast<u16>(t);
    }
    if (last) {
      storage_.end = start + portion.to;
      storage_.last_owner = static_cast<u16>(t);
    }
    platform::barrier();
    return owns && portion.exists;
  }

  PJ_INLINE int owners() const {
    return static_cast<int>(lesser<i64>(shares_.step.segments - turn_, Job::threads));
  }
  PJ_INLINE i64 begin() const { return storage_.begin; }
  PJ_INLINE i64 end() const { return storage_.end; }
  PJ_INLINE int first_owner() const { return storage_.first_owner; }
  PJ_INLINE int last_owner() const { return storage_.last_owner; }

  PJ_INLINE i64 number(int owner) const { return shares_.number(turn_ + owner); }
  PJ_INLINE i64 start_of(int owner) const { return storage_.starts[owner]; }
  PJ_INLINE i64 end_of(int owner) const { return storage_.ends[owner]; }
  /// Whether its segment is where it would be if all followed the first without a gap.
  PJ_INLINE bool in_line(int owner) const { return storage_.shifts[owner] == storage_.shifts[0]; }

  /// How far apart in memory the items of adjacent places are.
  static constexpr i64 stride = Job::reverse ? -1 : 1;
  PJ_INLINE i64 index(int owner, i64 place) const {
    return storage_.shifts[owner] + place * stride;
  }
  /// In the order of memory.
  PJ_INLINE i64 position(int owner, i64 place) const {
    return Job::reverse ? end_of(owner) - 1 - place : place - start_of(owner);
  }

  /// It starts with the first place, whichever end of memory that is.
  PJ_INLINE Segment segment(int owner) const {
    return {index(owner, start_of(owner)), end_of(owner) - start_of(owner), stride};
  }
  PJ_INLINE Portion portion(int owner) const {
    return Portion::of(begin(), end(), start_of(owner), end_of(owner) - start_of(owner));
  }

 private:
  Storage& storage_;
  const Shares<Job>& shares_;
  /// The batch's first segment, and the first unit that has not been read.
  i64 turn_ = 0;
  i64 unit_ = 0;
};

}  // namespace gpu
}  // namespace primjit
