// Turns the IR of a kernel that includes platform/sim.cuh into code for the simulator's fibers.
#pragma once

#include <cstdint>

namespace llvm {
class PassBuilder;
}

namespace primjit::detail {

/// Adds the passes ahead of all optimisation. They leave other code alone. Once they have run,
/// `shared_bytes` is the size of the kernel's shared variables.
void add_simulation_passes(llvm::PassBuilder& builder, std::uint64_t& shared_bytes);

}  // namespace primjit::detail
