// The shape of a kernel's control flow, and the order in which the threads of a block go through
// it.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <vector>

#include "runtime/compilers/llvm/loops/hooks.hpp"

namespace primjit::detail::loops {

struct Flow {
  explicit Flow(Function& kernel);

  /// Whether the edge goes back to the start of a loop.
  bool repeats(const BasicBlock* from, const BasicBlock* to) const {
    return position.lookup(to) <= position.lookup(from);
  }

  Function& function;
  DominatorTree dominators;
  LoopInfo loops;
  /// Each block comes after all that lead to it, but by repeating a loop, and the blocks of a loop
  /// are adjacent. So threads that have parted meet again if the earliest always go first.
  std::vector<BasicBlock*> order;
  DenseMap<const BasicBlock*, unsigned> position;
};

/// Whether the block does nothing but return.
bool only_returns(const BasicBlock* block);
/// The call of `Hook::trap` that the block ends with, or null.
const CallInst* trap_of(const BasicBlock* block);
/// Whether a thread that enters the block meets no other again, and leaves no value behind.
inline bool is_dead_end(const BasicBlock* block) {
  return only_returns(block) || trap_of(block) != nullptr;
}
/// The call at the block's start for which `is_wait` holds, or null.
CallInst* wait_of(BasicBlock* block);

}  // namespace primjit::detail::loops
