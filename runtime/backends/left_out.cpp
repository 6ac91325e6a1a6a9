// Stands in for each back end that the build leaves out, and says so when it is asked for.
#include "runtime/backends/cpu/math/table.hpp"
#include "runtime/backends/registry.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

[[noreturn]] void left_out(ErrorCode code, std::string_view what, std::string_view option) {
  fail(code, "this primjit was built without {}; configure it with -DPRIMJIT_WITH_{}=ON", what,
       option);
}

}  // namespace

// These two are like a host without that vendor's driver, so that `auto` passes over them.
#ifdef PRIMJIT_WITHOUT_CUDA
static int no_cuda(const Config& /*config*/) {
  left_out(ErrorCode::driver_missing, "the NVIDIA back end", "CUDA");
}
constinit const GpuBackend cuda_backend{.name = "cuda", .device_count = no_cuda};
#endif

#ifdef PRIMJIT_WITHOUT_HIP
static int no_hip(const Config& /*config*/) {
  left_out(ErrorCode::driver_missing, "the AMD back end", "HIP");
}
constinit const GpuBackend hip_backend{.name = "hip", .device_count = no_hip};
#endif

#ifdef PRIMJIT_WITHOUT_CPU
Executor& cpu_executor() { left_out(ErrorCode::unknown_device, "the CPU back end", "CPU"); }
const void* const vector_math_table[]{nullptr};
#endif

#ifdef PRIMJIT_WITHOUT_SIM
Executor& sim_executor(int /*warp_size*/) {
  left_out(ErrorCode::unknown_device, "the simulators", "SIM");
}
void reseed_simulators(std::uint64_t /*seed*/) {}
std::uint64_t times_reached(std::string_view /*path*/) { return 0; }
#endif

}  // namespace primjit::detail
