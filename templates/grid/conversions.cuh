// How items are read from users' memory, and how numbers are converted.
//
// A `bool` in users' memory is true if its byte is not zero, while compilers assume that the byte
// is 0 or 1. So such memory is read as `Stored<T>`, and `canonical<T>` makes a proper `T` of that.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit {

template <class T>
using Stored = Choose<is_same<T, bool>, u8, T>;

/// The generated source specialises this for each struct that holds a `bool`. The specialisation
/// has a function `normalize(bytes)`, which sets each such byte of one item to 0 or 1.
template <class T>
struct Bools {};

template <>
struct Bools<bool> {
  PJ_INLINE static void normalize(u8* bytes) { *bytes = *bytes != 0 ? 1 : 0; }
};

/// Normalises `count` adjacent items.
template <class T>
PJ_INLINE void normalize_bools(u8* bytes, int count) {
  for (int k = 0; k < count; ++k) Bools<T>::normalize(bytes + k * sizeof(T));
}

/// An item without a `bool` is passed on by reference, since it may be large.
template <class T>
PJ_INLINE decltype(auto) canonical(const Stored<T>& stored) {
  if constexpr (is_same<T, bool>) {
    return stored != 0;
  } else if constexpr (requires { &Bools<T>::normalize; }) {
    T item = stored;
    Bools<T>::normalize(reinterpret_cast<u8*>(&item));
    return item;
  } else {
    return (stored);
  }
}

// NVRTC leaves the conversion of a float to PTX's `cvt`, which turns NaN into the sign bit if
// either type has 64 bits, and whose result wraps if it is narrowed to 8 or 16. Clang has a flag
// that makes every conversion saturate, so the rest of this file matters only for NVIDIA.

template <class Format>
struct Float16;

template <class T>
inline constexpr bool is_real = is_float<T>;
template <class Format>
inline constexpr bool is_real<Float16<Format>> = true;

/// A cast, but a float beyond an integer's range gives the nearest integer, and NaN 0.
template <class To, class From>
PJ_INLINE constexpr To convert(From from) {
  if constexpr (Integer<To> && !is_same<To, bool> && is_real<From>) {
    using Real = Choose<is_same<From, f64>, f64, f32>;
    constexpr bool has_sign = static_cast<To>(-1) < 0;
    constexpr u64 highest = ~u64{0} >> (64 - 8 * sizeof(To) + (has_sign ? 1 : 0));
    constexpr To lowest = has_sign ? static_cast<To>(~highest) : 0;
    // A power of two, which unlike `highest` is exact as a float.
    constexpr Real too_high = static_cast<Real>((highest >> 1) + 1) * 2;
    const Real x = from;
#ifdef PJ_CUDA
    if constexpr (is_same<Real, f32> && sizeof(To) == 4) {
      // This one instruction does it all.
      if (!__builtin_is_constant_evaluated())
        return has_sign ? To(__float2int_rz(x)) : To(__float2uint_rz(x));
    }
#endif
    if (x != x) return 0;
    if (x <= static_cast<Real>(lowest)) return lowest;
    return x >= too_high ? static_cast<To>(highest) : static_cast<To>(x);
  } else {
    return To(from);
  }
}

// What the runtime writes into users' code; runtime/user_code/casts.hpp says how.
// NOLINTBEGIN(misc-unconventional-assign-operator): these stand for a number.

/// An integer type that `convert` saturates to.
template <class T>
concept Saturating =
    Integer<T> && !__is_enum(T) && sizeof(T*) != 0 && sizeof(T) <= 8 && static_cast<T>(2) == 2;

/// `(Into<T>(), x)` converts a float if `T` is such a type.
template <class T>
struct Into {
  template <class From>
    requires(is_real<From> && Saturating<T>)
  PJ_INLINE constexpr auto operator,(From from) const noexcept {
    return primjit::convert<decltype(T())>(from);
  }
};

/// `Initial<T>() = x` is `x` as the value that initialises a `T`. `pj_as` makes it const, so that
/// `= {}` is not taken for an assignment of another `Initial`.
template <class T>
struct Initial {
  PJ_INLINE constexpr T operator=(T value) const noexcept { return value; }
  template <class From>
    requires is_real<From>
  PJ_INLINE constexpr T operator=(From from) const noexcept {
    return primjit::convert<T>(from);
  }
  template <class From>
    requires is_real<From>
  PJ_INLINE constexpr T operator=(const From (&braced)[1]) const noexcept {
    return primjit::convert<T>(braced[0]);
  }
};

/// `T` without a reference and `const`.
template <class T>
struct Unqualified {
  using Type = T;
};
template <class T>
struct Unqualified<T&> : Unqualified<T> {};
template <class T>
struct Unqualified<const T> : Unqualified<T> {};
template <class T>
using Plain = typename Unqualified<T>::Type;

/// An integer in memory, to which a float is assigned through `convert`. `T` may be volatile.
template <class T>
struct IntegerPlace {
  using Value = decltype(T());
  T& place;

  PJ_INLINE constexpr T& operator=(Value value) const noexcept {
    place = value;
    return place;
  }
  template <class From>
    requires is_real<From>
  PJ_INLINE constexpr T& operator=(From from) const noexcept {
    return *this = primjit::convert<Value>(from);
  }

// A number is taken by value, since it may be a bit-field.
#define PJ_UPDATE(operation)                                                             \
  template <class From>                                                                  \
    requires(!__is_class(From) || is_real<From>)                                         \
  PJ_INLINE constexpr T& operator operation##=(From from) const noexcept {               \
    return *this = place operation from;                                                 \
  }                                                                                      \
  template <class From>                                                                  \
    requires(__is_class(Plain<From>) && !is_real<Plain<From>>)                           \
  PJ_INLINE constexpr decltype(auto) operator operation##=(From&& from) const noexcept { \
    return place operation## = static_cast<From&&>(from);                                \
  }
  PJ_UPDATE(+) PJ_UPDATE(-) PJ_UPDATE(*) PJ_UPDATE(/)
#undef PJ_UPDATE
};

// NOLINTEND(misc-unconventional-assign-operator)

/// `(StoreIn(), place)` is an `IntegerPlace` if `place` is an integer.
struct StoreIn {
  template <Saturating T>
  PJ_INLINE constexpr const IntegerPlace<T> operator,(T& place) const noexcept {
    return {place};
  }
};

}  // namespace primjit

template <class T>
PJ_INLINE constexpr primjit::Into<T> pj_into() noexcept {
  return {};
}
template <class T>
PJ_INLINE constexpr const primjit::Initial<T> pj_as() noexcept {
  return {};
}
PJ_INLINE constexpr primjit::StoreIn pj_store_in() noexcept { return {}; }
