// Unique by key, run-length encoding and reduce by key, each in a single pass. The results are
// gathered through the list of heads, so that they leave in coalesced stores.
#pragma once

#include <primjit/grid/chained_scan_gpu.cuh>
#include <primjit/grid/tile_gpu.cuh>
#include <primjit/primitives/select/layout.cuh>
#include <primjit/primitives/select/run_heads_gpu.cuh>

// At least 64 registers a thread, and all for a larger type.
#undef PJ_RESIDENT_BLOCKS
#define PJ_RESIDENT_BLOCKS(threads) (sizeof(pj_Value) > 8 || (threads) < 64 ? 1 : 1024 / (threads))

namespace primjit::gpu {

template <class Job>
PJ_INLINE void unique_by_key(const Job& job) {
  PJ_SHARED Heads<KeysOf<Job>> heads;
  PJ_SHARED ChainStorage<Counts<1>> carry;
  static_assert(
      abi::shared_bytes(sizeof(heads), sizeof(carry)) <=
      abi::runs_shared_bytes({Job::threads, Job::items, platform::warp_size}, Job::chunk_items));
  const ChainedScan chain(carry, job, [](const Counts<1>& a, const Counts<1>& b) { return a + b; });
  if (chain.count == 0) return primjit::store_selected(job, chain, Counts<1>{});

  const KeysOf<Job> keys{job};
  const int own = heads.find(keys, chain.first, chain.count);
  const i64 before = chain.exchange_prefix({own}).of[0];
  primjit::store_selected(job, chain, Counts<1>{before + own});
  // Only the items that are kept are ever read.
#pragma unroll 1
  for (int p = platform::thread_index(); p < own; p += Job::threads) {
    const auto item = job.load(chain.first + heads[p]);
    keys.keep(before + p, chain.first + heads[p]);
    job.store(before + p, item);
  }
}

template <class Job>
PJ_INLINE void run_length_encode(const Job& job) {
  PJ_SHARED Heads<Job> heads;
  PJ_SHARED ChainStorage<HeadCount> carry;
  static_assert(
      abi::shared_bytes(sizeof(heads), sizeof(carry)) <=
      abi::runs_shared_bytes({Job::threads, Job::items, platform::warp_size}, Job::chunk_items));
  const ChainedScan chain(carry, job,
                          [](const auto& a, const auto& b) { return join_head_counts(a, b); });
  if (chain.count == 0) return primjit::store_selected(job, chain, Counts<1>{});

  const int t = platform::thread_index();
  const i64 first = chain.first;
  const int own = heads.find(job, first, chain.count);
  const HeadCount earlier = chain.exchange_prefix({own, own > 0 ? first + heads[own - 1] : 0});
  const i64 before = earlier.of[0];
  primjit::store_selected(job, chain, Counts<1>{before + own});
#pragma unroll 1
  for (int p = t; p < own; p += Job::threads) job.store(before + p, job.load(first + heads[p]));

  if (job.arguments.lengths.data == nullptr) return;
  const ClosedRuns closed_runs(own, chain.ticket == 0, chain.last);
#pragma unroll 1
  for (int p = closed_runs.begin + t; p < closed_runs.end; p += Job::threads) {
    job.arguments.lengths[before + p - 1] =
        heads[p] - (p > 0 ? heads[p - 1] : earlier.of[1] - first);
  }
}

/// Each thread scans its items, starting afresh at each head, which leaves a run's fold in its last
/// item.
template <class Job>
PJ_INLINE void reduce_by_key(const Job& job) {
  using Value = typename Job::Value;
  using Tile = gpu::Tile<Job>;
  using Local = Carry<int, Value>;
  using Global = Carry<i64, Value>;
  PJ_SHARED typename Tile::Storage stage;
  // It has the keys' flags until the block's scan, and then the list of the heads.
  PJ_SHARED detail::Slots<u16, Tile::capacity> heads;
  PJ_SHARED block::ScanScratch<Local, Job::threads> totals;
  PJ_SHARED ChainStorage<Global> carry;
  static_assert(
      abi::shared_bytes(sizeof(stage), sizeof(heads), sizeof(totals), sizeof(carry)) <=
      abi::keyed_fold_shared_bytes(
          {Job::threads, Job::items, platform::warp_size}, {sizeof(Value), alignof(Value)},
          abi::heads_bytes({Job::threads, Job::items, platform::warp_size}, Job::chunk_items)));
  const auto join = [&](const auto& a, const auto& b) { return a.then(job, b); };
  const ChainedScan chain(carry, job, join);
  if (chain.count == 0) return primjit::store_selected(job, chain, Counts<1>{});

  const int t = platform::thread_index();
  auto* const flags = reinterpret_cast<typename HeadBits<Job>::Flags*>(&heads[0]);
  HeadBits<Job>::find(flags, job, chain.first, chain.count);
  const Tile tile(stage, job, chain.first, chain.count);
  const HeadBits<Job> bits(flags);

  Local mine{bits.count(), {}};
  if constexpr (Tile::staged) {
    HeadBits<Job> ahead = bits;
    tile.template walk<true, false>([&](bool first, Value& item) {
      item = mine.open = ahead.pop() || first ? item : job.op(mine.open, item);
    });
  } else {
    mine.open = tile.fold();
  }
  const auto scanned = block::scan(totals, mine, join, tile.owners());
  const int own = scanned.total.heads;
  int entry = scanned.inclusive.heads;
  int first_head = 0;
  bits.for_each_backwards([&](int k) {
    first_head = t * Job::items + k;
    heads[--entry] = static_cast<u16>(first_head);
  });

  // The first tile starts with a head, so its prefix never reaches `op`.
  const Global before = chain.exchange_prefix({own, scanned.total.open});
  primjit::store_selected(job, chain, Counts<1>{before.heads + own});
  if (chain.writes_total()) job.store(before.heads + own - 1, before.then(job, scanned.total).open);
  // Only the run that a thread's first head closes lacks the items of earlier threads.
  if (mine.heads > 0 && chain.first + first_head > 0) {
    const Value earlier = t > 0 ? before.then(job, scanned.exclusive).open : before.open;
    if (!Tile::staged || first_head == 0) {
      job.store(before.heads + entry - 1, earlier);
    } else {
      Value& closed = stage[first_head - 1];
      closed = bits.peek() ? earlier : job.op(earlier, closed);
    }
  }
  if constexpr (Tile::staged) platform::barrier();
#pragma unroll 1
  for (int p = t; p < own; p += Job::threads) {
    KeysOf<Job>{job}.keep(before.heads + p, chain.first + heads[p]);
    if (Tile::staged && heads[p] > 0) job.store(before.heads + p - 1, stage[heads[p] - 1]);
  }
}

}  // namespace primjit::gpu
