// What the host and the kernels of the CPU's sample sort agree on. Both compile this file.
#pragma once

#include <primjit/primitives/sort/layout.cuh>

namespace primjit::abi {

/// The items of a tile, by the bytes of a key and its payload. Positions in it have 16 bits.
constexpr int sample_sort_tile(unsigned long item_bytes) {
  return item_bytes <= 8 ? 32768 : item_bytes <= 16 ? 16384 : 8192;
}

/// One thread sorts up to so many tiles' worth of items in its caches.
inline constexpr int cached_tiles = 4;

/// Rows of one size, up to this, are sorted side by side in the lanes of vectors.
inline constexpr int longest_lane_row = 64;

/// The span of a range's keys is cut into so many cells of equal width.
inline constexpr int range_cell_bits = 12;

/// For each cell of a range, and for its end: the share of the keys that go before it, of 65,535.
struct RangeShares {
  unsigned short before[(1 << range_cell_bits) + 1];
};

/// Some adjacent items of a segment that are yet to be sorted among themselves.
struct SortRange {
  long segment;
  /// The index of the segment's first item in the inputs, and in the working arrays.
  long begin;
  long base;
  /// The range's positions in the segment.
  long first;
  long size;
  /// Whether the items are in the working array `last`, and not in the inputs.
  bool in_last;
  /// Whether they are a bucket of an earlier round.
  bool is_bucket;
  /// Whether its sample is in order, so that this round only copies it to `last`.
  bool only_copied;
  /// Whether its cells are equal on a logarithmic scale.
  bool logarithmic;
  /// The codes of a bucket's keys, or else of a sample.
  long least;
  long greatest;

  // The host sets these for a round. Its tiles and buckets are numbered through all its ranges.
  int bucket_bits;
  long first_tile;
  long first_bucket;
};

struct SampleSort {
  /// Working arrays. A round writes its tiles to `other`, and its oversized buckets to `last`.
  void* last_keys;
  void* last_payload;
  void* other_keys;
  void* other_payload;
  /// Whether an item that is in its place in `last` needs no store.
  bool last_is_output;

  /// Kernels add to this stack, and the host takes each round's ranges from it.
  SortRange* pending;
  long pending_count;

  /// The ranges of this round, and the shares of each.
  SortRange* ranges;
  RangeShares* shares;
  long range_count;
  long tiles;
  long buckets;
  /// A row for each tile: where each of its buckets starts, and where the last one ends. The row
  /// of a tile that is only copied starts with whether its keys are out of order.
  unsigned short* starts;
  long row_length;
};

}  // namespace primjit::abi
