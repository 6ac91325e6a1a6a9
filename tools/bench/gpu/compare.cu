#include "tools/bench/gpu/compare.hpp"

namespace primjit::bench {

constexpr unsigned threads = 256;
constexpr unsigned thread_words = 64;

static __global__ void compare(const unsigned* a, const unsigned* b, std::size_t words,
                               unsigned* differ) {
  const std::size_t first = std::size_t{blockIdx.x} * threads + threadIdx.x;
  unsigned bits = 0;
  for (std::size_t i = first; i < words / 4; i += std::size_t{gridDim.x} * threads) {
    const uint4 x = reinterpret_cast<const uint4*>(a)[i];
    const uint4 y = reinterpret_cast<const uint4*>(b)[i];
    bits |= (x.x ^ y.x) | (x.y ^ y.y) | (x.z ^ y.z) | (x.w ^ y.w);
  }
  if (first < words % 4) bits |= a[words - 1 - first] ^ b[words - 1 - first];
  if (bits != 0) atomicOr(differ, 1U);
}

cudaError_t compare_words(const unsigned* a, const unsigned* b, std::size_t words, unsigned* differ,
                          cudaStream_t stream) {
  compare<<<words / (threads * thread_words) + 1, threads, 0, stream>>>(a, b, words, differ);
  return cudaGetLastError();
}

}  // namespace primjit::bench
