// The built-in operators.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit::operators {

/// Integers compute unsigned and at least as wide as `int`, where overflow wraps.
template <class T>
using Wrapping = Choose<Integer<T>, Choose<sizeof(T) == 8, u64, u32>, T>;

template <class T>
PJ_INLINE T sum(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
PJ_INLINE T prod(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

/// NaN wins, and -0 is less than +0: equal operands differ at most in the sign bit.
template <class T>
PJ_INLINE T min(T a, T b) {
  if constexpr (Integer<T>) {
    return b < a ? b : a;
  } else {
    const T tie = bit_cast<T>(static_cast<Bits<T>>(bit_cast<Bits<T>>(a) | bit_cast<Bits<T>>(b)));
    const T strict = a < b || a != a ? a : b;
    return a == b ? tie : strict;
  }
}

template <class T>
PJ_INLINE T max(T a, T b) {
  if constexpr (Integer<T>) {
    return a < b ? b : a;
  } else {
    const T tie = bit_cast<T>(static_cast<Bits<T>>(bit_cast<Bits<T>>(a) & bit_cast<Bits<T>>(b)));
    const T strict = a > b || a != a ? a : b;
    return a == b ? tie : strict;
  }
}

#ifdef PJ_NATIVE_MINIMUM
PJ_INLINE f32 min(f32 a, f32 b) { return platform::minimum(a, b); }
PJ_INLINE f32 max(f32 a, f32 b) { return platform::maximum(a, b); }
#endif

template <class T>
PJ_INLINE T bit_and(T a, T b) {
  return static_cast<T>(a & b);
}

template <class T>
PJ_INLINE T bit_or(T a, T b) {
  return static_cast<T>(a | b);
}

template <class T>
PJ_INLINE T bit_xor(T a, T b) {
  return static_cast<T>(a ^ b);
}

}  // namespace primjit::operators
