#include "runtime/compilers/llvm/loops/strides.hpp"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <bit>

namespace primjit::detail::loops {
namespace {

/// Shorter pieces cost more than they gain.
constexpr std::uint64_t shortest_piece = 16;
/// How deep a value may be to be recomputed, with a stride and without.
constexpr unsigned deepest_with_stride = 48;
constexpr unsigned deepest_without = 5;

std::uint64_t magnitude(std::int64_t stride) {
  return stride < 0 ? 0 - static_cast<std::uint64_t>(stride) : static_cast<std::uint64_t>(stride);
}

/// What a mask or a shift to the right does to a value with a positive stride.
struct BitField {
  /// It looks at the carry out of so many low bits, so a piece ends before there is one.
  unsigned low_bits;
  std::int64_t stride;
};

BitField bit_field(const Instruction& instruction, std::int64_t stride) {
  const unsigned width = instruction.getType()->getIntegerBitWidth();
  const std::uint64_t constant = cast<ConstantInt>(instruction.getOperand(1))->getZExtValue();
  // These bits are the same in all threads.
  const auto fixed = static_cast<unsigned>(std::countr_zero(magnitude(stride)));
  if (instruction.getOpcode() != Instruction::And) {
    const auto shift = static_cast<unsigned>(std::min<std::uint64_t>(constant, width));
    return shift <= fixed ? BitField{width, stride >> shift} : BitField{shift, 0};
  }
  const std::uint64_t mask = constant >> fixed;
  const bool keeps = mask % 2 != 0;
  const auto alike = static_cast<unsigned>(keeps ? std::countr_one(mask) : std::countr_zero(mask));
  return {std::min(fixed + alike, width), keeps ? stride : 0};
}

bool is_sum(const Instruction& instruction) {
  const auto* const either = dyn_cast<PossiblyDisjointInst>(&instruction);
  return instruction.getOpcode() == Instruction::Add || (either != nullptr && either->isDisjoint());
}

}  // namespace

Strides::Strides(const Flow& flow, const Uniformity& uniformity) : uniformity_(uniformity) {
  for (const BasicBlock* const block : flow.order) {
    for (const Instruction& instruction : *block) {
      if (!is_uniform(&instruction) && is_pure(instruction)) visit(instruction);
    }
  }
}

std::optional<std::int64_t> Strides::of(const Value* value) const {
  return is_uniform(value) ? 0 : facts_.lookup(value).stride;
}

void Strides::visit(const Instruction& instruction) {
  unsigned depth = 1;
  bool all_have_strides = true;
  for (const Value* const operand : instruction.operands()) {
    if (!is_uniform(operand) && !is_recomputed(operand)) return;
    depth = std::max(depth, facts_.lookup(operand).depth + 1);
    all_have_strides = all_have_strides && of(operand).has_value();
  }
  Facts facts = all_have_strides ? derive(instruction) : Facts{};
  facts.depth = depth;
  if (Type* const type = instruction.getType(); facts.stride && type->isIntegerTy())
    facts.stride = SignExtend64(static_cast<std::uint64_t>(*facts.stride),
                                std::min(type->getIntegerBitWidth(), 64U));
  if (facts.stride
          ? depth <= deepest_with_stride
          : depth <= deepest_without && !instruction.isIntDivRem() && !isa<CallInst>(instruction)) {
    facts_[&instruction] = facts;
  }
}

/// All operands have strides. Sums and products wrap around, and so do their strides.
Strides::Facts Strides::derive(const Instruction& instruction) const {
  if (const std::optional<std::size_t> member = member_read_by(&instruction)) {
    const std::size_t part = *member - offsetof(abi::SimState, thread);
    return {part == offsetof(abi::SimPlace, x) || part == offsetof(abi::SimPlace, flat) ? 1 : 0};
  }
  const auto stride_of = [&](const Value* value) { return static_cast<std::uint64_t>(*of(value)); };
  const auto linear = [](std::uint64_t stride) { return Facts{static_cast<std::int64_t>(stride)}; };
  if (all_of(instruction.operands(), [&](const Value* value) { return stride_of(value) == 0; }))
    return linear(0);

  if (const auto* const address = dyn_cast<GetElementPtrInst>(&instruction)) {
    if (!address->getType()->isPointerTy()) return {};
    std::uint64_t stride = stride_of(address->getPointerOperand());
    for (auto index = gep_type_begin(address); index != gep_type_end(address); ++index) {
      const std::uint64_t step = stride_of(index.getOperand());
      if (step == 0) continue;
      if (!index.getOperand()->getType()->isIntegerTy(64)) return {};
      stride += step * index.getSequentialElementStride(address->getDataLayout()).getFixedValue();
    }
    return linear(stride);
  }

  const auto is_word = [](const Value* value) {
    return value->getType()->isIntegerTy() && value->getType()->getIntegerBitWidth() >= 16 &&
           value->getType()->getIntegerBitWidth() <= 64;
  };
  const Value* const left = instruction.getOperand(0);
  if (!is_word(left) || !(is_word(&instruction) || isa<ICmpInst>(instruction))) return {};
  const std::int64_t stride = *of(left);
  if (isa<TruncInst, FreezeInst>(instruction)) return {stride};
  if (isa<ZExtInst, SExtInst>(instruction)) return {stride, !reads_thread_index(left)};
  if (!isa<BinaryOperator, ICmpInst, MinMaxIntrinsic>(instruction)) return {};

  const Value* const right = instruction.getOperand(1);
  if (is_sum(instruction)) return linear(stride_of(left) + stride_of(right));
  if (instruction.getOpcode() == Instruction::Sub)
    return linear(stride_of(left) - stride_of(right));
  if (stride != 0 && *of(right) != 0) return {};
  if (isa<ICmpInst>(instruction)) return {0, true};
  const auto* const constant = dyn_cast<ConstantInt>(right);
  if (isa<MinMaxIntrinsic>(instruction)) {
    // Each thread that is clamped is a piece, which is fine at the edge of an array.
    if (constant != nullptr && constant->getSExtValue() > 0) return {};
    return {stride + *of(right), true};
  }
  if (instruction.isIntDivRem()) {
    if (stride <= 0 ||
        (constant != nullptr && constant->getZExtValue() / magnitude(stride) < shortest_piece)) {
      return {};
    }
    const unsigned operation = instruction.getOpcode();
    return {operation == Instruction::URem || operation == Instruction::SRem ? stride : 0, true};
  }
  if (constant == nullptr) return {};
  switch (instruction.getOpcode()) {
    case Instruction::Mul:
      return linear(stride_of(left) * constant->getZExtValue());
    case Instruction::Shl:
      return linear(stride_of(left) << constant->getLimitedValue(63));
    case Instruction::Xor:
      return constant->isMinusOne() ? linear(0 - stride_of(left)) : Facts{};
    case Instruction::And:
    case Instruction::LShr:
    case Instruction::AShr: {
      if (stride < 0) return {};
      const BitField field = bit_field(instruction, stride);
      if (maxUIntN(field.low_bits) / magnitude(stride) < shortest_piece - 1) return {};
      return {field.stride, true};
    }
    default:
      return {};
  }
}

Value* Piece::first(Value* value) {
  if (strides_.is_uniform(value) || reads_thread_index(value)) return leaf_(value);
  if (Value* const found = known(value)) return found;
  auto& instruction = *cast<Instruction>(value);
  // The first thread may not be one that computes the value, so it must keep no promise about it.
  Value* result = nullptr;
  if (is_sum(instruction)) {
    Value* const left = first(instruction.getOperand(0));
    result = at_.CreateAdd(left, first(instruction.getOperand(1)));
  } else {
    Instruction* const copy =
        clone_anywhere(at_, instruction, [&](Value* operand) { return first(operand); });
    copy->dropPoisonGeneratingAnnotations();
    result = copy;
  }
  if (strides_.ends_pieces(value)) shorten_for(instruction);
  return firsts_[value] = result;
}

/// Maps a value to an unsigned one that goes up from thread to thread, and wraps when it does.
Value* Piece::ascending(Value* value, std::int64_t stride, bool has_sign) {
  if (has_sign)
    value = at_.CreateXor(value, APInt::getSignMask(value->getType()->getIntegerBitWidth()));
  return stride < 0 ? at_.CreateNot(value) : value;
}

/// A value with `stride` may move on by `room`.
void Piece::shorten(Value* room, std::int64_t stride) {
  Value* const threads = at_.CreateUDiv(at_.CreateZExt(at_.CreateFreeze(room), at_.getInt64Ty()),
                                        at_.getInt64(magnitude(stride)));
  others_ = at_.CreateBinaryIntrinsic(Intrinsic::umin, others_, threads);
}

/// How far `moving` can go up before `moving PREDICATE bound` may change.
Value* Piece::room_in_comparison(CmpInst::Predicate predicate, Value* moving, Value* bound) {
  Value* last = Constant::getAllOnesValue(moving->getType());
  if (predicate != CmpInst::ICMP_ULT && predicate != CmpInst::ICMP_UGE)
    last = at_.CreateSelect(at_.CreateICmpULE(moving, bound), bound, last);
  if (predicate != CmpInst::ICMP_ULE && predicate != CmpInst::ICMP_UGT) {
    Value* const below = at_.CreateSub(bound, ConstantInt::get(bound->getType(), 1));
    last = at_.CreateSelect(at_.CreateICmpULT(moving, bound), below, last);
  }
  return at_.CreateSub(last, moving);
}

void Piece::shorten_for(Instruction& instruction) {
  // One operand moves, and the other, if there is one, stays the same.
  const unsigned side = strides_.of(instruction.getOperand(0)) == 0 ? 1 : 0;
  const std::int64_t stride = *strides_.of(instruction.getOperand(side));
  Value* moving = first(instruction.getOperand(side));
  if (isa<CastInst>(instruction))
    return shorten(at_.CreateNot(ascending(moving, stride, isa<SExtInst>(instruction))), stride);

  Value* fixed = first(instruction.getOperand(1 - side));
  Value* const zero = Constant::getNullValue(moving->getType());
  Value* room = nullptr;
  if (isa<ICmpInst, MinMaxIntrinsic>(instruction)) {
    const auto* const clamp = dyn_cast<MinMaxIntrinsic>(&instruction);
    CmpInst::Predicate predicate = clamp != nullptr
                                       ? CmpInst::getNonStrictPredicate(clamp->getPredicate())
                                       : cast<ICmpInst>(instruction).getPredicate();
    if ((clamp == nullptr && side == 1) != (stride < 0))
      predicate = CmpInst::getSwappedPredicate(predicate);
    const bool has_sign = CmpInst::isSigned(predicate);
    if (has_sign) predicate = ICmpInst::getUnsignedPredicate(predicate);
    moving = ascending(moving, stride, has_sign);
    fixed = ascending(fixed, stride, has_sign);
    room = room_in_comparison(predicate, moving, fixed);
    if (clamp != nullptr)
      room = at_.CreateSelect(at_.CreateICmp(predicate, moving, fixed), room, zero);
  } else if (instruction.isIntDivRem()) {
    const bool has_sign = instruction.getOpcode() == Instruction::SDiv ||
                          instruction.getOpcode() == Instruction::SRem;
    shorten(at_.CreateNot(ascending(moving, stride, has_sign)), stride);
    fixed = at_.CreateBinaryIntrinsic(Intrinsic::umax, at_.CreateFreeze(fixed),
                                      ConstantInt::get(fixed->getType(), 1));
    room = at_.CreateAdd(fixed, at_.CreateNot(at_.CreateURem(moving, fixed)));
    if (has_sign) room = at_.CreateSelect(at_.CreateIsNeg(at_.CreateOr(moving, fixed)), zero, room);
  } else {
    moving = ascending(moving, stride, instruction.getOpcode() == Instruction::AShr);
    room = at_.CreateAnd(at_.CreateNot(moving), maxUIntN(bit_field(instruction, stride).low_bits));
  }
  shorten(room, stride);
}

namespace {

void separate(PHINode& counter, const Loop& loop, const Strides& strides) {
  Value* const start = counter.getIncomingValueForBlock(loop.getLoopPreheader());
  auto* const next = dyn_cast<Instruction>(counter.getIncomingValueForBlock(loop.getLoopLatch()));
  if (strides.is_uniform(start) || !strides.of(start) || next == nullptr ||
      next->getNumOperands() != 2 || !is_contained(next->operands(), &counter)) {
    return;
  }
  auto* const address = dyn_cast<GetElementPtrInst>(next);
  const unsigned step_operand = next->getOperand(0) == &counter ? 1 : 0;
  Value* const step = next->getOperand(step_operand);
  if ((address == nullptr && next->getOpcode() != Instruction::Add) || !strides.is_uniform(step) ||
      !(address == nullptr ? step->getType()->isIntegerTy() : step->getType()->isIntegerTy(64))) {
    return;
  }

  IRBuilder<> at(&counter);
  PHINode* const moved = at.CreatePHI(step->getType(), 2);
  const auto from_start = [&](Value* distance) {
    return address != nullptr ? at.CreateGEP(address->getSourceElementType(), start, distance)
                              : at.CreateAdd(start, distance);
  };
  at.SetInsertPoint(next);
  Value* const moved_next = at.CreateAdd(moved, step);
  moved->addIncoming(Constant::getNullValue(step->getType()), loop.getLoopPreheader());
  moved->addIncoming(moved_next, loop.getLoopLatch());
  next->replaceAllUsesWith(from_start(moved_next));
  next->eraseFromParent();
  BasicBlock* const header = loop.getHeader();
  at.SetInsertPoint(wait_of(header) != nullptr ? wait_of(header)->getNextNode()
                                               : &*header->getFirstNonPHIIt());
  counter.replaceAllUsesWith(from_start(moved));
  counter.eraseFromParent();
}

}  // namespace

void separate_counters(const Flow& flow) {
  // From the outside in, since an inner loop may start at an outer one's counter.
  std::vector<Loop*> level = flow.loops.getTopLevelLoops();
  while (!level.empty()) {
    const Uniformity uniformity(flow, nullptr);
    const Strides strides(flow, uniformity);
    std::vector<Loop*> inner;
    for (const Loop* const loop : level) {
      for (PHINode& counter : make_early_inc_range(loop->getHeader()->phis()))
        separate(counter, *loop, strides);
      append_range(inner, loop->getSubLoops());
    }
    level = std::move(inner);
  }
}

}  // namespace primjit::detail::loops
