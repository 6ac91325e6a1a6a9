// Decoupled look-back: a tile finds the fold of all earlier tiles from what they have posted,
// without waiting for each to find its own. See Merrill and Garland, "Single-pass Parallel Prefix
// Scan with Decoupled Look-back", 2016. Read `tile_states.cuh` first.
//
// The whole first warp of a block calls one of the two forms. `chain` is the block's `ChainedScan`.
// In lane 0, `aggregate` is the tile's total, and `prefix` gets the result unless the tile is the
// first. Tickets guarantee that every tile that is waited for is running.
#pragma once

#include <primjit/collective/reduce.cuh>
#include <primjit/grid/tile_states.cuh>

namespace primjit::gpu {

/// Folds whatever lies between the tile and the nearest prefix, so the brackets depend on timing.
/// If `ordered`, the block's later accesses follow those that earlier tiles made before posting.
template <int Lanes, class Chain, class T>
PJ_INLINE void look_back_as_found(const Chain& chain, T aggregate, T& prefix, bool ordered) {
  using Warp = detail::WarpTeam<platform::warp_size>;
  const TileStates<T> states{chain.launch.scratch};
  const int lane = platform::thread_index();
  const i64 tile = chain.ticket;
  if (ordered) platform::fence<platform::Scope::device>();
  if (tile > chain.start) {
    if (lane == 0) states.post(tile, TileStatus::aggregate, aggregate);
    const auto backwards = [&](const T& a, const T& b) { return chain.op(b, a); };
    // Lane `l` reads the slot of tile `nearest - l`, and matters up to the first with a prefix.
    for (i64 nearest = tile - 1;; nearest -= Lanes) {
      T value{};
      auto status = TileStatus::empty;
      if (nearest - lane >= chain.start) {
        while ((status = states.peek(nearest - lane, value)) == TileStatus::empty) {
          PJ_REACHED("look-back: wait");
          platform::back_off<Chain::back_off_ns>();
        }
      }
      const auto prefixes = Warp::ballot(status == TileStatus::prefix);
      const int count = prefixes != 0 ? platform::first_lane(prefixes) + 1 : Lanes;
      if (count > 1) PJ_REACHED("look-back: partial");
      value = detail::reduce_lanes<Warp, Lanes, false>(value, backwards, count);
      if (lane == 0) prefix = nearest == tile - 1 ? value : chain.op(value, prefix);
      if (prefixes != 0) break;
      PJ_REACHED("look-back: multi-window");
    }
    if (ordered) {
      // Each lane acquires what it has read, and the first releases all of that with the prefix.
      platform::fence<platform::Scope::device>();
      Warp::sync();
      platform::fence<platform::Scope::device>();
    }
    if (lane == 0) aggregate = chain.op(prefix, aggregate);
  }
  if (lane == 0) states.post(tile, TileStatus::prefix, aggregate);
}

/// Folds along a tree that depends only on the tile's number, and so gives the same bits in every
/// run. `Lanes` tiles form a group, and every group number `Lanes - 1` modulo `Lanes` is an anchor.
/// A tile reads two windows: the earlier tiles of its group, and then the latest anchor with the
/// groups after it. Each tile posts once:
///
/// - the last of an anchor posts the fold of everything up to its end;
/// - the last of any other group posts the group's total, before it reads the second window;
/// - the others post their own total, before they read anything.
///
/// The groups have the first slots, and the other tiles the rest, so each window is contiguous.
template <int Lanes, class Chain, class T>
PJ_INLINE void look_back_by_tree(const Chain& chain, T aggregate, T& prefix) {
  using Warp = detail::WarpTeam<platform::warp_size>;
  const TileStates<T> states{chain.launch.scratch};
  const int lane = platform::thread_index();
  const u64 tile = chain.ticket;
  const u64 group = tile / Lanes;
  const u64 full_groups = (chain.launch.count + u64{Chain::capacity - 1}) / Chain::capacity / Lanes;

  // A node is first the tile and then its group. Its window is the `count` slots before its own.
  i64 slot = static_cast<i64>(full_groups + tile - group);
  int place = static_cast<int>(tile % Lanes);
  int count = place;
  bool must_post = lane == 0;
#pragma unroll 1
  for (bool of_tiles = true;; of_tiles = false) {
    if (must_post && place < Lanes - 1) {
      states.post(slot, TileStatus::aggregate, aggregate);
      must_post = false;
    }
    if (count > 0) {
      T value{};
      if (lane < count) value = states.template await<Chain::back_off_ns>(slot - count + lane);
      value = detail::reduce_lanes<Warp, Lanes, false>(value, chain.op, count);
      if (lane == 0) prefix = of_tiles || tile % Lanes == 0 ? value : chain.op(value, prefix);
      if (must_post) aggregate = chain.op(value, aggregate);
    }
    if (!of_tiles) break;
    slot = static_cast<i64>(group);
    place = static_cast<int>(group % Lanes);
    count = group < Lanes ? place : place + 1;
  }
  if (must_post) {
    if (group >= Lanes) PJ_REACHED("look-back: anchor after anchor");
    states.post(slot, TileStatus::aggregate, aggregate);
  }
}

}  // namespace primjit::gpu
