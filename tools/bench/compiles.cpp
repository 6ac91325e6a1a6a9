// Cold compiles, against CUB's kernels under the same NVRTC and against an empty kernel.
#include <algorithm>

#include "primjit/primjit.hpp"
#include "runtime/api/engine.hpp"
#include "runtime/compilers/compiler.hpp"
#include "support/fail.hpp"
#include "support/posix.hpp"
#include "tools/bench/bench.hpp"
#include "tools/bench/block_kernels.hpp"
#include "tools/bench/cub_counting.hpp"
#include "tools/bench/cub_selects.hpp"
#include "tools/bench/cub_sorts.hpp"

namespace primjit::bench {
namespace {

using namespace detail;
namespace fs = std::filesystem;

constexpr int rounds = 3;

// The kernels that one call of cub::DeviceReduce or cub::DeviceScan needs for floats, with CUB's
// sm_90 tile shapes. Its own tuning headers do not compile under NVRTC, and none of it does with
// `-minimal`.
constexpr const char* cub_reduce = R"cuda(
#include <cub/device/dispatch/kernels/reduce.cuh>
using Shape = cub::AgentReducePolicy<256, 16, float, 4, cub::BLOCK_REDUCE_WARP_REDUCTIONS, cub::LOAD_LDG>;
struct Policy { struct ActivePolicy { using ReducePolicy = Shape; using SingleTilePolicy = Shape; }; };
using Plus = cuda::std::plus<>;
struct Same { template <class T> T operator()(T item) const { return item; } };
using Count = unsigned long long;
template __global__ void cub::detail::reduce::DeviceReduceKernel<Policy, float*, Count, Plus, float, Same>(
    float*, float*, Count, cub::GridEvenShare<Count>, Plus, Same);
template __global__ void cub::detail::reduce::DeviceReduceSingleTileKernel<
    Policy, float*, float*, int, Plus, float, float, Same>(float*, float*, int, Plus, float, Same);
)cuda";

constexpr const char* cub_scan = R"cuda(
#include <cub/device/dispatch/kernels/scan.cuh>
using Shape = cub::AgentScanPolicy<128, 24, float, cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::LOAD_DEFAULT,
                                   cub::BLOCK_STORE_WARP_TRANSPOSE, cub::BLOCK_SCAN_WARP_SCANS>;
struct Policy { struct ActivePolicy { using ScanPolicyT = Shape; }; };
using Plus = cuda::std::plus<>;
using States = cub::ScanTileState<float>;
using Count = unsigned long long;
template __global__ void cub::detail::scan::DeviceScanInitKernel<States>(States, int);
template __global__ void cub::detail::scan::DeviceScanKernel<
    Policy, float*, float*, States, Plus, cub::NullType, Count, float, false, cub::NullType>(
    float*, float*, States, int, Plus, cub::NullType, Count);
)cuda";

std::string cub_source(const std::string& primitive) {
  if (primitive == "select" || primitive == "partition" || primitive == "unique") {
    return cub_selection(primitive);
  }
  if (primitive == "reduce_by_key") return cub_reduce_by_key;
  if (primitive == "sort") return cub_radix_sort;
  if (primitive == "merge sort") return cub_merge_sort;
  if (primitive == "histogram") return cub_histogram;
  if (primitive == "argmin") return cub_argmin;
  return primitive == "reduce" ? cub_reduce : cub_scan;
}

/// Nothing if the toolkit of the NVRTC in use has no CUB 3.
std::optional<Recipe> cub_recipe(Engine& engine, const std::string& source) {
  const Toolchain& nvrtc = engine.tiers().toolchain(CompilerKind::nvrtc);
  if (!nvrtc.found()) return std::nullopt;
  const fs::path include = fs::canonical(nvrtc.files[0]).parent_path().parent_path() / "include";
  if (!fs::exists(include / "cccl/cub/device/dispatch/kernels/scan.cuh")) return std::nullopt;
  return Recipe{.target = "sm_90",
                .source = source,
                .headers = {},
                .flags = {"-std=c++17", "-arch=sm_90", "-default-device", "-I" + include.string(),
                          "-I" + (include / "cccl").string()}};
}

Request request_for(const std::string& primitive) {
  if (primitive == "select") return Select{.type = f32, .predicate = "v > 0"};
  if (primitive == "partition") return Partition{.type = f32, .predicate = "v > 0"};
  if (primitive == "merge sort") return Sort{.type = f32, .compare = "a < b"};
  return Request::from_json(fmt::format(R"({{"primitive":"{}","type":"f32"}})", primitive));
}

/// Generating the source is part of our time.
std::function<double()> ours_in_worker(Engine& engine, const std::string& primitive,
                                       const Target& target) {
  return [&engine, primitive, target] {
    return 1e3 * seconds_of([&] {
             engine.compile(engine.order(request_for(primitive).json(), target).recipe);
           });
  };
}

