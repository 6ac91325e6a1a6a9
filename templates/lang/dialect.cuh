// CUDA's keywords, built-in variables, barriers and diagnostics, for the compilers that lack them.
#pragma once

#include <primjit/lang/atomics.cuh>
#include <primjit/lang/intrinsics.cuh>
#include <primjit/lang/lanes.cuh>
#include <primjit/lang/trap.cuh>
#include <primjit/lang/vectors.cuh>

#ifdef PJ_SIM
#define __global__ PJ_KERNEL_CONVENTION
#define __shared__ thread_local
#define __launch_bounds__(threads, ...) __attribute__((annotate("pj_max_threads", int(threads))))
#define __noinline__ __attribute__((noinline))
#else
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#endif
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __grid_constant__
#define memset __builtin_memset

struct dim3 {
  unsigned x, y, z;

  PJ_INLINE constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
  PJ_INLINE constexpr dim3(uint3 other) : x(other.x), y(other.y), z(other.z) {}
  PJ_INLINE constexpr operator uint3() const { return {x, y, z}; }
};

namespace primjit {

/// Its members are properties: reading one is a call, whose result is a plain `unsigned`.
template <platform::Dim3 (*Read)()>
struct BuiltInVariable {
  __declspec(property(get = read_x)) unsigned x;
  __declspec(property(get = read_y)) unsigned y;
  __declspec(property(get = read_z)) unsigned z;

  PJ_INLINE static unsigned read_x() { return Read().x; }
  PJ_INLINE static unsigned read_y() { return Read().y; }
  PJ_INLINE static unsigned read_z() { return Read().z; }
  PJ_INLINE operator uint3() const { return {x, y, z}; }
  PJ_INLINE operator dim3() const { return {x, y, z}; }
};

}  // namespace primjit

constexpr __device__ primjit::BuiltInVariable<primjit::platform::thread_position> threadIdx;
constexpr __device__ primjit::BuiltInVariable<primjit::platform::block_position> blockIdx;
constexpr __device__ primjit::BuiltInVariable<primjit::platform::block_shape> blockDim;
constexpr __device__ primjit::BuiltInVariable<primjit::platform::grid_shape> gridDim;
constexpr int warpSize = primjit::platform::warp_size;

PJ_INLINE void __syncthreads() { primjit::platform::barrier(); }
PJ_INLINE int __syncthreads_count(int vote) { return primjit::platform::barrier_count(vote != 0); }
PJ_INLINE int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
PJ_INLINE int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }

PJ_INLINE void __threadfence_block() {
  primjit::platform::fence<primjit::platform::Scope::block>();
}
PJ_INLINE void __threadfence() { primjit::platform::fence<primjit::platform::Scope::device>(); }
PJ_INLINE void __threadfence_system() {
  primjit::platform::fence<primjit::platform::Scope::system>();
}

extern "C" __device__ int printf(const char* format, ...);

#if defined(NDEBUG)
#define assert(...) static_cast<void>(0)
#elif defined(PJ_SIM)
#define assert(...)                     \
  ((__VA_ARGS__) ? static_cast<void>(0) \
                 : pj_on_trap(pj_site(), primjit::abi::SimTrap::assertion, #__VA_ARGS__))
#else
#define assert(...) ((__VA_ARGS__) ? static_cast<void>(0) : __trap())
#endif
