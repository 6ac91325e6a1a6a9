// CUB's kernels for the sums and scans of segments of floats, and for a scan by key.
#include "tools/bench/rivals/rivals.hpp"

namespace primjit::bench {
namespace {

constexpr const char* cub_segmented_reduce = R"cuda(
#include <cub/device/dispatch/kernels/kernel_segmented_reduce.cuh>
using namespace cub::detail::segmented_reduce;
using Plus = cuda::std::plus<>;
using Policy = policy_selector_from_types<float, long, Plus>;
KERNEL(cub::detail::segmented_reduce::DeviceSegmentedReduceKernel<Policy, float*, float*, long*, long*, long, Plus, float, float>)
)cuda";

constexpr const char* cub_segmented_scan = R"cuda(
#include <cub/device/dispatch/kernels/kernel_segmented_scan.cuh>
using namespace cub::detail::segmented_scan;
KERNEL(cub::detail::segmented_scan::device_segmented_scan_kernel<policy_selector_from_types<float>, float*, float*, long*, long*, long*, long,
                                    cuda::std::plus<>, cub::NullType, float, false>)
)cuda";

// The kernel lives among host code that NVRTC cannot compile, so this wraps its agent.
constexpr const char* cub_scan_by_key = R"cuda(
#include <cub/agent/agent_scan_by_key.cuh>
using Shape = cub::AgentScanByKeyPolicy<288, 14, cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::LOAD_DEFAULT,
                                        cub::BLOCK_SCAN_WARP_SCANS, cub::BLOCK_STORE_WARP_TRANSPOSE>;
using Agent = cub::detail::scan_by_key::AgentScanByKey<
    Shape, float*, float*, float*, cuda::std::equal_to<>, cuda::std::plus<>, cub::NullType, unsigned, float>;
using States = cub::ReduceByKeyScanTileState<float, int>;
__global__ void prepare(States states, float* keys, float* last_keys, int tiles) {
  states.InitializeStatus(tiles);
  const int tile = blockIdx.x * blockDim.x + threadIdx.x;
  if (tile > 0 && tile < tiles) last_keys[tile] = keys[tile * 288 * 14 - 1];
}
__global__ __launch_bounds__(288)
void sweep(float* keys, float* last_keys, float* in, float* out, States states, unsigned count) {
  __shared__ Agent::TempStorage storage;
  Agent(storage, keys, last_keys, in, out, {}, {}, {}).ConsumeRange(count, states, 0);
}
)cuda";

}  // namespace

void add_segmented_rivals(Rivals& rivals) {
  // CUB's kernels serve only segments that are given by offsets.
  rivals.push_back({"segmented_reduce by offsets",
                    SegmentedReduce{.type = f32, .segment_form = "offsets"}, cub_segmented_reduce});
  rivals.push_back(
      {"segmented_reduce of any form", SegmentedReduce{.type = f32}, cub_segmented_reduce});
  rivals.push_back({"segmented_scan by offsets",
                    SegmentedScan{.type = f32, .segment_form = "offsets"}, cub_segmented_scan});
  rivals.push_back({"scan_by_key", ScanByKey{.type = f32}, cub_scan_by_key});
}

}  // namespace primjit::bench
