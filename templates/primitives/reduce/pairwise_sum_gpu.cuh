// The portable sum in one kernel. Each warp streams through a subtree of its own with no barrier,
// and the block that finishes last adds up the blocks' sums in the same way.
#pragma once

#include <primjit/collective/reduce.cuh>
#include <primjit/collective/stripes.cuh>
#include <primjit/grid/tile_states.cuh>
#include <primjit/primitives/reduce/pairwise_sum.cuh>

namespace primjit::gpu {

/// The block size and the items per thread are powers of two.
template <class Job>
class PairwiseSum {
  using T = typename Job::Value;
  static constexpr int lanes = lesser(Job::threads, platform::warp_size);
  static constexpr int warps = Job::threads / lanes;
  using Warp = detail::WarpTeam<lanes>;
  using Arrangement = detail::Stripes<Warp, Job::items, Job::chunk_items>;

 public:
  /// What a warp loads at once.
  static constexpr int unit_items = lanes * Job::items;

  struct Storage {
    pairwise::Cascade<T> cascade[warps];
    T sum[warps];
  };

  /// The sum of a full or short unit, in the first lane.
  PJ_INLINE static T of_unit(const Job& job, i64 first) {
    const int count = static_cast<int>(lesser<i64>(job.size() - first, unit_items));
    typename Job::template Rows<Job::items> rows;
    T item[Job::items];
    if (count == unit_items && job.launch.aligned) {
      job.template read<Arrangement, true>(rows, first);
#pragma unroll
      for (int k = 0; k < Job::items; ++k)
        item[k] = job.load(rows, k, first + Arrangement::start() + Arrangement::offset(k));
    } else {
#pragma unroll
      for (int k = 0; k < Job::items; ++k) {
        const int at = Arrangement::start() + Arrangement::offset(k);
        item[k] = at < count ? job.load(first + at) : pairwise::padding<T>;
      }
    }
    T stripe[Arrangement::rounds];
#pragma unroll
    for (int r = 0; r < Arrangement::rounds; ++r)
      stripe[r] = of_lanes(of_run<Job::chunk_items>(item + r * i64{Job::chunk_items}));
    return of_run<Arrangement::rounds>(stripe);
  }

  /// The sum of `lanes` posted sums, likewise.
  PJ_INLINE static T of_posts(const TileStates<T>& states, u64 unit, u64 posts) {
    const u64 at = unit * lanes + Warp::rank();
    return of_lanes(at < posts ? states.await(static_cast<i64>(at)) : pairwise::padding<T>);
  }
  PJ_INLINE static u64 units_of_posts(u64 posts) { return divide_up<u64>(posts, lanes); }

  /// Adds up the share of `block`, of `blocks`, in thread 0. All threads call it.
  template <class Unit>
  PJ_INLINE static T of_share(Storage& storage, u64 units, u32 block, u32 blocks, Unit unit) {
    const int warp = platform::thread_index() / lanes;
    const int bits = pairwise::share_bits(units, u64{blocks} * warps);
    const u64 begin = lesser((u64{block} * warps + warp) << bits, units);
    const u64 own = lesser(u64{1} << bits, units - begin);
#pragma unroll 1
    for (u64 k = 0; k < own; ++k) {
      const T sum = unit(begin + k);
      if (Warp::rank() == 0) storage.cascade[warp].add(k, sum);
    }
    if (Warp::rank() == 0) storage.sum[warp] = storage.cascade[warp].total(own);
    platform::barrier();
    return platform::thread_index() == 0 ? of_run<warps>(storage.sum) : T{};
  }

 private:
  template <int N>
  PJ_INLINE static T of_run(const T* items) {
    return detail::fold_run<N>(items, Sum{});
  }
  PJ_INLINE static T of_lanes(T value) {
    return detail::reduce_lanes<Warp, lanes, false>(value, Sum{}, whole);
  }
};

template <class Job>
PJ_INLINE void pairwise_sum(const Job& job) {
  using Tree = PairwiseSum<Job>;
  PJ_SHARED typename Tree::Storage storage;
  PJ_SHARED bool finished_last;
  const bool leader = platform::thread_index() == 0;
  const u32 blocks = platform::grid_size();

  auto sum = Tree::of_share(
      storage, divide_up<u64>(job.size(), Tree::unit_items), platform::block_index(), blocks,
      [&](u64 unit) { return Tree::of_unit(job, static_cast<i64>(unit) * Tree::unit_items); });
  if (blocks > 1) {
    const TileStates<typename Job::Value> states(job.launch.scratch);
    if (leader) {
      states.post(platform::block_index(), TileStatus::aggregate, sum);
      finished_last = states.take_ticket() == blocks - 1;
    }
    platform::barrier();
    if (!finished_last) return;
    sum = Tree::of_share(storage, Tree::units_of_posts(blocks), 0, 1,
                         [&](u64 unit) { return Tree::of_posts(states, unit, blocks); });
  }
  if (leader) pairwise::store(job, sum);
}

}  // namespace primjit::gpu
