// The kernel primitive on the host's side: requests, signatures, launches and flags.
#include <algorithm>

#include "runtime/engine/engine.hpp"
#include "support/fail.hpp"
#include "tests/common/testing.hpp"

namespace primjit::testing {
namespace {

constexpr const char* several_kernels = R"(
#include <cuda_runtime.h>
#include <stdio.h>
#define KERNEL extern "C" __global__ void
struct Scale { float by; int first; };
KERNEL shape(unsigned* out, Scale scale, char tag) {
  extern __shared__ unsigned words[];
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z != 0) return;
  words[0] = scale.first + tag;
  const unsigned facts[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z, words[0]};
  for (int k = 0; k < 7; ++k) out[k] = facts[k] * scale.by;
}
namespace outer::inner {
template <int N, class T>
__global__ void __launch_bounds__(64) rotate(T* data) {
  __shared__ T items[N];
  items[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = items[(threadIdx.x + 1) % blockDim.x];
}
}
// __global__ void commented_out();
__device__ void helper(int*) {}
)";

struct Scale {
  float by;
  int first;
};

Type scale_type() { return Type::structure("Scale", {{"by", f32}, {"first", i32}}); }

Kernel shape_kernel() {
  return {.source = several_kernels,
          .name = "shape",
          .params = {{"out", "u32*"}, {"scale", scale_type()}, {"tag", i8}}};
}

Kernel rotate_kernel(const char* items) {
  return {.source = several_kernels,
          .name = "outer::inner::rotate",
          .template_args = {items, "int"},
          .params = {{"data", "i32*"}}};
}

detail::CompileJob job_of(const Request& request, std::string_view target = "sm_90") {
  return detail::Engine({}).job_for(request.json(), Target(target));
}

bool has_flag(const detail::CompileJob& job, const char* flag) {
  return std::ranges::count(job.recipe.flags, flag) != 0;
}

}  // namespace

TEST_SUITE_BEGIN("kernels");

TEST_CASE("a kernel gets its shape, its shared memory and its values") {
  Sandbox sandbox;
  const Scale scale{2, 100};
  for (const char* name : {"cpu", "sim64"}) {
    if (!can_compile(name)) continue;
    const auto plan = sandbox.runtime().device(name).plan(shape_kernel());
    std::vector<std::uint32_t> out(7);
    const Argument by_value = Argument::value(&scale, scale_type());
    plan.run({.grid = {4, 2},
              .block = {5, 3, std::size_t{2}},
              .shared_bytes = 4,
              .with = {{"tag", 3}, {"out", out}, {"scale", by_value}}});
    CHECK(out == std::vector<std::uint32_t>{8, 4, 2, 10, 6, 4, 206});
    plan.run_named(std::vector<NamedArgument>{{"grid", 3},
                                              {"block", Dimensions{1, 7}},
                                              {"shared_bytes", 4},
                                              {"tag", 0},
                                              {"out", out.data()},
                                              {"scale", by_value}});
    CHECK(out == std::vector<std::uint32_t>{6, 2, 2, 2, 14, 2, 200});
    CHECK(plan.binary().block_size() == 0);
  }
}

