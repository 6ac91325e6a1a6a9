// Reduce and scan over the first `count` threads of a block, in order.
//
// All threads call them, with the same `count` of at least 1. Each has one barrier inside; the
// caller puts another between two uses of the same `WarpTotals`.
#pragma once

#include <primjit/warp/collectives.cuh>

namespace primjit::block {

/// Shared memory for one collective.
template <class T, int Threads>
struct WarpTotals {
  T of[warp::Warp<Threads>::per_block];
};

/// How many lanes of the calling warp are among the block's first `count` threads; may be negative.
template <int Threads>
PJ_INLINE int valid_lanes(int count) {
  using W = warp::Warp<Threads>;
  return lesser(count - W::index() * W::size, W::size);
}

/// The result is in thread 0.
template <int Threads, class T, class Op>
PJ_INLINE T reduce(WarpTotals<T, Threads>& totals, T value, int count, Op op) {
  using W = warp::Warp<Threads>;
  value = warp::reduce<Threads>(value, valid_lanes<Threads>(count), op);
  if (W::lane() == 0) totals.of[W::index()] = value;
  platform::barrier();
  if (platform::thread_index() == 0) {
#pragma unroll 1
    for (int w = 1; w * W::size < count; ++w) value = op(value, totals.of[w]);
  }
  return value;
}

template <class T>
struct Scanned {
  /// The fold of all earlier threads; meaningful in the valid threads but the first.
  T before;
  /// The fold of all valid threads; meaningful in every thread.
  T total;
};

template <int Threads, class T, class Op>
PJ_INLINE Scanned<T> exclusive_scan(WarpTotals<T, Threads>& totals, T value, int count, Op op) {
  using W = warp::Warp<Threads>;
  const int lanes = valid_lanes<Threads>(count);
  value = warp::inclusive_scan<Threads>(value, lanes, op);
  if (W::lane() == lanes - 1) totals.of[W::index()] = value;
  T before = W::shuffle_up(value, 1);
  platform::barrier();

  T total = totals.of[0];
  T earlier_warps = total;
  constexpr int copies = warp::unroll_for<T>(W::per_block <= 8 ? W::per_block : 1);
#pragma unroll copies
  for (int w = 1; w < W::per_block; ++w) {
    if (w == W::index()) earlier_warps = total;
    if (w * W::size < count) total = op(total, totals.of[w]);
  }
  if (W::index() > 0 && W::lane() < lanes) {
    before = W::lane() == 0 ? earlier_warps : op(earlier_warps, before);
  }
  return {before, total};
}

}  // namespace primjit::block
