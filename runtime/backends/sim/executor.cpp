// Runs the GPU templates on the host.
#include "runtime/backends/host_executor.hpp"
#include "runtime/backends/registry.hpp"
#include "runtime/backends/sim/scheduler.hpp"
#include "runtime/backends/sim/simulator.hpp"
#include "support/fail.hpp"
#include "support/fork.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

/// A binary has one copy of its shared variables, so launches take turns.
struct Machine {
  sim::Scheduler scheduler;
  ForkSafe<> mutex;

  Machine() {
    const std::string text = environment("PRIMJIT_SIM_SEED");
    const auto seed = text.empty() ? 1 : parse_integer(text);
    if (!seed) bad_argument("PRIMJIT_SIM_SEED must be a whole number, not {}", quote(text));
    scheduler.reseed(static_cast<std::uint64_t>(*seed));
  }
};

Machine& machine() {
  static auto* const instance = new Machine;
  return *instance;
}

class SimKernel final : public LoadedKernel {
 public:
  SimKernel(const Artifact& artifact, int warp_size)
      : module_(artifact.compiled.code),
        shape_{.kernel = reinterpret_cast<void (*)(const void*)>(
                   module_.symbol(artifact.compiled.kernels[0].name)),
               .parameters = nullptr,
               .state = static_cast<abi::SimState*>(module_.symbol("pj_sim")),
               .warp_size = warp_size,
               .threads = artifact.tile.threads,
               .blocks = 0} {}

  std::int64_t resident_blocks() const override {
    return sim::Scheduler::resident_blocks(shape_.threads);
  }
  // Far below a GPU's limit, so that tests reach what is done about that limit.
  std::int64_t max_blocks() const override { return 4096; }

  KernelLimits limits() const override { return {1024, 0, 49152, {0x7fffffff, 1, 1}}; }
  std::int64_t cooperative_blocks(int /*threads*/, std::size_t /*bytes*/) const override {
    return 0;
  }

  void launch(const Geometry& geometry, std::span<void*> parameters,
              Stream /*stream*/) const override {
    sim::LaunchShape shape = shape_;
    shape.parameters = parameters[0];
    shape.blocks = geometry.grid[0];
    const std::lock_guard lock(machine().mutex);
    machine().scheduler.run(shape);
  }

 private:
  HostModule module_;
  sim::LaunchShape shape_;
};

class SimExecutor final : public HostExecutor {
 public:
  explicit SimExecutor(const Target& target)
      : HostExecutor(target.name(), fmt::format("simulated GPU, {} lanes", target.warp_size()),
                     target) {}

  std::shared_ptr<const LoadedKernel> load(const Artifact& artifact) override {
    return std::make_shared<SimKernel>(artifact, target().warp_size());
  }
};

}  // namespace

Executor& sim_executor(int warp_size) {
  static auto* const narrow = new SimExecutor(Target("sim32"));
  static auto* const wide = new SimExecutor(Target("sim64"));
  return warp_size == 32 ? *narrow : *wide;
}

void sim::reseed(std::uint64_t seed) {
  const std::lock_guard lock(machine().mutex);
  machine().scheduler.reseed(seed);
}

std::uint64_t sim::times_reached(std::string_view path) {
  const std::lock_guard lock(machine().mutex);
  return machine().scheduler.times_reached(path);
}

}  // namespace primjit::detail