TEST_CASE("a launch that cannot be is refused with its cause and its limit") {
  if (!can_compile("sim32")) return;
  Sandbox sandbox;
  const Runtime runtime = sandbox.runtime();
  const auto plan = runtime.device("sim32").plan(rotate_kernel("64"));
  std::vector<std::int32_t> data{1, 2, 3};
  const auto run = [&](Dimensions grid, Dimensions block, std::size_t bytes = 0,
                       bool together = false) {
    plan.run({.grid = grid,
              .block = block,
              .shared_bytes = bytes,
              .cooperative = together,
              .with = {{"data", data}}});
  };
  CHECK_ERROR(invalid_argument, "'grid' is 0 in x", run(0, 3));
  CHECK_ERROR(invalid_argument,
              "'grid' is 65536 in y; on sim32 it must be from 1 to the limit of 65535",
              run({1, 65536}, 3));
  CHECK_ERROR(invalid_argument, "'grid' is 4294967297 in x", run((std::int64_t{1} << 32) + 1, 3));
  CHECK_ERROR(invalid_argument, "'block' is -3 in x", run(1, -3));
  CHECK_ERROR(invalid_argument, "'block' is 65 in z", run(1, {1, 1, 65}));
  CHECK_ERROR(invalid_argument, "'block' has 65 threads; the limit on sim32 is 64",
              run(1, {13, 5}));
  CHECK_ERROR(invalid_argument, "has 256 static bytes; the limit for both on sim32 is 232448",
              run(1, 3, 232448 - 255));
  CHECK_ERROR(invalid_argument, "too much shared memory", run(1, 3, SIZE_MAX));
  const std::size_t most = plan.cooperative_blocks(3);
  CHECK_ERROR(invalid_argument, fmt::format("the limit on sim32 is {} blocks of 3 threads", most),
              run(most + 1, 3, 0, true));
  CHECK(data == std::vector<std::int32_t>{1, 2, 3});
  run(1, 3, 232448 - 256, true);
  CHECK(data == std::vector<std::int32_t>{2, 3, 1});

  std::vector<float> floats(3);
  CHECK_ERROR(invalid_argument, "the param 'data' (i32*) is missing", plan.run({}));
  CHECK_ERROR(invalid_argument, "has items of type f32", plan.run({.with = {{"data", floats}}}));
  CHECK_ERROR(invalid_argument, "no argument 'count'",
              plan.run({.with = {{"data", data}, {"count", 3}}}));
  CHECK_ERROR(invalid_argument, "not a reduce",
              runtime.device("sim32").plan(Reduce{.type = i32}).cooperative_blocks(1));
}

TEST_CASE("params are compared with what each compiler saw") {
  Sandbox sandbox;
  const Runtime runtime = sandbox.runtime();
  for (const char* name : {"sim32", "sm_90", "gfx942"}) {
    if (!can_compile(name)) continue;
    CAPTURE(name);
    const auto with = [&](std::vector<Variable> params) {
      return runtime.compile(Kernel{.source = "enum Mode : short {}; __global__ void k(const "
                                              "double* a, void* b, float c, Mode d, int2 e) {}",
                                    .name = "k",
                                    .params = std::move(params)},
                             Target(name));
    };
    const std::vector<Variable> right{
        {"n", "f64*"}, {"i", "u16*"}, {"count", f32}, {"in", u16}, {"v", "int2"}};
    const auto but = [&](std::size_t position, Type type) {
      std::vector<Variable> params = right;
      params[position].type = type;
      return with(params);
    };
    CHECK(with(right).kernels().size() == 1);
    CHECK_NOTHROW(with({}));
    CHECK_NOTHROW(but(0, "const void*"));
    CHECK_ERROR(invalid_request, "takes 5 parameters, but 'params' lists 1", with({right[0]}));
    CHECK_ERROR(invalid_request, "parameter 1 of kernel 'k' is a pointer to items of size 8",
                but(0, "f32*"));
    CHECK_ERROR(invalid_request, "is a pointer, but the param 'i' is u64", but(1, u64));
    CHECK_ERROR(invalid_request, "floating-point number of size 4, but the param 'count' is f64",
                but(2, f64));
    CHECK_ERROR(invalid_request, "is i32, an integer of size 4", but(2, i32));
    CHECK_ERROR(invalid_request, "parameter 4 of kernel 'k' is an integer of size 2", but(3, f16));
    CHECK_ERROR(invalid_request, "is a struct of size 8", but(4, "f32*"));
  }
  if (!can_compile("sim32")) return;
  const auto plan =
      runtime.device("sim32").plan(Kernel{.source = "__global__ void k(int) {}", .name = "k"});
  CHECK_ERROR(invalid_argument, "no argument 'x'", plan.run({.with = {{"x", 1}}}));
}

