// The platform layer for hiprtc, which compiles without its built-in header.
#pragma once

// Up to version 22, LLVM's back end compiles `x | y` to `x` if it is the first pass to find that
// `y` is all ones. That happens when `y` comes from a thread's index, which only the back end knows
// to be 0 in a block of one thread. `sad_u8(0, 0, index)` is the index, but LLVM cannot see that.
__attribute__((device, always_inline)) inline unsigned pj_thread_position(unsigned axis) {
  const unsigned index = axis == 0   ? __builtin_amdgcn_workitem_id_x()
                         : axis == 1 ? __builtin_amdgcn_workitem_id_y()
                                     : __builtin_amdgcn_workitem_id_z();
  return __builtin_amdgcn_sad_u8(0, 0, index) & 1023;
}
#ifdef PJ_VENDOR_HEADERS
// HIP's own `threadIdx` calls this, and finds it here before the device library is linked.
extern "C" __attribute__((device, const, always_inline)) inline unsigned long __ockl_get_local_id(
    unsigned axis) {
  return pj_thread_position(axis);
}
#endif

// In force to the end of the source, so that users' helpers need no annotation either.
#pragma clang force_cuda_host_device begin

#include <primjit/platform/clang.cuh>

#define PJ_HIP 1
#define PJ_SHARED static __attribute__((shared))
#define PJ_REACHED(path)
#define PJ_KERNEL(name, threads, Arguments)                                       \
  _Pragma("clang force_cuda_host_device end") extern "C"                          \
      __attribute__((global, amdgpu_flat_work_group_size(threads, threads))) void \
      name(const Arguments pj_arguments)

namespace primjit::platform {

inline constexpr int warp_size = PJ_WARP_SIZE;
using LaneMask = Choose<warp_size == 64, u64, u32>;

PJ_INLINE Dim3 thread_position() {
  return {pj_thread_position(0), pj_thread_position(1), pj_thread_position(2)};
}
PJ_INLINE Dim3 block_position() {
  return {__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(),
          __builtin_amdgcn_workgroup_id_z()};
}
PJ_INLINE Dim3 block_shape() {
  return {__builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(),
          __builtin_amdgcn_workgroup_size_z()};
}
// The hardware counts a grid in threads.
PJ_INLINE Dim3 grid_shape() {
  return {__builtin_amdgcn_grid_size_x() / block_shape().x,
          __builtin_amdgcn_grid_size_y() / block_shape().y,
          __builtin_amdgcn_grid_size_z() / block_shape().z};
}

#ifndef PJ_USER_KERNEL
// Our own kernels are launched in one dimension.
PJ_INLINE int thread_index() { return pj_thread_position(0); }
PJ_INLINE int block_size() { return __builtin_amdgcn_workgroup_size_x(); }
PJ_INLINE u32 block_index() { return __builtin_amdgcn_workgroup_id_x(); }
PJ_INLINE u32 grid_size() { return __builtin_amdgcn_grid_size_x() / block_size(); }
#endif

}  // namespace primjit::platform

#ifdef PJ_USER_KERNEL
#include <primjit/platform/flat.cuh>
#endif

#if defined(PJ_USER_KERNEL) && !defined(PJ_VENDOR_HEADERS)
extern "C" __attribute__((device, const)) int __ockl_grid_is_valid();
extern "C" __attribute__((device, convergent)) void __ockl_grid_sync();
#endif

namespace primjit::platform {

PJ_INLINE int lane_index() { return thread_index() & (warp_size - 1); }

template <Scope S>
PJ_INLINE void fence() {
  if constexpr (S == Scope::block) __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
  if constexpr (S == Scope::device) __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent");
  if constexpr (S == Scope::system) __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "");
}

template <Scope S>
inline constexpr int scope_number = S == Scope::block    ? __HIP_MEMORY_SCOPE_WORKGROUP
                                    : S == Scope::device ? __HIP_MEMORY_SCOPE_AGENT
                                                         : __HIP_MEMORY_SCOPE_SYSTEM;

template <Scope S = Scope::device, class T>
PJ_INLINE T atomic_load(const T* from) {
  return __hip_atomic_load(from, __ATOMIC_RELAXED, scope_number<S>);
}
template <Scope S = Scope::device, class T>
PJ_INLINE void atomic_store(T* to, Operand<T> value) {
  __hip_atomic_store(to, value, __ATOMIC_RELAXED, scope_number<S>);
}
PJ_INLINE u64 load_relaxed(const u64* from) { return atomic_load(from); }
PJ_INLINE void store_relaxed(u64* to, u64 word) { atomic_store(to, word); }

// Newer Clang assumes that an atomic's memory is neither fine-grained nor another device's, and
// then picks instructions that can lose updates there. The memory is the caller's and may be both.
#if __has_extension(clang_atomic_attributes)
#define PJ_ANY_MEMORY [[clang::atomic(fine_grained_memory, remote_memory)]]
#else
#define PJ_ANY_MEMORY
#endif

