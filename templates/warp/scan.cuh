// Prefix folds over the items of a logical warp.
#pragma once

#include <primjit/collective/scan.cuh>
#include <primjit/warp/lanes.cuh>

namespace primjit::warp {

/// Replaces each of the first `count` items by the fold up to and including it. Returns the fold of
/// all to every lane.
template <int Width = 32, class Data, class Op, detail::ItemCount Count = Whole>
PJ_INLINE detail::ItemOf<Data> inclusive_scan(Data& items, Op op, Count count = {}) {
  detail::PerWarp<detail::WarpTeam<Width>, detail::ItemOf<Data>> none;
  return detail::scan_tile<false, false, detail::WarpTeam<Width>, detail::ItemOf<Data>>(
      none, items, nullptr, op, count);
}

/// The same, led by `prefix`, which all lanes give alike. The result is the next tile's prefix.
template <int Width = 32, class Data, class Op, class Count = Whole>
PJ_INLINE detail::ItemOf<Data> inclusive_scan(Data& items, const detail::ItemOf<Data>& prefix,
                                              Op op, Count count = {}) {
  detail::PerWarp<detail::WarpTeam<Width>, detail::ItemOf<Data>> none;
  return detail::scan_tile<false, true>(none, items, &prefix, op, count);
}

/// The same, but each item is left out of its own fold, so the first becomes `prefix`.
template <int Width = 32, class Data, class Op, class Count = Whole>
PJ_INLINE detail::ItemOf<Data> exclusive_scan(Data& items, const detail::ItemOf<Data>& prefix,
                                              Op op, Count count = {}) {
  detail::PerWarp<detail::WarpTeam<Width>, detail::ItemOf<Data>> none;
  return detail::scan_tile<true, true>(none, items, &prefix, op, count);
}

/// Scans one value per lane. This is the part to build on when the prefix depends on the total.
template <int Width = 32, class Data, class Op, class Count = Whole>
PJ_INLINE Scanned<detail::ItemOf<Data>> scan(const Data& value, Op op, Count count = {}) {
  detail::PerWarp<detail::WarpTeam<Width>, detail::ItemOf<Data>> none;
  return detail::scan_threads(none, *detail::items_of<const detail::ItemOf<Data>, 1>(value), op,
                              detail::owners<detail::WarpTeam<Width>, 1>(count));
}

}  // namespace primjit::warp
