// What the host and the kernels of the segmented sorts and top-k agree on. Both compile this file.
#pragma once

#include <primjit/primitives/sort/layout.cuh>

namespace primjit::abi {

/// The width of a digit of a radix select. A shorter key is one digit.
inline constexpr int select_digit_bits = 11;

/// The bins of a radix select's histogram.
constexpr int select_digits(unsigned long key_bytes) {
  return 1 << (key_bytes == 1 ? 8 : select_digit_bits);
}

/// Besides room for k, a radix select has room for one candidate in so many of a segment's items,
/// in whole tiles. That is twice an even share of a digit, so one histogram is often enough.
inline constexpr long items_per_spare_candidate = 1024;

/// The slots that each thread adds to its team's buffer in a GPU's streaming top-k.
constexpr int candidates_per_thread(unsigned long key_bytes) { return key_bytes > 4 ? 4 : 8; }

/// A CPU's top-k holds twice the wanted items of a tile, and so many more.
inline constexpr int window_slack = 16;

struct SegmentSortTuning {
  SortPayload payload;
  int on_cpu;
  /// A plain top-k is not segmented.
  int segmented;
  int top_k;
  /// The tile of the kernels that sort and merge, which the other kernels need to know too.
  int tile_items;
  /// A short segment takes a multiple of this in a tile: on a GPU, the items of whole threads.
  int granule_items;
  /// The tile of the radix select, or 0 if the binary has none.
  int select_items;
  /// The room of a tile of a transposition.
  int transpose_items;
};

/// Working arrays. Null stands for the caller's own: the inputs or the outputs.
struct SortArrays {
  void* keys;
  void* payload;
};

/// A segment that does not fit one tile.
struct LongSegment {
  long segment;
  /// The index of its first item in the inputs.
  long begin;
  long size;
  /// Where it lies in the working arrays.
  long base;
  unsigned first_tile;
  unsigned tiles;
};

struct LongTotals {
  unsigned long items;
  /// The number of tiles in the high half, and that of segments in the low.
  unsigned long counts;
  unsigned long most_tiles;
};

struct LongList {
  /// Zeroed. Null if no segment can be long.
  LongTotals* totals;
  LongSegment* entries;
  /// If all segments are long and of one size, nothing is listed. Each then has so many tiles, and
  /// so many items of the working arrays.
  unsigned tiles_each;
  long items_each;
};

/// The tasks of a launch of several phases that have been drawn, and those known to be done.
struct PhaseCounts {
  unsigned long drawn;
  unsigned long done;
};

/// What the blocks of a run count.
struct SortCounters {
  LongTotals merging;
  LongTotals selecting;
  unsigned long groups;
  PhaseCounts merges;
};

/// How much of the left run goes before a tile of a merge pass, and before its end.
struct TileSplit {
  long taken[2];
  /// The tile's segment in the list, or -1 if the pass has no use for the tile.
  long entry;
};

/// How far a radix select has come in one segment. It starts as zeros.
struct Selection {
  /// The bits of the k-th key's code that are known, and their values.
  unsigned long decided;
  unsigned long threshold;
  /// How many keys are below the threshold in those bits.
  long below;
  /// How many of those that equal it are kept. 0 until the search has ended.
  long ties;
  /// Where the kept keys go in the working arrays.
  long base;
};

/// The tile of a transposition. `across` by `down` tiles cover one slab of [size, stride], and
/// `count` of them cover all slabs.
struct TransposeShape {
  int columns;
  int rows;
  long across;
  long down;
  long count;
};

/// A launch of a GPU's streaming top-k.
struct StreamShape {
  /// The binary logarithms of a team's threads, and of the most items of a span. The latter is 0
  /// in a run that does not stream.
  int team_bits;
  int span_bits;
  /// The size of a team's buffer, which is a power of two. With 0, the results are extracted from
  /// a single tile.
  int slots;
  /// How many spans each segment has, or 0 if the segments are those of the list `selecting`.
  int parts;
  /// Whether it reads the results of the spans, which are in `odd`.
  bool joins;
  /// Whether it leaves the segments that are longer than a tile to another launch.
  bool skips_long;
};

struct SegmentSortStep {
  long segments;
  /// A top-k's results per segment, and the same rounded up to whole tiles.
  long k;
  long room;
  int tile_items;
  /// The bits that count, and the same as a mask.
  int begin_bit;
  int end_bit;
  unsigned long bit_mask;

  /// What the first pass reads.
  SortArrays source;
  /// What a pass writes if an even, or an odd, number of passes follow it.
  SortArrays even;
  SortArrays odd;
  bool moves_payload;
  /// Whether the segments have been transposed into rows, which the last pass leaves in `even`.
  bool transposed;
  /// Whether long segments go through a radix select before they are sorted.
  bool selects;

  /// Adjacent short segments that share a tile: the first one's number above 16 bits of count.
  /// Null if there are `equal_groups` of `group_segments` each.
  unsigned long* groups;
  unsigned long* group_count;
  long equal_groups;
  long group_segments;
  /// How many threads each segment of a group has, if the segments interleave; or else 0.
  int column_threads;
  /// How many of a top-k's indices the plan sets to -1.
  long unset_indices;

  LongList merging;
  /// On the CPU, where a launch makes one pass: how many tiles each sorted run has.
  long run_tiles;
  /// On a GPU, where one launch makes all passes. The first pass zeroes the counts.
  PhaseCounts* merges;
  TileSplit* splits;

  LongList selecting;
  Selection* selections;
  /// Zeroed: a row of counts for each selection, and after each row the tiles that it has counted.
  unsigned long* histograms;
  /// On a GPU: the least code in each warp's part of each tile.
  void* least_codes;
  /// The lowest bit of this pass's digit.
  int shift;
  StreamShape stream;

  /// A transposition copies `source` to this.
  SortArrays target;
  TransposeShape transpose;

  /// Only on the CPU.
  SampleSort* sample_sort;
  /// Whether adjacent rows can be read and written as one, since no expression tells them apart.
  bool joins_rows;
};

/// For the first pass. Besides its items, each thread describes a piece, in 30 bytes.
constexpr long piece_sort_shared_bytes(BlockShape block, long item) {
  return merge_shared_bytes(block, item, true) +
         shared_bytes(30L * block.threads, block.warps() * 4);
}

}  // namespace primjit::abi
