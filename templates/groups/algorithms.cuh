// Reduce and scan over a group.
//
// `op` only ever joins two adjacent runs of ranks, the lower on the left, so it needs neither an
// identity nor commutativity.
#pragma once

#include <primjit/groups/warps.cuh>

namespace primjit::groups {

template <class T>
struct plus {
  PJ_INLINE T operator()(T a, T b) const { return static_cast<T>(a + b); }
};
/// The lesser operand, and not a comparison.
template <class T>
struct less {
  PJ_INLINE T operator()(T a, T b) const { return b < a ? b : a; }
};
/// The greater operand, and not a comparison.
template <class T>
struct greater {
  PJ_INLINE T operator()(T a, T b) const { return a < b ? b : a; }
};
template <class T>
struct bit_and {
  PJ_INLINE T operator()(T a, T b) const { return static_cast<T>(a & b); }
};
template <class T>
struct bit_or {
  PJ_INLINE T operator()(T a, T b) const { return static_cast<T>(a | b); }
};
template <class T>
struct bit_xor {
  PJ_INLINE T operator()(T a, T b) const { return static_cast<T>(a ^ b); }
};

namespace detail {

template <u32 Size>
void as_warp_group(const WarpGroup<Size>&);

template <class Group>
concept SeveralWarps =
    is_same<Group, thread_block> || requires(const Group& group) { as_warp_group(group); };

template <class Layout>
inline constexpr bool is_tile = !is_same<Layout, ScatteredLanes>;

/// A tile's steps are known, and unrolled unless the type is large enough to slow the compile.
template <class Layout, class T>
inline constexpr int unrolled_steps = is_tile<Layout> && sizeof(T) <= 32 ? 6 : 1;

/// Whether swapping the operands leaves every bit of the result as it is.
template <class Op, class T>
inline constexpr bool commutes =
    Integer<T> ? is_same<Op, plus<T>> || is_same<Op, less<T>> || is_same<Op, greater<T>> ||
                     is_same<Op, bit_and<T>> || is_same<Op, bit_or<T>> || is_same<Op, bit_xor<T>>
               : is_float<T> && is_same<Op, plus<T>>;

/// Joins the folds of two adjacent runs, of which the caller's may be the upper.
template <class T, class Op>
PJ_INLINE T join(T own, T other, bool upper, Op& op) {
  if constexpr (commutes<Op, T>) return op(own, other);
  return op(upper ? other : own, upper ? own : other);
}

}  // namespace detail

/// Every thread gets the fold of the group, with the same bits. It is a butterfly: before each
/// step, all threads of an aligned run of `distance` ranks hold that run's fold.
template <class Layout, class T, class Op>
PJ_INLINE T reduce(const detail::LaneGroup<Layout>& group, T value, Op op) {
  const Layout layout = detail::Access::layout(group);
  const u32 rank = group.thread_rank();
  // The test is the same in the whole block, which spares the shuffles one for divergence.
  if (detail::is_tile<Layout> && thread_block::size() % Layout::max_size == 0) {
    constexpr int copies = detail::unrolled_steps<Layout, T>;
#pragma unroll copies
    for (u32 distance = 1; distance < Layout::max_size; distance *= 2) {
      const T other =
          detail::shuffle_words<platform::shuffle_xor>(layout.members(), value, distance);
      value = detail::join(value, other, (rank & distance) != 0, op);
    }
    return value;
  }

  // Where the group ends inside the other run, its last thread answers for the missing ones.
  const u32 last = group.size() - 1;
#pragma unroll 1
  for (u32 distance = 1; distance <= last; distance *= 2) {
    const T other = detail::shuffle_words<platform::shuffle>(
        layout.members(), value, layout.lane_of(lesser(rank ^ distance, last)));
    if (((rank | distance) & ~(distance - 1)) <= last) {
      value = detail::join(value, other, (rank & distance) != 0, op);
    }
  }
  return value;
}

template <class Layout, class T, class Op = plus<T>>
PJ_INLINE T inclusive_scan(const detail::LaneGroup<Layout>& group, T value, Op op = {}) {
  const u32 end = detail::is_tile<Layout> ? Layout::max_size : group.size();
  constexpr int copies = detail::unrolled_steps<Layout, T>;
#pragma unroll copies
  for (u32 distance = 1; distance < end; distance *= 2) {
    T left = value;
    if constexpr (detail::is_tile<Layout>) {
      // What a lane gets from below its tile is not used.
      left = detail::shuffle_words<platform::shuffle_up>(Layout::members(), value, distance);
    } else {
      left = group.shfl_up(value, distance);
    }
    if (group.thread_rank() >= distance) value = op(left, value);
  }
  return value;
}

/// Rank 0 gets `T{}`, which `op` never sees.
template <class Layout, class T, class Op = plus<T>>
PJ_INLINE T exclusive_scan(const detail::LaneGroup<Layout>& group, T value, Op op = {}) {
  const T before = group.shfl_up(groups::inclusive_scan(group, value, op), 1);
  return group.thread_rank() == 0 ? T{} : before;
}

template <detail::SeveralWarps Group, class T, class Op>
PJ_INLINE T reduce(const Group& group, T value, Op op) {
  const detail::Warp warp = detail::this_warp();
  const detail::WarpValues<T, Group> totals(group, groups::reduce(warp, value, op),
                                            warp.thread_rank() == 0);
  return totals.fold(totals.count(), value, op);
}

template <detail::SeveralWarps Group, class T, class Op = plus<T>>
PJ_INLINE T inclusive_scan(const Group& group, T value, Op op = {}) {
  const detail::Warp warp = detail::this_warp();
  value = groups::inclusive_scan(warp, value, op);
  const detail::WarpValues<T, Group> totals(group, value, warp.thread_rank() == warp.size() - 1);
  if (totals.own() > 0) value = op(totals.fold(totals.own(), value, op), value);
  return value;
}

template <detail::SeveralWarps Group, class T, class Op = plus<T>>
PJ_INLINE T exclusive_scan(const Group& group, T value, Op op = {}) {
  const detail::Warp warp = detail::this_warp();
  value = groups::inclusive_scan(warp, value, op);
  const T before = warp.shfl_up(value, 1);
  const detail::WarpValues<T, Group> totals(group, value, warp.thread_rank() == warp.size() - 1);
  if (totals.own() == 0) return warp.thread_rank() == 0 ? T{} : before;
  const T earlier_warps = totals.fold(totals.own(), value, op);
  return warp.thread_rank() == 0 ? earlier_warps : T(op(earlier_warps, before));
}

}  // namespace primjit::groups
