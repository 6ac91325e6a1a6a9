// CUB's kernels for a histogram and an argmin of floats.
#include "tools/bench/rivals/rivals.hpp"

namespace primjit::bench {
namespace {

// For at most 256 even bins.
constexpr const char* cub_histogram = R"cuda(
#include <cub/device/dispatch/kernels/kernel_histogram.cuh>
using namespace cub::detail::histogram;
using Policy = policy_selector_from_types<float, unsigned, 1, 1, true>;
using Bins = Transforms<float, int, float>;
KERNEL(cub::detail::histogram::DeviceHistogramInitKernel<Policy, 1, unsigned, int>)
KERNEL(cub::detail::histogram::DeviceHistogramSweepKernel<Policy, 256, 1, 1, float*, unsigned, Bins::ScaleTransform, Bins::PassThruTransform, int>)
)cuda";

// DeviceReduce::ArgMin's two kernels. `Indexed` stands in for its iterator, which needs Thrust.
constexpr const char* cub_argmin = R"cuda(
#include <cub/device/dispatch/kernels/kernel_reduce.cuh>
using namespace cub::detail::reduce;
using Pair = cub::KeyValuePair<int, float>;
using Policy = policy_selector_from_types<Pair, int, cub::ArgMin>;
struct Indexed {
  using value_type = Pair;
  using reference = Pair;
  using pointer = Pair*;
  using difference_type = int;
  using iterator_category = cuda::std::random_access_iterator_tag;
  const float* items;
  int first;
  Pair operator[](int k) const { return {first + k, items[first + k]}; }
  Pair operator*() const { return (*this)[0]; }
  Indexed operator+(int k) const { return {items, first + k}; }
};
KERNEL(cub::detail::reduce::DeviceReduceKernel<Policy, true, Indexed, Pair*, int, int, cub::ArgMin, Pair, Pair, cuda::std::identity>)
KERNEL(cub::detail::reduce::DeviceReduceSingleTileKernel<Policy, Pair*, Pair*, int, cub::ArgMin, Pair, Pair>)
)cuda";

}  // namespace

void add_counting_rivals(Rivals& rivals) {
  rivals.push_back({"histogram", Histogram{.type = f32}, cub_histogram});
  rivals.push_back({"argmin", Argmin{.type = f32}, cub_argmin});
}

}  // namespace primjit::bench
