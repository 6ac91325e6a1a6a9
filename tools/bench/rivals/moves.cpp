// CUB's code for merge, adjacent difference, for-each and batched memcpy, at its sm_90 tile shapes.
// But for for-each, the kernels are in headers that NVRTC cannot compile, so these call the agents
// that do their work.
#include "tools/bench/rivals/rivals.hpp"

namespace primjit::bench {
namespace {

constexpr const char* cub_merge = R"cuda(
#include <cub/agent/agent_merge.cuh>
using namespace cub;
struct Less { bool operator()(float a, float b) const { return a < b; } };
using Agent = detail::merge::agent_t<512, 15, LOAD_DEFAULT, BLOCK_STORE_WARP_TRANSPOSE, true, false, true,
                                     float*, NullType*, float*, NullType*, float*, NullType*, long, Less>;
extern "C" __global__ void split(float* a, long m, float* b, long n, long tiles, long* splits) {
  const long tile = blockIdx.x * blockDim.x + threadIdx.x;
  if (tile <= tiles) splits[tile] = MergePath(a, b, m, n, min(tile * Agent::items_per_tile, m + n), Less{});
}
extern "C" __global__ void __launch_bounds__(512) merge(float* a, long m, float* b, long n, float* out, long* splits) {
  __shared__ Agent::TempStorage storage;
  Agent{storage.Alias(), a, nullptr, m, b, nullptr, n, out, nullptr, Less{}, splits}();
}
)cuda";

constexpr const char* cub_adjacent_difference = R"cuda(
#include <cub/agent/agent_adjacent_difference.cuh>
using namespace cub;
using Shape = AgentAdjacentDifferencePolicy<128, 7, BLOCK_LOAD_WARP_TRANSPOSE, LOAD_CA, BLOCK_STORE_WARP_TRANSPOSE>;
struct Minus { float operator()(float a, float b) const { return a - b; } };
using Agent = detail::adjacent_difference::AgentDifference<Shape, float*, float*, Minus, long, float, float, true, true>;
extern "C" __global__ void borders(float* in, float* saved, long tiles) {
  detail::adjacent_difference::AgentDifferenceInit<float*, float, long, true>::Process(
      blockIdx.x * blockDim.x + threadIdx.x, in, saved, tiles, Shape::ITEMS_PER_TILE);
}
extern "C" __global__ void difference(float* in, float* saved, long n) {
  __shared__ Agent::TempStorage storage;
  Agent(storage, in, saved, in, Minus{}, n).Process(blockIdx.x, long{blockIdx.x} * Shape::ITEMS_PER_TILE);
}
)cuda";

constexpr const char* cub_for_each = R"cuda(
#include <cub/device/dispatch/kernels/kernel_for_each.cuh>
using namespace cub::detail::for_each;
struct Square { const float* in; float* out; void operator()(long i) const { out[i] = in[i] * in[i]; } };
KERNEL(cub::detail::for_each::static_kernel<policy_selector, long, Square>)
)cuda";

// Without the kernel for large buffers.
constexpr const char* cub_batched_memcpy = R"cuda(
#include <cub/agent/agent_batch_memcpy.cuh>
using namespace cub;
using Delay = detail::default_delay_constructor_t<unsigned>;
using Shape = detail::agent_batch_memcpy_policy<128, 4, 8, false, 8192, 128, 8192, Delay, Delay>;
using States = ScanTileState<unsigned>;
using Size = unsigned long;
using Agent = detail::batch_memcpy::AgentBatchMemcpy<Shape, void**, void**, Size*, unsigned, void**, void**, Size*,
                                                     unsigned*, unsigned, States, States, true>;
extern "C" __global__ void clear(States buffers, States blocks, int tiles) {
  buffers.InitializeStatus(tiles);
  blocks.InitializeStatus(tiles);
}
extern "C" __global__ void __launch_bounds__(128) copy(void** from, void** to, Size* sizes, unsigned n, void** large_from,
    void** large_to, Size* large_sizes, unsigned* large_tiles, States buffers, States blocks) {
  __shared__ Agent::TempStorage storage;
  Agent(storage, from, to, sizes, n, large_from, large_to, large_sizes, large_tiles, buffers, blocks).ConsumeTile(blockIdx.x);
}
)cuda";

}  // namespace

void add_move_rivals(Rivals& rivals) {
  rivals.push_back({"merge", Merge{.type = f32}, cub_merge});
  rivals.push_back(
      {"adjacent_difference", AdjacentDifference{.type = f32}, cub_adjacent_difference});
  rivals.push_back({"for_each", ForEach{.type = f32, .store = "out[i] = in * in;"}, cub_for_each});
  rivals.push_back({"batched_copy", BatchedCopy{}, cub_batched_memcpy});
}

}  // namespace primjit::bench
