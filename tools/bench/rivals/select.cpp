// CUB's kernels for selecting from floats and for reducing them by key, at its sm_90 tile shapes.
// Most of them live among host code that NVRTC cannot compile, so those wrap their agents.
#include <fmt/core.h>

#include "tools/bench/rivals/rivals.hpp"

namespace primjit::bench {
namespace {

/// For `select`, `partition` or `unique`, with 32-bit counts.
std::string cub_selection(const std::string& primitive) {
  const bool partitions = primitive == "partition";
  const bool compares = primitive == "unique";
  return fmt::format(
      R"cuda(
#include <cub/agent/agent_select_if.cuh>
#include <cub/device/dispatch/kernels/kernel_scan.cuh>
struct Positive {{ bool operator()(float item) const {{ return item > 0; }} }};
struct OneLaunch {{
  using total_num_items_t = int;
  int input_offset() const {{ return 0; }}
  bool is_first_partition() const {{ return true; }}
  int num_previously_selected() const {{ return 0; }}
  int num_previously_rejected() const {{ return 0; }}
  int num_total_items(int count) const {{ return count; }}
  void update_num_selected(long* to, int count) const {{ *to = count; }}
}};
using Shape = cub::AgentSelectIfPolicy<{}, cub::LOAD_DEFAULT, cub::BLOCK_SCAN_WARP_SCANS>;
using Agent = cub::detail::select::AgentSelectIf<Shape, float*, cub::NullType*, float*, {}, int,
                                                 OneLaunch, cub::SelectImpl::{}>;
using States = cub::ScanTileState<int>;
KERNEL(cub::detail::scan::DeviceCompactInitKernel<States, long*>)
__global__ __launch_bounds__(int(Shape::BLOCK_THREADS))
void sweep(float* in, float* out, long* selected, States states, int count, int tiles) {{
  __shared__ Agent::TempStorage storage;
  const OneLaunch launch;
  Agent(storage, in, nullptr, out, {{}}, {{}}, count, launch).ConsumeRange(tiles, states, selected);
}}
)cuda",
      partitions ? "256, 14, cub::BLOCK_LOAD_DIRECT" : "384, 17, cub::BLOCK_LOAD_WARP_TRANSPOSE",
      compares ? "cub::NullType, cuda::std::equal_to<>" : "Positive, cub::NullType",
      partitions ? "Partition" : "Select");
}

constexpr const char* cub_reduce_by_key = R"cuda(
#include <cub/agent/agent_reduce_by_key.cuh>
#include <cub/device/dispatch/kernels/kernel_scan.cuh>
using Shape = cub::AgentReduceByKeyPolicy<256, 18, cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::LOAD_DEFAULT,
                                          cub::BLOCK_SCAN_WARP_SCANS>;
using Agent = cub::detail::reduce_by_key::AgentReduceByKey<Shape, float*, float*, float*, float*, long*,
                                                           cuda::std::equal_to<>, cuda::std::plus<>, int, float, cub::NullType>;
using States = cub::ReduceByKeyScanTileState<float, int>;
KERNEL(cub::detail::scan::DeviceCompactInitKernel<States, long*>)
__global__ __launch_bounds__(256)
void sweep(float* keys, float* keys_out, float* in, float* out, long* runs, States states, int count) {
  __shared__ Agent::TempStorage storage;
  Agent(storage, keys, keys_out, in, out, runs, {}, {}, cub::NullType{}).ConsumeRange(count, states, 0);
}
)cuda";

constexpr const char* cub_unique_by_key = R"cuda(
#include <cub/device/dispatch/kernels/kernel_scan.cuh>
#include <cub/device/dispatch/kernels/kernel_unique_by_key.cuh>
using namespace cub::detail::unique_by_key;
using States = cub::ScanTileState<unsigned>;
KERNEL(cub::detail::scan::DeviceCompactInitKernel<States, long*>)
KERNEL(cub::detail::unique_by_key::DeviceUniqueByKeySweepKernel<policy_selector_from_types<float, float>, float*, float*, float*, float*, long*,
                                    States, cuda::std::equal_to<>, unsigned>)
)cuda";

}  // namespace

void add_selection_rivals(Rivals& rivals) {
  rivals.push_back({"select",
                    Select{.type = f32, .predicate = "v > 0"},
                    cub_selection("select"),
                    {"sweep", 384, 17}});
  rivals.push_back(
      {"partition", Partition{.type = f32, .predicate = "v > 0"}, cub_selection("partition")});
  rivals.push_back({"unique", Unique{.type = f32}, cub_selection("unique")});
  rivals.push_back(
      {"reduce_by_key", ReduceByKey{.type = f32}, cub_reduce_by_key, {"sweep", 256, 18}});
  rivals.push_back({"unique_by_key", UniqueByKey{.type = f32}, cub_unique_by_key});
  // CUB's is a reduce by key of ones.
  rivals.push_back({"run_length_encode", RunLengthEncode{.type = f32}, cub_reduce_by_key});
}

}  // namespace primjit::bench
