// Cuts a merge into tiles that take each item once, even if the runs are not sorted.
//
// A search along the merge path gives the split at each border between tiles. If the comparator is
// not an ordering, the splits can contradict each other. So a tile finds its two by halving: the
// border in the middle of the merge is settled first, then the one in the middle of the tile's
// half, and so on. Each split is clamped to what the earlier ones allow, which changes none of a
// sorted input. Neighbouring tiles take the same steps up to their common border, and so agree.
#pragma once

#include <primjit/collective/merge_path.cuh>

namespace primjit {

/// How much of the left run goes before a tile, and before its end.
struct TileCut {
  i64 before;
  i64 through;
};

/// The start of the second half of the aligned `2 << level` tiles that `tile` is among.
PJ_INLINE u64 middle_tile(u64 tile, int level) { return (tile >> level | 1) << level; }

template <class Keys, class Less>
struct TiledMerge {
  Keys left;
  i64 left_size;
  Keys right;
  i64 right_size;
  Less less;
  i64 first_tile;
  i64 tile_items;
  /// How many outputs are wanted, and how many of those come from the left run.
  i64 outputs = left_size + right_size;
  i64 from_left = left_size;

  /// The split at the start of a tile, as a search gives it.
  PJ_INLINE i64 search(i64 tile) const {
    return detail::merge_path(left, left_size, right, right_size, lesser(place(tile), outputs),
                              less);
  }

  /// `found(middle, level)` is the `search` of each `middle_tile`.
  template <class Found>
  PJ_INLINE TileCut cut(i64 tile, Found found) const {
    int level = 0;
    while (place(((first_tile >> level) + 1) << level) < outputs) ++level;
    TileCut splits{0, from_left};
#pragma unroll 1
    for (i64 low = 0, high = outputs; level-- > 0;) {
      const auto middle = static_cast<i64>(primjit::middle_tile(tile, level));
      const i64 at = place(middle);
      if (at <= low || at >= high) continue;
      const i64 least = splits.through - lesser(splits.through - splits.before, high - at);
      const i64 most = lesser(splits.through, splits.before + at - low);
      const i64 split = lesser<i64>(found(middle, level), most);
      if (middle <= tile) {
        low = at;
        splits.before = split < least ? least : split;
      } else {
        high = at;
        splits.through = split < least ? least : split;
      }
    }
    return splits;
  }

  /// For a caller that makes all the searches itself.
  PJ_INLINE TileCut cut(i64 tile) const {
    return cut(tile, [&](i64 middle, int /*level*/) { return search(middle); });
  }

  PJ_INLINE i64 place(i64 tile) const { return (tile - first_tile) * tile_items; }
};

}  // namespace primjit
