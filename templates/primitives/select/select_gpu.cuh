// Select, partition and unique, with a block for each tile. The block orders its tile by part in
// shared memory, learns by look-back where each part goes, and writes it with coalesced stores.
// Read `compact` first. `compaction_gpu.cuh` has the ranking.
#pragma once

#include <primjit/grid/chained_scan_gpu.cuh>
#include <primjit/primitives/select/compaction_gpu.cuh>
#include <primjit/primitives/select/layout.cuh>

namespace primjit::gpu {

template <SelectKind S, class Job>
PJ_INLINE void compact(const Job& job) {
  using Value = typename Job::Value;
  using Sizes = Counts<counted_parts<Job>>;
  using Tile = Compaction<S, Job>;
  // With one item per thread there is no stage, which is how the largest types fit.
  constexpr bool staged = Job::items > 1;
  PJ_SHARED detail::Slots<Choose<staged, Value, u8>, staged ? Tile::capacity : 1> stage;
  PJ_SHARED typename Tile::Scratch counters;
  PJ_SHARED ChainStorage<Sizes> carry;
  static_assert(abi::shared_bytes(sizeof(stage), sizeof(counters), sizeof(carry)) <=
                abi::select_shared_bytes({Job::threads, Job::items, platform::warp_size},
                                         Job::chunk_items, counted_parts<Job>, sizeof(Value)));
  const ChainedScan chain(carry, job, [](const Sizes& a, const Sizes& b) { return a + b; });
  if (chain.count == 0) return primjit::store_selected(job, chain, Sizes{});

  const Tile tile(job, chain.first, chain.count);
  [[maybe_unused]] int only_slot = -1;
  const Sizes own = tile.rank(counters, [&](int slot, [[maybe_unused]] const Value& item, int) {
    if constexpr (staged) {
      stage[slot] = item;
    } else {
      only_slot = slot;
    }
  });

  // In place, a tile overwrites the items of earlier tiles, which must have read them by then.
  const Sizes before =
      chain.exchange_prefix(own, S != SelectKind::partition && job.step().in_place);
  primjit::store_selected(job, chain, before + own);

  primjit::write_parts<S>(
      job, chain.first, chain.count, before, own, [&](const PartRun<Value>& run) {
        const auto put = [&](int p, const Value& item) {
          if (run.array != nullptr) {
            run.array[run.to + p] = item;
          } else {
            job.store(run.to + p, item);
          }
        };
        if constexpr (staged) {
#pragma unroll 1
          for (int p = platform::thread_index(); p < run.size; p += Job::threads)
            put(p, stage[run.slot + p]);
        } else if (const int p = only_slot - run.slot; p >= 0 && p < run.size) {
          put(p, tile.first_item());
        }
      });
}

template <class Job>
PJ_INLINE void select(const Job& job) {
  gpu::compact<SelectKind::select>(job);
}

template <class Job>
PJ_INLINE void unique(const Job& job) {
  gpu::compact<SelectKind::unique>(job);
}

template <class Job>
PJ_INLINE void partition(const Job& job) {
  gpu::compact<SelectKind::partition>(job);
}

/// Finds where the parts start in one output. It goes from the last tile to the first, which leaves
/// in the cache what `partition` reads first.
template <class Job>
PJ_INLINE void count_parts(const Job& job) {
  using Tile = Compaction<SelectKind::partition, Job>;
  using Team = detail::BlockTeam<Job::threads>;
  constexpr int parts = counted_parts<Job>;
  PJ_SHARED detail::PerWarp<Team, Counts<parts>> totals;

  Counts<parts> own{};
  const i64 tiles = divide_up<i64>(job.size(), Tile::capacity);
#pragma unroll 1
  for (i64 index = tiles - 1 - platform::block_index(); index >= 0;
       index -= platform::grid_size()) {
    const i64 first = index * Tile::capacity;
    const Tile tile(job, first, static_cast<int>(lesser<i64>(job.size() - first, Tile::capacity)));
#pragma unroll
    for (int part = 0; part < parts; ++part) own.of[part] += tile.flagged(part);
  }
  const auto add = [](const Counts<parts>& a, const Counts<parts>& b) { return a + b; };
  const Counts<parts> sum = detail::reduce_tile<false>(totals, own, add, whole);
  if (platform::thread_index() != 0) return;
#pragma unroll
  for (int part = 0; part < parts; ++part) {
    platform::fetch_add(job.step().totals + part, static_cast<u64>(sum.of[part]));
  }
}

}  // namespace primjit::gpu
