// Passes a value of any type between the lanes of a logical warp.
#pragma once

#include <primjit/warp/lanes.cuh>

namespace primjit::warp {

/// The value of lane `source`, modulo the width.
template <int Width = 32, class T>
PJ_INLINE T shuffle(const T& value, int source) {
  return detail::WarpTeam<Width>::shuffle(value, source & (Width - 1));
}

/// The value of the lane `distance` below, or the caller's own if there is none.
template <int Width = 32, class T>
PJ_INLINE T shuffle_up(const T& value, u32 distance) {
  const T other = detail::WarpTeam<Width>::shuffle_up(value, distance & (Width - 1));
  return distance <= static_cast<u32>(rank<Width>()) ? other : value;
}

/// The value of the lane `distance` above, or the caller's own if there is none.
template <int Width = 32, class T>
PJ_INLINE T shuffle_down(const T& value, u32 distance) {
  const T other = detail::WarpTeam<Width>::shuffle_down(value, distance & (Width - 1));
  return distance < static_cast<u32>(Width - rank<Width>()) ? other : value;
}

/// The value of the lane whose rank differs in `bits`, modulo the width.
template <int Width = 32, class T>
PJ_INLINE T shuffle_xor(const T& value, int bits) {
  return detail::WarpTeam<Width>::shuffle_xor(value, bits & (Width - 1));
}

}  // namespace primjit::warp
