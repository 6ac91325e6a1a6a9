// Device-wide scan in a single pass. A block folds its tile, exchanges the total for the fold of
// all earlier tiles (`grid/chained_scan_gpu.cuh`), and scans the tile from there.
#pragma once

#include <primjit/collective/scan.cuh>
#include <primjit/grid/chained_scan_gpu.cuh>
#include <primjit/grid/tile_gpu.cuh>
#include <primjit/primitives/scan/layout.cuh>

namespace primjit::gpu {

template <class Job>
PJ_INLINE void scan(const Job& job) {
  using Value = typename Job::Value;
  // A built-in operator is safe on any operands, and nothing needs the last tile's total.
  using Tile = gpu::Tile<Job, Job::built_in != BuiltIn::none && !Job::reverse>;
  PJ_SHARED typename Tile::Storage storage;
  PJ_SHARED detail::PerWarp<detail::BlockTeam<Job::threads>, Value> totals;
  PJ_SHARED ChainStorage<Value> carry;
  static_assert(
      abi::shared_bytes(sizeof(storage), sizeof(totals), sizeof(carry)) <=
      abi::scan_shared_bytes({Job::threads, Job::items, platform::warp_size}, sizeof(Value)));

  const int t = platform::thread_index();
  const auto op = [&](const Value& a, const Value& b) { return job.op(a, b); };
  const ChainedScan chain(carry, job, op);
  if (chain.first >= job.size()) return;

  // Tiles are cut from the start of memory in both directions, which keeps them aligned.
  const i64 index = Job::reverse ? (job.size() - 1) / Tile::capacity - chain.ticket : chain.ticket;
  const i64 first = index * Tile::capacity;
  Tile tile(storage, job, first, static_cast<int>(lesser<i64>(job.size() - first, Tile::capacity)));
  const auto owners = tile.owners();
  const auto [before, through, total] = detail::scan_threads(totals, tile.fold(), op, owners);

  const Value& prefix = chain.exchange_prefix(total, false, job.arguments.init);
  const bool seeded = chain.ticket > 0 || job.launch.init_use == abi::InitUse::always;

  Value running = before;
  if (seeded && t < detail::valid_items<Job::threads>(owners))
    running = t == 0 ? prefix : op(prefix, before);
  tile.scan(running, seeded || t > 0);
  tile.store();
}

}  // namespace primjit::gpu
