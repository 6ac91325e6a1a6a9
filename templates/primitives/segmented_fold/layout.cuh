// What the host and the kernels of the segmented folds agree on. Both compile this file.
#pragma once

#include <primjit/grid/layout.cuh>

namespace primjit::abi {

struct SegmentFoldTuning {
  /// Whether it is a scan, whether an argmin or argmax, and whether the latter.
  int scans;
  int locates;
  int greatest;
  /// Whether the user's code mentions `pj_segment` or `pj_position`.
  int sees_segments;
  int on_cpu;
  /// The forms of segments that `sweep_segments` may meet.
  int by_size;
  int by_offsets;
  int with_ends;

  /// On a GPU: the lanes of a warp, how many chunks each thread has in flight, and how many lanes'
  /// chunks make a cache line.
  int warp_size;
  int rounds;
  int line_lanes;
  /// How many adjacent columns a thread takes.
  int column_chunk;
  /// The items of one access to the tile in shared memory.
  int run_chunk;
  /// On the CPU: whether the user's code may ask where an item is, by `i` or `pj_segment`.
  int sees_places;
  /// On the CPU: whether segments by size may be rows, and whether columns.
  int by_rows;
  int by_columns;
  /// On the CPU: whether the items are the bytes of one contiguous input.
  int loads_plainly;
};

/// An upper bound on the value that argmin and argmax fold: a rank and a position.
inline constexpr ItemLayout extremum_layout{16, 8};

/// What a segment costs apart from its items, in units of the cost of one item.
inline constexpr long segment_overhead = 4;

/// The segment that continues past the end of a block's share. Of several columns, it is the first.
struct Crossing {
  /// Negative if there is none.
  long segment;
  /// The block in whose share it begins.
  long first_block;
};

/// How a GPU's threads form teams, each for a row or a band of columns.
struct AxisShape {
  /// A team has `1 << team_bits` threads in a block, in levels of `1 << lane_bits` lanes.
  short team_bits;
  short lane_bits;
  /// The blocks of a team. If there are several, it has all their threads.
  int blocks;
  /// The bands of one slab.
  long bands;
};

struct SegmentStep {
  long segments;
  /// The least work that a block takes. If the segments are columns, it is a number of rows. For a
  /// GPU's rows, it is the items of a level, or in a scan the chunks of a block.
  long share;

  /// With `ends`, the segments form `groups` of `group_size`. This has the work before each group,
  /// and then the total. It starts out zeroed.
  long* work_before;
  long groups;
  long group_size;

  /// These three are null if no segment spans two blocks. `crossings` has an entry for each block,
  /// and the other two have `width` entries for each.
  Crossing* crossings;
  /// The fold of the block's part of the segment that continues into the next block.
  void* tails;
  /// For the segment that continues from the previous block: the fold of this block's part or, in a
  /// scan, of all earlier parts.
  void* heads;
  /// For a scan: whether this launch only makes the tails.
  int tails_only;

  /// Among how many blocks a column is shared, or among how many levels a GPU's row.
  int parts;
  /// On the CPU: how many columns are worked on together, and how far a block moves on from one
  /// such batch to its next.
  int width;
  long leap;

  /// On a GPU, along an axis.
  AxisShape axis;
  long first_block;
};

/// Of the `TileStates` that a reduce has for each row of several blocks.
constexpr long row_words(long blocks, long fold) { return 1 + blocks * slot_words(fold); }

constexpr long row_shared_bytes(BlockShape block, long fold) {
  return shared_bytes(block.warps() * fold, fold, sizeof(long));
}

constexpr long column_shared_bytes(long threads, int chunk, long fold, bool scans) {
  return shared_bytes(threads * chunk * fold, scans ? threads * chunk * fold : 1);
}

/// The tile has items of `item` bytes, which are folded into values of the layout `fold`.
constexpr long segmented_shared_bytes(BlockShape block, long item, ItemLayout fold, bool scans) {
  const long pieces =
      shared_bytes(block.capacity() * item, block.capacity() * 2, block.threads * fold.size,
                   (scans ? block.threads : 1) * fold.size, block.warps() * fold.after_integer(4));
  const long batch = shared_bytes(24L * block.threads + 20, block.warps() * 8);
  // On AMD, `barrier_count` has a word for each warp of the largest block.
  return pieces + batch + 4L * (1024 / block.warp_size);
}

}  // namespace primjit::abi
