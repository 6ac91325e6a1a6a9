// Device-wide reduce in one kernel: each block folds its share of the tiles and posts the result,
// and the block that finishes last folds those. Shares and brackets depend only on the size and
// the grid, so the result is the same in every run.
#pragma once

#include <primjit/collective/reduce.cuh>
#include <primjit/grid/tile_gpu.cuh>
#include <primjit/grid/tile_states.cuh>
#include <primjit/primitives/reduce/layout.cuh>

namespace primjit::gpu {

/// What one thread has folded. The block's first `owners` threads hold a value.
template <class Value>
struct Share {
  Value value;
  int owners;
};

template <class Job, class Value>
using WarpTotals = detail::PerWarp<detail::BlockTeam<Job::threads>, Value>;

/// For commutative operators: each thread folds the items that coalesced loads give it.
template <class Job, class Op>
PJ_INLINE Share<typename Job::Value> fold_striped(const Job& job, u32 blocks, Op op) {
  constexpr i64 capacity = Job::threads * Job::items;
  const i64 begin = platform::block_index() * capacity;
  typename Job::Value total{};
  bool started = false;

  i64 first = begin;
#pragma unroll 1
  for (; first + capacity <= job.size(); first += blocks * capacity) {
    Striped<Job> striped;
    striped.load(job, first);
    const auto part = detail::fold_run<Job::items>(striped.item, op);
    total = started ? job.op(total, part) : part;
    started = true;
  }
#pragma unroll 1
  for (i64 i = first + platform::thread_index(); i < job.size(); i += Job::threads) {
    const auto item = job.load(i);
    total = started ? job.op(total, item) : item;
    started = true;
  }
  return {total, static_cast<int>(lesser<i64>(job.size() - begin, Job::threads))};
}

/// For any operator: each block takes a contiguous range of tiles, and folds each tile in order.
template <class Job, class Totals, class Op>
PJ_INLINE Share<typename Job::Value> fold_in_order(const Job& job, u32 blocks, Totals& totals,
                                                   Op op) {
  using Tile = gpu::Tile<Job>;
  PJ_SHARED typename Tile::Storage storage;
  static_assert(abi::shared_bytes(sizeof(storage), sizeof(totals), sizeof(bool)) <=
                abi::reduce_shared_bytes({Job::threads, Job::items, platform::warp_size},
                                         sizeof(typename Job::Value), true));
  const u64 tiles = divide_up<u64>(job.size(), Tile::capacity);
  const u64 b = platform::block_index();
  const u64 each = tiles / blocks;
  const u64 extra = tiles % blocks;
  const u64 begin = b * each + lesser(b, extra);
  const u64 end = begin + each + (b < extra ? 1 : 0);

  typename Job::Value total{};
#pragma unroll 1
  for (u64 index = begin; index < end; ++index) {
    const i64 first = static_cast<i64>(index) * Tile::capacity;
    const Tile tile(storage, job, first,
                    static_cast<int>(lesser<i64>(job.size() - first, Tile::capacity)));
    const auto part = detail::reduce_threads<false>(totals, tile.fold(), op, tile.owners());
    if (platform::thread_index() == 0) total = index == begin ? part : op(total, part);
    // A staged tile's own barrier separates two uses of `totals`, except after the last tile.
    if (!Tile::staged || index + 1 == end) platform::barrier();
  }
  return {total, 1};
}

/// Gives each thread a contiguous run of the blocks' results.
template <int Threads, class Value, class States, class Op>
PJ_INLINE Share<Value> fold_blocks(const States& states, u32 blocks, Op op) {
  const u32 owners = lesser<u32>(blocks, Threads);
  // With fewer blocks than threads, the first threads take one each.
  const u32 spread = blocks + Threads - owners;
  const u32 begin = platform::thread_index() * spread / Threads;
  const u32 end = lesser((platform::thread_index() + 1) * spread / Threads, blocks);
  Value total{};
#pragma unroll 1
  for (u32 b = begin; b < end; ++b) {
    const Value part = states.await(b);
    total = b == begin ? part : op(total, part);
  }
  return {total, static_cast<int>(owners)};
}

/// A count that is read on the device may leave some blocks of the grid without a tile. The first
/// has the result to write even then.
template <class Job>
PJ_INLINE u32 busy_blocks(const Job& job) {
  const u64 last_tile = (job.size() > 0 ? job.size() - 1 : 0) / u64{Job::threads * Job::items};
  return static_cast<u32>(lesser<u64>(last_tile + 1, platform::grid_size()));
}

/// Folds the shares of all busy blocks. One thread of the grid calls `finish` with the result.
template <int Threads, class Value, class Totals, class States, class Op, class Finish>
PJ_INLINE void fold_shares(Share<Value> share, u32 blocks, Totals& totals, const States& states,
                           Op op, Finish finish) {
  PJ_SHARED bool finished_last;
  const bool leader = platform::thread_index() == 0;
  // The last block goes round a second time, so that both levels share one copy of the collective.
#pragma unroll 1
  for (bool complete = blocks == 1;; complete = true) {
    const Value total = detail::reduce_threads<false>(totals, share.value, op, share.owners);
    if (complete) {
      if (leader) finish(total);
      return;
    }
    if (leader) {
      states.post(platform::block_index(), TileStatus::aggregate, total);
      finished_last = states.take_ticket() == blocks - 1;
    }
    platform::barrier();
    if (!finished_last) return;
    share = gpu::fold_blocks<Threads, Value>(states, blocks, op);
  }
}

template <class Job>
PJ_INLINE void reduce(const Job& job) {
  using Value = typename Job::Value;
  PJ_SHARED WarpTotals<Job, Value> totals;
  static_assert(abi::shared_bytes(sizeof(totals), sizeof(bool)) <=
                abi::reduce_shared_bytes({Job::threads, Job::items, platform::warp_size},
                                         sizeof(Value), false));

  const auto op = [&](const Value& a, const Value& b) { return job.op(a, b); };
  const u32 blocks = gpu::busy_blocks(job);
  if (platform::block_index() >= blocks) return;

  Share<Value> share;
  if constexpr (Job::tuning.staged) {
    share = gpu::fold_in_order(job, blocks, totals, op);
  } else {
    share = gpu::fold_striped(job, blocks, op);
  }
  gpu::fold_shares<Job::threads>(
      share, blocks, totals, TileStates<Value>(job.launch.scratch), op,
      [&](const Value& total) { job.store_total(job.arguments.init, total); });
}

}  // namespace primjit::gpu
