// What the two platforms that run in the host process (simulator, CPU) have in common.
#pragma once

#include <primjit/platform/clang.cuh>

#define PJ_EXPORT extern "C" __attribute__((visibility("default")))

// Binaries name no version of a function, so glibc gives them its oldest `memcpy`, which has no
// AVX. `memmove` has one version, and is as quick as the newer `memcpy`.
asm(".set memcpy, memmove");

namespace primjit::platform {

/// One host thread runs a whole block, so for that only the compiler needs a fence.
template <Scope Among>
PJ_INLINE void fence() {
  if constexpr (Among == Scope::block) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  } else {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
  }
}

template <Scope = Scope::device, class T>
PJ_INLINE T atomic_load(const T* from) {
  return bit_cast<T>(__atomic_load_n(reinterpret_cast<const Bits<T>*>(from), __ATOMIC_RELAXED));
}
template <Scope = Scope::device, class T>
PJ_INLINE void atomic_store(T* to, Operand<T> value) {
  __atomic_store(to, &value, __ATOMIC_RELAXED);
}
PJ_INLINE u64 load_relaxed(const u64* from) { return atomic_load(from); }
PJ_INLINE void store_relaxed(u64* to, u64 word) { atomic_store(to, word); }

#define PJ_FETCH(name)                                   \
  template <Scope = Scope::device, class T>              \
  PJ_INLINE T name(T* to, Operand<T> value) {            \
    return __atomic_##name(to, value, __ATOMIC_RELAXED); \
  }
PJ_FETCH(fetch_add)
PJ_FETCH(fetch_and)
PJ_FETCH(fetch_or)
PJ_FETCH(fetch_xor)
PJ_FETCH(fetch_min)
PJ_FETCH(fetch_max)
#undef PJ_FETCH

template <Scope = Scope::device, class T>
PJ_INLINE T exchange(T* to, Operand<T> value) {
  __atomic_exchange(to, &value, &value, __ATOMIC_RELAXED);
  return value;
}
template <Scope = Scope::device, class T>
PJ_INLINE T compare_exchange(T* to, Operand<T> expected, Operand<T> desired) {
  __atomic_compare_exchange_n(to, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

}  // namespace primjit::platform

// The builtins become instructions, or calls that the loader binds to the process's libm.
#define PJ_LIBM_F32(name) __builtin_##name##f
#define PJ_LIBM_F64(name) __builtin_##name
#define PJ_LIBM_DECLARE(name, Result32, Result64, parameters32, parameters64, arguments) \
  PJ_INLINE Result32 name##f parameters32 { return PJ_LIBM_F32(name) arguments; }
