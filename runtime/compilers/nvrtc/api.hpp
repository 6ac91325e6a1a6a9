// The part of NVRTC that we call. `tests/drivers/cuda_header_check.cpp` compares it with the
// header.
#pragma once

#include <cstddef>

#define PRIMJIT_NVRTC_FUNCTIONS(X)                                                   \
  X(int, nvrtcVersion, (int*, int*))                                                 \
  X(const char*, nvrtcGetErrorString, (int))                                         \
  X(int, nvrtcGetNumSupportedArchs, (int*))                                          \
  X(int, nvrtcGetSupportedArchs, (int*))                                             \
  X(int, nvrtcCreateProgram,                                                         \
    (void**, const char*, const char*, int, const char* const*, const char* const*)) \
  X(int, nvrtcDestroyProgram, (void**))                                              \
  X(int, nvrtcAddNameExpression, (void*, const char*))                               \
  X(int, nvrtcGetLoweredName, (void*, const char*, const char**))                    \
  X(int, nvrtcCompileProgram, (void*, int, const char* const*))                      \
  X(int, nvrtcGetProgramLogSize, (void*, std::size_t*))                              \
  X(int, nvrtcGetProgramLog, (void*, char*))                                         \
  X(int, nvrtcGetCUBINSize, (void*, std::size_t*))                                   \
  X(int, nvrtcGetCUBIN, (void*, char*))

namespace primjit::detail::nvrtc {

inline constexpr int error_invalid_option = 5;
inline constexpr int error_builtin_operation = 7;

}  // namespace primjit::detail::nvrtc
