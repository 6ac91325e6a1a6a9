// What the two platforms that run in the host process (simulator, CPU) have in common.
#pragma once

#include <primjit/platform/clang.cuh>

#define PJ_EXPORT extern "C" __attribute__((visibility("default")))

// The builtins become instructions, or calls that the loader binds to the process's libm.
#define PJ_LIBM_F32(name) __builtin_##name##f
#define PJ_LIBM_F64(name) __builtin_##name
#define PJ_LIBM_DECLARE(name, Result32, Result64, parameters32, parameters64, arguments) \
  PJ_INLINE Result32 name##f parameters32 { return PJ_LIBM_F32(name) arguments; }
