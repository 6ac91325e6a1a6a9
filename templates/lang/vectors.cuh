// CUDA's vector types, with CUDA's alignments, for the compilers that lack them.
#pragma once

#include <primjit/platform/base.cuh>

#ifndef PJ_CUDA

namespace primjit {

template <class T>
struct alignas(2 * sizeof(T)) Vector2 {
  T x, y;
};
template <class T>
struct Vector3 {
  T x, y, z;
};
template <class T>
struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) Vector4 {
  T x, y, z, w;
};

}  // namespace primjit

#define PJ_VECTORS(name, T)                                                       \
  using name##2 = primjit::Vector2<T>;                                            \
  using name##3 = primjit::Vector3<T>;                                            \
  using name##4 = primjit::Vector4<T>;                                            \
  PJ_INLINE constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  PJ_INLINE constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  PJ_INLINE constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

PJ_VECTORS(char, i8)
PJ_VECTORS(uchar, u8)
PJ_VECTORS(short, i16)
PJ_VECTORS(ushort, u16)
PJ_VECTORS(int, i32)
PJ_VECTORS(uint, u32)
PJ_VECTORS(long, i64)
PJ_VECTORS(ulong, u64)
PJ_VECTORS(longlong, long long)
PJ_VECTORS(ulonglong, unsigned long long)
PJ_VECTORS(float, f32)
PJ_VECTORS(double, f64)

#undef PJ_VECTORS

#endif
