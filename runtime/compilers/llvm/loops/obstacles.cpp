#include "runtime/compilers/llvm/loops/obstacles.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace primjit::detail::loops {
namespace {

/// A block may have to finish on fibers, whose stacks have twice as much.
constexpr std::uint64_t most_stack_bytes = 512 << 10;

bool has_large_frame(const Function& function) {
  std::uint64_t bytes = 0;
  for (const Instruction& instruction : instructions(function)) {
    const auto* const variable = dyn_cast<AllocaInst>(&instruction);
    if (variable == nullptr) continue;
    if (!variable->isStaticAlloca()) return true;
    bytes += variable->getAllocationSize(function.getDataLayout())->getFixedValue();
  }
  return bytes > most_stack_bytes;
}

/// Takes away each function that calls none of the others, until only those in cycles are left.
bool has_recursion(SmallPtrSet<Function*, 16> left) {
  while (!left.empty()) {
    const auto leaf = find_if(left, [&](const Function* function) {
      return none_of(instructions(*function), [&](const Instruction& instruction) {
        const auto* const call = dyn_cast<CallBase>(&instruction);
        return call != nullptr && left.contains(call->getCalledFunction());
      });
    });
    if (leaf == left.end()) return true;
    left.erase(*leaf);
  }
  return false;
}

/// Whether it may show a thread what another has written since they last met.
bool polls(const Instruction& instruction) {
  const auto* const call = dyn_cast<CallInst>(&instruction);
  return isa<FenceInst>(instruction) || hook_of(&instruction) == Hook::back_off ||
         (call != nullptr && call->isInlineAsm() && call->mayReadOrWriteMemory()) ||
         ((instruction.isAtomic() || instruction.isVolatile()) && !instruction.use_empty());
}

/// Decides whether a thread may stay in a loop until another thread does something.
class SpinTest {
 public:
  SpinTest(const Flow& flow, const Loop& loop) : flow_(flow), loop_(loop) {}

  bool may_spin() const {
    if (none_of(loop_.blocks(), [](const BasicBlock* block) { return any_of(*block, polls); }))
      return false;
    if (retries_swap() || backs_off_within_block()) return false;
    SmallVector<Loop::Edge> exits;
    loop_.getExitEdges(exits);
    erase_if(exits, [](const Loop::Edge& exit) { return trap_of(exit.second) != nullptr; });
    return exits.empty() || any_of(exits, [&](const Loop::Edge& exit) {
             const auto* const branch = dyn_cast<BranchInst>(exit.first->getTerminator());
             return branch == nullptr || !is_in_every_round(exit.first) ||
                    !is_independent(branch->getCondition());
           });
  }

 private:
  bool is_in_every_round(const BasicBlock* block) const {
    return flow_.dominators.dominates(block, loop_.getLoopLatch());
  }

  /// What `value` will be in the next round, if it is a phi at the loop's start.
  Value* next_of(const Value* value) const {
    const auto* const phi = dyn_cast<PHINode>(value);
    return phi != nullptr && phi->getParent() == loop_.getHeader()
               ? phi->getIncomingValueForBlock(loop_.getLoopLatch())
               : nullptr;
  }

  /// A loop that repeats a compare-and-swap only if it fails, and then expects what it has found,
  /// ends as soon as other threads leave it alone.
  bool retries_swap() const {
    using namespace PatternMatch;
    Value* swap = nullptr;
    BasicBlock *on_success = nullptr, *on_failure = nullptr;
    if (!loop_.isInnermost() ||
        !match(loop_.getLoopLatch()->getTerminator(),
               m_Br(m_ExtractValue<1>(m_Value(swap)), on_success, on_failure)) ||
        loop_.contains(on_success) || !isa<AtomicCmpXchgInst>(swap)) {
      return false;
    }
    Value* const expected = next_of(cast<AtomicCmpXchgInst>(swap)->getCompareOperand());
    return expected != nullptr && match(expected, m_ExtractValue<0>(m_Specific(swap))) &&
           loop_.isLoopInvariant(cast<AtomicCmpXchgInst>(swap)->getPointerOperand());
  }

  /// Only the block's own threads can end such a loop, and they get their turn when it backs off.
  bool backs_off_within_block() const {
    bool backs_off = false;
    for (const BasicBlock* const block : loop_.blocks()) {
      for (const Instruction& instruction : *block) {
        const auto* const load = dyn_cast<LoadInst>(&instruction);
        if (hook_of(&instruction) == Hook::back_off) {
          backs_off = backs_off || is_in_every_round(block);
        } else if (instruction.mayReadOrWriteMemory() &&
                   (load == nullptr || !points_to_shared_memory(load->getPointerOperand()))) {
          return false;
        }
      }
    }
    return backs_off && loop_.isInnermost();
  }

