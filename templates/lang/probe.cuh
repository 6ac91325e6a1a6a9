// Finds the types that a function's `return` statements give, for the host to read.
//
// `auto` would refuse a function that returns `in` here and `0.5` there. So the function returns a
// `pj_AnyValue`, to which everything converts. Each conversion instantiates a `Note` for the type,
// which defines a friend function, and later code asks which of those functions are defined.
#pragma once

#include <primjit/lang/kernel.cuh>

namespace primjit::probe {

/// A scalar's code is its `Type::Kind`. The host's candidates, which are structs and vectors,
/// follow in order.
inline constexpr int unknown = 0, first_candidate = 16;

template <class T, class... Candidates>
PJ_INLINE constexpr int position_of() {
  const bool same[] = {false, is_same<T, Candidates>...};
  for (int k = 1; k <= static_cast<int>(sizeof...(Candidates)); ++k) {
    if (same[k]) return k;
  }
  return 0;
}

template <class T, class... Candidates>
PJ_INLINE constexpr int code_of() {
  constexpr int candidate = position_of<T, Candidates...>();
  constexpr int real = position_of<T, Float16<HalfFormat>, Float16<BrainFormat>, f32, f64,
                                   Complex<f32>, Complex<f64>>();
  if constexpr (candidate != 0) {
    return first_candidate + candidate - 1;
  } else if constexpr (real != 0) {
    return 9 + real;
  } else if constexpr (is_same<T, long double>) {
    return code_of<f64>();
  } else if constexpr (is_same<T, bool>) {
    return 1;
  } else if constexpr (__is_enum(T)) {
    return code_of<__underlying_type(T)>();
  } else if constexpr (Integer<T> && sizeof(T) <= 8) {
    return (T(-1) < T(0) ? 1 : 5) + position_of<Bits<T>, u8, u16, u32, u64>();
  } else {
    return unknown;
  }
}

#ifdef __CUDACC_RTC__
#pragma nv_diag_suppress 1301
#endif
template <int Code>
struct Flag {
  friend PJ_INLINE auto is_raised(Flag);
};

template <int Code>
struct Note {
  friend PJ_INLINE auto is_raised(Flag<Code>) { return true; }
};

/// It must not be asked before the function has been compiled, since the answer is remembered.
template <int Code>
inline constexpr bool seen = requires { is_raised(Flag<Code>{}); };

}  // namespace primjit::probe

template <class... Candidates>
struct pj_AnyValue {
  pj_AnyValue() = default;

  template <class T, int = sizeof(primjit::probe::Note < primjit::is_same<T, pj_AnyValue>
                                      ? -1
                                      : primjit::probe::code_of<T, Candidates...>() >)>
  PJ_INLINE pj_AnyValue(T /*value*/) {}

  /// A list in braces.
  template <class A, class B, class... More,
            int = sizeof(primjit::probe::Note<primjit::probe::unknown * sizeof(A)>)>
  PJ_INLINE pj_AnyValue(A /*first*/, B /*second*/, More... /*others*/) {}
};

/// A bit for each code below the candidates' that has been seen.
template <int Code = primjit::probe::first_candidate - 1>
PJ_INLINE constexpr int pj_seen_scalars() {
  if constexpr (Code < 0) {
    return 0;
  } else {
    return (primjit::probe::seen<Code> ? 1 << Code : 0) | pj_seen_scalars<Code - 1>();
  }
}

/// The position, from 1, of a candidate among the first `Count` that has been seen; or 0.
template <int Count>
PJ_INLINE constexpr int pj_seen_other() {
  if constexpr (Count == 0) {
    return 0;
  } else {
    return primjit::probe::seen<primjit::probe::first_candidate + Count - 1>
               ? Count
               : pj_seen_other<Count - 1>();
  }
}

/// A kernel's signature tells the host the size of what each pointer points to. The numbers of
/// a union are not listed there, which saves time.
template <int Number>
union pj_Answer {
  char bytes[Number + 1];
};
