// Users' kernels on the CPU: which run as loops over threads, and that fibers give the same.
// tests/python/numpy/test_kernel_loops.py compares the two ways on random kernels.
#include "runtime/compilers/elf.hpp"
#include "runtime/engine/engine.hpp"
#include "runtime/launch/thread_loops.hpp"
#include "tests/common/testing.hpp"
#include "tools/selftest/suite.hpp"

namespace primjit::testing {
namespace {

using Results = std::vector<int>;

Kernel cpu_kernel(const std::string& body, const std::string& before = "") {
  return {.source = before + "\n__global__ void k(int* out, int n) { const int t = threadIdx.x;\n" +
                    body + "}",
          .name = "k",
          .params = {{"out", "i32*"}, {"n", i32}}};
}

Kernel on_fibers(Kernel kernel) {
  kernel.flags.emplace_back("-DPRIMJIT_FIBERS");
  return kernel;
}

/// "loops", or why not.
std::string way_of(const Kernel& kernel, const Runtime& runtime = Runtime()) {
  const Binary binary = runtime.compile(kernel, Target("cpu"));
  for (const auto& [name, bytes] : detail::elf_sections(
           {reinterpret_cast<const char*>(binary.code().data()), binary.code().size()})) {
    if (name == detail::loops::reason_section) return std::string(bytes);
  }
  return "loops";
}

Results results_of(const Kernel& kernel, int n, Dimensions block = 70, int blocks = 1) {
  Results out(512);
  Runtime().device("cpu").plan(kernel).run(
      {.grid = blocks, .block = block, .with = {{"out", out}, {"n", n}}});
  return out;
}

/// Checks that the kernel is cut, and gives what it gives on fibers. Returns that.
Results both_ways(const Kernel& kernel, int n, Dimensions block = 70, int blocks = 1) {
  INFO(kernel.source);
  CHECK(way_of(kernel) == "loops");
  Results out = results_of(kernel, n, block, blocks);
  CHECK(out == results_of(on_fibers(kernel), n, block, blocks));
  return out;
}

}  // namespace

TEST_SUITE_BEGIN("loops");

TEST_CASE("a kernel that may wait for memory stays on fibers") {
  for (const char* body :
       {"while (atomicCAS(out, 0, 1)) {} out[1] += 1; atomicExch(out, 0);",
        "while (*(volatile int*)out != t) {}", "while (*out != t) __threadfence();",
        "for (int k = 0; k < n && !atomicAdd(out, 0); ++k) {}",
        // It repeats its swap, but not only when that fails.
        "for (int old = *out, seen;; old = seen) { seen = atomicCAS(out, old, max(old - 1, 0));"
        "  if (seen == old && old > 0) break; }",
        "__shared__ int go; do { __syncthreads(); if (t == 0) go = atomicAdd(out, 0);"
        "  __syncthreads(); } while (!go);",
        "while (!atomicAdd(out, 0)) __nanosleep(10);"}) {
    INFO(std::string(body));
    CHECK_HAS(way_of(cpu_kernel(body)), "may wait for another thread");
  }
}

TEST_CASE("each other reason for fibers is given") {
  const std::string sum =
      "__noinline__ int sum(int n) { if (n < 2) return n; __syncthreads();"
      "  return sum(n - 1) + sum(n - 2); }";
  CHECK_HAS(way_of(cpu_kernel("out[t] = sum(n);", sum)), "recursive");
  CHECK_HAS(way_of(cpu_kernel("out[t] = table[n]();",
                              "int own() { return threadIdx.x; } int one() { return 1; }"
                              "int (*table[])() = {own, one};")),
            "through a pointer");
  CHECK_HAS(way_of(cpu_kernel("primjit::platform::grid_barrier();")), "the grid");
  CHECK_HAS(way_of(cpu_kernel("*out = __isShared(out);")), "which memory");
  CHECK_HAS(way_of(cpu_kernel("volatile char a[600000]; a[n] = 1; *out = a[t];")), "very large");
  CHECK_HAS(way_of(cpu_kernel("int a[20000]; a[n] = t; __syncthreads(); out[t] = a[*out];")),
            "too much local memory");
  CHECK_HAS(way_of(cpu_kernel("if (*out) goto b; a: out[t] += 2; __syncthreads(); "
                              "b: __syncwarp(); if (--out[t + n] > 0) goto a;")),
            "jumps into a loop");
  CHECK_HAS(way_of(on_fibers(cpu_kernel(""))), "PRIMJIT_FIBERS");
}

TEST_CASE("atomics, calls and local arrays do not keep a kernel from being cut") {
  CHECK(both_ways(cpu_kernel("for (int i = t; i < n; i += blockDim.x) {"
                             "  atomicInc((unsigned*)out, 9999); atomicMax((float*)out + 1, i);"
                             "  if (atomicAdd(out + 2, 1) < 100) atomicAdd(out + 3, 1); }"),
                  300)[3] == 100);
  CHECK(both_ways(cpu_kernel("out[t] = fib(t % 11);",
                             "int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"),
                  0)[10] == 55);
  CHECK(both_ways(cpu_kernel("out[t] = gather(t) + gather(1);",
                             "__noinline__ int gather(int v) { return __syncthreads_count(v); }"),
                  0)[0] == 69 + 70);
  // Each thread has its own array, within a region and across a barrier.
  for (const std::string between : {"", "__syncthreads();"}) {
    CHECK(both_ways(cpu_kernel("int a[4] = {t, t, t, t}; a[(t + n) % 4] += 100;" + between +
                               "out[t] = a[n];"),
                    1)[68] == 168);
  }
  CHECK(both_ways(cpu_kernel("int a[100000]; for (int k = 0; k < n; ++k) a[k] = k * t;"
                             "out[t] = a[n - 1 - t];"),
                  100000)[2] == 2 * 99997);
}

TEST_CASE("a thread's accesses keep their order when its pointers meet") {
  const Results out = both_ways(
      cpu_kernel("int* const same = out + n; const int a = out[2 * t]; same[2 * t + 1] = a + t;"
                 "out[256 + t] = out[2 * t + 1];"),
      0, 128);
  CHECK(out[256 + 100] == 100);
}

TEST_CASE("a block does not find what another left in shared memory") {
  const Results out = both_ways(
      cpu_kernel(
          "__shared__ int s[4]; s[t] += 1; __syncthreads(); out[blockIdx.x * 4 + t] = s[n];"),
      3, 4, 128);
  CHECK(out == Results(out.size(), out[0]));
}

TEST_CASE("a product is fused or not, however the kernel is cut") {
  // The exact square of `x` is 2^-24 more than the rounded one.
  const Results out = both_ways(
      cpu_kernel("const float x = n * 0x1.001p0f, y = (n + out[t]) * -0x1.002p0f;"
                 "out[t] = (x * x + y) * 0x1p24f; out[t + 100] = (__fmul_rn(x, x) + y) * 0x1p24f;"),
      1);
  CHECK(out[0] == out[69]);
  CHECK(out[100] == 0);
}

TEST_CASE("threads that do not meet as they should end as on fibers") {
  const std::string start = "__shared__ int s[70]; int sum = 0; s[t] = t;";
  // At different barriers, and in different rounds of a loop.
  CHECK(both_ways(
            cpu_kernel(start +
                       "if (t % 3) { __syncthreads(); sum = s[69 - t]; }"
                       "else { sum = __syncthreads_count(1); } out[blockIdx.x * 70 + t] = sum;"),
            0, 70, 7)[6 * 70 + 1] == 68);
  both_ways(cpu_kernel(start + "for (int k = 0; k < n; ++k) if ((t + k) % 3 == 0)"
                               "  sum += k * __syncthreads_count(k % 2); out[t] = sum;"),
            9);
  // The two halves of a warp meet at different shuffles.
  CHECK(both_ways(cpu_kernel("if (t & 16) out[t] = __shfl_xor_sync(~0u, t, 16);"
                             "else out[t + n] = 2 * __shfl_xor_sync(~0u, t, 16);"),
                  0, 64)[33] == 2 * 49);
  // Threads that have exited are not waited for.
  CHECK(both_ways(cpu_kernel("if (t >= n) { out[t] = -1; return; }"
                             "out[t] = __syncthreads_count(1) + __popc(__ballot_sync(~0u, 1));"),
                  40)[39] == 40 + 8);
}

TEST_CASE("a fault names its thread, in a vectorised loop too") {
  const Kernel divides = cpu_kernel("out[t] = (t + 5) / (n - t - 16 * int(threadIdx.y));");
  CHECK_ERROR(device_failed, "division by zero; block 0, thread 37",
              results_of(divides, 37, {16, 4}));
  CHECK_ERROR(device_failed, "division by zero; block 0, thread 0",
              results_of(cpu_kernel("out[t] = t / n;"), 0));
  CHECK_ERROR(device_failed, "lowest value is divided by -1; block 0, thread 9",
              results_of(cpu_kernel("out[t] = int(0x7ffffff7u + t) / n;"), -1));
  // A thread that does not get to a division has no fault.
  CHECK(both_ways(cpu_kernel("if (n) out[t] = t / n + 7 / n; if (t >= 70) assert(n);"), 0)[1] == 0);
}

TEST_CASE("the command line says which way a kernel runs, and prints in the order of the threads") {
  const Sandbox sandbox;
  const auto command = [&](const char* verb, const std::string& body, const Strings& more) {
    Strings words{verb, "kernel", "--name=k", "--source=__global__ void k(int* p) {" + body + "}"};
    words.insert(words.end(), more.begin(), more.end());
    return sandbox.primjit(words).output;
  };
  const std::string prints = R"(for (int k = 0; k < *p; ++k) printf("%d.%d ", threadIdx.x, k);)";
  CHECK_HAS(command("run", prints, {"--device=cpu", "block=8", "p=2"}), "0.0 0.1 1.0 1.1 2.0 ");
  CHECK_HAS(command("explain", prints, {"--target=cpu"}), "\nthreads  run as loops");
  const std::string spins = "while (!atomicAdd(p, 0)) {}";
  CHECK_HAS(command("compile", spins, {"--target=cpu"}), "run on fibers, because a loop may wait");
  CHECK_HAS(command("explain", spins, {"--target=cpu", "--json"}), "\"why_fibers\"");
}

TEST_CASE("the conformance suite's kernels pass on fibers too") {
  std::vector<detail::Header> templates(detail::embedded_templates().begin(),
                                        detail::embedded_templates().end());
  detail::Header& header =
      *std::ranges::find(templates, "primjit/lang/kernel.cuh", &detail::Header::name);
  const std::string text = std::string(header.text) + "\n#define PRIMJIT_FIBERS\n";
  header.text = text;
  const Runtime runtime;
  detail::Engine::of(runtime).use_templates(templates);
  REQUIRE(way_of(cpu_kernel(""), runtime) != "loops");
  for (const char* filter :
       {"dialect:", "library: block", "library: function",
        "groups:", "barrier:", "kernel:", "vendors' headers:", "intrinsics: reductions"}) {
    int cases = 0;
    conformance::run_suite(runtime.device("cpu"), {.filter = filter},
                           [&](const conformance::Outcome& outcome) {
                             INFO(outcome.name);
                             CHECK(outcome.failure == "");
                             ++cases;
                           });
    CHECK(cases != 0);
  }
}

TEST_SUITE_END();

}  // namespace primjit::testing
