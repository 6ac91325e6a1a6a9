#include "runtime/compilers/llvm/loops/prepare.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace primjit::detail::loops {
namespace {

constexpr unsigned most_instructions = 100000;

/// An empty `asm` that gives back its operand keeps a product from being fused, which is settled.
bool is_identity(const CallInst& call) {
  const auto* const code = dyn_cast<InlineAsm>(call.getCalledOperand());
  return code != nullptr && code->getAsmString().empty() && !code->hasSideEffects() &&
         call.arg_size() == 1 && call.getType() == call.getArgOperand(0)->getType() &&
         StringRef(code->getConstraintString()).contains(",0");
}

/// Hints to the optimiser hold for one thread, and may not hold in a loop over several.
bool is_hint(const Instruction& instruction) {
  return instruction.isLifetimeStartOrEnd() || isa<AssumeInst, NoAliasScopeDeclInst>(instruction);
}

void simplify(Instruction& instruction) {
  for (const unsigned kind :
       {LLVMContext::MD_alias_scope, LLVMContext::MD_noalias, LLVMContext::MD_access_group}) {
    instruction.setMetadata(kind, nullptr);
  }
  auto* const call = dyn_cast<CallInst>(&instruction);
  const auto* const store = dyn_cast<StoreInst>(&instruction);
  if (hook_of(&instruction) == Hook::copy) {
    // An asynchronous copy is done at once, as on a GPU that has none.
    IRBuilder<>(call).CreateMemMove(call->getArgOperand(3), {}, call->getArgOperand(4), {},
                                    call->getArgOperand(5));
  } else if (call != nullptr && is_identity(*call)) {
    call->replaceAllUsesWith(call->getArgOperand(0));
  } else if (hook_of(&instruction) != Hook::for_fibers && !is_hint(instruction) &&
             // This one sets `pj_sim`.
             (store == nullptr || store->getValueOperand() != store->getFunction()->getArg(1))) {
    return;
  }
  instruction.eraseFromParent();
}

/// Each thread copies a struct that is passed by value, if it has an array that is subscripted.
/// Threads that only read their copies can read the original.
void share_parameter(AllocaInst& variable) {
  const auto users = users_of(variable);
  if (!users) return;
  MemCpyInst* copy = nullptr;
  for (Instruction* const user : *users) {
    if (isa<GetElementPtrInst, LoadInst>(user)) continue;
    if (copy != nullptr || !isa<MemCpyInst>(user)) return;
    copy = cast<MemCpyInst>(user);
  }
  if (copy == nullptr || copy->getRawDest() != &variable || !copy->getParent()->isEntryBlock() ||
      !points_to_parameter(copy->getRawSource()) || any_of(variable.users(), [&](const User* user) {
        const auto* const instruction = cast<Instruction>(user);
        return instruction->getParent() == copy->getParent() && instruction->comesBefore(copy);
      })) {
    return;
  }
  for (Instruction* const user : *users) {
    if (auto* const load = dyn_cast<LoadInst>(user))
      load->setAlignment(std::min(load->getAlign(), copy->getSourceAlign().valueOrOne()));
  }
  variable.replaceAllUsesWith(copy->getRawSource());
  copy->eraseFromParent();
  variable.eraseFromParent();
}

void start_block_with(CallInst& wait) {
  if (hook_of(&wait) == Hook::collective || !all_of(wait.args(), IsaPred<Constant>) ||
      !wait.use_empty()) {
    // Its operands are stored on the one edge that leads to it.
    wait.getParent()->splitBasicBlock(&wait);
    return;
  }
  // Arithmetic can as well follow the wait, which often saves a region.
  Instruction* first = &wait;
  for (Instruction* before = first->getPrevNode();
       before != nullptr && !isa<PHINode, AllocaInst>(before) && !before->mayReadOrWriteMemory() &&
       !before->mayHaveSideEffects();
       before = before->getPrevNode()) {
    first = before;
  }
  BasicBlock& block = *wait.getParent();
  if (first != &wait) wait.moveBefore(block, first->getIterator());
  if (block.isEntryBlock() || wait_of(&block) != &wait) block.splitBasicBlock(&wait);
}

/// A block that only passes on a loop's results would be a region that copies them.
void skip_empty_exits(Function& kernel) {
  SetVector<BasicBlock*> empty;
  const Flow flow(kernel);
  for (const Loop* const loop : flow.loops.getLoopsInPreorder()) {
    SmallVector<BasicBlock*> exits;
    loop->getExitBlocks(exits);
    for (BasicBlock* const exit : exits) {
      BasicBlock* const next = exit->getSingleSuccessor();
      if (next != nullptr && isa<BranchInst>(*exit->getFirstNonPHIIt()) &&
          !flow.loops.isLoopHeader(next) && next->getSinglePredecessor() == nullptr) {
        empty.insert(exit);
      }
    }
  }
  for (BasicBlock* const exit : empty) TryToSimplifyUncondBranchFromEmptyBlock(exit);
}

}  // namespace

