// A thread's own queue of asynchronous copies, which it commits in batches and awaits in order.
//
// NVIDIA's GPUs have one from sm_80 on. The simulator puts each copy off until it is awaited. On
// other GPUs a copy is done when it has been started.
#pragma once

#include <primjit/platform/cuda_barrier.cuh>

namespace primjit::platform {

struct CopyQueue {
  /// Adds to the open batch.
  template <int Width>
  PJ_INLINE static void copy(const CopyShare& share) {
#if defined(PJ_CUDA) && __CUDA_ARCH__ >= 800
    if constexpr (Width >= 4) {
      if (__isShared(share.to) && __isGlobal(share.from)) return copy_words_async<Width>(share);
    }
#endif
    copy_words<Width>(share, nullptr, 0);
  }

  PJ_INLINE static void commit() {
#if defined(PJ_CUDA) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" : : : "memory");
#elif defined(PJ_SIM)
    pj_on_commit_copies(pj_site());
#endif
  }

  /// Waits for all committed batches but the latest `pending`.
  PJ_INLINE static void wait([[maybe_unused]] u32 pending) {
#if defined(PJ_CUDA) && __CUDA_ARCH__ >= 800
    wait_from<8>(pending);
#elif defined(PJ_SIM)
    pj_on_finish_batches(pj_site(), pending);
#endif
  }

#if defined(PJ_CUDA) && __CUDA_ARCH__ >= 800
 private:
  /// The instruction takes only a constant. To wait for more than was asked is harmless.
  template <int Most>
  PJ_INLINE static void wait_from(u32 pending) {
    if constexpr (Most > 0) {
      if (pending < Most) return wait_from<Most - 1>(pending);
    }
    asm volatile("cp.async.wait_group %0;" : : "n"(Most) : "memory");
  }
#endif
};

}  // namespace primjit::platform
