// The logarithms, and `pow`.
//
// A number is `2^k * (1 + f)`, with `1 + f` between the roots of 1/2 and 2. With
// `u = f / (1 + f / 2)`, `ln(1 + f)` is the series `u + u^3 / 12 + u^5 / 80 + ...`.
#pragma once

#include <cmath>

#include "runtime/backends/cpu/math/exponential.hpp"
#include "runtime/backends/cpu/math/sleef.hpp"

namespace primjit::detail::math {

inline constexpr Sum<double> twelfth{0.08333333333333333, 4.625929269271485e-18};
inline constexpr Sum<double> log10_e{0.4342944819032518, 1.098319650216765e-17};

// The series from its third term on, divided by u^5, in u^2.
inline constexpr double log_series_f32[]{0.012500047614111205, 0.0022302433069218354,
                                         0.0004574033839930984};
inline constexpr double log_series_f64[]{
    0.012500000000000707,   0.002232142857038791,  0.0004340277836030845, 8.877824373685262e-05,
    1.8782665635719118e-05, 4.045642512652331e-06, 1.0068408912953342e-06};

// These high parts are short, so that their products with `k` are exact.
template <class V>
inline constexpr Sum<double> short_ln_2 =
    is_f32<V> ? Sum<double>{0x1.62ep-1, 3.1946184945309415e-05}
              : Sum<double>{0x1.62e42fefa2p-1, 7.371002565167799e-13};
template <class V>
inline constexpr Sum<double> short_log10_2 =
    is_f32<V> ? Sum<double>{0x1.344p-2, 4.605038981195214e-06}
              : Sum<double>{0x1.34413509f4p-2, 8.241712586023572e-13};

template <class V>
struct Logarithm {
  V k;
  V f;

  /// Of a positive normal number.
  PRIMJIT_LANES static Logarithm of(V x) {
    const auto least = bits(all<V>(0.7071067811865476));
    const auto exponent = (bits(x) + (bits(all<V>(1)) - least)) >> fraction_bits<V>;
    const V shift = all<V>(shifter<V>);
    return {from_bits(bits(shift) | exponent) - (shift + Lane<V>{exponent_bias<V>}),
            from_bits(bits(x) - ((exponent - exponent_bias<V>) << fraction_bits<V>)) - 1};
  }

  /// `u`, and the error of its rounding.
  PRIMJIT_LANES Sum<V> quotient() const {
    const V u = f / fma(f, 0.5, 1);
    return {u, fma(u, f * all<V>(-0.5), f - u) * fma(u, -0.5, 1)};
  }

  /// `ln(1 + f)`.
  PRIMJIT_LANES Sum<V> of_fraction() const {
    const Sum<V> u = quotient();
    const V z = u.high * u.high;
    const V series = is_f32<V> ? polynomial(z, log_series_f32) : polynomial(z, log_series_f64);
    return {u.high, fma(u.high * z, fma(series, z, twelfth.high), u.low)};
  }

  /// The natural logarithm, plus a tiny `tail`.
  PRIMJIT_LANES V natural(V tail = V{}) const {
    const Sum<V> step = all<V>(short_ln_2<V>), rest = of_fraction();
    const Sum<V> sum = exact_sum(k * step.high, rest.high);
    return sum.high + (sum.low + fma(k, step.low, tail) + rest.low);
  }

  /// In the base in which 2 and e have these logarithms.
  PRIMJIT_LANES V in_base(Sum<double> of_2, Sum<double> of_e) const {
    const Sum<V> step = all<V>(of_2), factor = all<V>(of_e), rest = of_fraction();
    const Sum<V> sum = exact_fma(rest.high, factor.high, k * step.high);
    return sum.high +
           fma(rest.low, factor.high, fma(rest.high, factor.low, fma(k, step.low, sum.low)));
  }

