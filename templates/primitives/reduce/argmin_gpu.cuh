// Device-wide argmin and argmax: each thread finds its best item, and reduce does the rest.
#pragma once

#include <primjit/primitives/reduce/argmin.cuh>
#include <primjit/primitives/reduce/reduce_gpu.cuh>

// At least 64 registers a thread.
#undef PJ_RESIDENT_BLOCKS
#define PJ_RESIDENT_BLOCKS(threads) ((threads) <= 512 ? 2 : 1)

namespace primjit::gpu {

/// A thread meets its items in the order of their indices, so only a better one can replace the
/// best. Most tiles have none, and cost no more than a plain `min` or `max`.
template <bool Greatest, class Job>
PJ_INLINE Share<Candidate> best_of_share(const Job& job, u32 blocks) {
  using Arrangement = typename Striped<Job>::Arrangement;
  constexpr i64 capacity = Job::threads * Job::items;
  const i64 begin = platform::block_index() * capacity;
  Candidate best{0, -1};
  const auto improves = [&](u64 rank) { return rank < best.rank || best.index < 0; };

  i64 first = begin;
#pragma unroll 1
  for (; first + capacity <= job.size(); first += blocks * capacity) {
    Striped<Job> striped;
    striped.load(job, first);
    const auto* const item = striped.item;
    const auto extreme = detail::fold_run<Job::items>(item, Choose<Greatest, Max, Min>{});
    const u64 rank = primjit::rank_of<Greatest>(extreme);
    if (!improves(rank)) continue;
    int offset = 0;
#pragma unroll
    for (int k = Job::items - 1; k >= 0; --k) {
      if (item[k] == extreme || item[k] != item[k]) offset = Arrangement::offset(k);
    }
    best = {rank, first + Arrangement::start() + offset};
  }
#pragma unroll 1
  for (i64 i = first + platform::thread_index(); i < job.size(); i += Job::threads) {
    const u64 rank = primjit::rank_of<Greatest>(job.load(i));
    if (improves(rank)) best = {rank, i};
  }
  return {best, static_cast<int>(lesser<i64>(job.size() - begin, Job::threads))};
}

template <bool Greatest, class Job>
PJ_INLINE void find_extremum(const Job& job) {
  PJ_SHARED WarpTotals<Job, Candidate> totals;
  const u32 blocks = gpu::busy_blocks(job);
  if (platform::block_index() >= blocks) return;
  gpu::fold_shares<Job::threads>(
      gpu::best_of_share<Greatest>(job, blocks), blocks, totals,
      BlockCandidates<Greatest, Job>(job), Better{},
      [&](const Candidate& best) { primjit::store_extremum<Greatest>(job, best.index); });
}

template <class Job>
PJ_INLINE void argmin(const Job& job) {
  gpu::find_extremum<false>(job);
}

template <class Job>
PJ_INLINE void argmax(const Job& job) {
  gpu::find_extremum<true>(job);
}

}  // namespace primjit::gpu
