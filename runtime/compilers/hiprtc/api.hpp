// The parts of hiprtc and of its code object manager that we call.
// `tests/drivers/hip_header_check.cpp` compares them with the headers.
#pragma once

#include <cstddef>
#include <cstdint>

#define PRIMJIT_HIPRTC_FUNCTIONS(X)                                                                \
  X(const char*, hiprtcGetErrorString, (int))                                                      \
  X(int, hiprtcCreateProgram, (void**, const char*, const char*, int, const char**, const char**)) \
  X(int, hiprtcDestroyProgram, (void**))                                                           \
  X(int, hiprtcAddNameExpression, (void*, const char*))                                            \
  X(int, hiprtcGetLoweredName, (void*, const char*, const char**))                                 \
  X(int, hiprtcCompileProgram, (void*, int, const char**))                                         \
  X(int, hiprtcGetProgramLogSize, (void*, std::size_t*))                                           \
  X(int, hiprtcGetProgramLog, (void*, char*))                                                      \
  X(int, hiprtcGetCodeSize, (void*, std::size_t*))                                                 \
  X(int, hiprtcGetCode, (void*, char*))

// A metadata node is a struct of one 64-bit handle.
#define PRIMJIT_COMGR_FUNCTIONS(X)                                  \
  X(int, amd_comgr_get_isa_metadata, (const char*, std::uint64_t*)) \
  X(int, amd_comgr_destroy_metadata, (std::uint64_t))
