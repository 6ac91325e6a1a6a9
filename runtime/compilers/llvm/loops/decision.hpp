// Finds out whether the state in which a thread leaves a region follows from its index.
//
// Mostly it does: there is one way out, or the branches that choose among several are uniform or
// have strides. The region's function then need not record a state for each thread.
#pragma once

#include "runtime/compilers/llvm/loops/regions.hpp"
#include "runtime/compilers/llvm/loops/strides.hpp"

namespace primjit::detail::loops {

/// The blocks of the kernel that one function runs: those of a region, or of a whole loop.
class Body {
 public:
  Body(const Flow& flow, const Region& region, bool is_whole_loop);

  ArrayRef<BasicBlock*> blocks() const { return blocks_; }
  BasicBlock* head() const { return blocks_.front(); }
  bool is_whole_loop() const { return is_whole_loop_; }
  bool has(const BasicBlock* block) const { return members_.contains(block); }
  /// Whether a thread that jumps to `block` is done with this function.
  bool is_left_for(const BasicBlock* block) const {
    return !has(block) || (block == head() && !is_whole_loop_);
  }
  bool has_loop() const { return has_loop_; }

 private:
  std::vector<BasicBlock*> blocks_;
  DenseSet<const BasicBlock*> members_;
  bool is_whole_loop_;
  bool has_loop_ = false;
};

class Decision {
 public:
  enum class Kind { uniform, for_pieces, for_threads };

  Decision(const Flow& flow, const Regions& regions, const Strides& strides, const Body& body);

  Kind kind() const { return kind_; }
  /// Computes the state as an `i32`, unless the kind is `for_threads`.
  Value* write(IRBuilder<>& at, function_ref<Value*(Value*)> condition) const;

 private:
  /// Where threads go from some block: to a state, or as a branch decides. With neither, they trap
  /// or loop for ever.
  struct Outcome {
    std::optional<State> state;
    const BranchInst* branch = nullptr;

    bool operator==(const Outcome&) const = default;
  };
  struct Choice {
    const BranchInst* branch;
    Outcome if_true, if_false;
  };

  Kind kind_ = Kind::uniform;
  /// Each refers only to earlier ones.
  std::vector<Choice> choices_;
  Outcome outcome_;
};

}  // namespace primjit::detail::loops
