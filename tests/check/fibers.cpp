// What a kernel on fibers does when nothing is checking it.
#include "tests/common/testing.hpp"

namespace primjit::testing {
namespace {

int run_body(const char* device, const std::string& body, int blocks, int threads) {
  int out = 0;
  Runtime()
      .device(device)
      .plan(Kernel{.source = "__global__ void k(int* out) {" + body + "}",
                   .name = "k",
                   .params = {{"out", "i32*"}}})
      .run({.grid = blocks, .block = threads, .with = {{"out", &out}}});
  return out;
}

}  // namespace

TEST_SUITE_BEGIN("check");

TEST_CASE("a kernel that cannot go on is an error that says who and why") {
  for (const char* device : {"cpu", "sim32"}) {
    CHECK_ERROR(device_failed, "this is false: blockIdx.x + threadIdx.x < 38; block 7, thread 31",
                run_body(device, "assert(blockIdx.x + threadIdx.x < 38);", 8, 32));
    CHECK_ERROR(device_failed, "only in a cooperative launch",
                run_body(device, "primjit::platform::grid_barrier();", 2, 32));
    CHECK_ERROR(
        device_failed,
        "threads 0-3: in a shuffle with mask 0xffffffff; block 0, threads 4-31: at a barrier",
        run_body(device, "if (threadIdx.x < 4) __shfl_sync(~0u, 1, 0); __syncthreads();", 1, 32));
    // Blocks on other host threads are waiting for the one that fails.
    CHECK_ERROR(
        device_failed, "calls trap",
        run_body(device, "if (blockIdx.x == 5) __trap(); while (!atomicAdd(out, 0)) {}", 6, 1));
  }
  CHECK_ERROR(device_failed, "deadlock", run_body("sim64", "while (!atomicAdd(out, 0)) {}", 2, 64));
}

TEST_CASE("what a GPU would finish, finishes") {
  for (const char* device : {"cpu", "sim32", "sim64"}) {
    INFO(std::string(device));
    // A lock that the lanes of a warp contend for.
    CHECK(run_body(device,
                   "__shared__ int lock; if (threadIdx.x == 0) lock = 0; __syncthreads();"
                   "while (atomicCAS(&lock, 0, 1)) {} atomicAdd(out, 1); atomicExch(&lock, 0);",
                   3, 70) == 210);
    // Each block waits for the next, and all are resident.
    CHECK(run_body(device, "while (*(volatile int*)out != 19 - blockIdx.x) {} atomicAdd(out, 1);",
                   20, 1) == 20);
    // Polling that gives up, and threads that leave before a barrier.
    CHECK(run_body(device,
                   "if (threadIdx.x > 40) return;"
                   "for (int k = 0; k < 999 && !*(volatile int*)out; ++k) {}"
                   "const int left = __syncthreads_count(1); if (threadIdx.x == 0) *out = left;",
                   1, 64) == 41);
  }
}

TEST_SUITE_END();

}  // namespace primjit::testing
