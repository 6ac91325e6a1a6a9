// Device-wide segmented sort and argsort. Read `segment_work.cuh` first, which defines the tasks.
// Only the device knows how many tasks there are, so a block takes one after another.
#pragma once

#include <primjit/primitives/segmented_sort/phases_gpu.cuh>
#include <primjit/primitives/segmented_sort/piece_sort_gpu.cuh>
#include <primjit/primitives/segmented_sort/transpose_tile.cuh>
#include <primjit/primitives/sort/merge_tile_gpu.cuh>

// At least 80 registers a thread.
#undef PJ_RESIDENT_BLOCKS
#define PJ_RESIDENT_BLOCKS(threads) \
  ((threads) > 256 || sizeof(pj_Value) > 16 ? 1 : PJ_MERGING_BLOCKS)

namespace primjit::gpu {

/// Lists the long segments, and packs the others into groups. It has a thread for each segment.
template <class Job>
PJ_INLINE void sort_plan(const Job& job) {
  constexpr int tile_threads = Job::tuning.tile_items / Job::tuning.granule_items;
  // How many threads the segments before each take, and where a group that starts there ends.
  PJ_SHARED u32 threads_before[Job::threads + 1];
  PJ_SHARED u16 ends[Job::threads];
  PJ_SHARED bool heads[Job::threads];
  PJ_SHARED block::ScanScratch<u32, Job::threads> totals;

  const abi::SegmentSortStep& step = job.step();
  const int t = platform::thread_index();
  const i64 start = i64{platform::block_index()} * Job::threads;
  const i64 stride = i64{platform::grid_size()} * Job::threads;
  if constexpr (Job::tuning.top_k) {
#pragma unroll 1
    for (i64 i = start + t; i < step.unset_indices; i += stride) job.arguments.index[i] = -1;
  }
  if (step.groups == nullptr) return;

#pragma unroll 1
  for (i64 first = start; first < step.segments; first += stride) {
    const int count = static_cast<int>(lesser<i64>(step.segments - first, Job::threads));
    const u32 own =
        t < count ? divide_up<u32>(primjit::list_if_long(job, first + t), Job::tuning.granule_items)
                  : 0;
    const u32 before = block::scan(totals, own, Sum{}).inclusive - own;
    threads_before[t + 1] = before + own;
    heads[t] = false;
    platform::barrier();
    const auto fits = [&](int last) { return threads_before[last + 1] - before <= tile_threads; };
    const int end = detail::partition_point(t + 1, lesser(count, t + tile_threads), fits);
    ends[t] = static_cast<u16>(end);
    platform::barrier();
    if (t == 0) {
#pragma unroll 1
      for (int head = 0; head < count; head = ends[head]) heads[head] = true;
    }
    platform::barrier();
    if (heads[t] && threads_before[end] != before) primjit::add_group(job, first + t, end - t);
  }
}

/// Fills in the `splits` of the tiles from `first` on, as many as a `TileCutter` has.
template <class Job>
PJ_INLINE void split_tiles(const Job& job, u32 run_tiles, i64 first) {
  const LongSegments list(job, job.step().merging);
  const TileCutter<Job::threads> cutter(first, list.tiles());
  const u32 entry = list.find(cutter.tile);
  const SegmentMerge<Job> merge(job, list[entry], cutter.tile, run_tiles);
  const auto [before, through] = cutter.cut(merge.whole(merge.pass()));
  if (cutter.owns)
    job.step().splits[cutter.tile] = {{before, through}, merge.count > 0 ? i64{entry} : -1};
}

template <class Job>
PJ_INLINE void merge_tile(const Job& job, u32 run_tiles, u32 index) {
  using Tile = MergeTile<Job, SegmentPass<Job>>;
  PJ_SHARED typename Tile::Storage storage;
  const abi::TileSplit& split = job.step().splits[index];
  if (split.entry < 0) return;
  const SegmentMerge<Job> merge(job, LongSegments(job, job.step().merging)[split.entry], index,
                                run_tiles);
  const SegmentPass<Job> pass = merge.pass();
  const auto shares = merge.shares({split.taken[0], split.taken[1]});
  const auto source = [&](int position) {
    return (position < shares.left_count ? shares.left : shares.right - shares.left_count) +
           position;
  };
  Tile tile(storage, pass, merge.first, merge.count);
  tile.load([&](int position) { return pass.keys()[source(position)]; });
  tile.merge(shares.left_count);
  tile.store(source);
  platform::barrier();
}

/// All passes after the first, as many as the longest segment needs. Each has two phases.
template <class Job>
PJ_INLINE void sort_merges(const Job& job) {
  constexpr u32 split_together = TileCutter<Job::threads>::tiles;
  PJ_SHARED Phases::Storage storage;
  const LongSegments list(job, job.step().merging);
  const auto tiles = static_cast<u32>(list.tiles());
  if (tiles == 0) return;
  // Where there are many tiles, one ticket is for several.
  const u32 together = lesser(tiles / platform::grid_size() / 8 + 1, 16U);
  const Phases phases(storage, *job.step().merges);
#pragma unroll 1
  for (int pass = 0; pass < primjit::merge_passes(list.most_tiles()); ++pass) {
    phases.run((tiles - 1) / split_together + 1,
               [&](u32 task) { gpu::split_tiles(job, 1U << pass, task * split_together); });
    phases.run((tiles - 1) / together + 1, [&](u32 task) {
      const u32 first = task * together;
#pragma unroll 1
      for (u32 tile = first; tile < first + lesser(together, tiles - first); ++tile)
        gpu::merge_tile(job, 1U << pass, tile);
    });
  }
}

/// Moves tiles through shared memory, so that both sides are coalesced.
template <class Job>
PJ_INLINE void sort_transpose(const Job& job) {
  using Pass = SegmentPass<Job>;
  PJ_SHARED union {
    detail::Slots<typename Pass::Key, Job::tuning.transpose_items> keys;
    detail::Slots<typename Pass::Payload, Job::tuning.transpose_items> payload;
  } stage;

#pragma unroll 1
  for (i64 task = platform::block_index(); task < job.step().transpose.count;
       task += platform::grid_size()) {
    const TransposeTile<Job> tile(job, task);
    // Neighbouring threads take neighbouring columns, or else rows. An odd pitch spreads both over
    // the banks.
    const auto walk = [&](bool by_columns, auto visit) {
      const u32 line = by_columns ? tile.columns : tile.rows;
#pragma unroll 1
      for (u32 p = platform::thread_index(); p < tile.columns * tile.rows; p += Job::threads) {
        const auto column = static_cast<int>(by_columns ? p % line : p / line);
        const auto row = static_cast<int>(by_columns ? p / line : p % line);
        visit(tile.pass(column), tile.first + row, row * (tile.columns | 1) + column);
      }
      platform::barrier();
    };
    const bool in = tile.inwards();
    if (tile.moves_keys()) {
      walk(in, [&](const Pass& pass, i64 at, int slot) { stage.keys[slot] = pass.key(at); });
      walk(!in, [&](const Pass& pass, i64 at, int slot) { pass.put_key(at, stage.keys[slot]); });
    }
    if (Pass::has_payload && tile.moves_payload()) {
      walk(in, [&](const Pass& pass, i64 at, int slot) { stage.payload[slot] = pass.payload(at); });
      walk(!in,
           [&](const Pass& pass, i64 at, int slot) { pass.put_payload(at, stage.payload[slot]); });
    }
  }
}

}  // namespace primjit::gpu
