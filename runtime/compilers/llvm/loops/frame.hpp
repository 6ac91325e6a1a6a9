// Gives a place in memory to what one region leaves for another.
#pragma once

#include "runtime/compilers/llvm/loops/regions.hpp"
#include "runtime/compilers/llvm/loops/strides.hpp"

namespace primjit::detail::loops {

/// The type in which a value of `type` is kept. LLVM vectorises no array of bits.
Type* stored_type(Type* type);

class Frame {
 public:
  Frame(const Flow& flow, const Regions& regions, const Strides& strides);

  /// Where a varying value's array starts in the `ThreadFrame`; nothing if it needs none.
  std::optional<std::size_t> array_of(const Value* value) const { return find(arrays_, value); }

  /// Where a local variable is among a thread's locals. Nothing if only one call of a region's
  /// function uses it, which then has it on its stack.
  std::optional<std::size_t> local_of(const Value* value) const { return find(locals_, value); }

  /// Where a uniform value is in the `BlockFrame`. It gets a place when this is first called.
  std::size_t slot_of(const Value* value);
  bool has_slot(const Value* value) const { return slots_.contains(value); }

  std::size_t block_bytes() const { return alignTo(block_bytes_, sizeof(BlockFrame)); }
  std::size_t thread_bytes() const { return thread_bytes_; }
  std::size_t local_bytes() const { return alignTo(local_bytes_, local_alignment_); }
  Align local_alignment() const { return local_alignment_; }

 private:
  using Offsets = DenseMap<const Value*, std::size_t>;
  /// The positions of the first and the last region that need a value.
  struct Lifetime {
    const Value* value;
    unsigned first;
    unsigned last;
  };

  static std::optional<std::size_t> find(const Offsets& offsets, const Value* value) {
    return offsets.contains(value) ? std::optional(offsets.lookup(value)) : std::nullopt;
  }
  std::optional<Lifetime> lifetime_of(const Instruction& value) const;
  void place_arrays(std::vector<Lifetime> lifetimes);
  void place_local(AllocaInst& variable);

  const Flow& flow_;
  const Regions& regions_;
  Offsets arrays_, locals_, slots_;
  std::size_t block_bytes_ = sizeof(BlockFrame);
  std::size_t thread_bytes_ = sizeof(ThreadFrame);
  std::size_t local_bytes_ = 0;
  Align local_alignment_;
};

}  // namespace primjit::detail::loops
