// How a segmented sort is cut into tasks of about one tile, whatever the sizes of its segments.
// Read `Pieces` first, which is a task of the first pass, and then `SegmentMerge`, which is a later
// one.
//
// A segment is short if it fits a tile. Adjacent short segments form a group, which one block sorts
// in the first pass. A long segment gets a merge sort of its own: the first pass sorts its tiles,
// and each later pass doubles the sorted runs. A segment takes part only in the passes that
// it needs itself.
//
// A top-k is the same sort, but it keeps only the first k items of every run.
#pragma once

#include <primjit/primitives/segmented_sort/long_segments.cuh>
#include <primjit/primitives/segmented_sort/segment_pass.cuh>
#include <primjit/primitives/sort/sort_pass.cuh>
#include <primjit/primitives/sort/tiled_merge.cuh>

namespace primjit {

inline constexpr int group_count_bits = 16;

/// On the CPU it depends on the run. A top-k with a small k streams far longer tiles through a
/// window, and a sort of numbers takes as many as fit the caches.
template <class Job>
PJ_INLINE int tile_items(const Job& job) {
  return Job::tuning.on_cpu ? job.step().tile_items : Job::tuning.tile_items;
}

template <class Job>
PJ_INLINE bool selects(const Job& job) {
  return Job::tuning.select_items > 0 && job.step().selects;
}

/// How many of a sorted run's `size` items can still be among the results.
template <class Job>
PJ_INLINE i64 wanted(const Job& job, i64 size) {
  return Job::tuning.top_k ? lesser(size, job.step().k) : size;
}

/// How many merge passes a segment of so many tiles needs.
PJ_INLINE int merge_passes(u32 tiles) { return 32 - platform::leading_zeros(tiles - 1); }

/// The arrays that a pass writes if `passes_left` more follow it.
PJ_INLINE abi::SortArrays arrays_before(const abi::SegmentSortStep& step, int passes_left) {
  const bool even = passes_left % 2 == 0;
  return {even ? step.even.keys : step.odd.keys, even ? step.even.payload : step.odd.payload};
}

/// Where the last pass puts a segment's first result.
template <class Job>
PJ_INLINE i64 result_origin(const Job& job, i64 segment, i64 begin) {
  if constexpr (Job::tuning.top_k) {
    // The results have the shape [outer, k, stride].
    const u64 stride = primjit::stride_of(job);
    const i64 column = stride == 1 ? 0 : static_cast<i64>(segment % stride);
    return (segment - column) * job.step().k + column;
  } else {
    return job.step().transposed ? segment * job.arguments.segment_size : begin;
  }
}

/// Where a pass writes the run that starts at a segment's `tile`, if `passes_left` more follow it.
/// In the working arrays, each tile has room for its wanted items only.
template <class Job>
struct Destination {
  abi::SortArrays target;
  i64 to;

  PJ_INLINE Destination(const Job& job, const abi::LongSegment& entry, i64 tile, int passes_left)
      : target(primjit::arrays_before(job.step(), passes_left)),
        to(entry.base + tile * primjit::wanted(job, primjit::tile_items(job))) {
    if (passes_left > 0 || job.step().transposed) return;
    target = {};
    if constexpr (Job::tuning.top_k) to = primjit::result_origin(job, entry.segment, entry.begin);
  }
};

template <class Job>
PJ_INLINE void add_group(const Job& job, i64 first, i64 count) {
  const u64 group = platform::fetch_add(job.step().group_count, u64{1});
  job.step().groups[group] = first << group_count_bits | count;
}

/// How far a select's tiles start before a segment, so that they start on a wide load's boundary.
template <class Job>
PJ_INLINE int select_skew(const Job& job, i64 begin) {
  return primjit::stride_of(job) == 1 ? static_cast<int>(static_cast<u64>(begin) % Job::chunk_items)
                                      : 0;
}

/// Returns the size of a short segment. A long one is added to its list, and the result is 0.
template <class Job>
PJ_INLINE int list_if_long(const Job& job, i64 segment) {
  const auto [begin, size, stride] = primjit::segment_of(job, segment);
  if (size <= primjit::tile_items(job)) return static_cast<int>(size);
  const int span_bits = Job::tuning.select_items > 0 ? job.step().stream.span_bits : 0;
  const bool selecting = primjit::selects(job);
  u64 tiles = divide_up<u64>(size, primjit::tile_items(job));
  if (span_bits != 0) tiles = ((size - 1) >> span_bits) + 1;
  if (selecting)
    tiles = divide_up<u64>(size + primjit::select_skew(job, begin), Job::tuning.select_items);
  const LongSegments list(job,
                          selecting || span_bits != 0 ? job.step().selecting : job.step().merging);
  if (auto* const entry = list.add(segment, begin, size, tiles)) {
    entry->base = Job::tuning.top_k
                      ? entry->first_tile * primjit::wanted(job, primjit::tile_items(job))
                      : primjit::result_origin(job, segment, begin);
  }
  return 0;
}

/// What one block sorts in the first pass: a tile of a long segment, or the segments of a group.
template <class Job>
class Pieces {
 public:
  struct Piece {
    Bases bases;
    int size;
  };

  /// How many such tasks there are.
  PJ_INLINE static i64 tasks(const Job& job) {
    const abi::SegmentSortStep& step = job.step();
    return LongSegments(job, step.merging).tiles() +
           (step.groups != nullptr ? static_cast<i64>(*step.group_count) : step.equal_groups);
  }

