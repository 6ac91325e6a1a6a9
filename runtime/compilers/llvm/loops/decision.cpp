#include "runtime/compilers/llvm/loops/decision.hpp"

namespace primjit::detail::loops {

Body::Body(const Flow& flow, const Region& region, bool is_whole_loop)
    : blocks_(region.blocks), is_whole_loop_(is_whole_loop) {
  if (is_whole_loop) {
    // With the traps that only this loop leads to.
    const Loop& loop = *region.whole_loop;
    const auto is_inside = [&](const BasicBlock* block) { return loop.contains(block); };
    blocks_.clear();
    copy_if(flow.order, std::back_inserter(blocks_), [&](const BasicBlock* block) {
      return is_inside(block) ||
             (trap_of(block) != nullptr && any_of(predecessors(block), is_inside));
    });
  }
  members_.insert(blocks_.begin(), blocks_.end());
  for (const BasicBlock* const block : blocks_) {
    for (const BasicBlock* const next : successors(block))
      has_loop_ = has_loop_ || (flow.repeats(block, next) && !is_left_for(next));
  }
}

Decision::Decision(const Flow& flow, const Regions& regions, const Strides& strides,
                   const Body& body) {
  DenseMap<const BasicBlock*, Outcome> outcomes;
  for (const BasicBlock* const block : reverse(body.blocks())) {
    SmallVector<Outcome, 2> ways;
    if (isa<ReturnInst>(block->getTerminator())) ways.push_back({exited});
    for (const BasicBlock* const next : successors(block)) {
      // The way back in a loop has no outcome yet, and adds none.
      const Outcome way =
          body.is_left_for(next) ? Outcome{regions.state_at(next)} : outcomes.lookup(next);
      if (way != Outcome{} && !is_contained(ways, way)) ways.push_back(way);
    }
    if (ways.size() <= 1) {
      if (!ways.empty()) outcomes[block] = ways.front();
      continue;
    }
    const auto* const branch = dyn_cast<BranchInst>(block->getTerminator());
    const Loop* const loop = flow.loops.getLoopFor(block);
    if (branch == nullptr || !strides.of(branch->getCondition()) || body.is_whole_loop() ||
        (loop != nullptr && !regions.is_cut(loop))) {
      kind_ = Kind::for_threads;
      return;
    }
    if (!strides.is_uniform(branch->getCondition())) kind_ = Kind::for_pieces;
    choices_.push_back({branch, ways[0], ways[1]});
    outcomes[block] = {std::nullopt, branch};
  }
  outcome_ = outcomes.lookup(body.head());
}

Value* Decision::write(IRBuilder<>& at, function_ref<Value*(Value*)> condition) const {
  DenseMap<const BranchInst*, Value*> chosen;
  const auto state_of = [&](const Outcome& outcome) -> Value* {
    if (outcome.branch != nullptr) return chosen.lookup(outcome.branch);
    return at.getInt32(outcome.state.value_or(exited));
  };
  for (const Choice& choice : choices_) {
    Value* const holds = at.CreateFreeze(condition(choice.branch->getCondition()));
    Value* const state =
        at.CreateSelect(holds, state_of(choice.if_true), state_of(choice.if_false));
    chosen[choice.branch] = state;
  }
  return state_of(outcome_);
}

}  // namespace primjit::detail::loops
