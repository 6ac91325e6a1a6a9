// Runs the GPU templates on the host.
#include "runtime/backends/float_mode.hpp"
#include "runtime/backends/registry.hpp"
#include "runtime/backends/sim/fiber_kernel.hpp"
#include "support/fail.hpp"
#include "support/fork.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

/// What all launches have in common.
struct Machine {
  std::mt19937_64 seeds;
  sim::Reached reached;
  ForkSafe<> mutex;

  Machine() {
    const std::string text = environment("PRIMJIT_SIM_SEED");
    const auto seed = text.empty() ? 1 : parse_integer(text);
    if (!seed) bad_argument("PRIMJIT_SIM_SEED must be a whole number, not {}", quote(text));
    seeds.seed(static_cast<std::uint64_t>(*seed));
  }
};

Machine& machine() {
  static auto* const instance = new Machine;
  return *instance;
}

class SimKernel final : public sim::FiberKernel {
 public:
  using FiberKernel::FiberKernel;

 private:
  void run(const sim::Launch& launch) const override {
    Machine& shared = machine();
    std::unique_lock lock(shared.mutex);
    const std::uint64_t seed = shared.seeds();
    lock.unlock();
    const DefaultFloatMode mode;
    sim::Scheduler scheduler(launch);
    scheduler.run_shuffled(seed);
    lock.lock();
    for (const auto& [path, times] : scheduler.reached()) shared.reached[path] += times;
  }
};

class SimExecutor final : public HostExecutor {
 public:
  explicit SimExecutor(const Target& target)
      : HostExecutor(target.name(), fmt::format("simulated GPU, {} lanes", target.warp_size()),
                     target) {}

  LoadedKernels load(const Artifact& artifact) override {
    return load_each<SimKernel>(artifact, module_of(artifact), target().warp_size());
  }
};

}  // namespace

Executor& sim_executor(int warp_size) {
  static auto* const narrow = new SimExecutor(Target("sim32"));
  static auto* const wide = new SimExecutor(Target("sim64"));
  return warp_size == 32 ? *narrow : *wide;
}

void reseed_simulators(std::uint64_t seed) {
  const std::lock_guard lock(machine().mutex);
  machine().seeds.seed(seed);
}

std::uint64_t times_reached(std::string_view path) {
  const std::lock_guard lock(machine().mutex);
  return machine().reached[std::string(path)];
}

}  // namespace primjit::detail
