// Writes the function that runs a region. In outline:
//
//     compute the uniform values;
//     for (each run) {
//       for (each piece of the run)
//         for (each thread of the piece) { load its values; the region's code; store its values; }
//       for (each piece of the run) record its next state;
//     }
//     store the uniform values;
//
// region_function.cpp has the outer parts, and thread_loop.cpp the innermost loop.
#pragma once

#include <llvm/ADT/MapVector.h>

#include "runtime/compilers/llvm/loops/decision.hpp"
#include "runtime/compilers/llvm/loops/frame.hpp"

namespace primjit::detail::loops {

/// All that is known of a kernel, which must have been normalised.
struct CutKernel {
  explicit CutKernel(const Flow& of)
      : flow(of),
        regions(flow),
        uniformity(flow, &regions),
        strides(flow, uniformity),
        frame(flow, regions, strides) {}

  const Flow& flow;
  const Regions regions;
  const Uniformity uniformity;
  const Strides strides;
  Frame frame;
};

/// What the executor must do for the region's `wait_of`. The functions are left null.
RegionEntry entry_of(const Region& region);

/// Tells LLVM to leave a loop rolled, and `add_polls` how long it can be.
MDNode* loop_hints(LLVMContext& context, unsigned most_rounds, ArrayRef<Metadata*> more = {});

class RegionWriter {
 public:
  RegionWriter(CutKernel& kernel, const Region& region, bool is_whole_loop);

  /// Write later regions first, since their functions decide which uniform values need slots.
  Function* write();

 private:
  friend class ThreadLoop;

  /// The threads of a run. All are `i64`.
  struct Threads {
    Value *begin, *end, *row;
    /// The flat index of the row's first thread.
    Value* row_start;
    Value *y, *z;
  };
  using WritePiece = function_ref<void(Piece&, Value* begin, function_ref<Value*()> end)>;

  Value* uniform(Value* value);
  /// The part of a thread's index that `read` asks for, as an `i64`.
  Value* index(IRBuilder<>& at, const Value* read, Value* x) const;
  Value* in_block(IRBuilder<>& at, std::size_t offset) const;
  Value* in_threads(IRBuilder<>& at, std::size_t offset, Type* item, Value* index) const;
  void store_uniform(IRBuilder<>& at, const Value* slot, Value* value);
  void leave_trapped(IRBuilder<>& at, Value* reason, Value* text, Value* thread) const;

  BasicBlock* new_block() const;
  void test_early();
  void write_runs(bool has_work);
  void for_each_piece(WritePiece write_piece);
  void store_uniforms();

  CutKernel& kernel_;
  const Body body_;
  const Decision decision_;
  Function* function_ = nullptr;
  /// At the end of the code that runs once, ahead of all loops.
  IRBuilder<> once_;
  IRBuilder<> at_;
  DenseMap<const Value*, Value*> uniforms_;
  Threads run_{};
};

/// The loop over the threads of a piece.
class ThreadLoop {
 public:
  explicit ThreadLoop(RegionWriter& writer);

  /// Whether the threads have anything to do that is not uniform.
  bool has_work() const;
  /// `end` finishes the code that measures the piece.
  void write(Piece& piece, Value* begin, function_ref<Value*()> end);

 private:
  /// What a thread stores on its way to `to`: the offset of each array, and the value.
  SmallVector<std::pair<std::size_t, Value*>> handed_over(const BasicBlock* from,
                                                          BasicBlock* to) const;
  bool is_copied(const Instruction& instruction) const;
  SmallVector<BasicBlock*, 2> successors_of(BasicBlock* block) const;

  Value* own(Value* value);
  Value* derive(Instruction& instruction);
  Value* local(AllocaInst& variable);
  void keep(IRBuilder<>& at, std::size_t array, Value* value);

  void find_strides();
  void copy_instructions(BasicBlock& block);
  void connect(BasicBlock& block);
  BasicBlock* write_exit(const BasicBlock* from, BasicBlock* to);
  void close(Value* end);

  RegionWriter& writer_;
  const CutKernel& kernel_;
  const Body& body_;
  /// Those of the body that a thread can reach once the early tests have passed.
  std::vector<BasicBlock*> blocks_;
  bool is_vectorised_ = false;

  Piece* piece_ = nullptr;
  Value* begin_ = nullptr;
  PHINode* x_ = nullptr;
  Value* flat_ = nullptr;
  /// At the end of the loop's first block, which fetches all that the thread brings along.
  IRBuilder<> top_;
  BasicBlock* latch_ = nullptr;
  DenseMap<const Value*, Value*> copies_;
  /// For each array that the thread stores into, a variable for the value.
  MapVector<std::size_t, AllocaInst*> kept_;
};

/// A value as it is kept in memory, and back.
inline Value* to_stored(IRBuilder<>& at, Value* value) {
  return at.CreateZExt(value, stored_type(value->getType()));
}
inline Value* load_stored(IRBuilder<>& at, Type* type, Value* address) {
  return at.CreateTrunc(at.CreateLoad(stored_type(type), address), type);
}

}  // namespace primjit::detail::loops
