// What the host and the kernels of run_length_decode and batched_copy agree on. Both compile this
// file.
#pragma once

#include <primjit/grid/layout.cuh>

namespace primjit::abi {

/// A GPU copies a destination's aligned words of this size.
inline constexpr int copy_word_bytes = 16;
/// The CPU shares out pages of this size, of the copies that are larger than one.
inline constexpr long copy_page_bytes = 1024;

struct ExpansionTuning {
  /// The least work that a block of the second kernel takes, counted in runs plus outputs.
  int least_share;
  /// How many outputs of run_length_decode go in one wide store.
  int store_items;
  int on_cpu;
};

struct DecodeStep {
  /// How many items the outputs hold.
  long room;
};

struct CopyStep {
  /// Whether `in` and `out` were given. An empty array can be null too.
  bool within_in;
  bool within_out;
};

/// The end of each run of a tile, and the scratch to scan them.
constexpr long expansion_shared_bytes(BlockShape block) {
  return shared_bytes(block.capacity() * 8, block.warps() * 8);
}

}  // namespace primjit::abi
