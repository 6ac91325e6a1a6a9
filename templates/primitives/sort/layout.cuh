// What the host and the kernels of the sorts and merge agree on. Both compile this file.
#pragma once

#include <primjit/grid/layout.cuh>

namespace primjit::abi {

inline constexpr int sort_digit_bits = 8;
inline constexpr int sort_digits = 1 << sort_digit_bits;

/// A state of a radix pass's look-back is one word, with a status above a count of so many bits.
inline constexpr int digit_count_bits = 30;

/// A larger value stays where it is while its index goes through the passes, and then moves once.
inline constexpr unsigned long largest_payload = 16;

/// What moves with each key through the passes.
struct SortPayload {
  int exists = 0;
  /// Whether it is the position at which the key started, and not the key's value.
  int indices = 0;
  /// Whether those positions are the result.
  int argsort = 0;
};

/// The kernels that find the splits of a merge have blocks of so many threads, for half as many
/// tiles.
inline constexpr int split_threads = 128;

struct SortTuning {
  SortPayload payload{};
  /// Whether the output is a plain array of the results, with no `store` or conversion.
  int direct_store = 0;
  /// The tile of a merge, if a kernel of its own finds the splits. Otherwise 0.
  int tile_items = 0;
  /// How many blocks must fit a multiprocessor, or 0 to leave that to the compiler.
  int resident_blocks = 0;
};

struct SampleSort;

struct SortStep {
  /// Null for the keys that `load` gives.
  const void* keys;
  /// Null for indices that are still 0, 1, 2, ...
  const void* payload;
  /// Null for what goes to `store`, and for what is not wanted.
  void* keys_out;
  void* payload_out;
  /// The tile at which the launch starts, and how many it has.
  long first_tile;
  long tiles;

  // Merge sort.
  /// How many tiles each sorted run has. A power of two.
  long run_tiles;
  /// For each tile of the result: how much of the left run goes before it.
  long* splits;

  // Radix sort.
  /// Where the launch's first item of each digit goes, and where the next launch's does.
  unsigned long* starts;
  unsigned long* next_starts;
  /// Zeroed: a row with the ticket counter, and a row of `DigitStates` for each tile.
  unsigned* states;
  int begin_bit;
  int end_bit;

  /// Only on the CPU.
  SampleSort* sample_sort;
};

struct MergeStep {
  /// For each tile of the result but the last: how much of `in` goes before its end.
  long* splits;
  /// The block at which the launch starts.
  long first_block;
  /// For `in` and `in2`: the lowest index at which an item goes before its predecessor. Null unless
  /// the host can read it without a wait.
  long* unsorted;
};

/// For a pass of a radix sort. The same bytes hold first a row of counters for each warp, and then
/// the keys and then the payload, in slots of `item` bytes.
constexpr long radix_sort_shared_bytes(BlockShape block, long item) {
  const long counters = block.warps() * sort_digits * 4;
  const long tile = block.capacity() * item;
  return shared_bytes(counters > tile ? counters : tile, sort_digits * 8, block.warps() * 4,
                      block.warps() * 4, sizeof(int));
}

/// For a merge and the passes of a merge sort. With a payload, each key has a 16-bit origin.
/// Each thread leaves 16 bits for its neighbour.
constexpr long merge_shared_bytes(BlockShape block, long key, bool has_payload) {
  return shared_bytes(block.capacity() * key, has_payload ? block.capacity() * 2 : 0,
                      block.threads * 2);
}

}  // namespace primjit::abi
