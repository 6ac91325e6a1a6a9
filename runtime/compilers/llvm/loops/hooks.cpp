#include "runtime/compilers/llvm/loops/hooks.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace primjit::detail::loops {
namespace {

using abi::SimState;

/// Whether `value` is the running thread's `pj_sim`.
bool is_state(const Value* value) {
  const auto* const load = dyn_cast<LoadInst>(value);
  const auto* const address =
      load != nullptr ? dyn_cast<IntrinsicInst>(load->getPointerOperand()) : nullptr;
  return address != nullptr && address->getIntrinsicID() == Intrinsic::threadlocal_address &&
         address->getArgOperand(0)->getName() == "pj_sim";
}

void make_constant(Function& read) {
  read.setDoesNotAccessMemory();
  read.setDoesNotThrow();
  read.setWillReturn();
  read.setSpeculatable();
}

/// LLVM then does not copy a call into both arms of a branch, where threads would miss each other.
void make_convergent(Function& hook) {
  hook.setConvergent();
  // It would take the attribute from a function that has no such call.
  for (Instruction& instruction : instructions(hook)) {
    auto* const call = dyn_cast<CallInst>(&instruction);
    if (call != nullptr && call->isIndirectCall()) call->setConvergent();
  }
}

void hide_read(LoadInst& load) {
  Module& module = *load.getModule();
  APInt offset(64, 0);
  if (!is_state(load.getPointerOperand()->stripAndAccumulateConstantOffsets(module.getDataLayout(),
                                                                            offset, true)) ||
      offset.ugt(offsetof(SimState, grid_arrivals))) {
    return;
  }
  IRBuilder<> at(&load);
  FunctionCallee read =
      module.getOrInsertFunction(load.getType()->isPointerTy() ? "pj.read.pointer" : "pj.read.word",
                                 load.getType(), at.getInt64Ty());
  make_constant(*cast<Function>(read.getCallee()));
  CallInst* const call = at.CreateCall(read, at.getInt(offset));
  if (reads_thread_index(call)) {
    call->setMetadata(
        LLVMContext::MD_range,
        MDBuilder(at.getContext()).createRange(APInt(32, 0), APInt(32, most_threads)));
  }
  load.replaceAllUsesWith(call);
  load.eraseFromParent();
}

void restore_read(CallInst& call) {
  IRBuilder<> at(&call);
  Value* const state = at.CreateLoad(
      at.getPtrTy(), at.CreateThreadLocalAddress(call.getModule()->getNamedGlobal("pj_sim")));
  call.replaceAllUsesWith(
      at.CreateLoad(call.getType(), at.CreatePtrAdd(state, call.getArgOperand(0))));
  call.eraseFromParent();
}

}  // namespace

Hook hook_of(const Function& function) {
  StringRef name = function.getName();
  if (name.starts_with("pj.read.")) return Hook::read;
  if (!name.consume_front("pj_on_")) return Hook::none;
  return StringSwitch<Hook>(name)
      .Case("barrier", Hook::barrier)
      .Case("collective", Hook::collective)
      .Case("back_off", Hook::back_off)
      .Case("trap", Hook::trap)
      .Case("copy", Hook::copy)
      .Case("atomic", Hook::for_fibers)
      .Case("finish_copies", Hook::for_fibers)
      .Case("commit_copies", Hook::for_fibers)
      .Case("finish_batches", Hook::for_fibers)
      .Default(Hook::none);
}

Hook hook_of(const Value* value) {
  const auto* const call = dyn_cast<CallInst>(value);
  const Function* const callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr ? hook_of(*callee) : Hook::none;
}

bool is_wait(const Value* value) {
  const Hook hook = hook_of(value);
  return hook == Hook::barrier || hook == Hook::collective || hook == Hook::back_off;
}

std::optional<std::size_t> member_read_by(const Value* value) {
  if (hook_of(value) != Hook::read) return std::nullopt;
  return cast<ConstantInt>(cast<CallInst>(value)->getArgOperand(0))->getZExtValue();
}