bool flatten(Function& kernel, const SmallPtrSetImpl<Function*>& callees, RunPasses run_passes) {
  SmallVector<CallBase*> calls;
  for (Instruction& instruction : instructions(kernel)) {
    if (auto* const call = dyn_cast<CallBase>(&instruction)) calls.push_back(call);
  }
  const unsigned own_size = kernel.getInstructionCount();
  unsigned size = own_size;
  while (!calls.empty() && size <= most_instructions) {
    CallBase& call = *calls.pop_back_val();
    if (!callees.contains(call.getCalledFunction())) continue;
    size += call.getCalledFunction()->getInstructionCount();
    InlineFunctionInfo inlined;
    if (!InlineFunction(call, inlined).isSuccess()) return false;
    calls.append(inlined.InlinedCallSites);
  }
  if (size > most_instructions) return false;

  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) simplify(instruction);
  if (size != own_size) run_passes(kernel, "sroa,early-cse,instcombine<no-verify-fixpoint>");
  SmallVector<AllocaInst*> variables;
  for (Instruction& instruction : kernel.getEntryBlock()) {
    if (auto* const variable = dyn_cast<AllocaInst>(&instruction)) variables.push_back(variable);
  }
  for (AllocaInst* const variable : variables) share_parameter(*variable);
  run_passes(kernel, "dce,simplifycfg,loop-simplify");
  return true;
}

void normalise(Function& kernel, RunPasses run_passes) {
  SmallVector<CallInst*> waits;
  for (Instruction& instruction : instructions(kernel)) {
    if (is_wait(&instruction)) waits.push_back(cast<CallInst>(&instruction));
  }
  for (CallInst* const wait : waits) start_block_with(*wait);
  run_passes(kernel, "loop-simplify,lcssa");
  skip_empty_exits(kernel);
}

bool points_to_parameter(const Value* pointer) {
  const Value* base = pointer->stripInBoundsConstantOffsets();
  if (const auto* const load = dyn_cast<LoadInst>(base))
    base = load->getPointerOperand()->stripInBoundsConstantOffsets();
  return isa<Argument>(base);
}

std::optional<SmallVector<Instruction*>> users_of(AllocaInst& variable) {
  SetVector<Instruction*> users;
  SmallVector<Instruction*> addresses{&variable};
  while (!addresses.empty()) {
    for (const Use& use : addresses.pop_back_val()->uses()) {
      auto* const user = cast<Instruction>(use.getUser());
      const auto* const call = dyn_cast<CallInst>(user);
      const bool is_new = users.insert(user);
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user)) {
        if (is_new) addresses.push_back(user);
      } else if (call != nullptr ? !call->isArgOperand(&use) ||
                                       !call->doesNotCapture(call->getArgOperandNo(&use))
                 : isa<StoreInst>(user) ? use.getOperandNo() != StoreInst::getPointerOperandIndex()
                                        : !isa<LoadInst, ICmpInst>(user)) {
        return std::nullopt;
      }
    }
  }
  return SmallVector<Instruction*>(users.begin(), users.end());
}

}  // namespace primjit::detail::loops
