// The segments that take several tiles, listed on the device so that the host need not know them.
//
// One atomic add gives a segment both its entry and its tiles. The entries are therefore in the
// order of their tiles, and a tile finds its segment by binary search. Segments of one size
// need no list, as their entries can be computed.
#pragma once

#include <primjit/collective/search.cuh>
#include <primjit/primitives/segmented_sort/segment_pass.cuh>

namespace primjit {

/// One launch adds, and later ones read.
template <class Job>
class LongSegments {
 public:
  PJ_INLINE LongSegments(const Job& job, const abi::LongList& list) : job_(job), list_(list) {}

  /// The entry's `base` packs the segments densely. Null if the segments would have more than
  /// all items between them, so that they overlap: the list has no room for that.
  PJ_INLINE abi::LongSegment* add(i64 segment, i64 begin, i64 size, u32 tiles) const {
    const u64 all_items = job_.size();
    // Once it is past the limit, the total stops growing and so cannot wrap.
    if (platform::atomic_load(&list_.totals->items) > all_items) return nullptr;
    const u64 base = platform::fetch_add(&list_.totals->items, size);
    if (base + size > all_items) return nullptr;
    const u64 counts = platform::fetch_add(&list_.totals->counts, u64{tiles} << 32 | 1);
    platform::fetch_max(&list_.totals->most_tiles, u64{tiles});
    abi::LongSegment& entry = list_.entries[static_cast<u32>(counts)];
    entry = {segment, begin, size, static_cast<i64>(base), static_cast<u32>(counts >> 32), tiles};
    return &entry;
  }

  PJ_INLINE u32 size() const { return static_cast<u32>(counts()); }
  PJ_INLINE i64 tiles() const { return static_cast<i64>(counts() >> 32); }
  /// Of one segment.
  PJ_INLINE u32 most_tiles() const {
    return is_equal() ? list_.tiles_each : static_cast<u32>(list_.totals->most_tiles);
  }

  PJ_INLINE abi::LongSegment operator[](u32 entry) const {
    if (!is_equal()) return list_.entries[entry];
    const Segment whole = primjit::segment_of(job_, entry);
    const u32 tiles = list_.tiles_each;
    return {entry, whole.begin, whole.size, entry * list_.items_each, entry * tiles, tiles};
  }

  /// The entry that has this tile.
  PJ_INLINE u32 find(i64 tile) const {
    if (is_equal()) return static_cast<u32>(tile) / list_.tiles_each;
    const auto starts_by = [&](u32 entry) { return list_.entries[entry].first_tile <= tile; };
    return detail::partition_point(1U, size(), starts_by) - 1;
  }

 private:
  PJ_INLINE bool is_equal() const { return list_.tiles_each != 0; }
  PJ_INLINE u64 counts() const {
    if (is_equal()) return job_.step().segments * (u64{list_.tiles_each} << 32 | 1);
    return list_.totals == nullptr ? 0 : list_.totals->counts;
  }

  const Job& job_;
  const abi::LongList& list_;
};

}  // namespace primjit
