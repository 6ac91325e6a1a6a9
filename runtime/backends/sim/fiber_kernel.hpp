// A binary that runs on fibers, as the simulators and the CPU load it.
#pragma once

#include "runtime/backends/host_executor.hpp"
#include "runtime/backends/sim/scheduler.hpp"
#include "runtime/types/targets.hpp"

namespace primjit::detail::sim {

/// It has the limits of the GPU that its warp width is modelled on.
class FiberKernel : public LoadedKernel {
 public:
  FiberKernel(const Artifact& artifact, std::size_t index, SharedModule module, int warp_size)
      : module_(std::move(module)),
        name_(artifact.compiled.kernels[index].name),
        function_(reinterpret_cast<abi::SimKernel*>(module_->symbol(name_))),
        warp_size_(warp_size),
        tile_threads_(artifact.tuning.threads_of(index)),
        limits_{.threads = max_block_size,
                .static_shared_bytes =
                    static_cast<std::size_t>(artifact.compiled.kernels[index].shared_bytes),
                .shared_bytes = warp_size == 32 ? 227U << 10 : 64U << 10,
                .grid = {0x7fffffff, 0xffff, 0xffff}} {
    if (const void* const bound = module_->find("pj_max_threads")) {
      limits_.threads = std::min(*static_cast<const int*>(bound), max_block_size);
    }
    if (!artifact.compiled.globals.empty()) copies_.emplace(artifact.compiled.code, module_);
  }

  std::int64_t resident_blocks() const final { return Scheduler::resident_blocks(tile_threads_); }
  // Far below a GPU's limit, so that tests reach what is done about that limit.
  std::int64_t max_blocks() const final { return 4096; }
  KernelLimits limits() const final { return limits_; }
  std::int64_t cooperative_blocks(int threads, std::size_t /*dynamic_shared_bytes*/) const final {
    return Scheduler::resident_blocks(threads);
  }

  void launch(const Geometry& geometry, std::span<void*> parameters,
              Stream /*stream*/) const final {
    run({function_, parameters.data(), geometry, warp_size_, limits_.static_shared_bytes,
         module_.get()});
  }

  void launch_with(std::span<const GlobalValue> globals, const Geometry& geometry,
                   std::span<void*> parameters, Stream /*stream*/) const final {
    const ModuleCopies::Loan loan(*copies_);
    const auto* const variables = static_cast<void* const*>(loan->symbol(global_addresses_symbol));
    for (std::size_t k = 0; k < globals.size(); ++k)
      std::memcpy(variables[k], globals[k].data, globals[k].bytes);
    run({reinterpret_cast<abi::SimKernel*>(loan->symbol(name_)), parameters.data(), geometry,
         warp_size_, limits_.static_shared_bytes, &*loan});
    for (std::size_t k = 0; k < globals.size(); ++k) {
      if (globals[k].is_read_back)
        std::memcpy(const_cast<void*>(globals[k].data), variables[k], globals[k].bytes);
    }
  }

  const HostModule& module() const { return *module_; }

 private:
  virtual void run(const Launch& launch) const = 0;

  SharedModule module_;
  std::string name_;
  mutable std::optional<ModuleCopies> copies_;
  abi::SimKernel* function_;
  int warp_size_;
  int tile_threads_;
  KernelLimits limits_;
};

}  // namespace primjit::detail::sim
