// The exponential function, and those that are built on it: the hyperbolic ones and `erf`.
#pragma once

#include "runtime/backends/cpu/math/lanes.hpp"

namespace primjit::detail::math {

inline constexpr Sum<double> ln_2{0.6931471805599453, 2.3190468138462996e-17};
inline constexpr Sum<double> log2_e{1.4426950408889634, 2.0355273740931033e-17};

// (e^r - 1 - r) / r^2, for |r| up to ln(2) / 2.
inline constexpr double exp_series_f32[]{0.5,         0.16666666,   0.04166636,
                                         0.008333386, 0.0013940699, 0.00019847933};
inline constexpr double exp_series_f64[]{0.5,
                                         0.16666666666666677,
                                         0.041666666666666505,
                                         0.008333333333321638,
                                         0.0013888888888962834,
                                         0.000198412698861186,
                                         2.4801587172000883e-05,
                                         2.7557244204907457e-06,
                                         2.755740285257734e-07,
                                         2.5109042853037025e-08,
                                         2.0875332268849067e-09};

/// An exponential as `2^k * (1 + high + low)`, where `k` is an integer and `low` is small.
template <class V>
struct Exponential {
  /// The sum of `k` and this has `k` and twice the exponent's bias in its lowest bits.
  static constexpr double shift = shifter<V> + 2 * exponent_bias<V>;

  V shifted;
  V high;
  V low;

  /// `e^(x + tail)`. Beyond `exp_limit`, `x` must be clamped.
  PRIMJIT_LANES static Exponential of(V x, V tail = V{}) {
    const V shifted_k = fma(x, log2_e.high, shift);
    const V k = shifted_k - all<V>(shift);
    const Sum<V> step = all<V>(Sum<double>{-ln_2.high, -ln_2.low});
    const V exact = fma(k, step.high, x), rest = fma(k, step.low, tail), r = exact + rest;
    const V series = is_f32<V> ? polynomial(r, exp_series_f32) : polynomial(r, exp_series_f64);
    return {shifted_k, exact, fma(r * r, series, rest)};
  }

  /// `2^k`, if that is a normal number.
  PRIMJIT_LANES V scale() const {
    return from_bits((bits(shifted) - exponent_bias<V>) << fraction_bits<V>);
  }

  /// `x * 2^k` in two steps, so that the result may overflow or be subnormal.
  PRIMJIT_LANES V scaled(V x) const {
    const auto both = bits(shifted), first = both >> 1;
    return x * from_bits(first << fraction_bits<V>) * from_bits((both - first) << fraction_bits<V>);
  }

  PRIMJIT_LANES V value() const { return scaled(1 + (high + low)); }

  /// With one rounding less, for two more additions.
  PRIMJIT_LANES V closer_value() const {
    const Sum<V> leading = exact_sum(all<V>(1), high);
    return scaled(leading.high + (leading.low + low));
  }

  PRIMJIT_LANES Exponential halved() const { return {shifted - 1, high, low}; }

