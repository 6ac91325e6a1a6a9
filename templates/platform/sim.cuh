// The platform layer for fibers: whatever involves another thread calls the simulator.
//
// The compiler finishes the job, in runtime/compilers/llvm/simulate.cpp. It moves the thread-local
// variables into the running block's shared memory, gives each call of `pj_site` a number, and
// inserts the calls of the `PJ_HOOK`s. For the CPU it may then give the `pj_on_` functions another
// meaning, and run the threads as loops: see runtime/compilers/llvm/loops.
#pragma once

#include <primjit/platform/fault_abi.cuh>
#include <primjit/platform/host.cuh>
#include <primjit/platform/sim_abi.cuh>

#define PJ_SIM 1
#define PJ_SHARED thread_local
#define PJ_REACHED(path) pj_sim->simulator->reached(path)
#define PJ_KERNEL(name, threads, Arguments)                                   \
  static PJ_INLINE void name##_body(Arguments pj_arguments);                  \
  PJ_EXPORT void name(void** pj_parameters, primjit::abi::SimState* pj_now) { \
    pj_sim = pj_now;                                                          \
    name##_body(*static_cast<const Arguments*>(pj_parameters[0]));            \
  }                                                                           \
  static PJ_INLINE void name##_body(const Arguments pj_arguments)

// It promises that no other pointer writes the memory, while other threads do during a barrier.
#define __restrict__
#define __restrict

#define PJ_HOOK extern "C" __attribute__((used, always_inline))

extern "C" {
__thread primjit::abi::SimState* pj_sim;
u32 pj_site();
}

namespace primjit::platform {
PJ_INLINE abi::Simulator& simulator_at(u32 site) {
  pj_sim->site = site;
  return *pj_sim->simulator;
}
}  // namespace primjit::platform

#define PJ_CALL(method, ...) return primjit::platform::simulator_at(site).method(__VA_ARGS__)
extern "C" {
PJ_INLINE int pj_on_barrier(u32 site, bool vote) { PJ_CALL(barrier, vote); }
PJ_INLINE u64 pj_on_collective(u32 site, primjit::abi::SimCollective kind, u64 members, u32 word,
                               int source) {
  PJ_CALL(collective, kind, members, word, source);
}
PJ_INLINE void pj_on_back_off(u32 site) { PJ_CALL(back_off); }
PJ_INLINE void pj_on_trap(u32 site, primjit::abi::SimTrap reason, const char* text) {
  PJ_CALL(trap, reason, text);
}
PJ_INLINE void pj_on_copy(u32 site, const void* barrier, u32 phase, void* to, const void* from,
                          u64 bytes) {
  PJ_CALL(start_copy, barrier, phase, to, from, bytes);
}
PJ_INLINE void pj_on_finish_copies(u32 site, const void* barrier, u32 phase) {
  PJ_CALL(finish_copies, barrier, phase);
}
PJ_INLINE void pj_on_commit_copies(u32 site) { PJ_CALL(commit_copies); }
PJ_INLINE void pj_on_finish_batches(u32 site, u32 pending) { PJ_CALL(finish_batches, pending); }
}
#undef PJ_CALL

PJ_HOOK void pj_on_atomic(u32 site, const void* address, u64 value, bool writes) {
  pj_sim->site = site;
  pj_sim->simulator->after_atomic(address, value, writes);
}

PJ_HOOK void pj_on_fault(u32 site, primjit::abi::Fault fault) {
  using primjit::abi::Fault, primjit::abi::SimTrap;
  SimTrap reason = SimTrap::trap;
  if (fault == Fault::division_by_zero) reason = SimTrap::division;
  if (fault == Fault::division_overflow) reason = SimTrap::division_overflow;
  pj_on_trap(site, reason, "");
}

#ifdef PJ_CHECK
#include <primjit/platform/sim_check.cuh>
#endif

