// The segmented merge sort, which also ends a top-k.
// templates/primitives/segmented_sort/segment_work.cuh describes it.
#pragma once

#include <primjit/primitives/segmented_sort/layout.cuh>
#include "runtime/primitives/sort/sample_sort.hpp"
#include "runtime/primitives/sort/sort_tuning.hpp"

namespace primjit::detail::sorting {

inline constexpr std::array<TuningRow, 2> segment_table{{
    {Target::Family::cuda, 75, 256, 56, 100},
    {Target::Family::hip, 9, 256, 56, 64},
}};

/// A radix select takes a histogram for each segment that could be long. With tiles so small that
/// those could dwarf the items, it serves only so many segments, and more have their tiles sorted.
inline constexpr std::int64_t small_tile = 1024;
inline constexpr std::int64_t most_selected = 4096;

/// A GPU's streaming top-k cuts the items into at most so many spans, and one more for each long
/// segment. Positions in a span are `int`s.
inline constexpr std::int64_t most_spans = 1024;
inline constexpr std::int64_t longest_span = 1 << 30;
inline std::int64_t shortest_span(const Tuning& tuning) { return 4 * tuning.capacity(); }

/// Whether the binary has a radix select.
inline bool can_select(const Spec& spec) { return is_top_k(spec) && !compares(spec); }
inline bool is_segmented(const Spec& spec) { return spec.primitive->segments != nullptr; }
inline bool is_stream(const KernelShape& kernel) { return kernel.name == "top_stream"; }

Tuning segment_tuning(const Spec& spec, const Target& target);

/// The largest k for which a top-k streams the items past the best so far, and needs no radix
/// select. It is 0 if the binary cannot.
std::int64_t most_streamed(const Spec& spec, const Tuning& tuning);

/// The most that the segments of an extent can come to. Segments that overlap are dropped on the
/// device before they exceed it.
struct SegmentBounds {
  SegmentBounds(const Spec& spec, const Tuning& tuning, Extent extent);

  std::int64_t count;
  std::int64_t segments;
  /// How many items of a segment are wanted.
  std::int64_t k;
  /// Whether the long segments go through a GPU's streaming top-k, or else a radix select.
  bool streams;
  bool selects;
  std::int64_t tile_items;
  /// Those that do not fit a tile, and how many items of each are sorted.
  std::int64_t long_segments;
  std::int64_t sorted;
  /// The tiles of the long segments' sorts and selects.
  std::int64_t merge_tiles = 0;
  std::int64_t select_tiles = 0;
  /// The items of a working array.
  std::int64_t items = 0;
};

/// The buffers that it leaves null are the caller's arrays, or are not needed.
struct SegmentWorkspace {
  SegmentWorkspace(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning, Extent extent);

  SegmentBounds most;
  Buffers keys;
  Buffers payload;
  ScratchArray groups;
  ScratchArray merging;
  ScratchArray splits;
  ScratchArray selecting;
  ScratchArray least_codes;
  SampleSortSpace rounds;
  /// Starts with the tile states of a radix select, and holds the next three.
  ScratchArray zeroed;
  ScratchArray selections;
  ScratchArray histograms;
  ScratchArray counters;
};

/// One run. The calls come in the order of their declarations.
class SegmentedRun {
 public:
  SegmentedRun(Launcher& launcher, const Tuning& tuning, const RunArguments& args);

  const SegmentWorkspace& space() const { return space_; }
  abi::SegmentSortStep& step() { return step_; }
  /// Whether the host can tell where each segment lies, and the most items that one has.
  bool has_equal_segments() const { return size_ > 0 || !is_segmented(spec_); }
  std::int64_t longest() const { return longest_; }
  bool may_have_long_segments() const { return longest_ > step_.tile_items; }

  void plan();
  void sort();

  /// For a kernel whose blocks stride over at most so many tasks.
  void launch(std::string_view kernel, std::int64_t tasks);

 private:
  void list_long_segments();
  void lend_arrays();
  void merge_runs();
  void sample_sort(std::int64_t tasks);
  void transpose(abi::SortArrays source, abi::SortArrays target);

  Launcher& launcher_;
  const Tuning& tuning_;
  const abi::SegmentSortTuning own_;
  const RunArguments& args_;
  const Spec& spec_;
  SegmentWorkspace space_;
  /// Of every segment, or 0 if only the device knows.
  std::int64_t size_;
  std::int64_t stride_;
  std::int64_t longest_;
  abi::SegmentSortStep step_{};
};

}  // namespace primjit::detail::sorting
