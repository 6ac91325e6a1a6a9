// Decides which multiplications of a user's kernel are fused into additions.
//
// LLVM would decide that last of all, and only for a product that is still in the block of its sum.
// A kernel's results would then depend on where it is cut into loops, and on what moves out of
// them.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/compilers/llvm/passes.hpp"

namespace primjit::detail {
namespace {

/// Fuses the sum's left operand if it can, and otherwise its right one.
void fuse(llvm::Instruction& sum) {
  using namespace llvm::PatternMatch;
  const bool subtracts = sum.getOpcode() == llvm::Instruction::FSub;
  for (unsigned side = 0; side < 2; ++side) {
    llvm::Value* term = sum.getOperand(side);
    const bool is_negated = match(term, m_OneUse(m_FNeg(m_Value(term))));
    auto* const product = llvm::dyn_cast<llvm::Instruction>(term);
    if (product == nullptr || product->getOpcode() != llvm::Instruction::FMul ||
        !product->hasAllowContract() || !product->hasOneUse() ||
        product->getParent() != sum.getParent()) {
      continue;
    }
    llvm::IRBuilder<> at(&sum);
    llvm::Value* factor = product->getOperand(0);
    llvm::Value* addend = sum.getOperand(1 - side);
    if (is_negated != (subtracts && side == 1)) factor = at.CreateFNeg(factor);
    if (subtracts && side == 0) addend = at.CreateFNeg(addend);
    sum.replaceAllUsesWith(at.CreateIntrinsic(llvm::Intrinsic::fmuladd, {sum.getType()},
                                              {factor, product->getOperand(1), addend}));
    llvm::RecursivelyDeleteTriviallyDeadInstructions(&sum);
    return;
  }
}

}  // namespace

void fuse_products(llvm::Module& module) {
  for (llvm::Function& function : module) {
    std::vector<llvm::WeakVH> sums;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if ((instruction.getOpcode() == llvm::Instruction::FAdd ||
           instruction.getOpcode() == llvm::Instruction::FSub) &&
          instruction.hasAllowContract()) {
        sums.emplace_back(&instruction);
      }
    }
    for (llvm::Value* const sum : sums) {
      if (sum != nullptr) fuse(*llvm::cast<llvm::Instruction>(sum));
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
    }
  }
}

}  // namespace primjit::detail
