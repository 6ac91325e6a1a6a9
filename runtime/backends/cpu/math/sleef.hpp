// SLEEF's functions, overloaded for our two vectors.
//
// Those with the prefix `finz_` are its deterministic ones. The plain ones choose an algorithm by
// all lanes together, so there an item's bits would depend on its neighbours.
#pragma once

#include <sleef.h>

#include "runtime/backends/cpu/math/lanes.hpp"

#ifdef __aarch64__
#define PRIMJIT_SLEEF_F32(name, accuracy) Sleef_finz_##name##f4_##accuracy##advsimd
#define PRIMJIT_SLEEF_F64(name, accuracy) Sleef_finz_##name##d2_##accuracy##advsimd
#else
#define PRIMJIT_SLEEF_F32(name, accuracy) Sleef_finz_##name##f8_##accuracy##avx2
#define PRIMJIT_SLEEF_F64(name, accuracy) Sleef_finz_##name##d4_##accuracy##avx2
#endif

// The accuracy `u10` is 1.0 ULP, and `u05` is 0.5.
#define PRIMJIT_SLEEF(name, accuracy)                       \
  template <class V, class... More>                         \
  PRIMJIT_LANES V name(V x, More... more) {                 \
    if constexpr (is_f32<V>) {                              \
      return PRIMJIT_SLEEF_F32(name, accuracy)(x, more...); \
    } else {                                                \
      return PRIMJIT_SLEEF_F64(name, accuracy)(x, more...); \
    }                                                       \
  }

namespace primjit::detail::math::sleef {

PRIMJIT_SLEEF(sin, u10)
PRIMJIT_SLEEF(cos, u10)
PRIMJIT_SLEEF(tan, u10)
PRIMJIT_SLEEF(asin, u10)
PRIMJIT_SLEEF(acos, u10)
PRIMJIT_SLEEF(atan, u10)
PRIMJIT_SLEEF(atan2, u10)
PRIMJIT_SLEEF(asinh, u10)
PRIMJIT_SLEEF(acosh, u10)
PRIMJIT_SLEEF(atanh, u10)
PRIMJIT_SLEEF(exp2, u10)
PRIMJIT_SLEEF(log, u10)
PRIMJIT_SLEEF(log2, u10)
PRIMJIT_SLEEF(log10, u10)
PRIMJIT_SLEEF(log1p, u10)
PRIMJIT_SLEEF(cbrt, u10)
PRIMJIT_SLEEF(hypot, u05)

}  // namespace primjit::detail::math::sleef
