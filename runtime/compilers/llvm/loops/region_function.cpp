#include "runtime/compilers/llvm/loops/region_function.hpp"

#include "runtime/compilers/llvm/passes.hpp"

namespace primjit::detail::loops {
namespace {

/// Where the `BlockFrame` has a member of `abi::SimState`.
std::size_t offset_in_block(std::size_t member) {
  if (member == offsetof(abi::SimState, shared)) return offsetof(BlockFrame, shared);
  return member - offsetof(abi::SimState, block) + offsetof(BlockFrame, block);
}

}  // namespace

RegionEntry entry_of(const Region& region) {
  RegionEntry entry{};
  const CallInst* const wait = wait_of(region.head());
  if (wait == nullptr) return entry;
  if (hook_of(wait) == Hook::barrier) {
    const auto* const vote = dyn_cast<Constant>(wait->getArgOperand(1));
    const bool counts = !wait->use_empty() || vote == nullptr || !vote->isNullValue();
    entry.wait = counts ? Wait::counting_barrier : Wait::barrier;
  } else if (hook_of(wait) == Hook::collective) {
    entry.wait = Wait::warp;
    entry.collective =
        static_cast<abi::SimCollective>(cast<ConstantInt>(wait->getArgOperand(1))->getZExtValue());
    if (const auto* const members = dyn_cast<ConstantInt>(wait->getArgOperand(2)))
      entry.members = static_cast<std::uint32_t>(members->getZExtValue());
  } else {
    entry.wait = Wait::other_threads;
  }
  return entry;
}

MDNode* loop_hints(LLVMContext& context, unsigned most_rounds, ArrayRef<Metadata*> more) {
  Constant* const rounds = ConstantInt::get(Type::getInt32Ty(context), most_rounds);
  SmallVector<Metadata*> hints{
      nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable")),
      MDNode::get(context,
                  {MDString::get(context, most_rounds_hint), ConstantAsMetadata::get(rounds)})};
  append_range(hints, more);
  MDNode* const node = MDNode::getDistinct(context, hints);
  node->replaceOperandWith(0, node);
  return node;
}

RegionWriter::RegionWriter(CutKernel& kernel, const Region& region, bool is_whole_loop)
    : kernel_(kernel),
      body_(kernel.flow, region, is_whole_loop),
      decision_(kernel.flow, kernel.regions, kernel.strides, body_),
      once_(region.head()->getContext()),
      at_(region.head()->getContext()) {}

Function* RegionWriter::write() {
  Function& original = kernel_.flow.function;
  Type* const pointer = at_.getPtrTy();
  function_ = Function::Create(
      FunctionType::get(at_.getInt32Ty(), {pointer, pointer, pointer, at_.getInt64Ty()}, false),
      GlobalValue::InternalLinkage, "pj_region", original.getParent());
  // These name the processor, and have large frames probed.
  for (const Attribute& attribute : original.getAttributes().getFnAttrs()) {
    if (attribute.isStringAttribute()) function_->addFnAttr(attribute);
  }
  function_->setDoesNotThrow();
  function_->setDoesNotRecurse();
  for (unsigned k = 0; k < 3; ++k) function_->addParamAttr(k, Attribute::NoAlias);

  once_.SetInsertPoint(new_block());
  if (!body_.is_whole_loop()) test_early();
  BasicBlock* const after_once = new_block();
  at_.SetInsertPoint(after_once);
  const bool has_work = ThreadLoop(*this).has_work();
  if (has_work || decision_.kind() == Decision::Kind::for_pieces) write_runs(has_work);
  if (!body_.is_whole_loop()) store_uniforms();
  if (decision_.kind() == Decision::Kind::uniform) {
    at_.CreateRet(decision_.write(at_, [&](Value* condition) { return uniform(condition); }));
  } else {
    at_.CreateRet(
        at_.getInt32(decision_.kind() == Decision::Kind::for_pieces ? by_piece : by_thread));
  }
  once_.CreateBr(after_once);
  return function_;
}

BasicBlock* RegionWriter::new_block() const {
  return BasicBlock::Create(function_->getContext(), "", function_);
}

Value* RegionWriter::in_block(IRBuilder<>& at, std::size_t offset) const {
  return at.CreateInBoundsPtrAdd(function_->getArg(0), at.getInt64(offset));
}

Value* RegionWriter::in_threads(IRBuilder<>& at, std::size_t offset, Type* item,
                                Value* index) const {
  return at.CreateInBoundsGEP(
      item, at.CreateInBoundsPtrAdd(function_->getArg(1), at.getInt64(offset)), index);
}

Value* RegionWriter::uniform(Value* value) {
  if (!isa<Instruction, Argument>(value)) return value;
  if (Value* const found = uniforms_.lookup(value)) return found;
  const auto load = [&](std::size_t offset) {
    return load_stored(once_, value->getType(), in_block(once_, offset));
  };
  const auto operand = [&](Value* used) { return uniform(used); };
  const auto* const instruction = dyn_cast<Instruction>(value);
  // An offset is added again in each region, so that addresses with one base need one register.
  const auto* const address = dyn_cast<GetElementPtrInst>(value);
  const bool is_offset = address != nullptr && address->hasAllConstantIndices();
  Value* result = nullptr;
  if (instruction == nullptr) {
    result = load(offsetof(BlockFrame, parameters));
  } else if (const std::optional<std::size_t> member = member_read_by(value)) {
    result = load(offset_in_block(*member));
  } else if (!is_offset && (!body_.has(instruction->getParent()) || isa<PHINode>(value))) {
    result = load(kernel_.frame.slot_of(value));
  } else if (hook_of(value) == Hook::barrier) {
    result = load(offsetof(BlockFrame, votes));
  } else {
    result = clone_anywhere(once_, *instruction, operand);
  }
  return uniforms_[value] = result;
}

Value* RegionWriter::index(IRBuilder<>& at, const Value* read, Value* x) const {
  switch (*member_read_by(read) - offsetof(abi::SimState, thread)) {
    case offsetof(abi::SimPlace, x):
      return x;
    case offsetof(abi::SimPlace, y):
      return run_.y;
    case offsetof(abi::SimPlace, z):
      return run_.z;
    default:
      return at.CreateAdd(run_.row_start, x, "", true, true);
  }
}

void RegionWriter::leave_trapped(IRBuilder<>& at, Value* reason, Value* text, Value* thread) const {
  at.CreateStore(reason, in_block(at, offsetof(BlockFrame, trap)));
  at.CreateStore(text, in_block(at, offsetof(BlockFrame, trap_text)));
  at.CreateStore(at.CreateTrunc(thread, at.getInt32Ty()),
                 in_block(at, offsetof(BlockFrame, trap_thread)));
  at.CreateRet(at.getInt32(trapped));
}

/// A uniform test for a trap is made once, and keeps no loop from being vectorised.
void RegionWriter::test_early() {
  for (const BasicBlock* const block : body_.blocks()) {
    const BasicBlock* const next = kernel_.uniformity.after_early_test(block);
    if (next == nullptr) continue;
    const auto& branch = cast<BranchInst>(*block->getTerminator());
    const unsigned failure = branch.getSuccessor(0) == next ? 1 : 0;
    Value* const condition = uniform(branch.getCondition());
    const std::array ways{new_block(), new_block()};
    once_.CreateCondBr(condition, ways[0], ways[1]);
    once_.SetInsertPoint(ways[1 - failure]);

    // The first of the threads gets the blame.
    IRBuilder<> at(ways[failure]);
    const auto of_first_run = [&](std::size_t offset) {
      Value* const member = at.CreatePtrAdd(function_->getArg(2), at.getInt64(offset));
      return at.CreateZExt(at.CreateLoad(at.getInt16Ty(), member), at.getInt32Ty());
    };
    Value* const width =
        at.CreateLoad(at.getInt32Ty(), in_block(at, offsetof(BlockFrame, block_shape)));
    Value* const row_start = at.CreateMul(of_first_run(offsetof(Run, row)), width);
    const CallInst& trap = *trap_of(branch.getSuccessor(failure));
    leave_trapped(at, trap.getArgOperand(1), trap.getArgOperand(2),
                  at.CreateAdd(row_start, of_first_run(offsetof(Run, begin))));
  }
}

void RegionWriter::write_runs(bool has_work) {
  Type* const word = at_.getInt64Ty();
  const auto load_word = [&](IRBuilder<>& at, unsigned bits, Value* address) {
    return at.CreateZExt(at.CreateLoad(at.getIntNTy(bits), address), word);
  };
  Value* const piece_count = in_block(once_, offsetof(BlockFrame, pieces));
  Value* const width = load_word(once_, 32, in_block(once_, offsetof(BlockFrame, block_shape)));
  if (decision_.kind() == Decision::Kind::for_pieces) at_.CreateStore(at_.getInt32(0), piece_count);

  BasicBlock* const before = at_.GetInsertBlock();
  BasicBlock* const top = new_block();
  at_.CreateBr(top);
  at_.SetInsertPoint(top);
  PHINode* const number = at_.CreatePHI(word, 2);
  static_assert(sizeof(Run) == 8);
  Value* const run = at_.CreateInBoundsGEP(word, function_->getArg(2), number);
  const auto member = [&](std::size_t offset) {
    return load_word(at_, 16, at_.CreateInBoundsPtrAdd(run, at_.getInt64(offset)));
  };
  const auto of_row = [&](std::size_t offset) {
    return load_word(at_, 16, in_threads(at_, offset, at_.getInt16Ty(), run_.row));
  };
  run_.begin = member(offsetof(Run, begin));
  run_.end = member(offsetof(Run, end));
  run_.row = member(offsetof(Run, row));
  run_.row_start = at_.CreateMul(run_.row, width, "", true, true);
  run_.y = of_row(offsetof(ThreadFrame, y));
  run_.z = of_row(offsetof(ThreadFrame, z));

  if (has_work) {
    for_each_piece([&](Piece& piece, Value* begin, function_ref<Value*()> end) {
      ThreadLoop(*this).write(piece, begin, end);
    });
  }
  if (decision_.kind() == Decision::Kind::for_pieces) {
    for_each_piece([&](Piece& piece, Value* begin, function_ref<Value*()> end) {
      IRBuilder<> after(at_.GetInsertBlock());
      Value* const state = decision_.write(after, [&](Value* test) { return piece.first(test); });
      // One store, from which the executor's load of the whole run can be forwarded.
      Value* packed = begin;
      for (const auto& [part, offset] : {std::pair{end(), offsetof(Run, end)},
                                         {run_.row, offsetof(Run, row)},
                                         {after.CreateZExt(state, word), offsetof(Run, next)}}) {
        packed = after.CreateOr(packed, after.CreateShl(part, 8 * offset));
      }
      Value* const count = after.CreateLoad(after.getInt32Ty(), piece_count);
      after.CreateStore(packed, in_threads(after, offsetof(ThreadFrame, pieces), word,
                                           after.CreateZExt(count, word)));
      after.CreateStore(after.CreateAdd(count, after.getInt32(1)), piece_count);
    });
  }

  Value* const next = at_.CreateAdd(number, at_.getInt64(1), "", true, true);
  number->addIncoming(at_.getInt64(0), before);
  number->addIncoming(next, at_.GetInsertBlock());
  BasicBlock* const after = new_block();
  at_.CreateCondBr(at_.CreateICmpULT(next, function_->getArg(3)), top, after)
      ->setMetadata(LLVMContext::MD_loop, loop_hints(at_.getContext(), 1));
  at_.SetInsertPoint(after);
}

/// `write_piece` asks the piece for values, and only then where it ends.
void RegionWriter::for_each_piece(WritePiece write_piece) {
  BasicBlock* const before = at_.GetInsertBlock();
  BasicBlock* const top = new_block();
  at_.CreateBr(top);
  at_.SetInsertPoint(top);
  IRBuilder<> measure(top);
  PHINode* const begin = measure.CreatePHI(measure.getInt64Ty(), 2);
  begin->addIncoming(run_.begin, before);
  Value* const others = measure.CreateAdd(run_.end, measure.CreateNot(begin));
  const auto leaf = [&](Value* value) {
    if (!reads_thread_index(value)) return uniform(value);
    return measure.CreateTrunc(index(measure, value, begin), value->getType(), "", true, true);
  };
  Piece piece(kernel_.strides, measure, leaf, others);

  Value* end = run_.end;
  write_piece(piece, begin, [&] {
    if (piece.others() != others) {
      Value* const last = measure.CreateAdd(begin, piece.others(), "", true, true);
      end = measure.CreateAdd(last, measure.getInt64(1), "", true, true);
    }
    return end;
  });
  if (end == run_.end) return;
  begin->addIncoming(end, at_.GetInsertBlock());
  BasicBlock* const after = new_block();
  at_.CreateCondBr(at_.CreateICmpULT(end, run_.end), top, after)
      ->setMetadata(LLVMContext::MD_loop, loop_hints(at_.getContext(), 1));
  at_.SetInsertPoint(after);
}

void RegionWriter::store_uniform(IRBuilder<>& at, const Value* slot, Value* value) {
  at.CreateStore(to_stored(at, value), in_block(at, kernel_.frame.slot_of(slot)));
}

/// A phi's slot is stored even if no thread goes to it. None has a use for the old value.
void RegionWriter::store_uniforms() {
  for (BasicBlock* const block : body_.blocks()) {
    for (Instruction& value : *block) {
      if (!isa<PHINode>(value) && kernel_.frame.has_slot(&value))
        store_uniform(at_, &value, uniform(&value));
    }
    for (const BasicBlock* const next : successors(block)) {
      if (!body_.is_left_for(next)) continue;
      for (const PHINode& phi : next->phis()) {
        if (kernel_.uniformity.is_uniform(&phi))
          store_uniform(at_, &phi, uniform(phi.getIncomingValueForBlock(block)));
      }
    }
  }
}

}  // namespace primjit::detail::loops