TEST_CASE("a wrong name, a wrong line and too much shared memory are explained on every target") {
  Sandbox sandbox;
  const Runtime runtime = sandbox.runtime();
  CHECK_ERROR(invalid_request,
              "needs a 'name'; the source has the kernels shape, outer::inner::rotate<...>",
              job_of(Kernel{.source = several_kernels}));
  for (const auto& [name, limit] :
       {std::pair{"cpu", "49152"}, {"sim64", "65536"}, {"sm_90", "49152"}, {"gfx942", "65536"}}) {
    if (!can_compile(name)) continue;
    const Target target(name);
    CAPTURE(target.name());
    const auto named = [&](const char* kernel) {
      return runtime.compile(Kernel{.source = several_kernels, .name = kernel}, target);
    };
    CHECK_ERROR(compile_failed,
                "there is no kernel 'rotate'; the source has the kernels shape, "
                "outer::inner::rotate<...>\n",
                named("rotate"));
    CHECK_ERROR(compile_failed, "is a template, so it needs 'template_args'",
                named("outer::inner::rotate"));
    CHECK_ERROR(compile_failed, "there is no kernel 'helper'", named("helper"));
    CHECK_ERROR(compile_failed,
                fmt::format("has 80000 bytes of static shared memory; the limit on {} is {}",
                            target.name(), limit),
                runtime.compile(rotate_kernel("20000"), target));
    CHECK_ERROR(
        compile_failed, "error in 'source', line 3",
        runtime.compile(Kernel{.source = "\r\n__global__ void k() {\r\n  oops;\r\n}", .name = "k"},
                        target));
  }
}

TEST_CASE("a source may use our names for its own types and macros") {
  const Kernel request{.source = R"(#include <cmath>
                                    #ifdef NEVER
                                    typedef long long int64_t;
                                    #endif
                                    typedef unsigned long long u64;
                                    struct f16 { int64_t bits; };
                                    __global__ void k(u64* out) { *out = T(sqrt(X)) + sizeof(f16) + __LINE__; })",
                       .name = "k",
                       .params = {{"out", "void*"}},
                       .defines = {{"T", "int"}, {"X", "16.0"}}};
  Sandbox sandbox;
  for (const char* name : {"sm_90", "gfx942"}) {
    if (can_compile(name)) CHECK_NOTHROW(sandbox.runtime().compile(request, Target(name)));
  }
  if (!can_compile("cpu")) return;
  std::uint64_t out = 0;
  sandbox.runtime().device("cpu").plan(request).run({.with = {{"out", static_cast<void*>(&out)}}});
  CHECK(out == 4 + 8 + 7);
}

