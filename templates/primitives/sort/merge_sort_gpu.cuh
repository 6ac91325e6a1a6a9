// Merge sort. `sort_tiles` sorts each tile, and each later pass doubles the length of the sorted
// runs. In a pass, `sort_split` finds the two pieces of the runs that make up each tile of the
// result, and `sort_merge` merges them. Read `collective/merge_path.cuh` first.
#pragma once

#include <primjit/primitives/sort/merge_tile_gpu.cuh>
#include <primjit/primitives/sort/sort_pass.cuh>

namespace primjit::gpu {

/// The calling block's tile of a pass over all items.
template <class Job>
struct SortTile : MergeTile<Job, SortPass<Job>> {
  using Base = MergeTile<Job, SortPass<Job>>;

  PJ_INLINE static i64 index(const Job& job) {
    return job.step().first_tile + platform::block_index();
  }
  /// A count on the device may end before the tile.
  PJ_INLINE static i64 items_left(const Job& job) {
    return job.size() - index(job) * Base::capacity;
  }

  PJ_INLINE SortTile(typename Base::Storage& storage, const Job& job)
      : Base(storage, SortPass<Job>(job), index(job) * Base::capacity,
             static_cast<int>(lesser<i64>(items_left(job), Base::capacity))) {}
};

/// The first pass, and the whole sort of an input that fits one tile.
template <class Job>
PJ_INLINE void sort_tiles(const Job& job) {
  using Tile = SortTile<Job>;
  PJ_SHARED typename Tile::Storage storage;
  if (Tile::items_left(job) <= 0) return;
  Tile tile(storage, job);
  const auto source = [&](int position) { return tile.first + position; };
  tile.load([&](int position) { return job.load(source(position)); });
  tile.sort();
  tile.store(source);
}

/// Fills in `splits`.
template <class Job>
PJ_INLINE void sort_split(const Job& job) {
  constexpr i64 tile_items = Job::tuning.tile_items;
  const i64 first =
      (job.step().first_tile + platform::block_index()) * TileCutter<Job::threads>::tiles;
  if (first * tile_items >= job.size()) return;
  const TileCutter<Job::threads> cutter(first, divide_up<i64>(job.size(), tile_items));
  const TileCut cut = cutter.cut(SortPass<Job>(job).merge_of(cutter.tile, tile_items));
  if (cutter.owns) job.step().splits[cutter.tile] = cut.before;
}

/// Each later pass.
template <class Job>
PJ_INLINE void sort_merge(const Job& job) {
  using Tile = SortTile<Job>;
  PJ_SHARED typename Tile::Storage storage;
  if (Tile::items_left(job) <= 0) return;
  Tile tile(storage, job);

  const abi::SortStep& step = job.step();
  const i64 index = Tile::index(job);
  const RunPair runs = RunPair::of(index, step.run_tiles, Tile::capacity, job.size());
  const i64 before = step.splits[index];
  const i64 through =
      tile.first + tile.count == runs.end ? runs.middle - runs.begin : step.splits[index + 1];
  const int left = runs.left_share(tile.first, tile.count, before, through);
  const i64 left_shift = runs.begin + before;
  const i64 right_shift = runs.middle + (tile.first - left_shift) - left;
  const auto source = [&](int position) {
    return (position < left ? left_shift : right_shift) + position;
  };
  tile.load([&](int position) { return SortPass<Job>(job).keys()[source(position)]; });
  tile.merge(left);
  tile.store(source);
}

}  // namespace primjit::gpu
