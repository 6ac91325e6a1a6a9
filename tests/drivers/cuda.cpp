// The CUDA side of the driver tests, and what only CUDA has: contexts and versions.
#include <cuda.h>

#include <algorithm>

#include "tests/drivers/vendor.hpp"

#define CU(call) REQUIRE((call) == CUDA_SUCCESS)

namespace primjit::testing {

const char* const vendor = "cuda";
const std::array<const char*, 2> double_targets{"sm_90", "sm_80"};

UsingDevice::UsingDevice(int device) {
  CUcontext context = nullptr;
  CU(cuInit(0));
  CU(cuDevicePrimaryCtxRetain(&context, device));
  CU(cuCtxPushCurrent(context));
}

UsingDevice::~UsingDevice() {
  CUcontext context = nullptr;
  CHECK(cuCtxPopCurrent(&context) == CUDA_SUCCESS);
}

std::uintptr_t thread_state() {
  CUcontext context = nullptr;
  CU(cuCtxGetCurrent(&context));
  return reinterpret_cast<std::uintptr_t>(context);
}

Stream make_stream() {
  CUstream stream = nullptr;
  CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

std::function<void()> capture(Stream stream, const std::function<void()>& enqueue) {
  auto* const native = static_cast<CUstream>(stream.handle);
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CU(cuStreamBeginCapture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
  enqueue();
  CU(cuStreamEndCapture(native, &graph));
  CU(cuGraphInstantiate(&executable, graph, 0));
  return [=] { CU(cuGraphLaunch(executable, native)); };
}

TEST_CASE("a plan outlives contexts, and runs in the caller's" * doctest::test_suite("driver")) {
  const Device device = gpu();
  const auto plan = device.plan(Reduce{.type = i32});
  const auto use = [&] {
    const std::uintptr_t before = thread_state();
    const Buffer out = device.allocate(i32, 1);
    const Buffer in = device.upload(std::vector<std::int32_t>(100000, 3));
    plan.run({.in = in, .out = out});
    const std::int32_t sum = out.read<std::int32_t>()[0];
    if (model() == nullptr) CHECK(sum == 300000);
    CHECK(thread_state() == before);
  };
  for (int round = 0; round < 2; ++round) {
    CUcontext context = nullptr;
    CU(cuCtxCreate(&context, nullptr, 0, 0));
    if (model() != nullptr) model()->calls.clear();
    use();
    if (model() != nullptr) CHECK(std::ranges::count(model()->calls, "cuCtxPushCurrent_v2") == 0);
    CU(cuCtxDestroy(context));
    use();
    CU(cuDevicePrimaryCtxReset(0));
  }
}

TEST_CASE("static objects do not call the driver at exit" * doctest::test_suite("double")) {
  const Finished finished = detail::run_to_end(
      {{detail::install_prefix() / "bin/primjit-statics", "cuda"}, {"DOUBLE_DIES_AT_EXIT=1"}});
  CHECK(finished.status == 0);
  CHECK_HAS(finished.output, "main");
}

TEST_CASE("a driver that is too old or cannot start" * doctest::test_suite("double")) {
  const Sandbox sandbox;
  const auto errors = [&](const char* setting) {
    return sandbox
        .primjit({"run", "reduce", "--type", "f32", "--device", "cuda", "in=1"}, {setting})
        .errors;
  };
  CHECK_HAS(errors("DOUBLE_DRIVER_VERSION=11080"), "supports CUDA 11.8; primjit needs CUDA 12");
  CHECK_HAS(errors("DOUBLE_DRIVER_VERSION=12040"),
            "needs a driver for CUDA 13.0, and this one supports 12.4");
  CHECK_HAS(errors("DOUBLE_INIT_STATUS=34"), "cannot start: cuInit gives CUDA_ERROR_STUB_LIBRARY");
  CHECK_HAS(errors("DOUBLE_INIT_STATUS=100"), "the driver reports 0 GPUs");
  CHECK_HAS(
      sandbox
          .primjit({"run", "reduce", "--type", "f32", "--json", "in=1"}, {"DOUBLE_INIT_STATUS=34"})
          .output,
      R"("device": "cpu")");
}

}  // namespace primjit::testing
