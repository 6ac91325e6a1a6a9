// Scan by key in a single pass: a scan whose tiles also say where a run of equal keys starts.
#pragma once

#include <primjit/grid/chained_scan_gpu.cuh>
#include <primjit/grid/running.cuh>
#include <primjit/grid/tile_gpu.cuh>
#include <primjit/primitives/select/layout.cuh>
#include <primjit/primitives/select/run_heads_gpu.cuh>

namespace primjit::gpu {

template <class Job>
PJ_INLINE void scan_by_key(const Job& job) {
  using Value = typename Job::Value;
  using Tile = gpu::Tile<Job>;
  using Local = Carry<int, Value>;
  PJ_SHARED typename Tile::Storage stage;
  PJ_SHARED detail::Slots<typename HeadBits<Job>::Flags, HeadBits<Job>::chunks> flags;
  PJ_SHARED block::ScanScratch<Local, Job::threads> totals;
  PJ_SHARED ChainStorage<Carry<i64, Value>> carry;
  static_assert(abi::shared_bytes(sizeof(stage), sizeof(flags), sizeof(totals), sizeof(carry)) <=
                abi::keyed_fold_shared_bytes({Job::threads, Job::items, platform::warp_size},
                                             {sizeof(Value), alignof(Value)}, Tile::capacity));
  const auto join = [&](const auto& a, const auto& b) { return a.then(job, b); };
  const ChainedScan chain(carry, job, join);
  if (chain.count == 0) return;

  HeadBits<Job>::find(&flags[0], job, chain.first, chain.count);
  const Tile tile(stage, job, chain.first, chain.count);
  const HeadBits<Job> heads(&flags[0]);

  // Calls `visit(is_first, is_head, item)` along the calling thread's items.
  const int t = platform::thread_index();
  Value only{};
  if constexpr (!Tile::staged) only = tile.fold();
  const auto walk = [&]<bool Writes>(auto visit) {
    HeadBits<Job> ahead = heads;
    if constexpr (Tile::staged) {
      tile.template walk<Writes>([&](bool first, Value& item) { visit(first, ahead.pop(), item); });
    } else if (t < chain.count) {
      visit(true, ahead.pop(), only);
    }
  };

  Local mine{heads.count(), {}};
  walk.template operator()<false>([&](bool first, bool head, const Value& item) {
    mine.open = first || head ? item : job.op(mine.open, item);
  });
  const auto scanned = block::scan(totals, mine, join, tile.owners());
  const auto before = chain.exchange_prefix({scanned.total.heads, scanned.total.open});

  // The first tile starts with a head, so its prefix never reaches `op`.
  const RunningFold<Value> afresh{job.arguments.init.get(),
                                  job.launch.init_use == abi::InitUse::always};
  RunningFold<Value> running = afresh;
  if (t < tile.owners() && !heads.peek())
    running.take(job, t > 0 ? before.then(job, scanned.exclusive).open : before.open);
  walk.template operator()<true>([&](bool /*first*/, bool head, Value& item) {
    running = {head ? afresh.fold : running.fold, !head || afresh.exists};
    item = running.template take<Job::exclusive>(job, item);
  });
  if constexpr (Tile::staged) {
    tile.store();
  } else if (t < chain.count) {
    job.store(chain.first + t, only);
  }
}

}  // namespace primjit::gpu
