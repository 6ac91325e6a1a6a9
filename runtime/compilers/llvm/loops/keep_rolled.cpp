#include "runtime/compilers/llvm/loops/keep_rolled.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>

#include "runtime/compilers/llvm/loops/hooks.hpp"

namespace primjit::detail::loops {
namespace {

/// Such an array stays in memory unless the loop is unrolled.
bool may_subscript_local_array(const Instruction& instruction) {
  const auto* const address = dyn_cast<GetElementPtrInst>(&instruction);
  if (address != nullptr ? address->hasAllConstantIndices()
                         : !isa<PHINode>(instruction) || !instruction.getType()->isPointerTy()) {
    return false;
  }
  SmallVector<const Value*> objects;
  getUnderlyingObjects(&instruction, objects);
  const bool is_kernel = instruction.getFunction()->getCallingConv() == CallingConv::PreserveMost;
  return any_of(objects, [&](const Value* object) {
    return isa<AllocaInst>(object) || (isa<Argument>(object) && !is_kernel);
  });
}

struct KeepRolled : PassInfoMixin<KeepRolled> {
  static PreservedAnalyses run(Loop& loop, LoopAnalysisManager& /*analyses*/,
                               LoopStandardAnalysisResults& /*results*/, LPMUpdater& /*updater*/) {
    const auto has = [&](auto wanted) {
      return any_of(loop.blocks(), [&](const BasicBlock* block) { return any_of(*block, wanted); });
    };
    if (has([](const Instruction& instruction) { return is_wait(&instruction); }) &&
        !has(may_subscript_local_array)) {
      loop.setLoopAlreadyUnrolled();
    }
    return PreservedAnalyses::all();
  }
};

}  // namespace

void keep_waits_rolled(PassBuilder& builder) {
  builder.registerLateLoopOptimizationsEPCallback(
      [](LoopPassManager& passes, auto...) { passes.addPass(KeepRolled()); });
}

}  // namespace primjit::detail::loops
