// The passes that we add to LLVM's. Each has a file of its own, which says what it is for.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>

#include <map>

namespace primjit::detail {

/// It runs ahead of all optimisation.
void define_values(llvm::Module& module);

/// The size of each kernel's shared variables, by its name.
using SharedSizes = std::map<std::string, std::uint64_t>;

/// It runs next, and leaves code that is not for fibers alone.
SharedSizes simulate(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);

/// For a user's kernel on the CPU, ahead of `cut_into_loops`.
void fuse_products(llvm::Module& module);

/// For such a kernel, ahead of the vectoriser. It needs the steps of loops/hooks.hpp around
/// `simulate`. If it leaves the kernel for fibers, it puts the reason into the binary.
void cut_into_loops(llvm::Module& module, llvm::ModuleAnalysisManager& analyses,
                    llvm::PassBuilder& builder);

/// Removes the `range` attributes of calls to intrinsics after each pass that can add them.
void drop_ranges(llvm::PassBuilder& builder);

/// Takes the pairs of floats in loops apart, just before those are vectorised.
void split_pairs(llvm::PassBuilder& builder);

/// It runs after all optimisation.
void add_polls(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);

/// Names the most iterations that `add_polls` is to expect of a loop, in its metadata.
inline constexpr const char* most_rounds_hint = "primjit.loop.most_rounds";

/// Turns the calls of math functions into placeholders that vectorise. It runs first of all.
void declare_math(llvm::Module& module);

/// Just before loops are vectorised: writes out `pow` for a few constant exponents, and has the
/// loops that call placeholders interleaved.
void prepare_math(llvm::PassBuilder& builder, unsigned vector_bytes);

/// Turns the placeholders into calls of the runtime's functions. It runs last of all.
void bind_math(llvm::Module& module, unsigned vector_bytes);

/// The pointer `symbol`, which the host sets as it loads the binary.
inline llvm::GlobalVariable* host_variable(llvm::Module& module, const char* symbol) {
  auto* const pointer = llvm::PointerType::getUnqual(module.getContext());
  auto* const variable =
      llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(symbol, pointer));
  variable->setInitializer(llvm::ConstantPointerNull::get(pointer));
  return variable;
}

/// Calls the host's `void(int)` through such a pointer.
inline void call_host(llvm::IRBuilder<>& at, const char* symbol, unsigned argument) {
  llvm::GlobalVariable* const variable = host_variable(*at.GetInsertBlock()->getModule(), symbol);
  at.CreateCall(llvm::FunctionType::get(at.getVoidTy(), {at.getInt32Ty()}, false),
                at.CreateLoad(at.getPtrTy(), variable), {at.getInt32(argument)})
      ->setDoesNotThrow();
}

/// For the CPU, after optimisation: skips a masked store or load if its condition fails for all
/// lanes alike.
void guard_stores(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);

}  // namespace primjit::detail