  /// The natural logarithm to 64 bits, for which the second term too needs twice the precision.
  PRIMJIT_LANES Sum<V> extended() const {
    const Sum<V> u = quotient(), step = all<V>(short_ln_2<V>);
    const Sum<V> z = exact_product(u.high, u.high), cube = exact_product(z.high, u.high);
    const Sum<V> terms = exact_fma(cube.high, all<V>(twelfth.high), u.high);
    const Sum<V> sum = exact_sum(k * step.high, terms.high);
    const V slope = fma(fma(z.high, 1.0 / 16, 0.25), z.high, 1);
    const V errors = fma(fma(z.low, u.high, cube.low), twelfth.high, fma(u.low, slope, terms.low));
    const V series = fma(polynomial(z.high, log_series_f64), z.high, twelfth.low);
    return exact_sum(sum.high, fma(cube.high, series, fma(k, step.low, errors) + sum.low));
  }
};

template <class V>
PRIMJIT_LANES auto log(V x) {
  return Patched{Logarithm<V>::of(x).natural(), not_positive_normal(x),
                 [=] { return sleef::log(x); }};
}

template <class V>
PRIMJIT_LANES auto log2(V x) {
  return Patched{Logarithm<V>::of(x).in_base({1, 0}, log2_e), not_positive_normal(x),
                 [=] { return sleef::log2(x); }};
}

template <class V>
PRIMJIT_LANES auto log10(V x) {
  return Patched{Logarithm<V>::of(x).in_base(short_log10_2<V>, log10_e), not_positive_normal(x),
                 [=] { return sleef::log10(x); }};
}

template <class V>
PRIMJIT_LANES auto log1p(V x) {
  const V sum = 1 + x;
  Logarithm<V> logarithm = Logarithm<V>::of(sum);
  // Near 0, `f` is `x` itself. Elsewhere, what the sum has lost is added by the derivative.
  const Mask<V> near_zero = logarithm.k == 0;
  logarithm.f = near_zero ? x : logarithm.f;
  const V result = logarithm.natural(near_zero ? V{} : (x - (sum - 1)) / sum);
  return Patched{copysign(result, x), not_positive_normal(sum), [=] { return sleef::log1p(x); }};
}

/// `x^y` for a positive normal `x` and a finite `y`, to the precision of `Like`'s lanes.
template <class Like>
PRIMJIT_LANES Doubles ordinary_power(Doubles x, Doubles y) {
  const auto logarithm = Logarithm<Doubles>::of(x);
  if constexpr (is_f32<Like>) {
    const Doubles u = logarithm.quotient().high, z = u * u;
    const Doubles series = fma(polynomial(z, log_series_f32), z, twelfth.high);
    const Doubles product = y * fma(u * z, series, fma(logarithm.k, ln_2.high, u));
    const Doubles exponent = clamp(product, exp_limit<Floats>);
    const Doubles shifted = fma(exponent, log2_e.high, shifter<Doubles>);
    const Doubles r = fma(shifted - shifter<Doubles>, -ln_2.high, exponent);
    const Doubles power = fma(r * r, polynomial(r, exp_series_f32), r + 1);
    return from_bits(bits(power) + (bits(shifted) << fraction_bits<Doubles>));
  } else {
    const Sum<Doubles> ln = logarithm.extended(), product = exact_product(y, ln.high);
    const Doubles exponent = clamp(product.high, exp_limit<Doubles>);
    const Doubles tail = exponent == product.high ? fma(y, ln.low, product.low) : Doubles{};
    return Exponential<Doubles>::of(exponent, tail).closer_value();
  }
}

PRIMJIT_LANES Mask<Doubles> is_simple_exponent(Doubles y) {
  return (y == 2) | (y == 3) | (y == -1) | (y == 0.5);
}

/// `x^y` for any operands. `result` is `|x|^y` wherever `x` is normal and `y` is finite.
[[gnu::noinline]] inline Doubles any_power(Doubles result, Doubles x, Doubles y) {
  const Mask<Doubles> gives_zero = (x == 0) & (y > 0), simple = is_simple_exponent(y);
  result = gives_zero ? Doubles{} : result;
  const Mask<Doubles> whole = rint(y) == y, odd = whole & (rint(y * 0.5) * 2 != y);
  result = odd ? copysign(result, x) : result;
  result = (x < 0) & ~whole ? all<Doubles>(__builtin_nan("")) : result;
  const Mask<Doubles> rare = not_positive_normal(abs(x)) | not_finite(y);
  result = by_lane(result, rare & ~gives_zero & ~simple, ::pow, x, y);
  if (!any(simple)) return result;
  // The compiler writes these in place of a call whose exponent it knows, which it may in one copy
  // of a loop and not in another. See `compilers/llvm/vector_math.cpp`.
  const Doubles infinity = all<Doubles>(__builtin_inf());
  result = y == 0.5 ? (x == -infinity ? infinity : abs(sqrt(x))) : result;
  result = y == -1 ? 1 / x : result;
  result = y == 2 ? x * x : result;
  return y == 3 ? x * x * x : result;
}

template <class Like>
PRIMJIT_LANES auto pow(Doubles x, Doubles y) {
  const Doubles result = ordinary_power<Like>(abs(x), y);
  return Patched{result, not_positive_normal(x) | not_finite(y) | is_simple_exponent(y),
                 [=] { return any_power(result, x, y); }};
}

}  // namespace primjit::detail::math
