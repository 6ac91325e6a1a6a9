// The stated limits hold: a request within them runs, or is refused before any compile by an error
// that states the limit. PRIMJIT_SWEEP_SEED picks other samples.
#include <sys/resource.h>
#include <sys/wait.h>

#include "runtime/engine/compile_job.hpp"
#include "runtime/primitives/registry.hpp"
#include "runtime/types/targets.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tests/common/testing.hpp"
#include "tests/conformance/limit_trial.hpp"
#include "tools/cli/npy.hpp"

namespace primjit::testing {
namespace {

std::mt19937 sweep_random(unsigned stream) {
  const auto seed = detail::parse_integer(detail::environment("PRIMJIT_SWEEP_SEED")).value_or(1);
  std::seed_seq sequence{static_cast<unsigned>(seed), stream};
  return std::mt19937(sequence);
}

/// The error must state a limit. Returns the block size that it offers, or 0.
int block_size_offered(const Error& error) {
  const std::string_view message = error.what();
  if (error.code() != ErrorCode::invalid_request || !has(message, "the limit")) FAIL(message);
  constexpr std::string_view lead = "the largest block_size that fits is ";
  const std::size_t at = message.find(lead);
  if (at == std::string_view::npos) return 0;
  return static_cast<int>(detail::parse_integer(message.substr(at + lead.size())).value_or(0));
}

/// The tile, or nothing if the request is properly refused.
std::optional<detail::Tuning> tile_if_any(detail::Spec& spec, const Target& target) {
  try {
    return detail::tuning_for(spec, target);
  } catch (const Error& error) {
    if (const int offered = block_size_offered(error)) {
      const int asked = std::exchange(spec.block_size, offered);
      CHECK(detail::tuning_for(spec, target).threads == offered);
      spec.block_size = asked;
    }
    return std::nullopt;
  }
}

bool is_sound(const detail::Spec& spec, const detail::Tuning& tuning) {
  const auto launches = [](const detail::KernelShape& shape) {
    return shape.threads >= 1 && shape.threads <= detail::max_block_size && shape.items >= 1;
  };
  return std::ranges::all_of(detail::kernel_shapes(spec, tuning), launches);
}

/// Draws trials until one is accepted. Where a refusal offers a block size, it takes that, and so
/// tries the very edge of what fits.
LimitTrial accepted_trial(const detail::Primitive* primitive, const Target& target,
                          std::mt19937& random) {
  for (LimitTrial trial = LimitTrial::draw(primitive, random);;) {
    try {
      const detail::CompileJob job(trial.request(), target, detail::embedded_templates());
      return trial;
    } catch (const Error& error) {
      INFO(trial.request());
      trial.block_size = block_size_offered(error);
      if (trial.block_size == 0) trial = LimitTrial::draw(primitive, random);
    }
  }
}

}  // namespace

TEST_SUITE_BEGIN("limits");

TEST_CASE("every block size has a tile or a refusal, the same on a simulator as on its GPU") {
  std::mt19937 random = sweep_random(0);
  const std::array<std::pair<Target, Target>, 2> twins{
      {{Target("sim32"), Target("sm_90")}, {Target("sim64"), Target("gfx942")}}};
  for (const detail::Primitive* primitive : detail::primitives) {
    for (int round = 0; round < 6; ++round) {
      LimitTrial trial = LimitTrial::draw(primitive, random);
      if (round == 0) trial = {.primitive = primitive, .item = array_struct(u64, 8192)};
      INFO(trial.request());
      detail::Spec spec = detail::parse_request(trial.request(), detail::primitives).primitive();
      CHECK(is_sound(spec, detail::tuning_for(spec, Target("cpu"))));
      for (spec.block_size = 0; spec.block_size <= detail::max_block_size; ++spec.block_size) {
        const auto& [simulator, gpu] = twins[random() % 2];
        const auto tuning = tile_if_any(spec, gpu);
        if (tuning != tile_if_any(spec, simulator) || (tuning && !is_sound(spec, *tuning)))
          FAIL("block_size ", spec.block_size, " on ", gpu.name());
      }
    }
  }
}

TEST_CASE("a sample of shapes and types gives the right results") {
  std::mt19937 random = sweep_random(1);
  const Runtime runtime;
  // Under primjit-emulate, this can be `cuda` or `hip`.
  const std::string chosen = detail::environment("PRIMJIT_SWEEP_DEVICE");
  for (const detail::Primitive* primitive : detail::primitives) {
    const char* const drawn = std::array{"cpu", "sim32", "sim64"}[random() % 3];
    const Device device = runtime.device(chosen.empty() ? drawn : chosen);
    const LimitTrial trial = accepted_trial(primitive, device.target(), random);
    INFO(trial.request(), " on ", device.name());
    CHECK_NOTHROW(trial.run(device, random));
  }
}

TEST_CASE("a sample of shapes and types compiles for the GPUs") {
  std::mt19937 random = sweep_random(2);
  const Runtime runtime;
  for (const detail::Primitive* primitive : detail::primitives) {
    const Target target(std::array{"sm_90", "sm_90", "gfx942", "gfx1100"}[random() % 4]);
    const LimitTrial trial = accepted_trial(primitive, target, random);
    // NVRTC can take minutes for these; see the limits in docs/requests.md.
    if (target.family() == Target::Family::cuda && primitive->folds && trial.item.size() > 512 &&
        trial.item.size() <= 8192) {
      continue;
    }
    const std::string request = trial.request();
    INFO(request, " for ", target.name());
    if (can_compile(target.name()))
      CHECK_NOTHROW(runtime.compile(Request::from_json(request), target));
  }
}

TEST_CASE("a segmented reduce of f32 fits a block of 512") {
  for (const char* target : {"sm_90", "sim32"}) {
    if (!can_compile(target)) continue;
    const Binary binary =
        Runtime().compile(SegmentedReduce{.type = f32, .block_size = 512}, Target(target));
    CHECK(binary.block_size() == 512);
    for (const KernelInfo& kernel : binary.kernels()) CHECK(kernel.shared_bytes <= 49152);
    CHECK_ERROR(
        invalid_request, "is 49152; the largest block_size that fits is 487",
        Runtime().compile(SegmentedReduce{.type = f32, .block_size = 512, .items_per_thread = 12},
                          Target(target)));
  }
}

TEST_CASE("a simulator has its GPU's shared memory for each kernel of a primitive") {
  const Runtime runtime;
  const Transform greedy{.type = i32,
                         .load = "PJ_SHARED int table[15000]; table[i] = in; return table[0];"};
  CHECK_ERROR(compile_failed, "60000 bytes of static shared memory; the limit on sim32 is 49152",
              runtime.compile(greedy, Target("sim32")));
  CHECK(runtime.compile(greedy, Target("sim64")).kernels()[0].shared_bytes == 60000);
}

TEST_CASE("keys and items of more than 65,536 bytes together") {
  std::mt19937 random = sweep_random(3);
  const Device cpu = Runtime().device("cpu");
  for (const detail::Primitive* primitive :
       {&detail::reduce_by_key_primitive, &detail::unique_by_key_primitive,
        &detail::run_length_encode_primitive}) {
    LimitTrial{.primitive = primitive, .item = array_struct(u32, 10'000)}.run(cpu, random);
  }
}

TEST_CASE("a thread gets no more items than compile quickly") {
  const auto items = [](const Request& request) {
    return detail::CompileJob(request.json(), Target("sm_90"), detail::embedded_templates())
        .tuning.items;
  };
  CHECK(items(Sort{.type = u32, .block_size = 64, .items_per_thread = 64}) == 32);
  CHECK(items(Sort{.type = u8, .block_size = 8, .items_per_thread = 256, .compare = "a < b"}) ==
        32);
  CHECK(items(SegmentedTopK{.type = f32, .block_size = 64, .items_per_thread = 128}) == 32);
  CHECK(items(Transform{.type = f32, .items_per_thread = 256}) == 256);
  CHECK(items(Transform{.type = f64, .items_per_thread = 256}) == 128);
  CHECK(items(Transform{.type = array_struct(u8, 5000), .items_per_thread = 256}) == 1);
}

TEST_CASE("the command line reduces and scans a file in the memory of its data") {
  constexpr std::size_t bytes = std::size_t{256} << 20;
  const Sandbox sandbox;
  const auto zeros = [&](const char* name, std::size_t size) {
    const std::string header =
        cli::npy_header({f32, "", {static_cast<std::int64_t>(size / sizeof(float))}});
    const std::string file = sandbox.write(name, header);
    std::filesystem::resize_file(file, header.size() + size);
    return "in=" + file;
  };
  for (const char* primitive : {"reduce", "scan"}) {
    // The first run compiles, so that no worker counts in the second.
    rusage usage{};
    for (const std::string& in : {zeros("small.npy", 64), zeros("large.npy", bytes)}) {
      int status = -1;
      wait4(sandbox.start({"run", primitive, "--device", "cpu", in, "out=/dev/null"}), &status, 0,
            &usage);
      REQUIRE(status == 0);
    }
    CHECK(static_cast<std::size_t>(usage.ru_maxrss) * 1024 > bytes);
    CHECK(static_cast<std::size_t>(usage.ru_maxrss) * 1024 < bytes * 3 / 2);
  }
}

TEST_SUITE_END();

}  // namespace primjit::testing
