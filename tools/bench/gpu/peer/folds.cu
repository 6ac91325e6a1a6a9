// CUB's calls that read or write each item once.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_transform.cuh>
#include <new>

#include "tools/bench/gpu/peer/calls.hpp"

namespace primjit::bench::peer {

struct TwicePlusOne {
  template <class T>
  __device__ T operator()(T item) const {
    return 2 * item + 1;
  }
};

struct Compose {
  __device__ std::uint64_t operator()(std::uint64_t a, std::uint64_t b) const {
    const auto m = static_cast<unsigned>(b >> 32);
    return std::uint64_t{static_cast<unsigned>(a >> 32) * m} << 32 |
           (static_cast<unsigned>(a) * m + static_cast<unsigned>(b));
  }
};

/// CUB's deterministic scan takes its scratch only from a memory resource. This one lends the
/// call's. If the call only asks for the size, it notes that and ends the scan by refusing.
struct LentScratch {
  const CubCall* call;

  void* allocate_sync(std::size_t bytes, std::size_t /*alignment*/) const {
    if (call->scratch != nullptr) return call->scratch;
    call->bytes = bytes;
    throw std::bad_alloc();
  }
  void* allocate(cuda::stream_ref /*stream*/, std::size_t bytes, std::size_t alignment) const {
    return allocate_sync(bytes, alignment);
  }
  void deallocate_sync(void* /*memory*/, std::size_t /*bytes*/,
                       std::size_t /*alignment*/) const noexcept {}
  void deallocate(cuda::stream_ref /*stream*/, void* /*memory*/, std::size_t /*bytes*/,
                  std::size_t /*alignment*/) const noexcept {}
  bool operator==(const LentScratch&) const = default;
};

template <class T>
CubRun sum(const T* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceReduce::Sum(c.scratch, c.bytes, in, c.out<T>(), n, c.stream);
  };
}

template <class T>
CubRun scan(const T* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceScan::InclusiveSum(c.scratch, c.bytes, in, c.out<T>(), n, c.stream);
  };
}

CubRun deterministic_scan(const float* in, int n) {
  return [=](const CubCall& c) {
    using Memory = cuda::std::execution::prop<cuda::mr::get_memory_resource_t, LentScratch>;
    const cuda::stream_ref stream{c.stream};
    const Memory memory{{}, LentScratch{&c}};
    const auto same_bits = cuda::execution::require(cuda::execution::determinism::run_to_run);
    const cuda::std::execution::env options{stream, memory, same_bits};
    const cudaError_t status = cub::DeviceScan::InclusiveSum(in, c.out<float>(), n, options);
    return c.scratch == nullptr && status == cudaErrorMemoryAllocation ? cudaSuccess : status;
  };
}

template <class T>
CubRun twice_plus_one(const T* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceTransform::Transform(c.scratch, c.bytes, in, c.out<T>(), n, TwicePlusOne{},
                                           c.stream);
  };
}

template CubRun sum(const int*, int);
template CubRun sum(const float*, int);
template CubRun sum(const double*, int);
template CubRun scan(const int*, int);
template CubRun scan(const float*, int);
template CubRun scan(const double*, int);
template CubRun twice_plus_one(const int*, int);
template CubRun twice_plus_one(const float*, int);
template CubRun twice_plus_one(const double*, int);

CubRun scan_of_affine_maps(const std::uint64_t* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceScan::InclusiveScan(c.scratch, c.bytes, in, c.out<std::uint64_t>(), Compose{},
                                          n, c.stream);
  };
}

CubRun scan_by_key(const unsigned* keys, const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceScan::InclusiveSumByKey(c.scratch, c.bytes, keys, in, c.out<unsigned>(), n,
                                              cuda::std::equal_to<>(), c.stream);
  };
}

CubRun argmin(const float* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceReduce::ArgMin(c.scratch, c.bytes, in, c.out<float>(), c.selected,
                                     std::int64_t{n}, c.stream);
  };
}

CubRun argmax(const float* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceReduce::ArgMax(c.scratch, c.bytes, in, c.out<float>(), c.selected,
                                     std::int64_t{n}, c.stream);
  };
}

CubRun histogram(const float* in, int n, int bins, float upper) {
  return [=](const CubCall& c) {
    return cub::DeviceHistogram::HistogramEven(c.scratch, c.bytes, in, c.out<unsigned>(), bins + 1,
                                               0.0F, upper, n, c.stream);
  };
}

}  // namespace primjit::bench::peer
