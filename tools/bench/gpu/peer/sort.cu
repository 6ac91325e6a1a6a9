// CUB's sorts and its top-k.
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_topk.cuh>

#include "tools/bench/gpu/peer/calls.hpp"

namespace primjit::bench::peer {

struct Before {
  __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

template <class T>
CubRun radix_sort(const T* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceRadixSort::SortKeys(c.scratch, c.bytes, in, c.out<T>(), n, 0, 8 * sizeof(T),
                                          c.stream);
  };
}

template CubRun radix_sort(const std::uint8_t*, int);
template CubRun radix_sort(const unsigned*, int);
template CubRun radix_sort(const double*, int);

CubRun sort_pairs(const unsigned* in, const unsigned* values, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceRadixSort::SortPairs(c.scratch, c.bytes, in, c.out<unsigned>(), values,
                                           c.second<unsigned>(), n, 0, 32, c.stream);
  };
}

CubRun argsort(const unsigned* in, const unsigned* indices, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceRadixSort::SortPairs(c.scratch, c.bytes, in, static_cast<unsigned*>(c.spare),
                                           indices, c.out<unsigned>(), n, 0, 32, c.stream);
  };
}

CubRun merge_sort(const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceMergeSort::StableSortKeysCopy(c.scratch, c.bytes, in, c.out<unsigned>(), n,
                                                    Before{}, c.stream);
  };
}

CubRun top_k(const unsigned* in, int n, int k) {
  return [=](const CubCall& c) {
    const cuda::std::execution::env options{
        cuda::stream_ref{c.stream},
        cuda::execution::require(cuda::execution::determinism::not_guaranteed,
                                 cuda::execution::output_ordering::unsorted)};
    return cub::DeviceTopK::MinKeys(c.scratch, c.bytes, in, c.out<unsigned>(), n, k, options);
  };
}

}  // namespace primjit::bench::peer
