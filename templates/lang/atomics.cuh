// CUDA's atomic functions on every target, for all 4- and 8-byte integers and floats. They are
// relaxed and device-wide, and return the value that was there before.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit {

template <class T>
concept Atomic = (Integer<T> || is_float<T>) && sizeof(T) >= 4;

/// Keeps an operand out of deduction, so that it converts to the type of the memory.
template <class T>
using Operand = Choose<true, T, void>;

/// Stores `value` for as long as `wins(value, current)`.
template <class T, class Wins>
PJ_INLINE T replace_while(T* to, T value, Wins wins) {
  auto* const word = reinterpret_cast<Bits<T>*>(to);
  Bits<T> seen = *static_cast<volatile Bits<T>*>(word);
  while (wins(value, bit_cast<T>(seen))) {
    const Bits<T> found = platform::compare_exchange(word, seen, bit_cast<Bits<T>>(value));
    if (found == seen) break;
    seen = found;
  }
  return bit_cast<T>(seen);
}

}  // namespace primjit

template <primjit::Atomic T>
PJ_INLINE T atomicAdd(T* to, primjit::Operand<T> value) {
  return primjit::platform::fetch_add(to, value);
}

template <primjit::Atomic T>
PJ_INLINE T atomicMin(T* to, primjit::Operand<T> value) {
  return primjit::replace_while(to, value, [](T a, T b) { return a < b; });
}

template <primjit::Atomic T>
PJ_INLINE T atomicMax(T* to, primjit::Operand<T> value) {
  return primjit::replace_while(to, value, [](T a, T b) { return a > b; });
}

/// Compares bits, not values.
template <primjit::Atomic T>
PJ_INLINE T atomicCAS(T* to, primjit::Operand<T> expected, primjit::Operand<T> desired) {
  using Word = primjit::Bits<T>;
  return primjit::bit_cast<T>(primjit::platform::compare_exchange(
      reinterpret_cast<Word*>(to), primjit::bit_cast<Word>(expected),
      primjit::bit_cast<Word>(desired)));
}
