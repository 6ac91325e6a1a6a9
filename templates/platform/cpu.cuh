// The platform layer for CPU kernels. A block is one call on one thread of the pool.
#pragma once

#include <primjit/platform/host.cuh>

#define PJ_REACHED(path)

// x86 does not order non-temporal stores with later ones, such as the one that ends a task. The
// fence for that takes as long as streaming a few pages does, so a block has just one, at its end.
#define PJ_KERNEL(name, threads, Arguments)                                                    \
  PJ_INLINE void name##_body(const Arguments& __restrict, ::primjit::platform::Block);         \
  PJ_EXPORT void name(const Arguments& __restrict pj_all, ::primjit::platform::Block pj_own) { \
    name##_body(pj_all, pj_own);                                                               \
    ::primjit::platform::finish_streaming();                                                   \
  }                                                                                            \
  PJ_INLINE void name##_body(const Arguments& __restrict pj_arguments,                         \
                             ::primjit::platform::Block pj_block)

// Keeps a short loop whole for the loop vectoriser. Unrolled first, it would be left to the SLP
// vectoriser, whose choices vary wildly with the surrounding code.
#define PJ_VECTORIZE _Pragma("clang loop vectorize(enable) unroll(disable)")

// Tells the static analyser that the entries of an array that are read later have been written. It
// cannot relate the bounds of one loop to those of the next, and reports the read in shared code.
#ifdef __clang_analyzer__
void pj_written(void* array);
#define PJ_WRITTEN(array) pj_written(array)
#else
#define PJ_WRITTEN(array)
#endif

extern "C" int sched_yield();

namespace primjit::platform {

struct Block {
  u32 index;
  u32 grid;
};

PJ_INLINE void finish_streaming() {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

/// Tells the processor that this is a loop which waits for another core.
PJ_INLINE void pause() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __builtin_arm_isb(15);
#endif
}

// The awaited thread may have been preempted, and then needs this core.
template <int Nanoseconds>
PJ_INLINE void back_off() {
  sched_yield();
}

}  // namespace primjit::platform
