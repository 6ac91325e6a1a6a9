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

/// Calls `step` with 1, 2, 4 and so on, until that spans the group.
template <class T, class Layout, class Step>
PJ_INLINE void for_each_distance(const LaneGroup<Layout>& group, Step step) {
  // A tile's steps are known, and unrolled unless the type is large enough to slow the compile.
  constexpr bool fixed = !is_same<Layout, ScatteredLanes>;
  constexpr int copies = fixed && sizeof(T) <= 32 ? 6 : 1;
  const u32 end = fixed ? Layout::max_size : group.size();
#pragma unroll copies
  for (u32 distance = 1; distance < end; distance *= 2) step(distance);
}

}  // namespace detail

/// Every thread gets the fold of the group, with the same bits.
template <class Layout, class T, class Op>
PJ_INLINE T reduce(const detail::LaneGroup<Layout>& group, T value, Op op) {
  const u32 rank = group.thread_rank();
  const u32 last = group.size() - 1;
  // A butterfly. All threads of an aligned run of `distance` hold its fold, so where the group
  // ends inside the other run, its last thread answers for the missing ones.
  detail::for_each_distance<T>(group, [&](u32 distance) {
    const T other = detail::Access::fetch(group, value, lesser(rank ^ distance, last));
    const bool upper = (rank & distance) != 0;
    if (((rank | distance) & ~(distance - 1)) <= last) {
      value = op(upper ? other : value, upper ? value : other);
    }
  });
  return value;
}

template <class Layout, class T, class Op = plus<T>>
PJ_INLINE T inclusive_scan(const detail::LaneGroup<Layout>& group, T value, Op op = {}) {
  detail::for_each_distance<T>(group, [&](u32 distance) {
    const T left = group.shfl_up(value, distance);
    if (group.thread_rank() >= distance) value = op(left, value);
  });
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
