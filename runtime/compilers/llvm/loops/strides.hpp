// Finds the values that grow by a constant *stride* from one thread to the next along x.
//
// `blockIdx.x * blockDim.x + threadIdx.x` has the stride 1, and an address computed from it has the
// size of an item. Many values have a stride only for a while: `i % 32` until it wraps, and `i <
// n`, with the stride 0, until it turns false. So a run of threads is cut into *pieces*, within
// which all strides hold. In a piece LLVM sees adjacent addresses, and a bounds check has one
// outcome.
#pragma once

#include "runtime/compilers/llvm/loops/uniformity.hpp"

namespace primjit::detail::loops {

class Strides {
 public:
  Strides(const Flow& flow, const Uniformity& uniformity);

  /// Nothing if it has none, or if it depends on memory that differs between threads.
  std::optional<std::int64_t> of(const Value* value) const;
  /// Whether its stride holds only within a piece.
  bool ends_pieces(const Value* value) const { return facts_.lookup(value).ends_pieces; }
  /// Whether a region that needs this varying value computes it again, from the thread's index.
  bool is_recomputed(const Value* value) const { return facts_.contains(value); }
  bool is_uniform(const Value* value) const { return uniformity_.is_uniform(value); }

 private:
  struct Facts {
    std::optional<std::int64_t> stride;
    bool ends_pieces = false;
    /// The longest chain of instructions that leads to it from the thread's index.
    unsigned depth = 0;
  };

  void visit(const Instruction& instruction);
  Facts derive(const Instruction& instruction) const;

  const Uniformity& uniformity_;
  DenseMap<const Value*, Facts> facts_;
};

/// Writes the code that finds where a piece ends.
class Piece {
 public:
  /// `leaf` gives a uniform value, or a part of the first thread's index. `others` is how many
  /// threads the run has after that one.
  Piece(const Strides& strides, IRBuilder<>& at, function_ref<Value*(Value*)> leaf, Value* others)
      : strides_(strides), at_(at), leaf_(leaf), others_(others) {}

  /// What `value`, which has a stride, is in the first thread. It shortens the piece to where the
  /// stride holds.
  Value* first(Value* value);
  /// The same if it has been asked for, and otherwise null.
  Value* known(const Value* value) const { return firsts_.lookup(value); }
  /// How many threads the piece has after its first.
  Value* others() const { return others_; }

 private:
  void shorten_for(Instruction& instruction);
  Value* room_in_comparison(CmpInst::Predicate predicate, Value* moving, Value* bound);
  Value* ascending(Value* value, std::int64_t stride, bool has_sign);
  void shorten(Value* room, std::int64_t stride);

  const Strides& strides_;
  IRBuilder<>& at_;
  function_ref<Value*(Value*)> leaf_;
  Value* others_;
  DenseMap<const Value*, Value*> firsts_;
};

/// Rewrites each loop counter that starts at a value with a stride, and takes uniform steps, as the
/// sum of that value and a uniform counter. So the `i` of a grid-stride loop keeps its stride.
void separate_counters(const Flow& flow);

}  // namespace primjit::detail::loops
