// One block's part in a single-pass scan over tiles: it claims a tile, and later exchanges that
// tile's total for the fold of all earlier tiles. A tile waits for the one before it, so the totals
// are folded in the same order whatever the number of threads.
#pragma once

#include <primjit/grid/range_cpu.cuh>
#include <primjit/grid/tile_states.cuh>

namespace primjit::cpu {

template <class T>
class ChainedScan {
  TileStates<T> states_;
  bool alone_;

 public:
  /// With tickets, a tile only waits for tiles that are running.
  template <class Job>
  PJ_INLINE explicit ChainedScan(const Job& job)
      : states_(job.launch.scratch),
        alone_(job.launch.scratch == nullptr),
        ticket(alone_ ? 0 : states_.take_ticket()),
        first(ticket * Job::items),
        count(first < job.size() ? static_cast<int>(lesser<i64>(job.size() - first, Job::items))
                                 : 0),
        last(count > 0 ? first + count == job.size() : ticket == 0) {}

  /// Returns the fold of the earlier tiles' totals, or `T{}` for the first tile. If `ordered`, the
  /// block's later accesses follow those that earlier tiles made before this call.
  template <class Op>
  PJ_INLINE T exchange_prefix(const T& total, Op op, bool ordered = false) const {
    const T prefix = ticket > start ? await_prefix() : T{};
    if (ordered) platform::fence<platform::Scope::device>();
    post_prefix(ticket > start ? op(prefix, total) : total);
    return prefix;
  }

  /// The two halves of the exchange. The first tile has no prefix to wait for.
  PJ_INLINE T await_prefix() const {
    // It is mostly about to come, and giving up the core takes a system call.
    T prefix;
    for (int spin = 0; spin < 256; ++spin) {
      if (states_.peek(ticket - 1, prefix) != TileStatus::empty) return prefix;
      platform::pause();
    }
    return states_.await(ticket - 1);
  }
  PJ_INLINE void post_prefix(const T& inclusive) const {
    if (!alone_) states_.post(ticket, TileStatus::prefix, inclusive);
  }

  /// Whether this is the one block of the launch that writes the grand total.
  PJ_INLINE bool writes_total() const { return last; }

  /// The number of the block's tile, and that of the tile with which its scan starts.
  const i64 ticket;
  i64 start = 0;
  /// The tile's items. It has none if the input ends before it.
  const i64 first;
  const int count;
  /// Whether the input ends with this tile. An empty input ends with the first.
  const bool last;
};

}  // namespace primjit::cpu
