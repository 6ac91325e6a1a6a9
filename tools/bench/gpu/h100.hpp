// CUB sizes its scratch and chooses its launches in host code, from a few questions to the CUDA
// runtime. The linker routes those here, so that they can be answered for an H100 on a machine that
// has none. What CUB then enqueues is counted and dropped.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <map>
#include <vector>

namespace primjit::bench {

inline bool answers_for_h100 = false;
inline int enqueued = 0;
/// Whether to note the size of each memset in `cub_fills`. The emulator counts only kernels.
inline bool notes_fills = false;
inline std::vector<std::size_t> cub_fills;
inline const std::map<cudaDeviceAttr, int> h100_attributes{
    {cudaDevAttrComputeCapabilityMajor, 9},
    {cudaDevAttrComputeCapabilityMinor, 0},
    {cudaDevAttrReservedSharedMemoryPerBlock, 1 << 10},
    {cudaDevAttrMultiProcessorCount, 132},
    {cudaDevAttrMaxSharedMemoryPerBlock, 48 << 10},
    {cudaDevAttrMaxSharedMemoryPerBlockOptin, 227 << 10},
    {cudaDevAttrMaxGridDimX, 0x7fffffff}};

}  // namespace primjit::bench

// NOLINTBEGIN(misc-definitions-in-headers): one file includes this.
#define PRIMJIT_ANSWER(function, parameters, arguments, ...)                   \
  extern "C" cudaError_t __real_##function parameters;                         \
  extern "C" cudaError_t __wrap_##function parameters {                        \
    if (!primjit::bench::answers_for_h100) return __real_##function arguments; \
    __VA_ARGS__;                                                               \
    return cudaSuccess;                                                        \
  }

PRIMJIT_ANSWER(cudaGetLastError, (), ())
PRIMJIT_ANSWER(cudaGetDevice, (int* device), (device), *device = 0)
PRIMJIT_ANSWER(cudaGetDeviceCount, (int* count), (count), *count = 1)
PRIMJIT_ANSWER(cudaFuncGetAttributes, (cudaFuncAttributes * to, const void* kernel), (to, kernel),
               *to = {}, to->ptxVersion = to->binaryVersion = 90)

PRIMJIT_ANSWER(cudaFuncSetAttribute, (const void* kernel, cudaFuncAttribute attribute, int value),
               (kernel, attribute, value))
PRIMJIT_ANSWER(cudaDeviceGetAttribute, (int* value, cudaDeviceAttr attribute, int device),
               (value, attribute, device), *value = primjit::bench::h100_attributes.at(attribute))

// As if only threads limited it. Only the scratch of reduce, argmin and histogram depends on this.
PRIMJIT_ANSWER(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
               (int* blocks, const void* kernel, int threads, size_t bytes, unsigned flags),
               (blocks, kernel, threads, bytes, flags), *blocks = std::min(2048 / threads, 32))

PRIMJIT_ANSWER(cudaPeekAtLastError, (), ())
PRIMJIT_ANSWER(cudaStreamSynchronize, (cudaStream_t stream), (stream))
PRIMJIT_ANSWER(cudaLaunchKernelExC,
               (const cudaLaunchConfig_t* config, const void* kernel, void** parameters),
               (config, kernel, parameters), ++primjit::bench::enqueued)

// The segmented sort reads back how many segments are large and how many small. It is told of one
// of each.
PRIMJIT_ANSWER(cudaMemcpyAsync,
               (void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream),
               (to, from, bytes, kind, stream), ++primjit::bench::enqueued,
               std::fill_n(static_cast<unsigned*>(to),
                           kind == cudaMemcpyDeviceToHost ? bytes / 4 : 0, 1U))

extern "C" cudaError_t __real_cudaMemsetAsync(void*, int, size_t, cudaStream_t);
extern "C" cudaError_t __wrap_cudaMemsetAsync(void* to, int value, size_t bytes,
                                              cudaStream_t stream) {
  if (primjit::bench::notes_fills) primjit::bench::cub_fills.push_back(bytes);
  if (!primjit::bench::answers_for_h100) return __real_cudaMemsetAsync(to, value, bytes, stream);
  ++primjit::bench::enqueued;
  return cudaSuccess;
}

// `kernel<<<...>>>` calls this first, and launches nothing unless it returns 0.
extern "C" unsigned __real___cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t);
extern "C" unsigned __wrap___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t bytes,
                                                       cudaStream_t stream) {
  if (!primjit::bench::answers_for_h100)
    return __real___cudaPushCallConfiguration(grid, block, bytes, stream);
  ++primjit::bench::enqueued;
  return 1;
}
// NOLINTEND(misc-definitions-in-headers)
