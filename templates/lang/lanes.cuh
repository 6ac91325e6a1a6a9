// CUDA's warp functions, at either warp width. As in HIP, a ballot has one bit per lane of the
// wave.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit::lanes {

using platform::LaneMask, platform::warp_size;

/// In a wave of 64, the 32-bit `0xffffffff` stands for all lanes, and any other 32-bit mask for
/// lanes of the caller's half.
template <class Mask>
PJ_INLINE LaneMask named_by(Mask mask) {
  if constexpr (warp_size == 32 || sizeof(Mask) == 8) {
    return static_cast<LaneMask>(mask);
  } else {
    const auto half = static_cast<u32>(mask);
    return half == ~0U ? ~LaneMask{0} : LaneMask{half} << (platform::lane_index() & 32);
  }
}

/// The caller's place in its run of `width` lanes.
PJ_INLINE int rank(int width) { return platform::lane_index() & (width - 1); }

/// Small integers are promoted, as by CUDA's overloads.
template <class T>
using Shuffled = Choose<Integer<T> && sizeof(T) < 4, int, T>;

/// Reads from the lane that is `offset` above the caller.
template <class Mask, class T>
PJ_INLINE Shuffled<T> read(Mask mask, const T& value, int offset) {
  auto words = Words<Shuffled<T>>::of(value);
#pragma unroll
  for (u32& word : words.word) {
    word = platform::shuffle(named_by(mask), word, platform::lane_index() + offset);
  }
  return words.value();
}

}  // namespace primjit::lanes

template <class Mask, class T>
PJ_INLINE auto __shfl_sync(Mask mask, T value, int source, int width = PJ_WARP_SIZE) {
  return primjit::lanes::read(mask, value, (source & (width - 1)) - primjit::lanes::rank(width));
}

// A lane whose source is beyond its run keeps its own value.
template <class Mask, class T>
PJ_INLINE auto __shfl_up_sync(Mask mask, T value, unsigned distance, int width = PJ_WARP_SIZE) {
  const auto steps = static_cast<int>(distance % PJ_WARP_SIZE);
  return primjit::lanes::read(mask, value, primjit::lanes::rank(width) >= steps ? -steps : 0);
}
template <class Mask, class T>
PJ_INLINE auto __shfl_down_sync(Mask mask, T value, unsigned distance, int width = PJ_WARP_SIZE) {
  const auto steps = static_cast<int>(distance % PJ_WARP_SIZE);
  return primjit::lanes::read(mask, value, primjit::lanes::rank(width) + steps < width ? steps : 0);
}

// Earlier runs can be read, and later ones cannot.
template <class Mask, class T>
PJ_INLINE auto __shfl_xor_sync(Mask mask, T value, int bits, int width = PJ_WARP_SIZE) {
  const int lane = primjit::platform::lane_index();
  const int offset = (lane ^ (bits & (PJ_WARP_SIZE - 1))) - lane;
  return primjit::lanes::read(mask, value,
                              primjit::lanes::rank(width) + offset < width ? offset : 0);
}

template <class Mask>
PJ_INLINE primjit::lanes::LaneMask __ballot_sync(Mask mask, int vote) {
  return primjit::platform::ballot(primjit::lanes::named_by(mask), vote != 0);
}
template <class Mask>
PJ_INLINE int __any_sync(Mask mask, int vote) {
  return __ballot_sync(mask, vote) != 0;
}
template <class Mask>
PJ_INLINE int __all_sync(Mask mask, int vote) {
  return __ballot_sync(mask, !vote) == 0;
}

template <class Mask, class T>
PJ_INLINE primjit::lanes::LaneMask __match_any_sync(Mask mask, T value) {
  auto equals = ~primjit::lanes::LaneMask{0};
#pragma unroll
  for (const u32 word : primjit::Words<T>::of(value).word) {
    equals &= primjit::platform::match(primjit::lanes::named_by(mask), word);
  }
  return equals;
}
template <class Mask, class T>
PJ_INLINE primjit::lanes::LaneMask __match_all_sync(Mask mask, T value, int* all_equal) {
  const auto equals = __match_any_sync(mask, value);
  *all_equal = equals == __ballot_sync(mask, 1);
  return *all_equal != 0 ? equals : 0;
}

template <class Mask = unsigned>
PJ_INLINE void __syncwarp(Mask mask = ~0U) {
  primjit::platform::sync_warp(primjit::lanes::named_by(mask));
}
PJ_INLINE primjit::lanes::LaneMask __activemask() { return primjit::platform::active_lanes(); }
