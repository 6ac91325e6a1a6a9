// What the host and the kernels of select and the primitives by key agree on. Both compile this
// file.
#pragma once

#include <primjit/grid/layout.cuh>

namespace primjit::abi {

struct SelectCpuTuning {
  /// Whether it is a select whose predicate does not name `v`.
  int ignores_items;
};

struct SelectStep {
  /// A zeroed word per predicate, in which `count_parts` adds up; null if that is not launched.
  unsigned long* totals;
  /// Whether an output is one of the inputs.
  bool in_place;
};

/// A slot of `TileStates` for the sizes of so many parts.
constexpr int count_words(int parts) { return parts; }

/// A slot for a `Carry`. A value of up to 8 bytes is packed into two words with the count.
constexpr long carry_words(ItemLayout value) {
  return value.size <= 8 ? 2 : slot_words(value.after_integer(8));
}

/// A `Compaction::Scratch`: each warp has a 16-bit counter for each part and each round of loads.
constexpr long compaction_bytes(BlockShape block, int chunk_items, int parts) {
  return block.warps() * ((block.items / chunk_items * parts + 1) / 2) * 4;
}

/// For select, partition and unique.
constexpr long select_shared_bytes(BlockShape block, int chunk_items, int parts, long value) {
  return shared_bytes(block.items > 1 ? block.capacity() * value : 1,
                      compaction_bytes(block, chunk_items, parts), chain_bytes(8L * parts));
}

/// A `gpu::Heads`.
constexpr long heads_bytes(BlockShape block, int chunk_items) {
  return shared_bytes(compaction_bytes(block, chunk_items, 1), 2 * (block.capacity() + 1));
}

/// For unique by key and run-length encoding.
constexpr long runs_shared_bytes(BlockShape block, int chunk_items) {
  return heads_bytes(block, chunk_items) + chain_bytes(16);
}

/// For reduce and scan by key, which keep the starts of runs in `heads` bytes.
constexpr long keyed_fold_shared_bytes(BlockShape block, ItemLayout value, long heads) {
  return shared_bytes(tile_bytes(block, value.size), heads, block.warps() * value.after_integer(4),
                      chain_bytes(value.after_integer(8)));
}

}  // namespace primjit::abi
