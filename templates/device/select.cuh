// Select, partition and unique: a block per tile, joined by look-back. A tile is put in order in
// shared memory, where it waits for its predecessors, so that each part leaves in coalesced stores.
#pragma once

#include <primjit/device/look_back.cuh>
#include <primjit/device/sieve.cuh>

namespace primjit::device {

/// The sum of the parts' sizes, as a job for `LookBack`.
template <class Job>
struct Tally {
  using Value = Counts<counted_parts<Job>>;
  static constexpr int threads = Job::threads;
  static constexpr int back_off_ns = Job::back_off_ns;
  static constexpr bool reproducible = false;

  const abi::Launch& launch;

  PJ_INLINE Value op(const Value& a, const Value& b) const { return a + b; }
};

template <Sift S, class Job>
PJ_INLINE void sift(const Job& job) {
  using Value = typename Job::Value;
  using Sizes = Counts<counted_parts<Job>>;
  using Tile = Sieve<S, Job>;
  // With one item per thread there is no stage, which is how the largest types fit.
  constexpr bool staged = Job::items > 1;
  PJ_SHARED detail::Slots<Choose<staged, Value, u8>, staged ? Tile::capacity : 1> stage;
  PJ_SHARED typename Tile::Scratch counters;
  PJ_SHARED Sizes tile_prefix;
  PJ_SHARED i64 ticket;

  const int t = platform::thread_index();
  const TileStates<Sizes> states(job.launch.scratch);
  const bool alone = job.launch.scratch == nullptr;

  // Hardware may start blocks in any order. With tickets, a tile only waits for running blocks.
  if (t == 0) ticket = alone ? 0 : states.take_ticket();
  platform::barrier();
  const i64 turn = ticket;
  const i64 first = turn * Tile::capacity;
  if (first >= job.size()) {
    if (turn == 0 && t == 0) primjit::store_selected(job, Sizes{});
    return;
  }
  const int count = static_cast<int>(lesser<i64>(job.size() - first, Tile::capacity));

  const Tile tile(job, first, count);
  [[maybe_unused]] int only_slot = -1;
  const Sizes own = tile.rank(counters, [&](int slot, [[maybe_unused]] const Value& item) {
    if constexpr (staged) {
      stage[slot] = item;
    } else {
      only_slot = slot;
    }
  });

  // In place, a tile overwrites its predecessors' items. Their posts say that they have read them.
  const bool in_place = S != Sift::partition && job.step().in_place;
  if (t < platform::warp_size) {
    Sizes prefix{};
    if (turn > 0) {
      const Tally<Job> tally{job.launch};
      prefix = LookBack<Tally<Job>>(tally).resolve(turn, own, in_place);
    } else if (t == 0 && !alone) {
      if (in_place) platform::fence<platform::Scope::device>();
      states.post(0, TileStatus::prefix, own);
    }
    if (t == 0) {
      tile_prefix = prefix;
      if (first + count == job.size()) primjit::store_selected(job, prefix + own);
    }
  }
  platform::barrier();

  const Sizes before = tile_prefix;
  primjit::write_parts<S>(job, first, count, before, own, [&](const PartRun<Value>& run) {
    const auto put = [&](int p, const Value& item) {
      if (run.array != nullptr) {
        run.array[run.to + p] = item;
      } else {
        job.store(run.to + p, item);
      }
    };
    if constexpr (staged) {
#pragma unroll 1
      for (int p = t; p < run.size; p += Job::threads) put(p, stage[run.slot + p]);
    } else if (const int p = only_slot - run.slot; p >= 0 && p < run.size) {
      put(p, tile.first_item());
    }
  });
}

template <class Job>
PJ_INLINE void select(const Job& job) {
  device::sift<Sift::select>(job);
}

template <class Job>
PJ_INLINE void unique(const Job& job) {
  device::sift<Sift::unique>(job);
}

template <class Job>
PJ_INLINE void partition(const Job& job) {
  device::sift<Sift::partition>(job);
}

/// Finds where the parts start in one output. It goes from the last tile to the first, which leaves
/// in the cache what `partition` reads first.
template <class Job>
PJ_INLINE void count_parts(const Job& job) {
  using Tile = Sieve<Sift::partition, Job>;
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

}  // namespace primjit::device