#define PJ_FETCH(name)                                                                          \
  template <Scope S = Scope::device, class T>                                                   \
  PJ_INLINE T name(T* to, Operand<T> value) {                                                   \
    PJ_ANY_MEMORY { return __hip_atomic_##name(to, value, __ATOMIC_RELAXED, scope_number<S>); } \
  }
PJ_FETCH(fetch_add)
PJ_FETCH(fetch_and)
PJ_FETCH(fetch_or)
PJ_FETCH(fetch_xor)
PJ_FETCH(fetch_min)
PJ_FETCH(fetch_max)
PJ_FETCH(exchange)
#undef PJ_FETCH
#undef PJ_ANY_MEMORY

template <Scope S = Scope::device, class T>
PJ_INLINE T compare_exchange(T* to, Operand<T> expected, Operand<T> desired) {
  __hip_atomic_compare_exchange_strong(to, &expected, desired, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       scope_number<S>);
  return expected;
}

// The instruction only gathers the waves; the fences make their writes visible.
PJ_INLINE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// A wave runs in lockstep, so this only keeps the compiler from moving accesses across it.
PJ_INLINE void sync_warp(LaneMask) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// The permute takes a byte address and wraps it to the wave.
PJ_INLINE u32 shuffle(LaneMask, u32 word, int source) {
  return __builtin_amdgcn_ds_bpermute(source * 4, word);
}
PJ_INLINE u32 shuffle_up(LaneMask members, u32 word, int distance) {
  return shuffle(members, word, (thread_index() - distance) & (warp_size - 1));
}
PJ_INLINE u32 shuffle_down(LaneMask members, u32 word, int distance) {
  return shuffle(members, word, (thread_index() + distance) & (warp_size - 1));
}

// Within a row, data-parallel primitives (DPP) move a word as part of an ordinary instruction,
// without the permute's trip through the LDS. A lane whose source is outside keeps its own word.
inline constexpr int row_lanes = 16;
enum RowMove { quad_permute = 0, row_left = 0x100, row_right = 0x110, row_rotate = 0x120 };

template <int Control>
PJ_INLINE u32 move_in_row(u32 word) {
  return __builtin_amdgcn_update_dpp(word, word, Control, 0xf, 0xf, false);
}
template <RowMove Shift>
PJ_INLINE u32 shift_in_row(u32 word, int distance) {
  if (distance == 1) return move_in_row<Shift + 1>(word);
  if (distance == 2) return move_in_row<Shift + 2>(word);
  return distance == 4 ? move_in_row<Shift + 4>(word) : move_in_row<Shift + 8>(word);
}
PJ_INLINE u32 shuffle_up_in_row(LaneMask, u32 word, int distance) {
  return shift_in_row<row_right>(word, distance);
}
PJ_INLINE u32 shuffle_down_in_row(LaneMask, u32 word, int distance) {
  return shift_in_row<row_left>(word, distance);
}

PJ_INLINE u32 shuffle_xor(LaneMask members, u32 word, int bits) {
  if (__builtin_constant_p(bits)) {
    // A quad's permutation has two bits for each lane's source, the first lane's lowest.
    if (bits == 1) return move_in_row<quad_permute + 0b10'11'00'01>(word);
    if (bits == 2) return move_in_row<quad_permute + 0b01'00'11'10>(word);
    if (bits == 8) return move_in_row<row_rotate + 8>(word);
  }
  return shuffle(members, word, lane_index() ^ bits);
}
PJ_INLINE LaneMask ballot(LaneMask members, bool vote) {
#if PJ_WARP_SIZE == 64
  return __builtin_amdgcn_ballot_w64(vote) & members;
#else
  return __builtin_amdgcn_ballot_w32(vote) & members;
#endif
}
PJ_INLINE LaneMask active_lanes() { return ballot(~LaneMask{0}, true); }

// One round per distinct word. All lanes leave the loop together, so the result does not depend on
// where the compiler lets divergent lanes meet again.
PJ_INLINE LaneMask match(LaneMask members, u32 word) {
  LaneMask equals = 0;
  for (LaneMask left = active_lanes(); left != 0;) {
    const bool same = word == static_cast<u32>(__builtin_amdgcn_readlane(word, first_lane(left)));
    const LaneMask found = ballot(~LaneMask{0}, same);
    if (same) equals = found;
    left &= ~found;
  }
  return equals & members;
}

PJ_INLINE void trap() { __builtin_trap(); }

PJ_INLINE int barrier_count(bool vote) {
  PJ_SHARED int votes[1024 / warp_size];
  const int mine = count_lanes(ballot(~LaneMask{0}, vote));
  if (lane_index() == 0) votes[thread_index() / warp_size] = mine;
  barrier();
  int count = 0;
  for (int w = 0; w * warp_size < block_size(); ++w) count += votes[w];
  barrier();
  return count;
}

#ifdef PJ_USER_KERNEL
PJ_INLINE bool is_cooperative() { return __ockl_grid_is_valid() != 0; }
// The device library's barrier releases the block's writes but does not acquire those of others.
PJ_INLINE void grid_barrier() {
  if (!is_cooperative()) trap();
  __ockl_grid_sync();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
}
#endif

PJ_INLINE void start_copy(const void*, u32, void* to, const void* from, u64 bytes) {
  __builtin_memcpy(to, from, bytes);
}
PJ_INLINE void finish_copies(const void*, u32) {}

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
