// The innermost loop of a region's function: a copy of the region's code, for one thread a round.
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "runtime/compilers/llvm/loops/region_function.hpp"

namespace primjit::detail::loops {
namespace {

Metadata* number_hint(IRBuilder<>& at, const char* name, unsigned number) {
  return MDNode::get(at.getContext(), {MDString::get(at.getContext(), name),
                                       ConstantAsMetadata::get(at.getInt32(number))});
}

/// One host thread runs the whole block, so nothing can come between the two halves.
void lower_if_shared(const Instruction& original, Instruction& copy) {
  if (!isa<AtomicRMWInst, AtomicCmpXchgInst>(original) || original.isVolatile() ||
      !points_to_shared_memory(original.getOperand(0))) {
    return;
  }
  if (auto* const update = dyn_cast<AtomicRMWInst>(&copy)) {
    lowerAtomicRMWInst(update);
  } else {
    lowerAtomicCmpXchgInst(cast<AtomicCmpXchgInst>(&copy));
  }
}

}  // namespace

ThreadLoop::ThreadLoop(RegionWriter& writer)
    : writer_(writer), kernel_(writer.kernel_), body_(writer.body_), top_(writer.at_.getContext()) {
  DenseSet<const BasicBlock*> reached{body_.head()};
  for (BasicBlock* const block : body_.blocks()) {
    if (!reached.contains(block)) continue;
    blocks_.push_back(block);
    for (const BasicBlock* const next : successors_of(block)) reached.insert(next);
  }
  is_vectorised_ = kernel_.regions.of(body_.head()).is_worth_vectorising && !body_.has_loop() &&
                   can_vectorise(blocks_);
}

SmallVector<BasicBlock*, 2> ThreadLoop::successors_of(BasicBlock* block) const {
  SmallVector<BasicBlock*, 2> all(successors(block));
  const BasicBlock* const passed = kernel_.uniformity.after_early_test(block);
  if (passed != nullptr && !body_.is_whole_loop())
    erase_if(all, [&](const BasicBlock* next) { return next != passed; });
  return all;
}

/// The others are computed when they are first needed: once, or at the top of the loop.
bool ThreadLoop::is_copied(const Instruction& instruction) const {
  if (is_wait(&instruction) || hook_of(&instruction) == Hook::read || isa<AllocaInst>(instruction))
    return false;
  if (body_.is_whole_loop() || instruction.isTerminator()) return true;
  if (isa<PHINode>(instruction)) return instruction.getParent() != body_.head();
  return !kernel_.strides.is_uniform(&instruction) && !kernel_.strides.is_recomputed(&instruction);
}

SmallVector<std::pair<std::size_t, Value*>> ThreadLoop::handed_over(const BasicBlock* from,
                                                                    BasicBlock* to) const {
  SmallVector<std::pair<std::size_t, Value*>> values;
  if (only_returns(to)) return values;
  for (const PHINode& phi : to->phis()) {
    if (const std::optional<std::size_t> array = kernel_.frame.array_of(&phi))
      values.emplace_back(*array, phi.getIncomingValueForBlock(from));
  }
  const RegionEntry entry = entry_of(kernel_.regions.of(to));
  const CallInst* const wait = wait_of(to);
  using Collective = abi::SimCollective;
  if (entry.wait == Wait::counting_barrier)
    values.emplace_back(offsetof(ThreadFrame, word), wait->getArgOperand(1));
  if (entry.wait != Wait::warp || entry.collective == Collective::converge) return values;
  if (entry.members == 0)
    values.emplace_back(offsetof(ThreadFrame, members), wait->getArgOperand(2));
  if (entry.collective != Collective::sync)
    values.emplace_back(offsetof(ThreadFrame, word), wait->getArgOperand(3));
  if (entry.collective == Collective::shuffle)
    values.emplace_back(offsetof(ThreadFrame, source), wait->getArgOperand(4));
  return values;
}

bool ThreadLoop::has_work() const {
  if (body_.has_loop() || writer_.decision_.kind() == Decision::Kind::for_threads) return true;
  return any_of(blocks_, [&](BasicBlock* block) {
    const auto is_work = [&](const Instruction& instruction) {
      if (isa<PHINode>(instruction) && block == body_.head()) return false;
      return kernel_.frame.array_of(&instruction) ||
             (instruction.mayHaveSideEffects() && !is_wait(&instruction));
    };
    return any_of(*block, is_work) || any_of(successors_of(block), [&](BasicBlock* next) {
             return body_.is_left_for(next) && !handed_over(block, next).empty();
           });
  });
}

void ThreadLoop::write(Piece& piece, Value* begin, function_ref<Value*()> end) {
  piece_ = &piece;
  begin_ = begin;
  BasicBlock* const before = writer_.at_.GetInsertBlock();
  top_.SetInsertPoint(writer_.new_block());
  x_ = top_.CreatePHI(top_.getInt64Ty(), 2);
  x_->addIncoming(begin, before);
  flat_ = top_.CreateAdd(writer_.run_.row_start, x_, "", true, true);
  for (const BasicBlock* const block : blocks_) copies_[block] = writer_.new_block();
  latch_ = writer_.new_block();

  if (is_vectorised_) find_strides();
  for (BasicBlock* const block : blocks_) copy_instructions(*block);
  for (BasicBlock* const block : blocks_) connect(*block);
  if (body_.is_whole_loop()) {
    for (PHINode& phi : body_.head()->phis())
      cast<PHINode>(copies_[&phi])->addIncoming(derive(phi), top_.GetInsertBlock());
  }
  top_.CreateBr(cast<BasicBlock>(copies_[body_.head()]));
  Value* const last = end();
  writer_.at_.CreateBr(x_->getParent());
  close(last);
  for (const BasicBlock* const block : blocks_) {
    for (const Instruction& instruction : *block) {
      if (instruction.isAtomic())
        lower_if_shared(instruction, *cast<Instruction>(copies_[&instruction]));
    }
  }
}

/// Makes the piece one in which addresses are linear, and in which each test ahead of an access or
/// a trap has one outcome. `guard_stores` then takes the masks off.
void ThreadLoop::find_strides() {
  const auto has_access = [&](const BasicBlock* block) {
    return !body_.is_left_for(block) &&
           (trap_of(block) != nullptr || (block->getSinglePredecessor() != nullptr &&
                                          any_of(*block, IsaPred<LoadInst, StoreInst>)));
  };
  const auto ask = [&](Value* value) {
    if (value != nullptr && kernel_.strides.of(value)) piece_->first(value);
  };
  for (BasicBlock* const block : blocks_) {
    const auto* const branch = dyn_cast<BranchInst>(block->getTerminator());
    if (branch != nullptr && branch->isConditional() && any_of(successors(block), has_access)) {
      ask(branch->getCondition());
    }
    for (Instruction& instruction : *block) ask(getLoadStorePointerOperand(&instruction));
  }
}

/// What the running thread has for a value of the kernel.
Value* ThreadLoop::own(Value* value) {
  if (Value* const found = copies_.lookup(value)) return found;
  auto* const instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr) return writer_.uniform(value);
  Value* const result = derive(*instruction);
  return copies_[value] = result;
}

