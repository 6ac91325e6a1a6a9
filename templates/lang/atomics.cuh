// CUDA's atomic functions on every target, for all 4- and 8-byte integers and, where it makes
// sense, floats. They are relaxed, and return the value that was there before.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit {

template <class T>
concept Atomic = (Integer<T> || is_float<T>) && sizeof(T) >= 4;
template <class T>
concept AtomicInteger = Atomic<T> && Integer<T>;

/// Replaces the value by `next(value)`.
template <platform::Scope S, class T, class Next>
PJ_INLINE T update(T* to, Next next) {
  auto* const word = reinterpret_cast<Bits<T>*>(to);
  for (Bits<T> seen = platform::atomic_load<S>(word);;) {
    const auto wanted = bit_cast<Bits<T>>(next(bit_cast<T>(seen)));
    const Bits<T> found = wanted == seen ? seen : platform::compare_exchange<S>(word, seen, wanted);
    if (found == seen) return bit_cast<T>(seen);
    seen = found;
  }
}

template <platform::Scope S, bool Least, class T>
PJ_INLINE T keep_extreme(T* to, T value) {
  if constexpr (is_float<T>) {
    return update<S>(to, [=](T old) { return (Least ? value < old : value > old) ? value : old; });
  } else {
    return Least ? platform::fetch_min<S>(to, value) : platform::fetch_max<S>(to, value);
  }
}

/// These two move bits, not values.
template <platform::Scope S, class T>
PJ_INLINE T swap_bits(T* to, T value) {
  return bit_cast<T>(
      platform::exchange<S>(reinterpret_cast<Bits<T>*>(to), bit_cast<Bits<T>>(value)));
}
template <platform::Scope S, class T>
PJ_INLINE T swap_bits_if(T* to, T expected, T desired) {
  return bit_cast<T>(platform::compare_exchange<S>(
      reinterpret_cast<Bits<T>*>(to), bit_cast<Bits<T>>(expected), bit_cast<Bits<T>>(desired)));
}

}  // namespace primjit

#define PJ_ATOMIC(name, Kind, ...)                       \
  template <primjit::Kind T>                             \
  PJ_INLINE T name(T* to, primjit::Operand<T> operand) { \
    return primjit::__VA_ARGS__;                         \
  }

#define PJ_ATOMICS(suffix, S)                                                                     \
  PJ_ATOMIC(atomicAdd##suffix, Atomic, platform::fetch_add<S>(to, operand))                       \
  PJ_ATOMIC(atomicSub##suffix, Atomic, platform::fetch_add<S>(to, -operand))                      \
  PJ_ATOMIC(atomicMin##suffix, Atomic, keep_extreme<S, true>(to, operand))                        \
  PJ_ATOMIC(atomicMax##suffix, Atomic, keep_extreme<S, false>(to, operand))                       \
  PJ_ATOMIC(atomicExch##suffix, Atomic, swap_bits<S>(to, operand))                                \
  PJ_ATOMIC(atomicAnd##suffix, AtomicInteger, platform::fetch_and<S>(to, operand))                \
  PJ_ATOMIC(atomicOr##suffix, AtomicInteger, platform::fetch_or<S>(to, operand))                  \
  PJ_ATOMIC(atomicXor##suffix, AtomicInteger, platform::fetch_xor<S>(to, operand))                \
  PJ_ATOMIC(atomicInc##suffix, AtomicInteger,                                                     \
            update<S>(to, [=](T old) { return old >= operand ? T{0} : old + 1; }))                \
  PJ_ATOMIC(atomicDec##suffix, AtomicInteger,                                                     \
            update<S>(to, [=](T old) { return old == 0 || old > operand ? operand : old - 1; }))  \
  template <primjit::Atomic T>                                                                    \
  PJ_INLINE T atomicCAS##suffix(T* to, primjit::Operand<T> expected, primjit::Operand<T> value) { \
    return primjit::swap_bits_if<S>(to, expected, value);                                         \
  }

PJ_ATOMICS(, primjit::platform::Scope::device)
PJ_ATOMICS(_block, primjit::platform::Scope::block)
PJ_ATOMICS(_system, primjit::platform::Scope::system)

#undef PJ_ATOMICS
#undef PJ_ATOMIC