TEST_CASE("flags mean the same on every target, and none gets past the key") {
  const auto with = [](Strings flags, std::string_view target = "sm_90") {
    return job_of(Kernel{.source = "__global__ void k(float* x) { *x = *x / x[1] + N; }",
                         .name = "k",
                         .flags = std::move(flags)},
                  target);
  };
  CHECK(with({"-DN=2", "-D", "FAST", "--define-macro=GONE", "-UGONE", "-O3", "-std=c++17",
              "-Xcompiler", "-fPIC"})
            .spec->canonical == with({"-D FAST=1", "-DN=2"}).spec->canonical);
  CHECK(with({"-ffast-math", "-ffp-contract=off", "-maxrregcount", "32"}).spec->id ==
        with({"--use_fast_math", "-fmad=false", "--maxrregcount=32"}).spec->id);
  CHECK(has_flag(with({}), "-fmad=true"));
  CHECK(has_flag(with({"--fmad=false"}), "-fmad=false"));
  CHECK(has_flag(with({}, "sim32"), "-ffp-contract=fast"));
  CHECK(has_flag(with({}, "cpu"), "-ffp-contract=fast-honor-pragmas"));
  CHECK(has_flag(with({"--fmad=false"}, "gfx942"), "-ffp-contract=off"));
  CHECK(has_flag(with({"--fmad=false"}, "cpu"), "-ffp-contract=off"));
  for (const char* flag : {"@more", "-imacros", "-include-pch", "--options-file=x", "-Xclang",
                           "-Wp,-I.", "--pch", "-arch=sm_80", "-rdc=true", "x.cu"})
    CHECK_ERROR(invalid_request, flag, with({flag}));
  CHECK_ERROR(invalid_request, "'-I' needs a value", with({"-I"}));
  CHECK_ERROR(invalid_request, "a macro cannot be named '1X'", with({"-D1X"}));
  CHECK_ERROR(invalid_request, "must be one line", with({"-DX=1\n#include </etc/passwd>"}));

  Sandbox sandbox;
  const Runtime runtime = sandbox.runtime();
  for (const char* name : {"sim32", "sm_90", "gfx942"}) {
    if (!can_compile(name)) continue;
    const auto compile = [&](Strings flags) {
      return runtime.compile(Request::from_json(with(std::move(flags)).spec->canonical),
                             Target(name));
    };
    CHECK_NOTHROW(compile({"-DN=1", "--use_fast_math", "-lineinfo", "-maxrregcount=32", "-Xptxas",
                           "-O2", "-ftz=true", "-fmad=false"}));
    CHECK_ERROR(compile_failed, "-fno-such-thing", compile({"-DN=1", "-fno-such-thing"}));
  }
}

TEST_CASE("the command line takes a kernel as a file, as text and in a manifest") {
  if (!can_compile("sim32")) return;
  Sandbox sandbox;
  std::filesystem::create_directory(sandbox.path("my code"));
  sandbox.write("my code/step.h", "#define STEP (BASE + MORE)");
  const std::string file =
      sandbox.write("my code/fill.cu",
                    "\xef\xbb\xbf#include \"step.h\" // caf\xe9\r\n"
                    "template <class T, int N> __global__ void fill(T* out, T x) { out[blockIdx.y "
                    "* N + threadIdx.x] = x + STEP; }\r\n");
  const Strings request{
      "kernel",   "--source",       file,        "--name",  "fill",    "--template-args", "float,2",
      "--params", "out:f32*,x:f32", "--defines", "BASE=10", "--flags", "-O3 -DMORE=20"};
  const auto primjit = [&](const char* command, Strings words, const Strings& more) {
    words.insert(words.begin(), command);
    words.insert(words.end(), more.begin(), more.end());
    const Finished finished = sandbox.primjit(words);
    return finished.output + finished.errors;
  };
  CHECK(primjit("run", request,
                {"--device", "sim32", "grid=1,2", "block=2", "cooperative=true", "out=0,0,0,0,0",
                 "x=0.5"}) == "out = 30.5, 30.5, 30.5, 30.5, 0.0\n");
  CHECK_HAS(primjit("run", request, {"--device", "sim32", "grid=1,1,1,1"}),
            "one to three integers");
  CHECK_HAS(primjit("run", {"kernel", "--source", "absent.cu"}, {}), "cannot read absent.cu");
  CHECK_HAS(primjit("compile", {"kernel", "--source", "__global__ void k() {}", "--name", "k"},
                    {"--target", "sim32"}),
            "compiled");

  const std::string manifest = sandbox.write(
      "manifest.json",
      R"({"primitive": "kernel", "source": "my code/fill.cu", "name": "fill", "template_args": ["float", 2],
      "params": "out:f32*,x:f32", "defines": {"MORE": 20, "BASE": 10}})");
  CHECK_HAS(primjit("prewarm", {manifest, "--target", "sim32", "--json"}, {}), R"("cached":1)");
  sandbox.write("my code/step.h", "#define STEP (BASE - MORE)\n\nint unused();");
  CHECK_HAS(primjit("explain", request, {"--target", "sim32"}),
            "header step.h: wanted line 1: #define STEP (BASE - MORE), cached line 1: #define STEP "
            "(BASE + MORE)");
}

TEST_SUITE_END();

}  // namespace primjit::testing
