// Vector registers of floats, and the arithmetic that the math functions are made of.
//
// No function in this folder lets one lane affect another's result. A branch on all lanes may only
// skip work that none of them needs.
#pragma once

#ifdef __aarch64__
#include <arm_neon.h>
#else
#include <immintrin.h>
#endif

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#define PRIMJIT_LANES [[gnu::always_inline]] inline

namespace primjit::detail::math {

#ifdef __aarch64__
inline constexpr int register_bytes = 16;
#else
inline constexpr int register_bytes = 32;
#endif

using Floats [[gnu::vector_size(register_bytes)]] = float;
using Doubles [[gnu::vector_size(register_bytes)]] = double;
using Words32 [[gnu::vector_size(register_bytes)]] = std::uint32_t;
using Words64 [[gnu::vector_size(register_bytes)]] = std::uint64_t;

template <class V>
inline constexpr bool is_f32 = std::is_same_v<V, Floats>;
template <class V>
using Lane = std::conditional_t<is_f32<V>, float, double>;
/// A comparison gives all ones or all zeros in each lane, and `mask ? a : b` picks by lanes.
template <class V>
using Mask = decltype(V{} < V{});

template <class V>
inline constexpr int fraction_bits = is_f32<V> ? 23 : 52;
template <class V>
inline constexpr unsigned exponent_bias = is_f32<V> ? 127 : 1023;
template <class V>
inline constexpr Lane<V> least_normal = std::numeric_limits<Lane<V>>::min();
template <class V>
inline constexpr Lane<V> greatest = std::numeric_limits<Lane<V>>::max();
/// Adding this rounds a number to an integer, which then stands in the sum's lowest bits.
template <class V>
inline constexpr double shifter = is_f32<V> ? 0x1.8p23 : 0x1.8p52;

/// A number as the sum of two, for about twice the precision.
template <class V>
struct Sum {
  V high;
  V low;
};

/// A number in all lanes. A vector stays as it is.
template <class V, class Number>
PRIMJIT_LANES V all(Number value) {
  if constexpr (std::is_arithmetic_v<Number>) {
    return static_cast<Lane<V>>(value) - V{};
  } else {
    return value;
  }
}

/// A constant that is known to twice the precision of a `double`, as a sum in the lanes' type.
template <class V>
PRIMJIT_LANES Sum<V> all(Sum<double> value) {
  const double high = static_cast<Lane<V>>(value.high);
  return {all<V>(high), all<V>(value.high - high + value.low)};
}

PRIMJIT_LANES Words32 bits(Floats x) { return __builtin_bit_cast(Words32, x); }
PRIMJIT_LANES Words64 bits(Doubles x) { return __builtin_bit_cast(Words64, x); }
PRIMJIT_LANES Floats from_bits(Words32 x) { return __builtin_bit_cast(Floats, x); }
PRIMJIT_LANES Doubles from_bits(Words64 x) { return __builtin_bit_cast(Doubles, x); }

#ifdef __aarch64__
PRIMJIT_LANES Floats fused(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
PRIMJIT_LANES Doubles fused(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
PRIMJIT_LANES Floats lesser(Floats a, Floats b) { return vminq_f32(a, b); }
PRIMJIT_LANES Doubles lesser(Doubles a, Doubles b) { return vminq_f64(a, b); }
PRIMJIT_LANES Floats greater(Floats a, Floats b) { return vmaxq_f32(a, b); }
PRIMJIT_LANES Doubles greater(Doubles a, Doubles b) { return vmaxq_f64(a, b); }
PRIMJIT_LANES Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }
PRIMJIT_LANES Doubles rint(Doubles x) { return vrndnq_f64(x); }
template <class M>
PRIMJIT_LANES bool any(M mask) {
  return vmaxvq_u32(__builtin_bit_cast(uint32x4_t, mask)) != 0;
}
#else
PRIMJIT_LANES Floats fused(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
PRIMJIT_LANES Doubles fused(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
// If `b` is NaN, so is the result.
PRIMJIT_LANES Floats lesser(Floats a, Floats b) { return _mm256_min_ps(a, b); }
PRIMJIT_LANES Doubles lesser(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
PRIMJIT_LANES Floats greater(Floats a, Floats b) { return _mm256_max_ps(a, b); }
PRIMJIT_LANES Doubles greater(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
PRIMJIT_LANES Doubles sqrt(Doubles x) { return _mm256_sqrt_pd(x); }
PRIMJIT_LANES Doubles rint(Doubles x) {
  return _mm256_round_pd(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
template <class M>
PRIMJIT_LANES bool any(M mask) {
  return _mm256_movemask_ps(__builtin_bit_cast(__m256, mask)) != 0;
}
#endif

/// `a * b + c`, rounded once.
template <class V, class B, class C>
PRIMJIT_LANES V fma(V a, B b, C c) {
  return fused(a, all<V>(b), all<V>(c));
}

/// `a + b` exactly, if `a` is 0 or has no lower exponent than `b`.
template <class V>
PRIMJIT_LANES Sum<V> exact_sum(V a, V b) {
  const V high = a + b;
  return {high, a - high + b};
}

/// `a * b + c` to twice the precision, if `c` is 0 or greater in magnitude than the product.
template <class V>
PRIMJIT_LANES Sum<V> exact_fma(V a, V b, V c) {
  const V high = fma(a, b, c);
  return {high, fma(a, b, c - high)};
}

template <class V>
PRIMJIT_LANES Sum<V> exact_product(V a, V b) {
  const V high = a * b;
  return {high, fma(a, b, -high)};
}

template <class V>
PRIMJIT_LANES V abs(V x) {
  return from_bits(bits(x) & ~bits(all<V>(-0.0)));
}

template <class V>
PRIMJIT_LANES V copysign(V magnitude, V sign) {
  return from_bits(bits(abs(magnitude)) | (bits(sign) & bits(all<V>(-0.0))));
}

/// NaN stays NaN.
template <class V>
PRIMJIT_LANES V clamp(V x, double limit) {
  return lesser(all<V>(limit), greater(all<V>(-limit), x));
}

/// The lanes that are zero, subnormal, negative, infinite or NaN.
template <class V>
PRIMJIT_LANES Mask<V> not_positive_normal(V x) {
  const auto least = bits(all<V>(least_normal<V>));
  return bits(x) - least > bits(all<V>(greatest<V>)) - least;
}

template <class V>
PRIMJIT_LANES Mask<V> not_finite(V x) {
  return x - x != 0;
}

/// A result that lacks its last step, which is to mend the unusual lanes. That step branches, so it
/// is put off until the work on a second register has been interleaved with the work on this one.
template <class V, class Other>
struct Patched {
  V ordinary;
  Mask<V> unusual;
  /// Gives the results of the unusual lanes.
  Other other;
};
template <class V, class M, class Other>
Patched(V, M, Other) -> Patched<V, Other>;

template <class V, class Other>
PRIMJIT_LANES V finish(const Patched<V, Other>& result) {
  if (any(result.unusual)) [[unlikely]]
    return result.unusual ? result.other() : result.ordinary;
  return result.ordinary;
}

template <class V>
PRIMJIT_LANES V finish(const V& result) {
  return result;
}

/// `result`, but with a function of the C library's in the lanes of `mask`.
template <class V, class Function, class... Operands>
PRIMJIT_LANES V by_lane(V result, Mask<V> mask, Function function, Operands... operands) {
  if (!any(mask)) return result;
  V each = result;
  for (std::size_t k = 0; k < sizeof(V) / sizeof(Lane<V>); ++k) {
    if (mask[k] != 0) each[k] = static_cast<Lane<V>>(function(operands[k]...));
  }
  return each;
}

/// `c[First] + c[First + 2] * square + ...` by Horner's rule.
template <std::size_t First, class V, std::size_t N>
PRIMJIT_LANES V every_other_term(V square, const double (&c)[N]) {
  if constexpr (First + 2 >= N) {
    return all<V>(c[First]);
  } else {
    return fma(every_other_term<First + 2>(square, c), square, c[First]);
  }
}

/// `c[0] + c[1] * x + ...`. The even and the odd terms are two chains, which run side by side.
///
/// The coefficients in this folder come from Remez's algorithm. They minimise the greatest relative
/// error of the function that they serve, over the interval that their comment names.
template <class V, std::size_t N>
PRIMJIT_LANES V polynomial(V x, const double (&c)[N]) {
  const V square = x * x;
  return fma(every_other_term<1>(square, c), x, every_other_term<0>(square, c));
}

}  // namespace primjit::detail::math
