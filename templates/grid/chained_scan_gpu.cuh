// One block's part in a single-pass scan over tiles: it claims a tile, and later exchanges that
// tile's total for the fold of all earlier tiles. `look_back_gpu.cuh` finds that fold.
#pragma once

#include <primjit/grid/job.cuh>
#include <primjit/grid/look_back_gpu.cuh>

namespace primjit::gpu {

template <class T>
struct ChainStorage {
  detail::Slots<T, 1> prefix;
  i64 ticket;
};

/// All threads construct it and call `exchange_prefix`, and pass a barrier each time.
template <class Job, class T, class Op>
struct ChainedScan {
  static constexpr int capacity = Job::threads * Job::items;
  static constexpr int back_off_ns = Job::back_off_ns;

  PJ_INLINE ChainedScan(ChainStorage<T>& storage, const Job& job, Op join)
      : launch(job.launch), op(join), storage_(storage) {
    // Hardware may start blocks in any order. With tickets, a tile only waits for running blocks.
    if (platform::thread_index() == 0)
      storage.ticket = launch.scratch == nullptr ? 0 : TileStates<T>(launch.scratch).take_ticket();
    platform::barrier();
    ticket = storage.ticket;
    first = ticket * capacity;
    count = first < job.size() ? static_cast<int>(lesser<i64>(job.size() - first, capacity)) : 0;
    last = count > 0 ? first + count == job.size() : ticket == 0;
  }

  /// Returns the fold of the earlier tiles' totals. The first tile gets `T{}`, or else the
  /// request's `init` if that is passed. For `ordered`, see `look_back_as_found`; a
  /// reproducible scan has neither that nor a `start`.
  template <class Init = Nothing>
  PJ_INLINE const T& exchange_prefix(const T& total, [[maybe_unused]] bool ordered = false,
                                     const Init& init = {}) const {
    const int t = platform::thread_index();
    constexpr int lanes = lesser(Job::threads, platform::warp_size);
    if (t < lanes) {
      T prefix{};
      T aggregate = total;
      if constexpr (!is_same<Init, Nothing>) {
        if (ticket == start) {
          prefix = init.get();
          if (launch.init_use == abi::InitUse::always) aggregate = op(prefix, total);
        }
      }
      // A lone tile has no scratch.
      if (launch.scratch != nullptr) {
        if constexpr (Job::reproducible) {
          gpu::look_back_by_tree<lanes>(*this, aggregate, prefix);
        } else {
          gpu::look_back_as_found<lanes>(*this, aggregate, prefix, ordered);
        }
      }
      if (t == 0) storage_.prefix[0] = prefix;
    }
    platform::barrier();
    return storage_.prefix[0];
  }

  /// Whether this is the one thread of the launch that writes the grand total.
  PJ_INLINE bool writes_total() const { return last && platform::thread_index() == 0; }

  const abi::Launch& launch;
  Op op;
  /// The number of the block's tile, and that of the tile with which its scan starts.
  i64 ticket;
  i64 start = 0;
  /// The tile's items. It has none if the input ends before it.
  i64 first;
  int count;
  /// Whether the input ends with this tile. An empty input ends with the first.
  bool last;

 private:
  ChainStorage<T>& storage_;
};

}  // namespace primjit::gpu