  PJ_INLINE Pieces(const Job& job, i64 task) : job_(job), source_(job.step().source) {
    const abi::SegmentSortStep& step = job.step();
    const LongSegments list(job, step.merging);
    if (const i64 group = task - list.tiles(); group < 0) {
      const abi::LongSegment entry = list[list.find(task)];
      const i64 tile = task - entry.first_tile;
      const int passes = primjit::merge_passes(entry.tiles);
      const Destination<Job> destination(job, entry, tile, passes);
      if (primjit::selects(job)) source_ = primjit::arrays_before(step, passes + 1);
      target_ = destination.target;
      segment_ = entry.segment;
      first = tile * primjit::tile_items(job);
      tile_ = {{entry.begin, entry.base, destination.to},
               static_cast<int>(lesser<i64>(entry.size - first, primjit::tile_items(job)))};
    } else {
      if (step.transposed) target_ = step.even;
      if (step.groups != nullptr) {
        segment_ = static_cast<i64>(step.groups[group] >> group_count_bits);
        count = static_cast<int>(step.groups[group] % (1 << group_count_bits));
      } else {
        segment_ = group * step.group_segments;
        count = static_cast<int>(lesser(step.segments - segment_, step.group_segments));
      }
    }
  }

  /// A long segment in the middle of a group is an empty piece.
  PJ_INLINE Piece operator[](int piece) const {
    if (tile_.size > 0) return tile_;
    const auto [begin, size, stride] = primjit::segment_of(job_, segment_ + piece);
    const i64 to = primjit::result_origin(job_, segment_ + piece, begin);
    return {{begin, to, to}, size <= primjit::tile_items(job_) ? static_cast<int>(size) : 0};
  }

  PJ_INLINE i64 segment(int piece) const { return segment_ + piece; }

  /// It reads a piece from position `first` on, and writes it from 0 on.
  PJ_INLINE SegmentPass<Job> pass(int piece, const Bases& bases) const {
    return {job_, segment_ + piece, bases, source_, target_};
  }

  /// Whether the keys are written anywhere.
  PJ_INLINE bool puts_keys() const {
    return !Job::tuning.payload.argsort || target_.keys != nullptr;
  }

  int count = 1;
  i64 first = 0;

 private:
  const Job& job_;
  i64 segment_;
  abi::SortArrays source_;
  abi::SortArrays target_{};
  Piece tile_{};
};

/// One tile of a long segment, in the merge pass whose sorted runs have `run_tiles` each.
template <class Job>
class SegmentMerge {
 public:
  PJ_INLINE SegmentMerge(const Job& job, const abi::LongSegment& entry, i64 tile, i64 run_tiles)
      : job_(job), entry_(entry), run_tiles_(static_cast<u32>(run_tiles)) {
    const i64 run = run_tiles * primjit::tile_items(job);
    tile -= entry.first_tile;
    pair_ = tile & -(2 * run_tiles);
    const i64 rest = entry.size - pair_ * primjit::tile_items(job);
    runs_.middle = primjit::wanted(job, lesser(rest, run));
    runs_.end = runs_.middle + primjit::wanted(job, lesser(rest - lesser(rest, run), run));
    left_ = pair_ * primjit::wanted(job, primjit::tile_items(job));
    right_ = left_ + run_tiles * primjit::wanted(job, primjit::tile_items(job));
    first = (tile - pair_) * primjit::tile_items(job);
    outputs_ = run_tiles < entry.tiles ? primjit::wanted(job, runs_.end) : 0;
    count =
        static_cast<int>(lesser<i64>(outputs_ - lesser(first, outputs_), primjit::tile_items(job)));
  }

  PJ_INLINE SegmentPass<Job> pass() const {
    const abi::SegmentSortStep& step = job_.step();
    const int passes_left =
        primjit::merge_passes(entry_.tiles) - primjit::merge_passes(run_tiles_) - 1;
    const Destination<Job> destination(job_, entry_, pair_, passes_left);
    return {job_,
            entry_.segment,
            {entry_.begin, entry_.base, destination.to},
            primjit::arrays_before(step, passes_left + 1),
            destination.target};
  }

  /// The whole merge that this tile is a part of.
  PJ_INLINE auto whole(const SegmentPass<Job>& pass) const {
    TiledMerge<const typename Job::Value*, SegmentPass<Job>> merge{
        pass.keys() + left_,       runs_.middle, pass.keys() + right_,
        runs_.end - runs_.middle,  pass,         entry_.first_tile + pair_,
        primjit::tile_items(job_), outputs_};
    if constexpr (Job::tuning.top_k)
      merge.from_left = merge.search(i64{entry_.first_tile} + entry_.tiles);
    return merge;
  }

  /// The positions at which the tile's share of each run starts.
  struct Shares {
    i64 left;
    i64 right;
    int left_count;
  };

  PJ_INLINE Shares shares(TileCut cut) const {
    return {left_ + cut.before, right_ + first - cut.before,
            static_cast<int>(cut.through - cut.before)};
  }

  /// The tile's places in the merged run. It has none if the pass has no use for it.
  i64 first;
  int count;

 private:
  const Job& job_;
  abi::LongSegment entry_;
  u32 run_tiles_;
  /// The first tile of the left run.
  i64 pair_;
  /// As if the two runs were adjacent, and where they really start.
  RunPair runs_{};
  i64 left_;
  i64 right_;
  i64 outputs_;
};

}  // namespace primjit
