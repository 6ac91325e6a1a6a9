// `f16` and `bf16`: 16-bit storage that computes as `f32` and rounds to nearest even when stored.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit {

/// Narrows so that a second rounding, to 16 bits, gives what a single one would: an inexact result
/// is moved to the neighbour with an odd last bit, which no tie of the narrow format can be.
PJ_INLINE constexpr f32 round_to_odd(f64 value) {
  const f32 nearest = static_cast<f32>(value);
  const f64 back = nearest;
  if (back == value || value != value) return nearest;
  const bool overshot = value < 0 ? back < value : back > value;
  return bit_cast<f32>((bit_cast<u32>(nearest) - (overshot ? 1U : 0U)) | 1U);
}

struct HalfFormat {
  PJ_INLINE static constexpr f32 widen(u16 bits) {
#ifdef PJ_NATIVE_HALF
    if (!__builtin_is_constant_evaluated()) return platform::half_to_float(bits);
#endif
    const u32 magnitude = bits & 0x7fffU;
    u32 wide = (magnitude << 13) + (magnitude >= 0x7c00U ? 224U << 23 : 112U << 23);
    if (magnitude < 0x400U) wide = bit_cast<u32>(static_cast<f32>(magnitude) * 0x1p-24F);
    return bit_cast<f32>(wide | (bits & 0x8000U) << 16);
  }

  PJ_INLINE static constexpr u16 narrow(f32 value) {
#ifdef PJ_NATIVE_HALF
    if (!__builtin_is_constant_evaluated()) return platform::float_to_half(value);
#endif
    const u32 sign = bit_cast<u32>(value) >> 16 & 0x8000U;
    const u32 magnitude = bit_cast<u32>(value) & 0x7fffffffU;
    if (magnitude > 0x7f800000U) return static_cast<u16>(sign | 0x7e00U);
    // At 0.5 a float's last place is a subnormal half's, so the addition does the rounding.
    if (magnitude < 113U << 23) {
      return static_cast<u16>(sign | (bit_cast<u32>(bit_cast<f32>(magnitude) + 0.5F) & 0x7ffU));
    }
    const u32 rounded = (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    return static_cast<u16>(sign | lesser(rounded, 0x7c00U));
  }
};

struct BrainFormat {
  PJ_INLINE static constexpr f32 widen(u16 bits) { return bit_cast<f32>(u32{bits} << 16); }

  PJ_INLINE static constexpr u16 narrow(f32 value) {
    const u32 bits = bit_cast<u32>(value);
    if (value != value) return static_cast<u16>(bits >> 16 | 0x40U);
    return static_cast<u16>((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
  }
};

template <class Format>
struct Float16 {
  u16 bits;

  Float16() = default;

  template <class T>
    requires requires(T x) { static_cast<f64>(x); }
  PJ_INLINE constexpr Float16(T value) {
    if constexpr (is_same<T, f32> || sizeof(T) <= 2) {
      bits = Format::narrow(static_cast<f32>(value));
    } else {
      bits = Format::narrow(round_to_odd(static_cast<f64>(value)));
    }
  }

  PJ_INLINE constexpr operator f32() const { return Format::widen(bits); }

  PJ_INLINE Float16& operator+=(f32 other) { return *this = *this + other; }
  PJ_INLINE Float16& operator-=(f32 other) { return *this = *this - other; }
  PJ_INLINE Float16& operator*=(f32 other) { return *this = *this * other; }
  PJ_INLINE Float16& operator/=(f32 other) { return *this = *this / other; }
};

}  // namespace primjit

using f16 = primjit::Float16<primjit::HalfFormat>;
using bf16 = primjit::Float16<primjit::BrainFormat>;