  /// Whether `value` goes up or down by the same amount in each round.
  bool is_counter(const Value* value) const {
    while (isa<ZExtInst, SExtInst, TruncInst>(value)) value = cast<CastInst>(value)->getOperand(0);
    const auto* const sum = dyn_cast<BinaryOperator>(next_of(value) ? next_of(value) : value);
    if (sum == nullptr || sum->getOpcode() != Instruction::Add) return false;
    const Value *const left = sum->getOperand(0), *const right = sum->getOperand(1);
    return (next_of(left) == sum && loop_.isLoopInvariant(right)) ||
           (next_of(right) == sum && loop_.isLoopInvariant(left));
  }

  /// Whether no other thread has a say in the condition of an exit.
  bool is_independent(const Value* condition) const {
    // A counter reaches its bound, even if that is read again in each round.
    const auto* const test = dyn_cast<ICmpInst>(condition);
    const bool counts = test != nullptr && test->isRelational() &&
                        (is_counter(test->getOperand(0)) || is_counter(test->getOperand(1)));
    SetVector<const Value*> sources;
    sources.insert(condition);
    for (std::size_t k = 0; k < sources.size(); ++k) {
      const auto* const source = dyn_cast<Instruction>(sources[k]);
      if (source == nullptr || !loop_.contains(source)) continue;
      if (source->mayReadOrWriteMemory() && !(counts && isa<LoadInst>(source) && !polls(*source)))
        return false;
      // Which way a thread came to a phi may depend on anything.
      if (isa<PHINode>(source) && next_of(source) == nullptr &&
          !(counts && all_of(source->operands(), IsaPred<LoadInst, PHINode>))) {
        return false;
      }
      sources.insert(source->value_op_begin(), source->value_op_end());
    }
    return true;
  }

  const Flow& flow_;
  const Loop& loop_;
};

constexpr const char* large_frame = "its local arrays are very large, or have no fixed size";

}  // namespace

const char* obstacle_in_calls(Module& module, const SmallPtrSetImpl<Function*>& with_hooks) {
  if (module.getNamedGlobal("pj_wants_fibers") != nullptr) return "PRIMJIT_FIBERS is defined";
  if (any_of(module, has_large_frame)) return large_frame;
  if (any_of(with_hooks, [](const Function* function) { return function->hasAddressTaken(); }))
    return "a function that needs to know its thread may be called through a pointer";
  if (has_recursion({with_hooks.begin(), with_hooks.end()}))
    return "a function that needs to know its thread is recursive";
  return nullptr;
}

const char* obstacle_in_body(Function& kernel) {
  constexpr const char* odd_jumps = "it jumps into a loop, or to a computed label";
  if (has_large_frame(kernel)) return large_frame;
  const GlobalVariable* const state = kernel.getParent()->getNamedGlobal("pj_sim");
  for (const Instruction& instruction : instructions(kernel)) {
    if (member_read_by(&instruction) == offsetof(abi::SimState, grid_arrivals))
      return "it may synchronise the grid";
  }
  for (const Instruction& instruction : instructions(kernel)) {
    if (is_contained(instruction.operands(), state) ||
        is_contained(instruction.operands(), kernel.getArg(1))) {
      return "it asks which memory an address is in";
    }
    if (hook_of(&instruction) == Hook::collective && !isa<ConstantInt>(instruction.getOperand(1)))
      return "it chooses a warp operation as it runs";
    if (instruction.isTerminator() &&
        !isa<BranchInst, SwitchInst, ReturnInst, UnreachableInst>(instruction)) {
      return odd_jumps;
    }
  }
  const Flow flow(kernel);
  for (const BasicBlock* const block : flow.order) {
    for (const BasicBlock* const next : successors(block)) {
      if (flow.repeats(block, next) && !flow.dominators.dominates(next, block)) return odd_jumps;
    }
  }
  for (const Loop* const loop : flow.loops.getLoopsInPreorder()) {
    if (!loop->isLoopSimplifyForm()) return odd_jumps;
    if (SpinTest(flow, *loop).may_spin())
      return "a loop may wait for another thread: an atomic or volatile read can decide its end";
  }
  return nullptr;
}

}  // namespace primjit::detail::loops
