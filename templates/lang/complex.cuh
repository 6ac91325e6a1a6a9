// `c64` and `c128`, laid out like `std::complex` and NumPy's complex types.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit {

template <class T>
struct Complex {
  T re;
  T im;

  Complex() = default;

  template <class Re, class Im = T>
    requires requires(Re x) { static_cast<T>(x); }
  PJ_INLINE constexpr Complex(Re real, Im imag = 0)
      : re(static_cast<T>(real)), im(static_cast<T>(imag)) {}

  // Only widening is implicit, so that mixed arithmetic is done in `c128`.
  template <class U>
  PJ_INLINE constexpr explicit(sizeof(U) > sizeof(T)) Complex(Complex<U> other)
      : re(static_cast<T>(other.re)), im(static_cast<T>(other.im)) {}

  PJ_INLINE T real() const { return re; }
  PJ_INLINE T imag() const { return im; }

  PJ_INLINE friend constexpr Complex operator-(Complex a) { return {-a.re, -a.im}; }
  PJ_INLINE friend constexpr Complex operator+(Complex a, Complex b) {
    return {a.re + b.re, a.im + b.im};
  }
  PJ_INLINE friend constexpr Complex operator-(Complex a, Complex b) {
    return {a.re - b.re, a.im - b.im};
  }
  PJ_INLINE friend constexpr Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }

  // Dividing through by the larger part of `b` avoids the overflow of |b|^2.
  PJ_INLINE friend constexpr Complex operator/(Complex a, Complex b) {
    if ((b.re < 0 ? -b.re : b.re) < (b.im < 0 ? -b.im : b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const T ratio = b.im == 0 ? T{0} : b.im / b.re;
    const T scale = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
  }

  PJ_INLINE friend constexpr bool operator==(Complex a, Complex b) {
    return a.re == b.re && a.im == b.im;
  }
  PJ_INLINE Complex& operator+=(Complex other) { return *this = *this + other; }
  PJ_INLINE Complex& operator-=(Complex other) { return *this = *this - other; }
  PJ_INLINE Complex& operator*=(Complex other) { return *this = *this * other; }
  PJ_INLINE Complex& operator/=(Complex other) { return *this = *this / other; }

  PJ_INLINE friend constexpr T real(Complex a) { return a.re; }
  PJ_INLINE friend constexpr T imag(Complex a) { return a.im; }
  PJ_INLINE friend constexpr T norm(Complex a) { return a.re * a.re + a.im * a.im; }
  PJ_INLINE friend constexpr Complex conj(Complex a) { return {a.re, -a.im}; }
};

}  // namespace primjit

using c64 = primjit::Complex<f32>;
using c128 = primjit::Complex<f64>;