Value* ThreadLoop::derive(Instruction& instruction) {
  const Strides& strides = kernel_.strides;
  Type* const type = instruction.getType();
  const auto load = [&](Type* item, std::size_t array) {
    return load_stored(top_, item, writer_.in_threads(top_, array, stored_type(item), flat_));
  };
  if (strides.is_uniform(&instruction)) return writer_.uniform(&instruction);
  if (auto* const variable = dyn_cast<AllocaInst>(&instruction)) return local(*variable);
  if (hook_of(&instruction) == Hook::collective && body_.has(instruction.getParent()))
    return top_.CreateZExt(load(top_.getInt32Ty(), offsetof(ThreadFrame, result)), type);
  if (!strides.is_recomputed(&instruction))
    return load(type, *kernel_.frame.array_of(&instruction));

  const Value* const narrow = isa<ZExtInst, SExtInst>(instruction) && type->isIntegerTy(64)
                                  ? instruction.getOperand(0)
                                  : &instruction;
  if (reads_thread_index(narrow))
    return top_.CreateTrunc(writer_.index(top_, narrow, x_), type, "", true, true);
  // A piece takes one division, and not one for each thread.
  if (instruction.isIntDivRem() && !body_.is_whole_loop()) piece_->first(&instruction);
  if (Value* const first = piece_->known(&instruction)) {
    const std::int64_t stride = *strides.of(&instruction);
    if (stride == 0) return first;
    if (strides.ends_pieces(&instruction)) {
      Value* const steps = top_.CreateTrunc(top_.CreateSub(x_, begin_, "", true, true), type);
      return top_.CreateAdd(first, top_.CreateMul(steps, ConstantInt::getSigned(type, stride)));
    }
  }
  return clone_anywhere(top_, instruction, [&](Value* operand) { return own(operand); });
}

