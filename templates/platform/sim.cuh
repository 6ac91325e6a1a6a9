// The platform layer for the simulator: whatever involves another thread calls its scheduler.
#pragma once

#include <primjit/abi/sim.cuh>
#include <primjit/platform/host.cuh>

// `used` tells the optimiser that other threads can change the variable during a scheduler call.
#define PJ_SHARED static __attribute__((used, section("pj_shared")))
#define PJ_REACHED(path) pj_sim.reached(pj_sim.scheduler, path)
#define PJ_KERNEL(name, threads, Arguments) PJ_EXPORT void name(const Arguments& pj_arguments)

// The linker defines the bounds of a section, provided that it has a member.
extern "C" char __start_pj_shared[], __stop_pj_shared[];
PJ_SHARED char pj_shared_anchor;

extern "C" {
__attribute__((visibility("default"))) ::primjit::abi::SimState pj_sim{
    .shared_begin = __start_pj_shared, .shared_end = __stop_pj_shared};
}

namespace primjit::platform {

inline constexpr int warp_size = PJ_WARP_SIZE;
using LaneMask = Choose<warp_size == 64, u64, u32>;

PJ_INLINE int thread_index() { return static_cast<int>(pj_sim.thread); }
PJ_INLINE u32 block_index() { return pj_sim.block; }
PJ_INLINE u32 grid_size() { return pj_sim.grid; }
PJ_INLINE void barrier() { pj_sim.barrier(pj_sim.scheduler); }

PJ_INLINE u32 shuffle(LaneMask members, u32 word, int source) {
  return pj_sim.shuffle(pj_sim.scheduler, members, word, source);
}
PJ_INLINE u32 shuffle_up(LaneMask members, u32 word, int distance) {
  return shuffle(members, word, thread_index() % warp_size - distance);
}
PJ_INLINE u32 shuffle_down(LaneMask members, u32 word, int distance) {
  return shuffle(members, word, thread_index() % warp_size + distance);
}
PJ_INLINE LaneMask ballot(LaneMask members, bool vote) {
  return static_cast<LaneMask>(pj_sim.ballot(pj_sim.scheduler, members, vote));
}
PJ_INLINE int first_lane(LaneMask lanes) { return __builtin_ctzl(lanes); }

// All fibers share one thread, so plain accesses are atomic; other blocks may run before each.
PJ_INLINE u64 load_relaxed(const u64* from) {
  pj_sim.yield(pj_sim.scheduler, abi::SimYield::before_read);
  return *from;
}
PJ_INLINE void store_relaxed(u64* to, u64 word) {
  pj_sim.yield(pj_sim.scheduler, abi::SimYield::before_write);
  *to = word;
}
template <class T>
PJ_INLINE T fetch_add(T* to, T value) {
  pj_sim.yield(pj_sim.scheduler, abi::SimYield::before_write);
  return __atomic_fetch_add(to, value, __ATOMIC_RELAXED);
}
template <class T>
PJ_INLINE T compare_exchange(T* to, T expected, T desired) {
  pj_sim.yield(pj_sim.scheduler, abi::SimYield::before_write);
  __atomic_compare_exchange_n(to, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

template <int Nanoseconds>
PJ_INLINE void back_off() {
  pj_sim.yield(pj_sim.scheduler, abi::SimYield::until_written);
}

}  // namespace primjit::platform
