// The platform layer for NVRTC, which compiles with `-default-device`.
#pragma once

// A function that is marked for the host alone is a device function like the rest.
#undef __host__
#define __host__

#define PJ_CUDA 1
#define PJ_INLINE __forceinline__
#define PJ_MEMCPY memcpy
#define PJ_OFFSET_OF(Struct, member) __INTADDR__(&((Struct*)0)->member)
#define PJ_SHARED __shared__
#define PJ_REACHED(path)
// A grid constant can have its address taken without a copy to local memory. For a large type,
// asking for just one resident block frees all registers.
#define PJ_KERNEL(name, threads, Arguments)                                    \
  extern "C" __global__ void __launch_bounds__(threads, sizeof(pj_Value) > 64) \
      name(const __grid_constant__ Arguments pj_arguments)

#include <primjit/platform/base.cuh>

namespace primjit::platform {

inline constexpr int warp_size = 32;
using LaneMask = u32;
using Word8 = uint2;
using Word16 = uint4;

PJ_INLINE int thread_index() { return threadIdx.x; }
PJ_INLINE u32 block_index() { return blockIdx.x; }
PJ_INLINE u32 grid_size() { return gridDim.x; }
PJ_INLINE void barrier() { __syncthreads(); }

PJ_INLINE u32 shuffle(LaneMask members, u32 word, int source) {
  return __shfl_sync(members, word, source);
}
PJ_INLINE u32 shuffle_up(LaneMask members, u32 word, int distance) {
  return __shfl_up_sync(members, word, distance);
}
PJ_INLINE u32 shuffle_down(LaneMask members, u32 word, int distance) {
  return __shfl_down_sync(members, word, distance);
}
PJ_INLINE LaneMask ballot(LaneMask members, bool vote) { return __ballot_sync(members, vote); }
PJ_INLINE int first_lane(LaneMask lanes) { return __ffs(lanes) - 1; }

PJ_INLINE u64 load_relaxed(const u64* from) {
  u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory");
  return word;
}
PJ_INLINE void store_relaxed(u64* to, u64 word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(to), "l"(word) : "memory");
}

/// The type under which CUDA's atomics know `T`.
template <class T>
using Atom = Choose<is_float<T>, T, Choose<sizeof(T) == 8, unsigned long long, u32>>;

template <class T>
PJ_INLINE T fetch_add(T* to, T value) {
  return atomicAdd(reinterpret_cast<Atom<T>*>(to), Atom<T>(value));
}
template <class T>
PJ_INLINE T compare_exchange(T* to, T expected, T desired) {
  return atomicCAS(reinterpret_cast<Atom<T>*>(to), Atom<T>(expected), Atom<T>(desired));
}

template <int Nanoseconds>
PJ_INLINE void back_off() {
  __nanosleep(Nanoseconds);
}

#if __CUDA_ARCH__ >= 800
#define PJ_NATIVE_MINIMUM 1
PJ_INLINE f32 minimum(f32 a, f32 b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
PJ_INLINE f32 maximum(f32 a, f32 b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif

#define PJ_NATIVE_HALF 1
PJ_INLINE f32 half_to_float(u16 bits) {
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
PJ_INLINE u16 float_to_half(f32 value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

}  // namespace primjit::platform

// NVRTC declares the C math functions itself.
#define PJ_LIBM_F32(name) ::name##f
#define PJ_LIBM_F64(name) ::name
#define PJ_LIBM_DECLARE(name, Result32, Result64, parameters32, parameters64, arguments)