Value* ThreadLoop::local(AllocaInst& variable) {
  const std::optional<std::size_t> offset = kernel_.frame.local_of(&variable);
  if (!offset) {
    // One thread after another has it.
    is_vectorised_ = false;
    return IRBuilder<>(&writer_.function_->getEntryBlock(),
                       writer_.function_->getEntryBlock().begin())
        .Insert(variable.clone());
  }
  IRBuilder<>& once = writer_.once_;
  Value* const all =
      once.CreateLoad(once.getPtrTy(), writer_.in_block(once, offsetof(BlockFrame, locals)));
  Value* const start = top_.CreateMul(flat_, top_.getInt64(kernel_.frame.local_bytes()));
  return top_.CreateInBoundsPtrAdd(all, top_.CreateAdd(start, top_.getInt64(*offset)));
}

/// All threads store at the loop's end, which needs no mask. One that has not come this way stores
/// garbage, but then it has no use for what the array had.
void ThreadLoop::keep(IRBuilder<>& at, std::size_t array, Value* value) {
  // The executor's arrays have words.
  if (array < sizeof(ThreadFrame) && array != offsetof(ThreadFrame, next))
    value = at.CreateZExtOrTrunc(value, at.getInt32Ty());
  value = to_stored(at, value);
  AllocaInst*& variable = kept_[array];
  if (variable == nullptr) {
    BasicBlock& entry = writer_.function_->getEntryBlock();
    variable = IRBuilder<>(&entry, entry.begin()).CreateAlloca(value->getType());
    top_.CreateStore(UndefValue::get(value->getType()), variable);
  }
  at.CreateStore(value, variable);
}

void ThreadLoop::copy_instructions(BasicBlock& block) {
  IRBuilder<> at(cast<BasicBlock>(copies_[&block]));
  for (Instruction& instruction : block) {
    if (instruction.isTerminator() || !is_copied(instruction)) continue;
    if (hook_of(&instruction) == Hook::trap) {
      Value* const reason = own(instruction.getOperand(1));
      return writer_.leave_trapped(at, reason, own(instruction.getOperand(2)), flat_);
    }
    Instruction* copy = nullptr;
    if (isa<PHINode>(instruction)) {
      copy = at.CreatePHI(instruction.getType(), 2);
    } else {
      copy = instruction.clone();
      for (Use& use : copy->operands()) use.set(own(use.get()));
      at.Insert(copy);
    }
    copies_[&instruction] = copy;
  }
  if (body_.is_whole_loop()) return;
  for (Instruction& instruction : block) {
    const std::optional<std::size_t> array = kernel_.frame.array_of(&instruction);
    if (array && !(isa<PHINode>(instruction) && &block == body_.head()))
      keep(at, *array, own(&instruction));
  }
}