bool reads_thread_index(const Value* value) {
  const std::optional<std::size_t> member = member_read_by(value);
  return member && *member - offsetof(SimState, thread) < sizeof(abi::SimPlace);
}

bool points_to_shared_memory(const Value* pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 16);
  return all_of(objects, [](const Value* object) {
    return member_read_by(object) == offsetof(SimState, shared);
  });
}

void keep_hooks(Module& module) {
  for (Function& function : module) {
    if (hook_of(function) != Hook::none) function.removeFnAttr(Attribute::AlwaysInline);
  }
}

void hide_hooks(Module& module) {
  // Without these references the kernel is compiled once, as a part of its caller.
  module.getNamedGlobal("pj_entry")->setLinkage(GlobalValue::InternalLinkage);
  removeFromUsedLists(module, [](Constant* used) { return used->getName() == "pj_on_fault"; });

  for (Function& function : module) {
    const Hook hook = hook_of(function);
    if (hook == Hook::none) {
      for (Instruction& instruction : make_early_inc_range(instructions(function))) {
        if (auto* const load = dyn_cast<LoadInst>(&instruction)) hide_read(*load);
      }
    } else if (hook != Hook::read) {
      // LLVM assumes nothing of a function that the linker might replace.
      function.setLinkage(GlobalValue::WeakAnyLinkage);
      function.setVisibility(GlobalValue::HiddenVisibility);
      if (hook == Hook::barrier || hook == Hook::collective) make_convergent(function);
      if (hook == Hook::trap) function.setDoesNotReturn();
    }
  }
}

void inline_hooks(Module& module) {
  // A read may have been moved ahead of the store that sets `pj_sim`.
  Function& kernel = *module.getFunction("pj_kernel");
  IRBuilder<> at(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  at.CreateStore(kernel.getArg(1), at.CreateThreadLocalAddress(module.getNamedGlobal("pj_sim")));

  removeFromUsedLists(module, [](Constant* used) { return used->getName() == "pj_on_atomic"; });
  for (Function& function : make_early_inc_range(module)) {
    const Hook hook = hook_of(function);
    if (hook == Hook::none) continue;
    function.removeDeadConstantUsers();
    for (User* const user : make_early_inc_range(function.users())) {
      InlineFunctionInfo inlined;
      if (hook == Hook::read) {
        restore_read(*cast<CallInst>(user));
      } else {
        static_cast<void>(InlineFunction(*cast<CallInst>(user), inlined));
      }
    }
    if (function.use_empty()) function.eraseFromParent();
  }
}

SmallPtrSet<Function*, 16> functions_with_hooks(Module& module) {
  const GlobalVariable* const state = module.getNamedGlobal("pj_sim");
  SmallVector<Function*> found;
  for (Function& function : module) {
    if (function.getName() == "pj_kernel" ||
        (hook_of(function) == Hook::none &&
         any_of(instructions(function), [&](const Instruction& instruction) {
           return hook_of(&instruction) != Hook::none || isa<FenceInst>(instruction) ||
                  is_contained(instruction.operands(), state);
         }))) {
      found.push_back(&function);
    }
  }
  SmallPtrSet<Function*, 16> all(found.begin(), found.end());
  while (!found.empty()) {
    for (User* const user : found.pop_back_val()->users()) {
      auto* const call = dyn_cast<CallBase>(user);
      if (call != nullptr && all.insert(call->getFunction()).second)
        found.push_back(call->getFunction());
    }
  }
  return all;
}

void erase_hooks(Module& module, const SmallPtrSetImpl<Function*>& with_hooks) {
  SmallPtrSet<Function*, 16> unused(with_hooks.begin(), with_hooks.end());
  for (Function& function : module) {
    if (hook_of(function) != Hook::none) unused.insert(&function);
  }
  removeFromUsedLists(module, [&](Constant* used) {
    return isa<Function>(used) && unused.contains(cast<Function>(used));
  });
  for (Function* const function : unused) function->dropAllReferences();
  for (Function* const function : unused) {
    function->removeDeadConstantUsers();
    function->eraseFromParent();
  }
}

}  // namespace primjit::detail::loops
