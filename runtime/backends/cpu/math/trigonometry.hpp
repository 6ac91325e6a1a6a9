// The trigonometric functions whose ordinary operands can take a shorter way than SLEEF's. Those of
// `f32` are computed in doubles, which needs fewer steps than pairs of floats do.
#pragma once

#include "runtime/backends/cpu/math/sleef.hpp"

namespace primjit::detail::math {

inline constexpr Sum<double> pi{3.141592653589793, 1.2246467991473532e-16};
/// What that sum still lacks.
inline constexpr double pi_rest = -2.9947698097183397e-33;

// (sin(r) / r - 1) / r^2 in r^2, for |r| up to pi / 2.
inline constexpr double sin_series_f32[]{-0.1666666662610085, 0.00833333110662888,
                                         -0.00019840867947752743, 2.7525370620546903e-06,
                                         -2.388865948871716e-08};

// The same for |r| up to pi / 4.
inline constexpr double sin_series_f64[]{-0.1666666666666663,     0.008333333333321829,
                                         -0.00019841269829340297, 2.7557313529287292e-06,
                                         -2.50507325416703e-08,   1.5895306228238382e-10};

// (cos(r) - 1 + r^2 / 2) / r^4 in r^2, for |r| up to pi / 4.
inline constexpr double cos_series_f64[]{0.041666666666666595,   -0.0013888888888873338,
                                         2.4801587288997224e-05, -2.7557314215131507e-07,
                                         2.0875705078081766e-09, -1.1358730074022914e-11};

// (atan(t) / t - 1) / t^2 in t^2, for t up to 1.
inline constexpr double atan_series_f32[]{
    -0.33333326943919533,  0.19999672337739693, -0.14279845883271358,  0.11058291175263914,
    -0.08811291877394535,  0.06741952607021844, -0.044693719259196386, 0.022542158175950656,
    -0.007318643742301092, 0.001113854378168015};

/// The angles that need more digits of pi than we have.
PRIMJIT_LANES Mask<Doubles> is_huge_angle(Doubles x) { return abs(x) >= 0x1p30; }

/// The sine of `x`, or with `Cosine` that of `x` and a quarter turn, to the precision of `f32`.
template <bool Cosine>
PRIMJIT_LANES Doubles short_sine(Doubles x) {
  constexpr double shift = shifter<Doubles>;
  const Doubles shifted = Cosine ? fma(x, 1 / pi.high, 0.5) + shift : fma(x, 1 / pi.high, shift);
  const Doubles half_turns = Cosine ? shifted - shift - 0.5 : shifted - shift;
  const Doubles r = fma(half_turns, -pi.low, fma(half_turns, -pi.high, x)), z = r * r;
  // Each half turn changes the sign.
  return from_bits(bits(r) ^ bits(shifted) << 63) * fma(polynomial(z, sin_series_f32), z, 1);
}

/// The same to the precision of `f64`.
template <bool Cosine>
PRIMJIT_LANES Doubles long_sine(Doubles x) {
  const Doubles shifted = fma(abs(x), 2 / pi.high, shifter<Doubles>);
  const Doubles quarters = shifted - shifter<Doubles>;
  const Sum<Doubles> middle = exact_product(quarters, all<Doubles>(-pi.low / 2));
  const Sum<Doubles> reduced = exact_sum(fma(quarters, -pi.high / 2, abs(x)), middle.high);
  const Doubles r = reduced.high, rest = fma(quarters, -pi_rest / 2, middle.low) + reduced.low;

  const Doubles z = r * r;
  const Sum<Doubles> parabola = exact_fma(r, r * -0.5, all<Doubles>(1));
  const Doubles sine = r + fma(r * z, polynomial(z, sin_series_f64), rest * parabola.high);
  const Doubles cosine =
      parabola.high + fma(z * z, polynomial(z, cos_series_f64), fma(-r, rest, parabola.low));

  const Words64 quadrant = bits(shifted) + (Cosine ? 1U : 0U);
  const Words64 negative = Cosine ? quadrant >> 1 : (quadrant >> 1) ^ (bits(x) >> 63);
  return from_bits(bits((quadrant & 1) == 0 ? sine : cosine) ^ negative << 63);
}

template <class Like>
PRIMJIT_LANES auto sin(Doubles x) {
  return Patched{is_f32<Like> ? short_sine<false>(x) : long_sine<false>(x), is_huge_angle(x),
                 [x] { return sleef::sin(x); }};
}

template <class Like>
PRIMJIT_LANES auto cos(Doubles x) {
  return Patched{is_f32<Like> ? short_sine<true>(x) : long_sine<true>(x), is_huge_angle(x),
                 [x] { return sleef::cos(x); }};
}

template <class Like>
PRIMJIT_LANES auto tan(Doubles x) {
  if constexpr (is_f32<Like>) {
    return Patched{short_sine<false>(x) / short_sine<true>(x), is_huge_angle(x),
                   [x] { return sleef::tan(x); }};
  } else {
    // SLEEF halves the angle, which loses a subnormal's last bit.
    return abs(x) < 0x1p-500 ? x : sleef::tan(x);
  }
}

template <class Like>
PRIMJIT_LANES auto atan2(Doubles y, Doubles x) {
  if constexpr (is_f32<Like>) {
    // The angle is found in the first octant, and mirrored into its own.
    const Mask<Doubles> steep = abs(y) > abs(x);
    const Doubles t = abs((steep ? x : y) / (steep ? y : x)), z = t * t;
    Doubles angle = fma(t * z, polynomial(z, atan_series_f32), t);
    angle = steep ? pi.high / 2 - angle : angle;
    angle = x < 0 ? pi.high - angle : angle;
    return Patched{copysign(angle, y), not_finite(t), [=] { return sleef::atan2(y, x); }};
  } else {
    return sleef::atan2(y, x);
  }
}

/// SLEEF's `f32` form misrounds `atan(1)`, from which programs make pi.
template <class Like>
PRIMJIT_LANES auto atan(Doubles x) {
  if constexpr (is_f32<Like>) {
    return atan2<Like>(x, all<Doubles>(1));
  } else {
    return sleef::atan(x);
  }
}

}  // namespace primjit::detail::math