void against_cub(Report& report, Engine& engine, const std::string& primitive, const Recipe& cub) {
  const Target target("sm_90");
  // These also start the worker.
  const KernelInfo ours = std::ranges::max(
      engine.compile(engine.order(request_for(primitive).json(), target).recipe).kernels, {},
      &KernelInfo::registers);
  const CompiledCode theirs = engine.compile(cub);
  int registers = 0;
  for (const KernelInfo& kernel : theirs.kernels) {
    if (kernel.name.find("SingleTile") == std::string::npos)
      registers = std::max(registers, kernel.registers);
  }
  if (primitive == "reduce")
    report.context.push_back("compile: " + theirs.compiler + " and its toolkit's CUB");

  const std::vector<double> times = medians(
      rounds,
      {ours_in_worker(engine, primitive, target),
       [&] { return 1e3 * seconds_of([&] { engine.compile(cub); }); },
       [&] {
         const TemporaryFolder empty_cache;
         const std::string file = empty_cache.path() / "request.json";
         write_file(file, request_for(primitive).json());
         return 1e3 * seconds_of([&] {
                  run_program({"primjit", "compile", "--request", file, "--target", "sm_90"},
                              {"PRIMJIT_CACHE_DIR=" + empty_cache.path().string()});
                });
       },
       [&] {
         return 1e3 *
                seconds_of([&] { run_program({"primjit-bench", "--compile-cub", primitive}); });
       }});
  const std::string name = "f32 " + primitive + ", sm_90";
  report.rows.push_back(
      {"Cold compile, " + name + ", worker running", "ms", times[0], "CUB", times[1]});
  report.rows.push_back(
      {"Cold compile, " + name + ", whole process", "ms", times[2], "CUB", times[3]});
  report.rows.push_back({"Kernel, " + name, "registers", static_cast<double>(ours.registers), "CUB",
                         static_cast<double>(registers)});
  report.rows.push_back({"Spills, " + name, "B", static_cast<double>(ours.spill_bytes)});
}

void against_empty_kernel(Report& report, Engine& engine) {
  const Target target("gfx942");
  const auto empty = [&](bool device_libraries) {
    return Recipe{.target = target.name(),
                  .source = R"(extern "C" __attribute__((global)) void empty() {})",
                  .headers = {},
                  .flags = compiler_flags(target, Determinism::run_to_run, device_libraries)};
  };
  report.context.push_back("compile: " + engine.compile(empty(true)).compiler);
  const std::vector<double> times =
      medians(2 * rounds + 1,
              {ours_in_worker(engine, "reduce", target), ours_in_worker(engine, "scan", target),
               [&] { return 1e3 * seconds_of([&] { engine.compile(empty(true)); }); },
               [&] { return 1e3 * seconds_of([&] { engine.compile(empty(false)); }); }});
  for (const std::size_t k : {0U, 1U}) {
    const std::string measure =
        fmt::format("Cold compile, f32 {}, gfx942", k == 0 ? "reduce" : "scan");
    report.rows.push_back({measure, "ms", times[k], "empty header-free kernel", times[2]});
    report.rows.push_back({measure, "ms", times[k], "the same with our -nogpulib", times[3]});
  }
}

}  // namespace

void compile_cub_here(const std::string& primitive) {
  Engine engine({.use_store = false});
  const std::optional<Recipe> recipe = cub_recipe(engine, cub_source(primitive));
  if (!recipe) fail(ErrorCode::compiler_missing, "CUB is not installed");
  const auto& files = engine.tiers().toolchain(CompilerKind::nvrtc).files;
  open_nvrtc(std::vector<std::string>(files.begin(), files.end()))->compile(*recipe);
}

void measure_compiles(Report& report) {
  Engine engine({.use_store = false, .max_workers = 1});
  for (const std::string primitive : {"reduce", "scan", "sort", "merge sort", "select", "partition",
                                      "unique", "reduce_by_key", "histogram", "argmin"}) {
    if (const std::optional<Recipe> cub = cub_recipe(engine, cub_source(primitive))) {
      against_cub(report, engine, primitive, *cub);
    } else {
      report.skipped.push_back(
          primitive + " compiles against CUB, which need a CUDA 13 toolkit with its headers");
    }
  }
  against_empty_kernel(report, engine);
}

void measure_library(Report& report) {
  Engine engine({.use_store = false, .max_workers = 1});
  for (const BlockKernel& kernel : block_kernels) {
    const std::optional<Recipe> cub = cub_recipe(engine, kernel.source(kernel.cub));
    if (!cub) {
      report.skipped.emplace_back("library, which needs a CUDA 13 toolkit with its headers");
      return;
    }
    const auto compile = [&] {
      return engine.compile(engine.order(Request(kernel.request()).json(), Target("sm_90")).recipe);
    };
    const KernelInfo ours = compile().kernels.at(0);
    const CompiledCode code = engine.compile(*cub);
    // CUB adds an empty kernel of its own.
    const KernelInfo& theirs = *std::ranges::find(code.kernels, "tile", &KernelInfo::name);
    if (&kernel == block_kernels.data())
      report.context.push_back("library: " + code.compiler + " and its toolkit's CUB");

    const std::vector<double> times =
        medians(rounds, {[&] { return 1e3 * seconds_of(compile); },
                         [&] { return 1e3 * seconds_of([&] { engine.compile(*cub); }); }});
    const std::string name = fmt::format("{}, 256 x 8 {}, sm_90", kernel.name, kernel.type);
    report.rows.push_back({"Cold compile, " + name, "ms", times[0], "CUB", times[1]});
    report.rows.push_back({"Kernel, " + name, "registers", static_cast<double>(ours.registers),
                           "CUB", static_cast<double>(theirs.registers)});
    report.rows.push_back({"Spills, " + name, "B", static_cast<double>(ours.spill_bytes)});
  }
}

}  // namespace primjit::bench