namespace primjit::platform {

inline constexpr int warp_size = PJ_WARP_SIZE;
using LaneMask = Choose<warp_size == 64, u64, u32>;

PJ_INLINE abi::Simulator& simulator() { return simulator_at(pj_site()); }

PJ_INLINE Dim3 dimensions(const abi::SimPlace& place) { return {place.x, place.y, place.z}; }
PJ_INLINE Dim3 thread_position() { return dimensions(pj_sim->thread); }
PJ_INLINE Dim3 block_position() { return dimensions(pj_sim->block); }
PJ_INLINE Dim3 block_shape() { return dimensions(pj_sim->block_shape); }
PJ_INLINE Dim3 grid_shape() { return dimensions(pj_sim->grid_shape); }
PJ_INLINE int thread_index() { return static_cast<int>(pj_sim->thread.flat); }
PJ_INLINE int block_size() { return static_cast<int>(pj_sim->block_shape.flat); }
PJ_INLINE u32 block_index() { return pj_sim->block.flat; }
PJ_INLINE u32 grid_size() { return pj_sim->grid_shape.flat; }
PJ_INLINE int lane_index() { return thread_index() & (warp_size - 1); }

PJ_INLINE int barrier_count(bool vote) { return pj_on_barrier(pj_site(), vote); }
PJ_INLINE void barrier() { barrier_count(false); }

PJ_INLINE LaneMask among(abi::SimCollective kind, LaneMask members, u32 word = 0, int source = 0) {
  return static_cast<LaneMask>(pj_on_collective(pj_site(), kind, members, word, source));
}
PJ_INLINE void sync_warp(LaneMask members) { among(abi::SimCollective::sync, members); }
PJ_INLINE LaneMask active_lanes() { return among(abi::SimCollective::converge, 0); }
PJ_INLINE u32 shuffle(LaneMask members, u32 word, int source) {
  return among(abi::SimCollective::shuffle, members, word, source);
}
PJ_INLINE u32 shuffle_up(LaneMask members, u32 word, int distance) {
  return shuffle(members, word, lane_index() - distance);
}
PJ_INLINE u32 shuffle_down(LaneMask members, u32 word, int distance) {
  return shuffle(members, word, lane_index() + distance);
}
// Rows are as on the GPU that the simulator is modelled on.
inline constexpr int row_lanes = warp_size == 64 ? 16 : 32;
PJ_INLINE u32 shuffle_up_in_row(LaneMask members, u32 word, int distance) {
  const u32 moved = shuffle_up(members, word, distance);
  return lane_index() % row_lanes >= distance ? moved : word;
}
PJ_INLINE u32 shuffle_down_in_row(LaneMask members, u32 word, int distance) {
  const u32 moved = shuffle_down(members, word, distance);
  return lane_index() % row_lanes + distance < row_lanes ? moved : word;
}
PJ_INLINE u32 shuffle_xor(LaneMask members, u32 word, int bits) {
  return shuffle(members, word, lane_index() ^ bits);
}
PJ_INLINE LaneMask ballot(LaneMask members, bool vote) {
  return among(abi::SimCollective::ballot, members, vote ? 1 : 0);
}
PJ_INLINE LaneMask match(LaneMask members, u32 word) {
  return among(abi::SimCollective::match, members, word);
}

template <int Nanoseconds>
PJ_INLINE void back_off() {
  pj_on_back_off(pj_site());
}

PJ_INLINE void trap() { pj_on_trap(pj_site(), abi::SimTrap::trap, ""); }

PJ_INLINE void start_copy(const void* barrier, u32 phase, void* to, const void* from, u64 bytes) {
  pj_on_copy(pj_site(), barrier, phase, to, from, bytes);
}
PJ_INLINE void finish_copies(const void* barrier, u32 phase) {
  pj_on_finish_copies(pj_site(), barrier, phase);
}

PJ_INLINE u32* grid_arrivals() { return pj_sim->grid_arrivals; }
PJ_INLINE void refuse_grid_barrier() { pj_on_trap(pj_site(), abi::SimTrap::not_cooperative, ""); }

}  // namespace primjit::platform

#ifdef PJ_USER_KERNEL
#include <primjit/platform/grid.cuh>
#endif
