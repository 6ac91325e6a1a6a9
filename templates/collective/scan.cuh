// Scan: fold each thread's run, scan the folds, then walk each run again. As in a reduce, `op` only
// joins adjacent runs of valid items.
#pragma once

#include <primjit/collective/reduce.cuh>

namespace primjit {

/// What a scan of one value per thread tells a valid thread.
template <class T>
struct Scanned {
  /// The fold of all earlier threads. Unspecified in the first.
  T exclusive;
  /// The same with the thread's own value.
  T inclusive;
  /// The fold of all valid threads. The others get it too.
  T total;
};

namespace detail {

/// Each of the first `lanes` of at most `Span` gets the fold up to and including itself.
template <class Warp, int Span, class T, class Op, class Count>
PJ_INLINE T scan_lanes(T value, Op op, Count lanes) {
  bool valid = true;
  if constexpr (!is_same<Count, Whole>) valid = Warp::rank() < lanes;
  constexpr int copies = unroll_for<T>(6);
#pragma unroll copies
  for (int distance = 1; distance < lesser(Span, Warp::row); distance *= 2) {
    const T left = Warp::shuffle_up_in_row(value, distance);
    if (Warp::rank_in_row() >= distance && valid) value = op(left, value);
  }
  if constexpr (Span > Warp::row) {
    // Every second group of rows takes the total of the one before it.
#pragma unroll copies
    for (int size = Warp::row; size < Span; size *= 2) {
      const bool second = (Warp::rank() & size) != 0;
      const T left = Warp::shuffle(value, second ? (Warp::rank() & -size) - 1 : Warp::rank());
      if (second && valid) value = op(left, value);
    }
  }
  return value;
}

/// The fold of the totals of the earlier warps, if there are any, and of all with a valid thread.
template <class Team, class T, class Op, class Count>
PJ_INLINE T scan_totals(const PerWarp<Team, T>& totals, Op op, Count count, T& earlier) {
  using Warp = typename Team::Warp;
  int threads = Team::size;
  if constexpr (!is_same<Count, Whole>) threads = count;
  if constexpr (totals_by_lanes<Team>) {
    const int last = threads > 0 ? (threads - 1) / Warp::size : 0;
    const T through =
        detail::scan_lanes<Warp, Team::warps>(totals.of[lesser(Warp::rank(), last)], op, last + 1);
    earlier = Warp::shuffle(through, (Team::warp_index() - 1) & (Warp::size - 1));
    return Warp::shuffle(through, last);
  } else {
    T total = totals.of[0];
    earlier = total;
    constexpr int copies = unroll_for<T>(Team::warps <= 8 ? Team::warps : 1);
#pragma unroll copies
    for (int w = 1; w < Team::warps; ++w) {
      if (w == Team::warp_index()) earlier = total;
      if (w * Warp::size < threads) total = op(total, totals.of[w]);
    }
    return total;
  }
}

/// Scans one value in each of the first `threads`, as `owners` gives them. A block passes one
/// barrier.
template <class Team, class T, class Op, class Count>
PJ_INLINE Scanned<T> scan_threads(PerWarp<Team, T>& totals, const T& value, Op op, Count threads) {
  using Warp = typename Team::Warp;
  const auto lanes = detail::valid_lanes<Team>(threads);
  // With no valid lane the first stands in, so that every warp posts something.
  int last = Warp::size - 1;
  bool valid = true;
  if constexpr (!is_same<decltype(lanes), const Whole>) {
    last = lanes > 0 ? lanes - 1 : 0;
    valid = Warp::rank() < lanes;
  }
  T inclusive = detail::scan_lanes<Warp, Team::max_lanes>(value, op, lanes);
  T exclusive = Warp::shuffle_up(inclusive, 1);

  if constexpr (Team::is_block) {
    if (Warp::rank() == last) totals.of[Team::warp_index()] = inclusive;
    platform::barrier();
    T earlier;
    const T total = detail::scan_totals(totals, op, threads, earlier);
    if (Team::warp_index() > 0 && valid) {
      exclusive = Warp::rank() == 0 ? earlier : static_cast<T>(op(earlier, exclusive));
      inclusive = op(earlier, inclusive);
    }
    return {exclusive, inclusive, total};
  } else {
    return {exclusive, inclusive, Warp::shuffle(inclusive, last)};
  }
}

/// Scans a tile in place, led by `prefix` if `Seeded`, and returns the fold of both.
template <bool Exclusive, bool Seeded, class Team, class T, class Data, class Op, class Count>
PJ_INLINE T scan_tile(PerWarp<Team, T>& totals, Data& data, const T* prefix, Op op, Count count) {
  constexpr int size = run_size<Data>;
  T* const items = detail::items_of<T, size>(data);
  const int mine = detail::own_items<Team, size>(count);
  // `prefix` may be one of the items.
  const T lead = Seeded ? *prefix : items[0];
  const bool first = Team::rank() == 0;
  const Scanned<T> scanned = detail::scan_threads(totals, detail::fold_run<size>(items, op, mine),
                                                  op, detail::owners<Team, size>(count));
  if constexpr (size == 1 && !Exclusive) {
    if (mine > 0)
      items[0] = Seeded ? static_cast<T>(op(lead, scanned.inclusive)) : scanned.inclusive;
  } else {
    T running = scanned.exclusive;
    if (Seeded && mine > 0) running = first ? lead : static_cast<T>(op(lead, running));
#pragma unroll
    for (int k = 0; k < size; ++k) {
      if (k < mine) {
        const T before = running;
        running = items[k];
        if (Seeded || k > 0 || !first) running = op(before, running);
        items[k] = Exclusive ? before : running;
      }
    }
  }
  if constexpr (Seeded) {
    return detail::valid_items<1>(count) > 0 ? static_cast<T>(op(lead, scanned.total)) : lead;
  } else {
    return scanned.total;
  }
}

}  // namespace detail
}  // namespace primjit
