// CUB's calls that merge, search or move items.
#include <cub/device/device_adjacent_difference.cuh>
#include <cub/device/device_find.cuh>
#include <cub/device/device_for.cuh>
#include <cub/device/device_memcpy.cuh>
#include <cub/device/device_merge.cuh>
#include <cuda/iterator>

#include "tools/bench/gpu/peer/calls.hpp"

namespace primjit::bench::peer {

struct Less {
  __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

struct Odd {
  __device__ bool operator()(unsigned item) const { return item % 2 != 0; }
};

struct StoreSquare {
  const unsigned* in;
  unsigned* out;
  __device__ void operator()(int i) const { out[i] = in[i] * in[i]; }
};

struct AddressOf {
  const unsigned* items;
  __host__ __device__ void* operator()(std::int64_t index) const {
    return const_cast<unsigned*>(items + index);
  }
};

CubRun merge(const unsigned* left, const unsigned* right, int each) {
  return [=](const CubCall& c) {
    return cub::DeviceMerge::MergeKeys(c.scratch, c.bytes, left, each, right, each,
                                       c.out<unsigned>(), Less{}, c.stream);
  };
}

CubRun lower_bound(const unsigned* sorted, int size, const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceFind::LowerBound(c.scratch, c.bytes, sorted, size, in, n,
                                       c.out<std::int64_t>(), Less{}, c.stream);
  };
}

CubRun upper_bound(const unsigned* sorted, int size, const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceFind::UpperBound(c.scratch, c.bytes, sorted, size, in, n,
                                       c.out<std::int64_t>(), Less{}, c.stream);
  };
}

CubRun find_odd(const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceFind::FindIf(c.scratch, c.bytes, in, c.selected, Odd{}, n, c.stream);
  };
}

CubRun adjacent_difference(const unsigned* in, int n) {
  return [=](const CubCall& c) {
    // Our scratch covers a run in place, so CUB is asked about that.
    if (c.scratch == nullptr) {
      return cub::DeviceAdjacentDifference::SubtractLeft(nullptr, c.bytes, c.out<unsigned>(), n,
                                                         cuda::std::minus<>());
    }
    return cub::DeviceAdjacentDifference::SubtractLeftCopy(
        c.scratch, c.bytes, in, c.out<unsigned>(), n, cuda::std::minus<>(), c.stream);
  };
}

CubRun store_squares(const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceFor::Bulk(c.scratch, c.bytes, n, StoreSquare{in, c.out<unsigned>()},
                                c.stream);
  };
}

CubRun batched_copy(const unsigned* in, const std::int64_t* starts, const std::int64_t* bytes,
                    int pieces) {
  return [=](const CubCall& c) {
    return cub::DeviceMemcpy::Batched(
        c.scratch, c.bytes, cuda::transform_iterator(starts, AddressOf{in}),
        cuda::transform_iterator(starts, AddressOf{c.out<unsigned>()}), bytes, pieces, c.stream);
  };
}

}  // namespace primjit::bench::peer
