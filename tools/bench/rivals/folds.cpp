// CUB's kernels for a sum and a scan of floats.
#include "tools/bench/rivals/rivals.hpp"

namespace primjit::bench {
namespace {

constexpr const char* cub_reduce = R"cuda(
#include <cub/device/dispatch/kernels/kernel_reduce.cuh>
using namespace cub::detail::reduce;
using Plus = cuda::std::plus<>;
using Count = unsigned long long;
using Policy = policy_selector_from_types<float, Count, Plus>;
KERNEL(cub::detail::reduce::DeviceReduceKernel<Policy, true, float*, float*, Count, Count, Plus, float, float, cuda::std::identity>)
KERNEL(cub::detail::reduce::DeviceReduceSingleTileKernel<Policy, float*, float*, int, Plus, float, float>)
)cuda";

constexpr const char* cub_scan = R"cuda(
#include <cub/device/dispatch/kernels/kernel_scan.cuh>
using namespace cub::detail::scan;
using Plus = cuda::std::plus<>;
using States = cub::ScanTileState<float>;
using Count = unsigned long long;
using Policy = policy_selector_from_types<float*, float*, float, Count, Plus>;
KERNEL(cub::detail::scan::DeviceScanInitKernel<Policy, float*, float*, States, float>)
KERNEL(cub::detail::scan::DeviceScanKernel<Policy, float*, float*, States, Plus, cub::NullType, Count, float, false>)
)cuda";

}  // namespace

void add_fold_rivals(Rivals& rivals) {
  rivals.push_back(
      {"reduce", Reduce{.type = f32}, cub_reduce, {"DeviceReduceKernel", 256, 16, true}});
  rivals.push_back(
      {"reduce, portable", Reduce{.type = f32, .determinism = Determinism::portable}, cub_reduce});
  rivals.push_back({"scan", Scan{.type = f32}, cub_scan, {"DeviceScanKernel", 128, 24}});
}

}  // namespace primjit::bench
