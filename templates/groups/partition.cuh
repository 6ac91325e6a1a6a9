// The groups that a kernel makes by splitting others.
#pragma once

#include <primjit/groups/warps.cuh>

namespace primjit::groups {
namespace detail {

template <u32 Size>
using Tile = Choose<Size <= warp_size, LaneGroup<AdjacentLanes<Size>>, WarpGroup<Size>>;

template <class Parent>
PJ_INLINE Siblings tiles_of(const Parent& parent, u32 size) {
  return {parent.thread_rank() / size, divide_up(parent.size(), size)};
}

/// Any group within a block, with its kind known only at run time.
class AnyGroup {
 public:
  PJ_INLINE AnyGroup(const thread_block& block) : rank_(block.thread_rank()), size_(block.size()) {}
  template <class Layout>
  PJ_INLINE AnyGroup(const LaneGroup<Layout>& group)
      : rank_(group.thread_rank()), size_(group.size()), lanes_(Access::layout(group).present()) {}
  template <u32 Size>
  PJ_INLINE AnyGroup(const WarpGroup<Size>& group)
      : rank_(group.thread_rank()), size_(group.size()), counter_(group.counter()) {}

  PJ_INLINE void sync() const {
    if (lanes_ != 0) {
      platform::sync_warp(lanes_);
    } else if (counter_ != nullptr) {
      sync_warps(counter_, divide_up(size_, warp_size), rank_ == 0);
    } else {
      platform::barrier();
    }
  }
  PJ_INLINE u32 thread_rank() const { return rank_; }
  PJ_INLINE u32 num_threads() const { return size_; }
  PJ_INLINE u32 size() const { return size_; }

  /// The members in the caller's warp.
  PJ_INLINE friend ScatteredLanes own_lanes(const AnyGroup& group) {
    return {group.lanes_ != 0 ? group.lanes_ : AdjacentLanes<warp_size>::present()};
  }

 private:
  u32 rank_;
  u32 size_;
  LaneMask lanes_ = 0;
  u32* counter_ = nullptr;
};

}  // namespace detail

using thread_group = detail::AnyGroup;

/// Any set of lanes of one warp, ranked by lane.
using coalesced_group = detail::LaneGroup<detail::ScatteredLanes>;

/// `Size` adjacent threads, or fewer where the block ends. `Parent` changes nothing; it is there
/// for code that spells it out.
template <u32 Size, class Parent = void>
class thread_block_tile : public thread_block_tile<Size> {};

template <u32 Size>
class thread_block_tile<Size, void> : public detail::Tile<Size> {
  static_assert(Size >= 1 && Size <= detail::max_block_size && (Size & (Size - 1)) == 0,
                "a tile's size must be a power of two from 1 to 1024");

 public:
  static constexpr u32 max_size = Size;
};

/// The lanes that are at this call together with the caller.
PJ_INLINE coalesced_group coalesced_threads() { return {{platform::active_lanes()}, {}}; }

template <u32 Size, class Parent>
PJ_INLINE thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  if constexpr (requires { Parent::max_size; }) {
    static_assert(Size <= Parent::max_size, "a tile cannot be larger than its parent");
  } else {
    static_assert(is_same<Parent, thread_block>,
                  "tiled_partition<N> splits a block or a tile; for other groups, use "
                  "tiled_partition(group, n)");
  }
  if constexpr (Size <= detail::warp_size) {
    return {{{{}, detail::tiles_of(parent, Size)}}};
  } else {
    return {{{parent, detail::tiles_of(parent, Size)}}};
  }
}

PJ_INLINE thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }

/// Traps unless `size` is a power of two up to the warp size.
PJ_INLINE coalesced_group tiled_partition(const thread_group& parent, u32 size) {
  if (size == 0 || size > detail::warp_size || (size & (size - 1)) != 0) platform::trap();
  const detail::ScatteredLanes own = own_lanes(parent);
  const u32 first = own.rank() & ~(size - 1);
  const u32 last = lesser(first + size, own.size()) - 1;
  const detail::LaneMask span =
      detail::lanes_below(own.lane_of(last) + 1) & ~detail::lanes_below(own.lane_of(first));
  return {{own.lanes & span}, detail::tiles_of(parent, size)};
}

/// The threads of `parent` that pass the same `side`. If both sides exist, false is the first.
template <class Layout>
PJ_INLINE coalesced_group binary_partition(const detail::LaneGroup<Layout>& parent, bool side) {
  const Layout layout = detail::Access::layout(parent);
  const detail::LaneMask chosen = platform::ballot(layout.members(), side);
  const detail::LaneMask own = side ? chosen : layout.present() & ~chosen;
  const bool split = own != layout.present();
  return {{own}, {split && side ? 1U : 0U, split ? 2U : 1U}};
}

/// The threads of `parent` that pass the same `label`. Groups are ranked by their first threads.
template <class Layout, class Label>
PJ_INLINE coalesced_group labeled_partition(const detail::LaneGroup<Layout>& parent, Label label) {
  const Layout layout = detail::Access::layout(parent);
  const detail::LaneMask own = detail::matching_lanes(layout.present(), label);
  const int leader = platform::first_lane(own);
  const detail::ScatteredLanes leaders{
      platform::ballot(layout.members(), leader == platform::lane_index())};
  return {{own}, {leaders.rank_of(leader), leaders.size()}};
}

}  // namespace primjit::groups