/// Gives the copy of `block` its terminator.
void ThreadLoop::connect(BasicBlock& block) {
  IRBuilder<> at(cast<BasicBlock>(copies_[&block]));
  const Instruction& jump = *block.getTerminator();
  if (trap_of(&block) != nullptr) return;
  if (isa<ReturnInst>(jump)) {
    at.CreateBr(write_exit(&block, nullptr));
    return;
  }
  SmallVector<BasicBlock*, 2> targets;
  for (BasicBlock* const next : successors_of(&block)) {
    if (body_.is_left_for(next)) {
      targets.push_back(write_exit(&block, next));
      continue;
    }
    targets.push_back(cast<BasicBlock>(copies_[next]));
    for (const PHINode& phi : next->phis()) {
      Value* const incoming = own(phi.getIncomingValueForBlock(&block));
      cast<PHINode>(copies_[&phi])->addIncoming(incoming, at.GetInsertBlock());
    }
  }
  if (targets.size() < jump.getNumSuccessors()) {
    at.CreateBr(targets.front());
    return;
  }
  Instruction* const copy = jump.clone();
  for (Use& use : copy->operands()) {
    if (!isa<BasicBlock>(use)) use.set(own(use.get()));
  }
  for (unsigned k = 0; k < targets.size(); ++k) copy->setSuccessor(k, targets[k]);
  at.Insert(copy);
}

/// The way from the region's code to the loop's end. `to` is null for a return.
BasicBlock* ThreadLoop::write_exit(const BasicBlock* from, BasicBlock* to) {
  IRBuilder<> at(BasicBlock::Create(top_.getContext(), "", writer_.function_, latch_));
  if (writer_.decision_.kind() == Decision::Kind::for_threads) {
    keep(at, offsetof(ThreadFrame, next),
         at.getInt16(to != nullptr ? kernel_.regions.state_at(to) : exited));
  }
  if (to != nullptr) {
    for (const auto& [array, value] : handed_over(from, to)) keep(at, array, own(value));
    for (const PHINode& phi : to->phis()) {
      if (body_.is_whole_loop() && kernel_.strides.is_uniform(&phi))
        writer_.store_uniform(at, &phi, own(phi.getIncomingValueForBlock(from)));
    }
  }
  at.CreateBr(latch_);
  return at.GetInsertBlock();
}

void ThreadLoop::close(Value* end) {
  IRBuilder<> at(latch_);
  LLVMContext& context = at.getContext();
  for (const auto& [array, variable] : kept_) {
    Type* const type = variable->getAllocatedType();
    Value* const value = at.CreateLoad(type, variable);
    at.CreateStore(value, writer_.in_threads(at, array, type, flat_));
  }
  Value* const next = at.CreateAdd(x_, at.getInt64(1), "", true, true);
  x_->addIncoming(next, latch_);
  writer_.at_.SetInsertPoint(writer_.new_block());
  Instruction* const jump =
      at.CreateCondBr(at.CreateICmpNE(next, end), x_->getParent(), writer_.at_.GetInsertBlock());

  // Blocks are often 16 threads wide, so a round should not take more than one vector of them.
  SmallVector<Metadata*> hints{number_hint(at, "llvm.loop.interleave.count", 1)};
  if (is_vectorised_) {
    // The loop has no atomic and no fence, so nothing orders one thread's accesses with another's.
    // If they touched the same memory, that would be a race.
    MDNode* const group = MDNode::getDistinct(context, {});
    for (BasicBlock& block :
         make_range(x_->getParent()->getIterator(), std::next(latch_->getIterator()))) {
      for (Instruction& access : block) {
        if (isa<LoadInst, StoreInst>(access))
          access.setMetadata(LLVMContext::MD_access_group, group);
      }
    }
    hints.push_back(
        MDNode::get(context, {MDString::get(context, "llvm.loop.parallel_accesses"), group}));
  } else {
    hints.push_back(number_hint(at, "llvm.loop.vectorize.width", 1));
  }
  jump->setMetadata(LLVMContext::MD_loop, loop_hints(context, most_threads, hints));
}

}  // namespace primjit::detail::loops
