#include "runtime/compilers/llvm/loops/uniformity.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include <map>

#include "runtime/compilers/llvm/loops/prepare.hpp"
#include "runtime/compilers/llvm/loops/regions.hpp"

namespace primjit::detail::loops {
namespace {

/// The successor that does not trap, if the other does nothing else.
const BasicBlock* after_test(const BasicBlock* block) {
  const auto* const branch = dyn_cast<BranchInst>(block->getTerminator());
  if (branch == nullptr || !branch->isConditional()) return nullptr;
  for (unsigned k = 0; k < 2; ++k) {
    const CallInst* const trap = trap_of(branch->getSuccessor(k));
    if (trap != nullptr && trap->getPrevNode() == nullptr &&
        all_of(trap->args(), IsaPred<Constant>))
      return branch->getSuccessor(1 - k);
  }
  return nullptr;
}

}  // namespace

bool is_pure(const Instruction& instruction) {
  if (instruction.isIntDivRem()) return true;
  return !isa<PHINode, AllocaInst>(instruction) && !instruction.mayReadOrWriteMemory() &&
         isSafeToSpeculativelyExecute(&instruction);
}

Instruction* clone_anywhere(IRBuilder<>& at, const Instruction& instruction,
                            function_ref<Value*(Value*)> operand) {
  Instruction* const copy = instruction.clone();
  copy->dropUBImplyingAttrsAndMetadata();
  for (Use& use : copy->operands()) use.set(operand(use.get()));
  if (copy->isIntDivRem() && !isSafeToSpeculativelyExecute(&instruction)) {
    // A thread that would divide so has trapped, and never uses the result.
    Type* const type = copy->getType();
    Value* const dividend = at.CreateFreeze(copy->getOperand(0));
    Value* const divisor = at.CreateFreeze(copy->getOperand(1));
    Value* faults = at.CreateIsNull(divisor);
    if (copy->getOpcode() == Instruction::SDiv || copy->getOpcode() == Instruction::SRem) {
      Value* const lowest =
          ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
      faults = at.CreateOr(faults,
                           at.CreateAnd(at.CreateICmpEQ(divisor, Constant::getAllOnesValue(type)),
                                        at.CreateICmpEQ(dividend, lowest)));
    }
    copy->setOperand(0, dividend);
    copy->setOperand(1, at.CreateSelect(faults, ConstantInt::get(type, 1), divisor));
  }
  return at.Insert(copy);
}

Uniformity::Uniformity(const Flow& flow, const Regions* regions) : flow_(flow), regions_(regions) {
  std::size_t known = 0;
  do {
    known = varying_.size();
    sweep();
  } while (varying_.size() != known);
}

/// An instruction is *early* if every thread of its region gets to it, and has no effect before.
void Uniformity::sweep() {
  early_tests_.clear();
  DenseSet<const BasicBlock*> early;
  for (const BasicBlock* const block : flow_.order) {
    bool is_early = regions_ == nullptr || regions_->is_head(block) || early.contains(block);
    for (const Instruction& instruction : *block) {
      if (varies(instruction, is_early) && varying_.insert(&instruction).second &&
          instruction.isTerminator()) {
        find_joins(block);
      }
      if (regions_ != nullptr && instruction.mayHaveSideEffects() && !is_wait(&instruction))
        is_early = false;
    }
    if (!is_early || !is_uniform(block->getTerminator())) continue;
    const BasicBlock* next = after_test(block);
    if (next != nullptr) early_tests_[block] = next;
    if (next == nullptr) next = block->getSingleSuccessor();
    if (next != nullptr && next->getSinglePredecessor() == block) early.insert(next);
  }
}

bool Uniformity::varies(const Instruction& instruction, bool is_early) const {
  if (hook_of(&instruction) == Hook::barrier) return false;
  if (reads_thread_index(&instruction) ||
      any_of(instruction.operands(), [&](const Value* operand) { return !is_uniform(operand); })) {
    return true;
  }
  if (isa<PHINode>(instruction)) return varies_by_edge(instruction.getParent());
  if (instruction.isTerminator() || is_pure(instruction)) return false;
  if (const auto* const load = dyn_cast<LoadInst>(&instruction))
    return !load->isSimple() || !(is_early || points_to_parameter(load->getPointerOperand()));
  const auto* const call = dyn_cast<CallInst>(&instruction);
  return !is_early || call == nullptr || !call->doesNotAccessMemory() || call->mayHaveSideEffects();
}

bool Uniformity::varies_by_edge(const BasicBlock* block) const {
  if (joins_.contains(block) || is_dead_end(block)) return true;
  if (regions_ == nullptr) return false;
  if (!regions_->is_head(block)) return true;
  // A region stores a uniform value before it knows which edge its threads take.
  SmallPtrSet<const Region*, 4> sources;
  return !all_of(predecessors(block), [&](const BasicBlock* from) {
    return sources.insert(&regions_->of(from)).second;
  });
}

/// Follows the threads from `branch` until they are all at one block. Each block on the way is
/// labelled with the successor, or the latest join, that its threads have come through.
void Uniformity::find_joins(const BasicBlock* branch) {
  std::map<unsigned, const BasicBlock*> labels;
  const auto reach = [&](const BasicBlock* block, const BasicBlock* label) {
    if (is_dead_end(block)) return;
    const auto [place, is_first] = labels.emplace(flow_.position.lookup(block), label);
    if (is_first || place->second == label) return;
    joins_.insert(block);
    place->second = block;
  };
  const auto leave = [&](const BasicBlock* block, const BasicBlock* label) {
    const Loop* repeated = nullptr;
    for (const BasicBlock* const next : successors(block)) {
      if (flow_.repeats(block, next)) {
        repeated = flow_.loops.getLoopFor(next);
      } else {
        reach(next, label != nullptr ? label : next);
      }
    }
    if (repeated == nullptr || !repeated->contains(branch) || labels.empty()) return;
    // Some threads have left the loop, and others go on.
    SmallVector<BasicBlock*> exits;
    repeated->getExitBlocks(exits);
    for (const BasicBlock* const exit : exits) {
      joins_.insert(exit);
      reach(exit, exit);
    }
  };
  leave(branch, nullptr);
  while (labels.size() > 1) {
    const auto [position, label] = *labels.begin();
    labels.erase(labels.begin());
    leave(flow_.order[position], label);
  }
}

}  // namespace primjit::detail::loops
