// Compares results on the GPU, with a kernel that owes nothing to either side.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace primjit::bench {

/// Sets `*differ` to 1 if the arrays differ. All three are on the device, aligned to 16 bytes.
cudaError_t compare_words(const unsigned* a, const unsigned* b, std::size_t words, unsigned* differ,
                          cudaStream_t stream);

}  // namespace primjit::bench
