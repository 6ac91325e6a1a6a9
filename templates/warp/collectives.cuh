// Reduce and scan over the first `count` lanes of a warp.
//
// All lanes call them, with the same `count`. `op` only ever joins two adjacent runs of valid
// lanes, the lower on the left, so it needs neither an identity nor commutativity. No scratch.
#pragma once

#include <primjit/warp/warp.cuh>

namespace primjit::warp {

/// The result is in lane 0.
template <int Threads, class T, class Op>
PJ_INLINE T reduce(T value, int count, Op op) {
  using W = Warp<Threads>;
  constexpr int copies = unroll_for<T>(6);
#pragma unroll copies
  for (int distance = 1; distance < W::max_lanes; distance *= 2) {
    const T right = W::shuffle_down(value, distance);
    if (W::lane() + distance < count) value = op(value, right);
  }
  return value;
}

/// Each valid lane gets the fold of the lanes up to and including itself.
template <int Threads, class T, class Op>
PJ_INLINE T inclusive_scan(T value, int count, Op op) {
  using W = Warp<Threads>;
  constexpr int copies = unroll_for<T>(6);
#pragma unroll copies
  for (int distance = 1; distance < W::max_lanes; distance *= 2) {
    const T left = W::shuffle_up(value, distance);
    if (W::lane() >= distance && W::lane() < count) value = op(left, value);
  }
  return value;
}

}  // namespace primjit::warp
