// The split barrier: a thread arrives without blocking, and waits later or not at all.
#pragma once

#include <primjit/platform/cuda_barrier.cuh>

namespace primjit {

using thread_scope = platform::Scope;
inline constexpr thread_scope thread_scope_block = thread_scope::block;
inline constexpr thread_scope thread_scope_device = thread_scope::device;

namespace detail::barriers {

struct NoCompletion {};

/// The counters, and behind them the completion function as bytes: a lambda has no default
/// constructor, which a variable in shared memory needs.
template <thread_scope Scope, class Completion>
struct BarrierState {
  static_assert(__is_trivially_copyable(Completion),
                "a completion function must be trivially copyable");
  platform::PortableBarrier<Scope> counters;
  alignas(Completion) char function[sizeof(Completion)];

  PJ_INLINE void keep(const Completion& completion) {
    PJ_MEMCPY(function, static_cast<const void*>(&completion), sizeof(Completion));
  }
  PJ_INLINE auto completion_step() {
    return [this](u32 parity) {
      // The function may read what the phase has copied.
      platform::finish_copies(&counters, parity);
      (*reinterpret_cast<Completion*>(function))();
    };
  }
};

template <thread_scope Scope>
struct BarrierState<Scope, NoCompletion> {
  Choose<Scope == thread_scope_block, platform::BlockBarrier, platform::PortableBarrier<Scope>>
      counters;

  PJ_INLINE void keep(NoCompletion) {}
  PJ_INLINE auto completion_step() {
    return [](u32) {};
  }
};

struct AsyncCopy;

}  // namespace detail::barriers

/// A phase ends when the expected arrivals and the copies that were started in it are in. Then one
/// thread calls the completion function, the waiters go on, and the next phase begins.
template <thread_scope Scope, class Completion = detail::barriers::NoCompletion>
class barrier {
 public:
  /// Names the phase of an arrival.
  class arrival_token {
    friend barrier;
    u64 bits_;
  };

  barrier() = default;
  barrier(const barrier&) = delete;
  barrier& operator=(const barrier&) = delete;

  PJ_INLINE static constexpr i64 max() { return platform::max_arrivals; }

  /// One thread calls it, and the others synchronise with that thread before their first use.
  PJ_INLINE friend void init(barrier* self, i64 expected, Completion completion) {
    platform::precondition(expected >= 1 && expected <= max());
    self->state_.keep(completion);
    self->state_.counters.init(static_cast<u32>(expected));
  }
  PJ_INLINE friend void init(barrier* self, i64 expected) { init(self, expected, Completion()); }
  /// Needed only before the memory is used again, for another `init` too.
  PJ_INLINE friend void destroy(barrier* self) { self->state_.counters.destroy(); }

  /// `count` is at most what the phase still lacks.
  PJ_INLINE arrival_token arrive(i64 count = 1) {
    platform::precondition(count >= 1 && count <= max());
    arrival_token token;
    token.bits_ = state_.counters.arrive(static_cast<u32>(count), state_.completion_step());
    return token;
  }
  /// The token is of the current phase or the one before.
  PJ_INLINE void wait(arrival_token token) const { state_.counters.wait(token.bits_); }
  /// Waits while the current phase has this parity. The first has parity 0.
  PJ_INLINE void wait_parity(bool parity) const { state_.counters.wait_parity(parity); }
  PJ_INLINE void arrive_and_wait() { wait(arrive()); }
  /// Arrives, and makes all later phases expect one arrival fewer.
  PJ_INLINE void arrive_and_drop() { state_.counters.arrive_and_drop(state_.completion_step()); }

 private:
  friend detail::barriers::AsyncCopy;
  detail::barriers::BarrierState<Scope, Completion> state_;
};

}  // namespace primjit
