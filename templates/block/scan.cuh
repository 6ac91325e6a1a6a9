// Prefix folds over the items of a block.
#pragma once

#include <primjit/block/threads.cuh>
#include <primjit/collective/scan.cuh>

namespace primjit::block {

template <class T, int Threads>
using ScanScratch = detail::PerWarp<detail::BlockTeam<Threads>, T>;

/// Replaces each of the first `count` items by the fold up to and including it. Returns the fold of
/// all to every thread.
template <class T, int Threads, class Data, class Op, detail::ItemCount Count = Whole>
PJ_INLINE T inclusive_scan(ScanScratch<T, Threads>& scratch, Data& items, Op op, Count count = {}) {
  return detail::scan_tile<false, false, detail::BlockTeam<Threads>, T>(scratch, items, nullptr, op,
                                                                        count);
}

/// The same, led by `prefix`, which all threads give alike. The result is the next tile's prefix.
template <class T, int Threads, class Data, class Op, class Count = Whole>
PJ_INLINE T inclusive_scan(ScanScratch<T, Threads>& scratch, Data& items,
                           const detail::ItemOf<Data>& prefix, Op op, Count count = {}) {
  return detail::scan_tile<false, true>(scratch, items, &prefix, op, count);
}

/// The same, but each item is left out of its own fold, so the first becomes `prefix`.
template <class T, int Threads, class Data, class Op, class Count = Whole>
PJ_INLINE T exclusive_scan(ScanScratch<T, Threads>& scratch, Data& items,
                           const detail::ItemOf<Data>& prefix, Op op, Count count = {}) {
  return detail::scan_tile<true, true>(scratch, items, &prefix, op, count);
}

/// Scans one value per thread. This is the part to build on when the prefix depends on the total.
template <class T, int Threads, class Data, class Op, class Count = Whole>
PJ_INLINE Scanned<T> scan(ScanScratch<T, Threads>& scratch, const Data& value, Op op,
                          Count count = {}) {
  return detail::scan_threads(scratch, *detail::items_of<const T, 1>(value), op,
                              detail::owners<detail::BlockTeam<Threads>, 1>(count));
}

}  // namespace primjit::block