  /// The value less 1, if `2^k` is a normal number.
  PRIMJIT_LANES Sum<V> less_one() const {
    const Sum<V> leading = exact_fma(scale(), high, scale() - 1);
    return {leading.high, fma(scale(), low, leading.low)};
  }
};

/// Beyond this the exponential is 0 or infinite, and so is half of it.
template <class V>
inline constexpr double exp_limit = is_f32<V> ? 110 : 750;
/// Beyond this, 1 is lost beside the exponential, and the exponential of its negative beside 1.
template <class V>
inline constexpr Lane<V> exp_dominates = is_f32<V> ? 20 : 40;

template <class V>
PRIMJIT_LANES V exp(V x) {
  return Exponential<V>::of(clamp(x, exp_limit<V>)).value();
}

template <class V>
PRIMJIT_LANES auto expm1(V x) {
  const Sum<V> sum = Exponential<V>::of(clamp(x, exp_dominates<V>)).less_one();
  return Patched{copysign(sum.high + sum.low, x), x > exp_dominates<V>, [x] { return exp(x); }};
}

/// `e^|x| / 2`, which is still finite where the exponential has just overflowed.
template <class V>
PRIMJIT_LANES V half_exp(V x) {
  return Exponential<V>::of(lesser(all<V>(exp_limit<V>), abs(x))).halved().value();
}

template <class V>
PRIMJIT_LANES V cosh(V x) {
  const V half = half_exp(x);
  return half + all<V>(0.25) / half;
}

/// With `m = e^|x| - 1`, it is `m - m^2 / (2 * (m + 1))`, or `(m + m / (m + 1)) / 2`.
template <class V>
PRIMJIT_LANES auto sinh(V x) {
  const Sum<V> sum = Exponential<V>::of(abs(x)).less_one(), m = exact_sum(sum.high, sum.low);
  const V ratio = m.high / (m.high + 1);
  // The low part of `m` counts as much as the derivative says.
  const V rest = m.low * fma(fma(ratio, 0.5, -1), ratio, 1);
  const V result = m.high < 1 ? m.high + fma(m.high * ratio, -0.5, rest)
                              : fma(m.high, 0.5, fma(ratio, 0.5, rest));
  return Patched{copysign(result, x), abs(x) > exp_dominates<V>,
                 [x] { return copysign(half_exp(x), x); }};
}

/// With `m = e^(2 * |x|) - 1`, it is `m / (m + 2)`. The division's remainder then corrects it.
template <class V>
PRIMJIT_LANES V tanh(V x) {
  const Sum<V> sum = Exponential<V>::of(lesser(all<V>(exp_dominates<V>), abs(x + x))).less_one();
  const Sum<V> m = exact_sum(sum.high, sum.low);
  const V inverse = 1 / (m.high + 2), t = m.high * inverse;
  // The remainder is `m * (1 - t) - 2 * t`.
  const Sum<V> w = exact_sum(all<V>(1), -t);
  const V remainder = fma(m.low, w.high, fma(m.high, w.low, fma(m.high, w.high, t * -2)));
  return copysign(fma(remainder, inverse, t), x);
}

// erf(x) / x - 1 in x^2, for x up to 1.
inline constexpr double erf_series_f32[]{0.12837917,   -0.37612626,   0.11283594,  -0.026854131,
                                         0.0051888586, -0.0008014425, 7.866813e-05};
inline constexpr double erf_series_f64[]{
    0.1283791670955126,    -0.376126389031841,      0.11283791670971216,    -0.026866170648068642,
    0.005223977653198114,  -0.0008548328572488868,  0.00012055387794560003, -1.4926925916152157e-05,
    1.648186268000369e-06, -1.6566562430420313e-07, 1.608248661975612e-08,  -1.6753759974718428e-09,
    1.4866676601385569e-10};

// ln(erfc(x)) + x^2 in x - 1, for x from 1 to where erf(x) rounds to 1.
inline constexpr double erfc_series_f32[]{-0.8496055,  -0.63896775,   0.1568912,    -0.041535266,
                                          0.009945143, -0.0018635978, 0.00019481676};
inline constexpr double erfc_series_f64[]{
    -0.8496055099332482,     -0.6389675142347826,     0.1568927436408224,
    -0.041561098028713196,   0.010033825210107821,    -0.0019779013789653615,
    0.00023731700320394649,  2.6294956272853623e-05,  -2.719661583379723e-05,
    9.668431282387558e-06,   -2.1292352908321398e-06, 2.0298262341029373e-07,
    5.8918311564132044e-08,  -3.371559058894355e-08,  8.60002633974888e-09,
    -1.3325948450544035e-09, 1.2065645777149646e-10,  -4.9238878632295506e-12};

template <class V>
PRIMJIT_LANES V erf(V x) {
  const V a = lesser(all<V>(is_f32<V> ? 4 : 6), abs(x));
  const V near = is_f32<V> ? polynomial(a * a, erf_series_f32) : polynomial(a * a, erf_series_f64);
  const V far = is_f32<V> ? polynomial(a - 1, erfc_series_f32) : polynomial(a - 1, erfc_series_f64);
  const auto erfc = Exponential<V>::of(fma(-a, a, far));
  const V scale = erfc.scale();
  return copysign(a >= 1 ? 1 - fma(scale, erfc.high + erfc.low, scale) : fma(a, near, a), x);
}

}  // namespace primjit::detail::math
