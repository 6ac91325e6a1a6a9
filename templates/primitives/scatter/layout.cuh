// What the host and the kernels of scatter_reduce and the weighted histogram agree on. Both compile
// this file.
#pragma once

#include <primjit/primitives/histogram/layout.cuh>
#include <primjit/primitives/sort/layout.cuh>

namespace primjit::abi {

/// A node of level `k` is the fold of `1 << k * node_bits` sorted rows.
inline constexpr int node_bits = 4;

struct ScatterStep {
  /// It comes first, so that the sort's own host code can set it.
  SortStep sort;
  /// The items are `rows` of `width` each, and the results are `places` of `width` each.
  long rows;
  long width;
  long places;
  /// Whether the places without rows are written too.
  bool writes_all;

  // On a GPU.
  /// For each row: its place, which is `places` if it has none, and its number. The sort reorders
  /// both.
  unsigned* keys;
  unsigned* order;
  /// A row for each node, level after level from level 1 on.
  void* nodes;
  /// How many levels there are, or which one is being made.
  int levels;
  /// Whether there is a task for each place, and not for each sorted row.
  bool by_places;
  /// How many threads share a task's columns.
  long lanes;

  // On the CPU.
  /// Results that are not yet in the outputs' type, and whether each block has begun a row of them.
  void* totals;
  bool* begun;
  /// The blocks divide the columns into so many parts, and then the places.
  long column_parts;
  /// Null unless the one block folds on its stack. It sets this if an index is no place.
  bool* has_stray;
};

struct WeightedHistogramStep {
  ScatterStep scatter;
  HistogramStep bins;
};

struct ScatterCpuTuning {
  /// Whether the output can hold each partial result exactly.
  int in_place;
  /// How many results a block can keep on its stack.
  int stack_places;
};

}  // namespace primjit::abi
