// The everyday operators and comparators, as objects to pass to an algorithm: `Sum{}`.
#pragma once

#include <primjit/thread/operators.cuh>

namespace primjit {

template <class Format>
struct Float16;

namespace detail {

template <class T>
inline constexpr bool is_floating = is_float<T>;
template <class Format>
inline constexpr bool is_floating<Float16<Format>> = true;

template <class T>
concept Number = Integer<T> || is_floating<T>;

/// Marks the operators whose operands may change places if they are numbers.
struct Symmetric {};

template <class Op, class T>
inline constexpr bool commutes = __is_base_of(Symmetric, Op) && Number<T>;

}  // namespace detail

/// `a + b`. Integers wrap.
struct Sum : detail::Symmetric {
  template <class T>
  PJ_INLINE T operator()(const T& a, const T& b) const {
    return operators::sum(a, b);
  }
};

/// `a * b`. Integers wrap.
struct Product : detail::Symmetric {
  template <class T>
  PJ_INLINE T operator()(const T& a, const T& b) const {
    return operators::prod(a, b);
  }
};

/// `a - b`, for adjacent differences. Integers wrap.
struct Difference {
  template <class T>
  PJ_INLINE T operator()(const T& a, const T& b) const {
    using Wide = operators::Wrapping<T>;
    return static_cast<T>(static_cast<Wide>(a) - static_cast<Wide>(b));
  }
};

/// For floats a NaN wins and -0 is below +0. Other types need `<`, and the first of equals wins.
struct Min : detail::Symmetric {
  template <class T>
  PJ_INLINE T operator()(const T& a, const T& b) const {
    if constexpr (detail::is_floating<T>) {
      return operators::min(a, b);
    } else {
      return b < a ? b : a;
    }
  }
};

/// As `Min`.
struct Max : detail::Symmetric {
  template <class T>
  PJ_INLINE T operator()(const T& a, const T& b) const {
    if constexpr (detail::is_floating<T>) {
      return operators::max(a, b);
    } else {
      return a < b ? b : a;
    }
  }
};

struct BitAnd : detail::Symmetric {
  template <class T>
  PJ_INLINE T operator()(const T& a, const T& b) const {
    return operators::bit_and(a, b);
  }
};

struct BitOr : detail::Symmetric {
  template <class T>
  PJ_INLINE T operator()(const T& a, const T& b) const {
    return operators::bit_or(a, b);
  }
};

struct BitXor : detail::Symmetric {
  template <class T>
  PJ_INLINE T operator()(const T& a, const T& b) const {
    return operators::bit_xor(a, b);
  }
};

/// `a < b`, completed for floats: all NaNs are equal to each other and follow every number.
struct Less {
  template <class T>
  PJ_INLINE bool operator()(const T& a, const T& b) const {
    if constexpr (detail::is_floating<T>) {
      return !(a >= b) && a == a;
    } else {
      return a < b;
    }
  }
};

/// The reverse of `Less`.
struct Greater {
  template <class T>
  PJ_INLINE bool operator()(const T& a, const T& b) const {
    return Less{}(b, a);
  }
};

/// `a == b`.
struct Equal {
  template <class T>
  PJ_INLINE bool operator()(const T& a, const T& b) const {
    return a == b;
  }
};

}  // namespace primjit
