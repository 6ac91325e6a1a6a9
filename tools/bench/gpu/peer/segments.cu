// CUB's calls for segments and for rows of equal length.
#include <cuda_bf16.h>

#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_scan.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cuda/iterator>

#include "tools/bench/gpu/peer/calls.hpp"

namespace primjit::bench::peer {

using Extremum = cub::KeyValuePair<int, unsigned>;

struct AddAsFloats {
  __host__ __device__ float operator()(float a, float b) const { return a + b; }
};

template <class T>
struct RowStart {
  T* items;
  std::int64_t length;
  __host__ __device__ T* operator()(std::int64_t row) const { return items + row * length; }
};

template <class T>
auto row_starts(T* items, std::int64_t length) {
  return cuda::transform_iterator(cuda::counting_iterator<std::int64_t>(0),
                                  RowStart<T>{items, length});
}

CubRun segmented_sum(const float* in, Segments s) {
  return [=](const CubCall& c) {
    return cub::DeviceSegmentedReduce::Sum(c.scratch, c.bytes, in, c.out<float>(), s.count,
                                           s.offsets, s.offsets + 1, c.stream);
  };
}

CubRun segmented_scan(const float* in, Segments s) {
  return [=](const CubCall& c) {
    return cub::DeviceSegmentedScan::InclusiveSegmentedSum(
        c.scratch, c.bytes, in, c.out<float>(), s.offsets, s.offsets + 1, s.count, c.stream);
  };
}

CubRun segmented_argmin(const unsigned* in, Segments s) {
  return [=](const CubCall& c) {
    return cub::DeviceSegmentedReduce::ArgMin(c.scratch, c.bytes, in, c.out<Extremum>(), s.count,
                                              s.offsets, s.offsets + 1, c.stream);
  };
}

CubRun segmented_argmax(const unsigned* in, Segments s) {
  return [=](const CubCall& c) {
    return cub::DeviceSegmentedReduce::ArgMax(c.scratch, c.bytes, in, c.out<Extremum>(), s.count,
                                              s.offsets, s.offsets + 1, c.stream);
  };
}

CubRun segmented_sort(const unsigned* in, Segments s) {
  return [=](const CubCall& c) {
    return cub::DeviceSegmentedSort::StableSortKeys(c.scratch, c.bytes, in, c.out<unsigned>(),
                                                    s.items, s.count, s.offsets, s.offsets + 1,
                                                    c.stream);
  };
}

CubRun segmented_argsort(const unsigned* in, const unsigned* positions, Segments s) {
  return [=](const CubCall& c) {
    return cub::DeviceSegmentedSort::StableSortPairs(
        c.scratch, c.bytes, in, static_cast<unsigned*>(c.spare), positions, c.out<unsigned>(),
        s.items, s.count, s.offsets, s.offsets + 1, c.stream);
  };
}

CubRun row_sums(const float* in, int rows, int length) {
  return [=](const CubCall& c) {
    return cub::DeviceSegmentedReduce::Sum(c.scratch, c.bytes, in, c.out<float>(), rows, length,
                                           c.stream);
  };
}

CubRun row_sums_of_bf16(const void* in, int rows, int length) {
  return [=](const CubCall& c) {
    return cub::DeviceSegmentedReduce::Reduce(c.scratch, c.bytes,
                                              static_cast<const __nv_bfloat16*>(in), c.out<float>(),
                                              rows, length, AddAsFloats{}, 0.0F, c.stream);
  };
}

CubRun row_top_k(const unsigned* in, int rows) {
  return [=](const CubCall& c) {
    const cuda::std::execution::env options{
        cuda::stream_ref{c.stream},
        cuda::execution::require(cuda::execution::determinism::not_guaranteed,
                                 cuda::execution::tie_break::unspecified,
                                 cuda::execution::output_ordering::unsorted)};
    return cub::DeviceBatchedTopK::MinKeys(
        c.scratch, c.bytes, row_starts(in, top_k_row_length),
        row_starts(c.out<unsigned>(), top_k_of_row), cuda::args::constant<top_k_row_length>{},
        cuda::args::constant<top_k_of_row>{}, std::int64_t{rows}, options);
  };
}

}  // namespace primjit::bench::peer
