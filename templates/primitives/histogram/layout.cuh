// What the host and the kernels of histogram agree on. Both compile this file.
#pragma once

namespace primjit::abi {

/// How many values a sample of one byte can have.
inline constexpr unsigned byte_values = 256;

struct HistogramTuning {
  /// How many counters a block has, in shared memory or on its stack.
  int counters;
  /// A block keeps up to `most_copies` of each counter, within `copied_counters` in all.
  int copied_counters;
  int most_copies;
  /// How many samples repay a block for clearing and flushing one counter.
  int samples_per_counter;
  /// How many blocks may count in scratch when `counters` are too few.
  int scratch_blocks;
  /// Whether samples are bytes, which are counted by value and put into bins afterwards.
  int by_value;
  /// The size of each of the step's `totals`.
  int total_bytes;
  /// Room beyond `counters` for the copies of one more slot, or 0.
  int spare_counters;
  /// On NVIDIA, how many blocks the registers of a multiprocessor must suffice for.
  int resident_blocks;
};

/// Even bins of integers. A sample's bin is the whole part of its distance from `lower` times
/// `bins / (upper - lower)`. That ratio is rounded up to twice as many places as a distance has
/// bits, so the product's error is too small to reach the next whole number.
struct IntegerBins {
  /// Modulo 2^64, like the distances.
  unsigned long lower;
  /// The greatest distance that is in a bin.
  unsigned long last;
  /// The ratio's first 64 binary places, and the next 64.
  unsigned long high, low;
  unsigned whole;
  /// Whether distances have only 32 bits, and the ratio no `low`.
  unsigned narrow;
  /// The logarithm of a bin's width, if a shift can stand for the product; else -1.
  int shift;
};

/// Even bins of floats.
struct RealBins {
  double lower, upper;
  /// Edges are compared with `sample * unit - origin`. The power of two `unit` keeps products
  /// finite, and `origin`, the range's nearest point to zero, keeps their digits.
  double unit, origin;
  /// The bounds in those terms, and `bins / (end - start)`.
  double start, end, scale;
  /// Either side of `bins / (upper - lower)`, by more than single precision can err; 0 if that is
  /// too coarse to be of use.
  float scale_below, scale_above;
};

/// Where a CPU's block counts.
enum class Counting {
  /// It has a counter for each slot on its stack.
  on_stack,
  /// It has a byte for each slot in scratch, which the caches hold far more of. A byte that wraps
  /// adds 256 to the slot's total, and a second kernel adds what is left.
  in_bytes,
  /// It is the only block, and has too few samples to repay counters of its own.
  in_totals,
  /// There are too many slots to clear for so few samples. A small cache of counters saves the
  /// frequent slots an atomic addition for each sample.
  cached
};

/// The bytes of one block, with one for the dropped samples, in whole cache lines.
constexpr long byte_counters(long slots) { return (slots + 64) / 64 * 64; }

struct HistogramStep {
  /// The zeroed counts of all channels: the output itself, or scratch.
  void* totals;
  /// On the CPU: the scratch for counting `in_bytes`, and how many blocks count.
  unsigned char* counters;
  unsigned counting_blocks;
  Counting counting;
  unsigned bins;
  /// From one channel's edges to the next's; 0 if they share them.
  unsigned edge_stride;
  /// A block keeps `1 << copy_bits` copies of each of its counters.
  int copy_bits;
  IntegerBins integers;
  RealBins reals;
};

}  // namespace primjit::abi
