// Cuts a kernel into regions: parts with one entry, the *head*, that become loops over threads.
//
// A region must start at each wait. Other cuts are for speed: they make a loop's rounds run for all
// threads together, or take a store out from under a bounds check. Two rules add the rest. A block
// that is reached from several regions is a head, so no code is copied. And if a loop has a head in
// it, its start and its exits are heads, so all threads in it are in the same round.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "runtime/compilers/llvm/loops/flow.hpp"

namespace primjit::detail::loops {

class Strides;

struct Region {
  /// In the flow's order, and so the head is first.
  std::vector<BasicBlock*> blocks;
  /// Its place among the regions in that order.
  unsigned position = 0;
  State state = 0;
  /// The loop that it starts, if no thread waits in that.
  const Loop* whole_loop = nullptr;
  bool is_worth_vectorising = false;

  BasicBlock* head() const { return blocks.front(); }
};

/// Whether LLVM could vectorise a loop that has these blocks.
bool can_vectorise(ArrayRef<BasicBlock*> blocks);

class Regions {
 public:
  explicit Regions(const Flow& flow);

  /// In the flow's order.
  const std::vector<Region>& all() const { return regions_; }
  bool is_head(const BasicBlock* block) const { return heads_.contains(block); }
  bool is_cut(const Loop* loop) const { return is_head(loop->getHeader()); }
  /// A block that only returns is in none, unless it is the kernel's first.
  const Region& of(const BasicBlock* block) const { return regions_[places_.lookup(block)]; }
  /// The state of a thread that leaves its region for `block`.
  State state_at(const BasicBlock* block) const {
    return only_returns(block) ? exited : of(block).state;
  }

 private:
  void cut_at(const BasicBlock* block);
  void cut_if_affordable(const BasicBlock* block);
  bool welcomes_cuts() const;
  void cut_loops(const Strides& strides);
  void cut_guarded_work(const Strides& strides);
  void settle();
  bool partition();
  void choose_vectorised();
  void number_states();

  const Flow& flow_;
  DenseSet<const BasicBlock*> heads_;
  int cuts_for_speed_ = 0;
  std::vector<Region> regions_;
  DenseMap<const BasicBlock*, unsigned> places_;
};

}  // namespace primjit::detail::loops
