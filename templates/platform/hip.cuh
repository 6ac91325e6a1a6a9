// The platform layer for hiprtc, which compiles without its built-in header.
#pragma once

// In force to the end of the source, so that users' helpers need no annotation either.
#pragma clang force_cuda_host_device begin

#include <primjit/platform/clang.cuh>

#define PJ_SHARED static __attribute__((shared))
#define PJ_REACHED(path)
#define PJ_KERNEL(name, threads, Arguments)                                       \
  _Pragma("clang force_cuda_host_device end") extern "C"                          \
      __attribute__((global, amdgpu_flat_work_group_size(threads, threads))) void \
      name(const Arguments pj_arguments)

namespace primjit::platform {

inline constexpr int warp_size = PJ_WARP_SIZE;
using LaneMask = Choose<warp_size == 64, u64, u32>;

PJ_INLINE int thread_index() { return __builtin_amdgcn_workitem_id_x(); }
PJ_INLINE u32 block_index() { return __builtin_amdgcn_workgroup_id_x(); }
PJ_INLINE u32 grid_size() {
  return __builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x();
}

// The instruction only gathers the waves; the fences make their writes visible.
PJ_INLINE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// A wave runs in lockstep, so the member mask has nothing to add. The permute takes a byte address
// and wraps it to the wave.
PJ_INLINE u32 shuffle(LaneMask, u32 word, int source) {
  return __builtin_amdgcn_ds_bpermute(source * 4, word);
}
PJ_INLINE u32 shuffle_up(LaneMask members, u32 word, int distance) {
  return shuffle(members, word, (thread_index() - distance) & (warp_size - 1));
}
PJ_INLINE u32 shuffle_down(LaneMask members, u32 word, int distance) {
  return shuffle(members, word, (thread_index() + distance) & (warp_size - 1));
}
PJ_INLINE LaneMask ballot(LaneMask, bool vote) {
#if PJ_WARP_SIZE == 64
  return __builtin_amdgcn_ballot_w64(vote);
#else
  return __builtin_amdgcn_ballot_w32(vote);
#endif
}
PJ_INLINE int first_lane(LaneMask lanes) { return __builtin_ctzl(lanes); }

PJ_INLINE u64 load_relaxed(const u64* from) {
  return __hip_atomic_load(from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
PJ_INLINE void store_relaxed(u64* to, u64 word) {
  __hip_atomic_store(to, word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
template <class T>
PJ_INLINE T fetch_add(T* to, T value) {
  return __hip_atomic_fetch_add(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
template <class T>
PJ_INLINE T compare_exchange(T* to, T expected, T desired) {
  __hip_atomic_compare_exchange_strong(to, &expected, desired, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
  return expected;
}

// The instruction counts in steps of 64 cycles, about 32 ns.
template <int Nanoseconds>
PJ_INLINE void back_off() {
  __builtin_amdgcn_s_sleep(Nanoseconds / 32);
}

}  // namespace primjit::platform

#define PJ_LIBM_F32(name) __ocml_##name##_f32
#define PJ_LIBM_F64(name) __ocml_##name##_f64
#define PJ_LIBM_DECLARE(name, Result32, Result64, parameters32, parameters64, arguments) \
  extern "C" Result32 PJ_LIBM_F32(name) parameters32;                                    \
  extern "C" Result64 PJ_LIBM_F64(name) parameters64;                                    \
  PJ_INLINE Result32 name##f parameters32 { return PJ_LIBM_F32(name) arguments; }
