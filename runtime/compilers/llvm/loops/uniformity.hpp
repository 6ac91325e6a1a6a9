// Finds the values that are *uniform*: the same in all threads that go through a region together.
// Those are computed once, ahead of the region's loop, and kept once.
//
// The method is that of divergence analysis for GPUs. Everything is uniform until shown otherwise.
// The thread's index varies, and so does what is computed from a varying value, and so does a phi
// at which threads meet after a varying branch has parted them.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "runtime/compilers/llvm/loops/flow.hpp"

namespace primjit::detail::loops {

class Regions;

/// Whether it can be computed anywhere. A division needs `clone_anywhere` for that.
bool is_pure(const Instruction& instruction);

/// Copies a pure instruction to where its thread might not have run it.
Instruction* clone_anywhere(IRBuilder<>& at, const Instruction& instruction,
                            function_ref<Value*(Value*)> operand);

class Uniformity {
 public:
  /// Without `regions` it finds what would be uniform if each block were a region.
  Uniformity(const Flow& flow, const Regions* regions);

  bool is_uniform(const Value* value) const { return !varying_.contains(value); }

  /// If the block ends in a uniform test for a trap, which no effect precedes in its region: the
  /// successor that does not trap. Otherwise null.
  const BasicBlock* after_early_test(const BasicBlock* block) const {
    return early_tests_.lookup(block);
  }

 private:
  void sweep();
  bool varies(const Instruction& instruction, bool is_early) const;
  bool varies_by_edge(const BasicBlock* block) const;
  void find_joins(const BasicBlock* branch);

  const Flow& flow_;
  const Regions* regions_;
  DenseSet<const Value*> varying_;
  /// The blocks that threads may reach by different edges, or in different rounds of a loop.
  DenseSet<const BasicBlock*> joins_;
  DenseMap<const BasicBlock*, const BasicBlock*> early_tests_;
};

}  // namespace primjit::detail::loops
