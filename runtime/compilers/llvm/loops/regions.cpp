#include "runtime/compilers/llvm/loops/regions.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compilers/llvm/loops/strides.hpp"

namespace primjit::detail::loops {
namespace {

/// A region takes as long to compile as a hundred instructions or so, and so many take half as long
/// as all else does.
std::size_t affordable_regions(const Function& kernel) {
  return 12 + kernel.getInstructionCount() / 200;
}

bool has_wait(const Loop& loop) { return any_of(loop.blocks(), wait_of); }

/// The condition of the branch that the block ends with, or null.
const Value* condition_of(const BasicBlock* block) {
  const auto* const branch = dyn_cast<BranchInst>(block->getTerminator());
  return branch != nullptr && branch->isConditional() ? branch->getCondition() : nullptr;
}

/// Whether the threads had better run each round of the loop together. They had if neighbours then
/// touch adjacent memory, as in a grid-stride loop, or if it only computes.
bool gains_from_cut(const Flow& flow, const Loop& loop, const Strides& strides) {
  SmallVector<Loop::Edge> exits;
  loop.getExitEdges(exits);
  const bool ends_together = all_of(exits, [&](const Loop::Edge& exit) {
    const Value* const condition = condition_of(exit.first);
    return trap_of(exit.second) != nullptr || (condition != nullptr && strides.of(condition));
  });
  if (exits.empty() || !ends_together) return false;

  int adjacent = 0, scattered = 0;
  for (const BasicBlock* const block : loop.blocks()) {
    if (flow.loops.getLoopFor(block) != &loop) continue;
    for (const Instruction& instruction : *block) {
      const Value* address = getLoadStorePointerOperand(&instruction);
      if (const auto* const copy = dyn_cast<MemTransferInst>(&instruction))
        address = copy->getRawSource();
      if (address == nullptr) continue;
      const std::optional<std::int64_t> stride = strides.of(address);
      if (!stride || *stride < -32 || *stride > 32) {
        ++scattered;
      } else if (*stride != 0) {
        ++adjacent;
      }
    }
  }
  if (adjacent != 0) return adjacent >= scattered;
  return scattered == 0 && loop.isInnermost() && can_vectorise(loop.getBlocks());
}

}  // namespace

bool can_vectorise(ArrayRef<BasicBlock*> blocks) {
  return all_of(blocks, [](const BasicBlock* block) {
    return all_of(*block, [](const Instruction& instruction) {
      if (isa<LoadInst, StoreInst>(instruction))
        return !instruction.isAtomic() && !instruction.isVolatile();
      return !instruction.mayReadOrWriteMemory() || hook_of(&instruction) != Hook::none;
    });
  });
}

Regions::Regions(const Flow& flow) : flow_(flow) {
  for (BasicBlock* const block : flow.order) {
    if (block->isEntryBlock() || wait_of(block) != nullptr) cut_at(block);
  }
  settle();
  if (welcomes_cuts()) {
    const Uniformity uniformity(flow, nullptr);
    const Strides strides(flow, uniformity);
    cut_loops(strides);
    cut_guarded_work(strides);
  }
  number_states();
  choose_vectorised();
}

void Regions::settle() {
  while (!partition()) {
  }
}

/// The first few cuts for speed are made in any case, and the others while they are affordable.
void Regions::cut_if_affordable(const BasicBlock* block) {
  constexpr int free_cuts = 2;
  if (is_head(block)) return;
  const auto functions =
      regions_.size() + static_cast<std::size_t>(count_if(
                            regions_, [](auto& region) { return region.whole_loop != nullptr; }));
  if (++cuts_for_speed_ > free_cuts && functions + 2 > affordable_regions(flow_.function)) return;
  cut_at(block);
  settle();
}

void Regions::cut_at(const BasicBlock* block) {
  if (!heads_.insert(block).second) return;
  const Loop* loop = flow_.loops.getLoopFor(block);
  if (loop == nullptr) return;
  if (loop->getHeader() != block) return cut_at(loop->getHeader());
  SmallVector<BasicBlock*> exits;
  loop->getExitBlocks(exits);
  for (const BasicBlock* const exit : exits) {
    if (!is_dead_end(exit)) cut_at(exit);
  }
  if (loop->getParentLoop() != nullptr) cut_at(loop->getParentLoop()->getHeader());
}

/// A cut would mix up what the threads print, and would need a large local array for each.
bool Regions::welcomes_cuts() const {
  std::uint64_t local_bytes = 0;
  for (const Instruction& instruction : instructions(flow_.function)) {
    if (const auto* const variable = dyn_cast<AllocaInst>(&instruction))
      local_bytes += variable->getAllocationSize(variable->getDataLayout())->getFixedValue();
  }
  const Module& module = *flow_.function.getParent();
  return local_bytes <= 1024 && none_of(std::array{"printf", "puts", "putchar"}, [&](auto name) {
           return module.getFunction(name) != nullptr && !module.getFunction(name)->use_empty();
         });
}

void Regions::cut_loops(const Strides& strides) {
  // The deepest are likely to be the hottest.
  SmallVector<Loop*, 4> loops = flow_.loops.getLoopsInPreorder();
  stable_sort(loops, [](Loop* a, Loop* b) { return a->getLoopDepth() > b->getLoopDepth(); });
  for (const Loop* const loop : loops) {
    if (gains_from_cut(flow_, *loop, strides)) cut_if_affordable(loop->getHeader());
  }
}

/// Under a condition a vector's store is slow, and the threads that fail it would still take time.
/// If the condition has a stride, a region of its own gets only the threads that pass.
void Regions::cut_guarded_work(const Strides& strides) {
  const auto is_in_uncut_loop = [&](const BasicBlock* block) {
    const Loop* const loop = flow_.loops.getLoopFor(block);
    return loop != nullptr && !is_cut(loop);
  };
  const auto is_guard = [&](const BasicBlock* block) {
    const Value* const condition = condition_of(block);
    return condition != nullptr && strides.of(condition) && !is_in_uncut_loop(block) &&
           none_of(successors(block), trap_of);
  };
  // The blocks that write memory, or that dominate one in their region that does.
  DenseSet<const BasicBlock*> writers;
  std::vector<const BasicBlock*> guarded;
  for (const BasicBlock* const block : reverse(flow_.order)) {
    if (is_head(block) || is_dead_end(block)) continue;
    if (!writers.contains(block) && none_of(*block, std::mem_fn(&Instruction::mayWriteToMemory)))
      continue;
    if (all_of(predecessors(block), is_guard)) {
      guarded.push_back(block);
    } else {
      writers.insert(flow_.dominators.getNode(block)->getIDom()->getBlock());
    }
  }
  std::ranges::reverse(guarded);
  stable_sort(guarded, [&](const BasicBlock* a, const BasicBlock* b) {
    return flow_.loops.getLoopDepth(a) > flow_.loops.getLoopDepth(b);
  });
  for (const BasicBlock* const block : guarded) cut_if_affordable(block);
}

/// Returns false if it has had to cut a loop, and so must start again.
bool Regions::partition() {
  regions_.clear();
  for (BasicBlock* const block : flow_.order) {
    if (only_returns(block) && !block->isEntryBlock()) continue;
    SmallDenseSet<unsigned> sources;
    for (const BasicBlock* const from : predecessors(block)) {
      if (!flow_.repeats(from, block)) sources.insert(places_.lookup(from));
    }
    if (!is_head(block) && sources.size() > 1) {
      const std::size_t before = heads_.size();
      cut_at(block);
      if (heads_.size() > before + 1) return false;
    }
    if (is_head(block)) regions_.push_back({{}, static_cast<unsigned>(regions_.size())});
    const unsigned place = is_head(block) ? regions_.back().position : *sources.begin();
    places_[block] = place;
    regions_[place].blocks.push_back(block);
  }
  for (const Loop* const loop : flow_.loops.getLoopsInPreorder()) {
    if (is_cut(loop) && !has_wait(*loop))
      regions_[places_.lookup(loop->getHeader())].whole_loop = loop;
  }
  return true;
}

/// Vectorising doubles a region's time to compile, so it is for those that run most.
void Regions::choose_vectorised() {
  const auto weight = [&](const Region* region) {
    std::size_t accesses = 0;
    for (const BasicBlock* const block : region->blocks)
      accesses += static_cast<std::size_t>(count_if(*block, IsaPred<LoadInst, StoreInst>));
    return std::pair(flow_.loops.getLoopDepth(region->head()), accesses);
  };
  std::vector<Region*> best;
  for (Region& region : regions_) best.push_back(&region);
  stable_sort(best, [&](const Region* a, const Region* b) { return weight(a) > weight(b); });
  for (Region* const region : ArrayRef(best).take_front(affordable_regions(flow_.function) + 4))
    region->is_worth_vectorising = true;
}

/// Regions that lead to no wait go first: a barrier opens only once their threads have exited.
void Regions::number_states() {
  DenseSet<const BasicBlock*> before_waits;
  std::vector<BasicBlock*> found;
  copy_if(flow_.order, std::back_inserter(found), wait_of);
  while (!found.empty()) {
    BasicBlock* const block = found.back();
    found.pop_back();
    if (before_waits.insert(block).second) append_range(found, predecessors(block));
  }
  State next = 0;
  for (const bool waits : {false, true}) {
    for (Region& region : regions_) {
      if (before_waits.contains(region.head()) == waits) region.state = next++;
    }
  }
}

}  // namespace primjit::detail::loops
