// Brings a copy of the kernel into the form that the later steps expect.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "runtime/compilers/llvm/loops/flow.hpp"

namespace primjit::detail::loops {

/// Runs LLVM's passes on a function. They are named as for `opt -passes`.
using RunPasses = function_ref<void(Function&, StringRef)>;

/// Inlines the `callees`, which must not be recursive, and removes what only fibers need. Returns
/// false if the kernel grows too large.
bool flatten(Function& kernel, const SmallPtrSetImpl<Function*>& callees, RunPasses run_passes);

/// Afterwards each wait starts a block, each loop has one way in and one way back, and a value
/// leaves its loop only through a phi.
void normalise(Function& kernel, RunPasses run_passes);

/// Whether `pointer` leads into the kernel's parameters, which nothing changes.
bool points_to_parameter(const Value* pointer);

/// The instructions that have an address within `variable`, or use one. Nothing if such an address
/// may be stored.
std::optional<SmallVector<Instruction*>> users_of(AllocaInst& variable);

}  // namespace primjit::detail::loops
