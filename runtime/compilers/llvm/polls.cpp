// Makes a CPU kernel call the host now and then, so that even an endless loop can be interrupted.
//
// Each loop that may run for long subtracts the estimated cost of an iteration from a budget, and
// calls `pj_poll` when that is used up. This is added after all optimisation, so loops are
// vectorised and unrolled as they would be without it.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "runtime/compilers/llvm/passes.hpp"
#include "runtime/launch/poll.hpp"

namespace primjit::detail {
namespace {

/// A callee counts its own loops, but starts with a full budget each time.
constexpr int call_cost = poll_budget / 256;

std::int64_t cost_of(const llvm::Instruction& instruction) {
  const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return 1;
  if (llvm::isa<llvm::MemIntrinsic>(call)) return 64;
  if (llvm::isa<llvm::IntrinsicInst>(call)) return 4;
  const llvm::Function* const callee = call->getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return call_cost;
  // A math function is quick. Any other of the C library's, such as `sched_yield`, may wait.
  return call->onlyReadsMemory() || call->onlyAccessesArgMemory() ? 64 : poll_budget;
}

/// Finds the loops of a function that need to count.
struct LongLoops {
  llvm::LoopInfo& loops;
  llvm::ScalarEvolution& evolution;
  /// The first block of each, and the cost of one iteration.
  std::vector<std::pair<llvm::BasicBlock*, int>> found{};

  /// Returns the cost that `loop` leaves for the loop around it to count.
  std::int64_t visit(llvm::Loop& loop) {
    std::int64_t cost = 0;
    for (const llvm::BasicBlock* block : loop.blocks()) {
      if (loops.getLoopFor(block) != &loop) continue;
      for (const llvm::Instruction& instruction : *block) cost += cost_of(instruction);
    }
    for (llvm::Loop* inner : loop) cost += visit(*inner);
    cost = std::min<std::int64_t>(cost, poll_budget);
    const std::int64_t most_iterations =
        llvm::getOptionalIntLoopAttribute(&loop, most_rounds_hint)
            .value_or(evolution.getSmallConstantMaxTripCount(&loop));
    if (most_iterations != 0 && most_iterations * cost <= poll_budget)
      return most_iterations * cost;
    found.emplace_back(loop.getHeader(), static_cast<int>(cost));
    return 0;
  }
};

void poll_in_loops(llvm::Function& function, const LongLoops& loops) {
  llvm::IRBuilder<> builder(&function.getEntryBlock().front());
  llvm::Constant* const full = builder.getInt32(poll_budget);
  llvm::AllocaInst* const budget = builder.CreateAlloca(builder.getInt32Ty());
  builder.CreateStore(full, budget);
  llvm::MDNode* const seldom = llvm::MDBuilder(builder.getContext()).createBranchWeights(1, 100000);
  for (const auto& [header, cost] : loops.found) {
    builder.SetInsertPoint(header, header->getFirstInsertionPt());
    // The borrow of the subtraction is the test, so that the two fuse into one operation.
    llvm::Value* const difference = builder.CreateBinaryIntrinsic(
        llvm::Intrinsic::usub_with_overflow, builder.CreateLoad(builder.getInt32Ty(), budget),
        builder.getInt32(static_cast<unsigned>(cost)));
    builder.CreateStore(builder.CreateExtractValue(difference, 0), budget);
    llvm::Value* const used_up = builder.CreateExtractValue(difference, 1);
    builder.SetInsertPoint(
        llvm::SplitBlockAndInsertIfThen(used_up, builder.GetInsertPoint(), false, seldom));
    call_host(builder, poll_symbol, poll_budget);
    builder.CreateStore(full, budget);
  }
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg({budget}, dominators);
}

/// A recursion can run for long without any loop, so each of its calls reports to the host.
void poll_in_recursion(llvm::Function& function) {
  if (function.doesNotRecurse()) return;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const llvm::Function* const callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee == nullptr || callee->isDeclaration() || callee->doesNotRecurse()) continue;
    llvm::IRBuilder<> builder(&instruction);
    call_host(builder, poll_symbol, call_cost);
  }
}

}  // namespace

void add_polls(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
  auto& of_functions =
      analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    LongLoops loops{of_functions.getResult<llvm::LoopAnalysis>(function),
                    of_functions.getResult<llvm::ScalarEvolutionAnalysis>(function)};
    for (llvm::Loop* loop : loops.loops) loops.visit(*loop);
    if (!loops.found.empty()) poll_in_loops(function, loops);
    poll_in_recursion(function);
  }
}

}  // namespace primjit::detail
