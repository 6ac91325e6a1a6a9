// CUB's calls that keep some items, or one for each run.
#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>

#include "tools/bench/gpu/peer/calls.hpp"

namespace primjit::bench::peer {

template <unsigned divisor, unsigned remainder>
struct Leaves {
  __device__ bool operator()(unsigned item) const { return item % divisor == remainder; }
};

CubRun select_odd(const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceSelect::If(c.scratch, c.bytes, in, c.out<unsigned>(), c.selected, n,
                                 Leaves<2, 1>{}, c.stream);
  };
}

CubRun partition_odd(const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DevicePartition::If(c.scratch, c.bytes, in, c.out<unsigned>(), c.selected, n,
                                    Leaves<2, 1>{}, c.stream);
  };
}

CubRun partition_in_three(const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DevicePartition::If(c.scratch, c.bytes, in, c.out<unsigned>(), c.second<unsigned>(),
                                    static_cast<unsigned*>(c.spare), c.selected, n, Leaves<3, 0>{},
                                    Leaves<3, 1>{}, c.stream);
  };
}

CubRun unique(const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceSelect::Unique(c.scratch, c.bytes, in, c.out<unsigned>(), c.selected, n,
                                     c.stream);
  };
}

CubRun unique_by_key(const unsigned* keys, const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceSelect::UniqueByKey(c.scratch, c.bytes, keys, in, c.second<unsigned>(),
                                          c.out<unsigned>(), c.selected, n, c.stream);
  };
}

CubRun reduce_by_key(const unsigned* keys, const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceReduce::ReduceByKey(c.scratch, c.bytes, keys, c.second<unsigned>(), in,
                                          c.out<unsigned>(), c.selected, cuda::std::plus<>(), n,
                                          c.stream);
  };
}

CubRun run_length_encode(const unsigned* in, int n) {
  return [=](const CubCall& c) {
    return cub::DeviceRunLengthEncode::Encode(c.scratch, c.bytes, in, c.out<unsigned>(),
                                              c.second<std::int64_t>(), c.selected, n, c.stream);
  };
}

}  // namespace primjit::bench::peer
