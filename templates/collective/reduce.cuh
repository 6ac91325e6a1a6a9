// Reduce. `op` only ever joins two adjacent runs of valid items, the earlier on the left, so it
// needs neither an identity nor commutativity.
#pragma once

#include <primjit/collective/team.cuh>
#include <primjit/thread/functors.cuh>

namespace primjit::detail {

/// The fold of a thread's first `valid` items; the first item if there are none. Halving keeps the
/// chains of dependent instructions short.
template <int Items, class T, class Op, class Count = Whole>
PJ_INLINE T fold_run(const T* items, Op op, [[maybe_unused]] Count valid = {}) {
  constexpr int half = (Items + 1) / 2;
  if constexpr (Items == 1) {
    return items[0];
  } else if constexpr (!is_same<Count, Whole>) {
    T total = detail::fold_run<half>(items, op, valid);
    if (half < valid)
      total = op(total, detail::fold_run<Items - half>(items + half, op, valid - half));
    return total;
  } else if constexpr (Items == 2) {
    return op(items[0], items[1]);
  } else {
    return op(detail::fold_run<half>(items, op), detail::fold_run<Items - half>(items + half, op));
  }
}

/// How many of the calling warp's lanes are among the team's first `threads`, as `owners` gives it.
template <class Team, class Count>
PJ_INLINE auto valid_lanes(Count threads) {
  constexpr int width = Team::Warp::size;
  if constexpr (!is_same<Count, Whole>) {
    return lesser(threads - Team::warp_index() * width, width);
  } else if constexpr (Team::size % width != 0) {
    return lesser(Team::size - Team::warp_index() * width, width);
  } else {
    return threads;
  }
}

/// Each lane gets the fold from itself to just before lane `end`, which is at most `Span` away.
template <class Warp, int Span, class T, class Op>
PJ_INLINE T fold_down(T value, Op op, int end) {
  constexpr int copies = unroll_for<T>(6);
#pragma unroll copies
  for (int distance = 1; distance < Span; distance *= 2) {
    const T right = Warp::shuffle_down(value, distance);
    if (Warp::rank() + distance < end) value = op(value, right);
  }
  return value;
}

/// The same brackets for lane 0 alone, which lets the first steps stay within rows.
template <class Warp, int Span, class T, class Op>
PJ_INLINE T fold_to_first(T value, Op op, int end) {
  constexpr int copies = unroll_for<T>(6);
#pragma unroll copies
  for (int distance = 1; distance < Span; distance *= 2) {
    const T right = distance < Warp::row ? Warp::shuffle_down_in_row(value, distance)
                                         : Warp::shuffle_down(value, distance);
    if ((Warp::rank() & (2 * distance - 1)) == 0 && Warp::rank() + distance < end)
      value = op(value, right);
  }
  return value;
}

/// The fold of the first `lanes` of at most `Span`, in lane 0 or if `Everywhere` in all.
template <class Warp, int Span, bool Everywhere, class T, class Op, class Count>
PJ_INLINE T reduce_lanes(T value, Op op, Count lanes) {
  if constexpr (is_same<Count, Whole> && (Everywhere || commutes<Op, T>)) {
    // A butterfly has the brackets of `fold_down`, with no bounds and no broadcast.
    constexpr int copies = unroll_for<T>(6);
#pragma unroll copies
    for (int distance = 1; distance < Span; distance *= 2) {
      T left = value;
      T right = Warp::shuffle_xor(value, distance);
      if (!commutes<Op, T> && (Warp::rank() & distance) != 0) {
        left = right;
        right = value;
      }
      value = op(left, right);
    }
    return value;
  } else {
    int end = Span;
    if constexpr (!is_same<Count, Whole>) end = lanes;
    if constexpr (platform::row_lanes < platform::warp_size) {
      value = detail::fold_to_first<Warp, Span>(value, op, end);
    } else {
      value = detail::fold_down<Warp, Span>(value, op, end);
    }
    if constexpr (Everywhere) value = Warp::shuffle(value, 0);
    return value;
  }
}

/// Whether a lane per warp combines the warps' totals. For a few, a plain loop is shorter.
template <class Team>
inline constexpr bool totals_by_lanes = Team::warps > 8 && Team::size % Team::Warp::size == 0;

/// The fold of one value in each of the first `threads`, as `owners` gives them. It is in thread 0,
/// or if `Everywhere` in all. A block passes one barrier.
template <bool Everywhere, class Team, class T, class Op, class Count>
PJ_INLINE T reduce_threads(PerWarp<Team, T>& totals, T value, Op op, Count threads) {
  using Warp = typename Team::Warp;
  constexpr bool broadcast = Everywhere && !Team::is_block;
  value = detail::reduce_lanes<Warp, Team::max_lanes, broadcast>(
      value, op, detail::valid_lanes<Team>(threads));

  if constexpr (Team::is_block) {
    if (Warp::rank() == 0) totals.of[Team::warp_index()] = value;
    platform::barrier();
    int valid = Team::size;
    if constexpr (!is_same<Count, Whole>) valid = threads;
    if constexpr (totals_by_lanes<Team>) {
      if (Everywhere || Team::warp_index() == 0) {
        value = detail::reduce_lanes<Warp, Team::warps, Everywhere>(
            totals.of[lesser(Warp::rank(), Team::warps - 1)], op, divide_up(valid, Warp::size));
      }
    } else if (Everywhere || platform::thread_index() == 0) {
      if constexpr (Everywhere) value = totals.of[0];
      constexpr int copies = unroll_for<T>(Everywhere || is_same<Count, Whole> ? 8 : 1);
#pragma unroll copies
      for (int w = 1; w * Warp::size < valid; ++w) value = op(value, totals.of[w]);
    }
  }
  return value;
}

/// The same for the first `count` items of a tile.
template <bool Everywhere, class Team, class T, class Data, class Op, class Count>
PJ_INLINE T reduce_tile(PerWarp<Team, T>& totals, const Data& data, Op op, Count count) {
  constexpr int items = run_size<Data>;
  const T value = detail::fold_run<items>(detail::items_of<const T, items>(data), op,
                                          detail::own_items<Team, items>(count));
  return detail::reduce_threads<Everywhere>(totals, value, op, detail::owners<Team, items>(count));
}

}  // namespace primjit::detail
