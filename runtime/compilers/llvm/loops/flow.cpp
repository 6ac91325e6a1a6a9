#include "runtime/compilers/llvm/loops/flow.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>

namespace primjit::detail::loops {
namespace {

/// Appends the blocks of `loop`, or of the whole function, from a reverse post-order.
void add_in_order(Flow& flow, ArrayRef<BasicBlock*> blocks, const Loop* loop) {
  for (BasicBlock* const block : blocks) {
    const Loop* const own = flow.loops.getLoopFor(block);
    if (own == loop) {
      flow.position[block] = static_cast<unsigned>(flow.order.size());
      flow.order.push_back(block);
    } else if (own != nullptr && own->getHeader() == block && own->getParentLoop() == loop) {
      add_in_order(flow, blocks, own);
    }
  }
}

}  // namespace

Flow::Flow(Function& kernel) : function(kernel), dominators(kernel), loops(dominators) {
  const ReversePostOrderTraversal<Function*> traversal(&kernel);
  add_in_order(*this, std::vector<BasicBlock*>(traversal.begin(), traversal.end()), nullptr);
}

bool only_returns(const BasicBlock* block) { return isa<ReturnInst>(*block->getFirstNonPHIIt()); }

const CallInst* trap_of(const BasicBlock* block) {
  const Instruction* const last = block->getTerminator()->getPrevNode();
  return isa<UnreachableInst>(block->getTerminator()) && last != nullptr &&
                 hook_of(last) == Hook::trap
             ? cast<CallInst>(last)
             : nullptr;
}

CallInst* wait_of(BasicBlock* block) {
  Instruction* const first = &*block->getFirstNonPHIIt();
  return is_wait(first) ? cast<CallInst>(first) : nullptr;
}

}  // namespace primjit::detail::loops
