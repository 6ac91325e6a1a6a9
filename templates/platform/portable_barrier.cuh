// The split barrier from fences and relaxed atomics, for any target, scope and memory.
//
// Ordering: an arrival is a release fence and then a read-modify-write of `state_`. Those form one
// release sequence, so the acquire fence of the last to arrive makes all that came before every
// arrival visible to the completion step. That step ends with a release fence and a store, which a
// waiter reads and follows with an acquire fence. PTX and the AMDGPU model both take a fence next
// to a relaxed atomic as synchronising, if the scopes of all four include both threads.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit::platform {

/// The limit of NVIDIA's hardware barrier, kept on every target.
inline constexpr u32 max_arrivals = (1U << 20) - 1;

/// A breach of contract would be a hang or a wrong value on a GPU. The simulator stops there.
PJ_INLINE void precondition([[maybe_unused]] bool holds) {
#ifdef PJ_SIM
  if (!holds) trap();
#endif
}

/// A part of a copy, of whole words, and the calling thread's place among those that share it.
struct CopyShare {
  char* to;
  const char* from;
  u64 bytes;
  u64 rank;
  u64 threads;
};

/// On a GPU these are ordinary loads and stores, which the thread's next arrival releases.
template <int Width>
PJ_INLINE void copy_words(const CopyShare& share, const void* barrier, u32 parity) {
  for (u64 at = share.rank * Width; at < share.bytes; at += share.threads * Width) {
    start_copy(barrier, parity, __builtin_assume_aligned(share.to + at, Width),
               __builtin_assume_aligned(share.from + at, Width), Width);
  }
}

/// Two 32-bit words, since 64-bit atomics on shared memory are loops on some GPUs. Like the
/// hardware it keeps only the phase's parity, so a thread that falls behind fails everywhere alike.
template <Scope Among>
class alignas(8) PortableBarrier {
 public:
  /// Plain stores, so that a use without synchronising first is a race that can be reported.
  PJ_INLINE void init(u32 expected) { state_ = expected_ = expected; }
  PJ_INLINE void destroy() {}

  /// Returns the token. It never waits, and the last thread has ended the phase when it returns, so
  /// lanes that arrive together in lockstep can then wait together.
  template <class Complete>
  PJ_INLINE u64 arrive(u32 count, Complete complete) {
    fence<Among>();
    const u32 before = fetch_add<Among>(&state_, 0U - count);
    const u32 parity = before >> parity_bit;
    const u32 pending = before & max_arrivals;
    precondition(count <= pending);
    if (count == pending) {
      fence<Among>();
      complete(parity);
      const u32 next = (parity ^ 1U) << parity_bit | atomic_load<Among>(&expected_);
      fence<Among>();
      atomic_store<Among>(&state_, next);
    }
    return parity;
  }

  template <class Complete>
  PJ_INLINE void arrive_and_drop(Complete complete) {
    fetch_add<Among>(&expected_, 0U - 1U);
    arrive(1, complete);
  }

  PJ_INLINE void wait(u64 token) const { wait_parity(static_cast<u32>(token)); }
  PJ_INLINE void wait_parity(u32 parity) const {
    while (current_parity() == parity) back_off<Among == Scope::block ? 32 : 128>();
    fence<Among>();
    finish_copies(this, parity);
  }

  template <int Width>
  PJ_INLINE void copy(const CopyShare& share) {
    copy_words<Width>(share, this, current_parity());
  }

 private:
  static constexpr int parity_bit = 31;

  PJ_INLINE u32 current_parity() const { return atomic_load<Among>(&state_) >> parity_bit; }

  /// The parity, and the arrivals that the phase still lacks.
  u32 state_;
  /// What the next phase starts with.
  u32 expected_;
};

}  // namespace primjit::platform
