// CUDA's `__trap`, which ends the run with an error. NVRTC has its own.
#pragma once

#include <primjit/platform/base.cuh>

#if defined(PJ_HIP) || defined(PJ_SIM)
PJ_INLINE void __trap() { primjit::platform::trap(); }
#elif !defined(PJ_CUDA)
// The compiler's pass turns this into a call of the host.
PJ_INLINE void __trap() { __builtin_trap(); }
#endif
