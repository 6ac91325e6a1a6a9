// Replaces the mask of a store or a load by a branch, if all lanes have the same condition.
//
// The loop vectoriser makes such a store of `if (pj_position == 0) first[pj_segment] = v`, unless
// the loop is small enough to be compiled once for each outcome. On AMD's processors a masked store
// takes longer than the rest of most loops, even if it stores nothing. So does a masked load from
// an address that is not mapped.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <utility>
#include <vector>

#include "runtime/compilers/llvm/passes.hpp"

namespace primjit::detail {

void guard_stores(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) {
  std::vector<std::pair<llvm::CallInst*, llvm::Value*>> accesses;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* const call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (call == nullptr) continue;
      const bool loads = call->getIntrinsicID() == llvm::Intrinsic::masked_load;
      if (!loads && call->getIntrinsicID() != llvm::Intrinsic::masked_store) continue;
      llvm::Use& mask = call->getArgOperandUse(call->arg_size() - (loads ? 2 : 1));
      if (llvm::Value* const condition = llvm::getSplatValue(mask)) {
        mask.set(llvm::Constant::getAllOnesValue(mask->getType()));
        accesses.emplace_back(call, condition);
      }
    }
  }
  for (const auto& [access, condition] : accesses) {
    // Unlike a mask, the condition of a branch must not be poison.
    llvm::Value* const frozen = llvm::IRBuilder<>(access).CreateFreeze(condition);
    llvm::BasicBlock* const before = access->getParent();
    llvm::Instruction* const end = llvm::SplitBlockAndInsertIfThen(frozen, access, false);
    if (!access->getType()->isVoidTy()) {
      llvm::PHINode* const loaded = llvm::IRBuilder<>(access).CreatePHI(access->getType(), 2);
      access->replaceAllUsesWith(loaded);
      loaded->addIncoming(access, end->getParent());
      loaded->addIncoming(access->getArgOperand(access->arg_size() - 1), before);
    }
    access->moveBefore(*end->getParent(), end->getIterator());
  }
}

}  // namespace primjit::detail
