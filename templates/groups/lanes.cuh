// Groups within one warp. They exchange through shuffles and need no scratch.
//
// A layout says which lanes belong to a group and how ranks map to them. `LaneGroup` builds the
// collectives on that.
#pragma once

#include <primjit/groups/launch.cuh>

namespace primjit::groups::detail {

using platform::LaneMask;
inline constexpr u32 warp_size = platform::warp_size;

/// For `lane` up to and including the warp size.
PJ_INLINE constexpr LaneMask lanes_below(u32 lane) {
  return lane < warp_size ? (LaneMask{1} << lane) - 1 : ~LaneMask{0};
}

/// The block's threads in aligned runs of `Size`. The block may end inside the last.
template <u32 Size>
struct Run {
  PJ_INLINE static u32 rank() { return thread_block::thread_rank() % Size; }
  PJ_INLINE static u32 first() { return thread_block::thread_rank() - rank(); }
  PJ_INLINE static u32 size() {
    return Size == 1 ? 1 : lesser(Size, thread_block::size() - first());
  }
};

template <u32 Size>
struct AdjacentLanes : Run<Size> {
  using Ranks = Choose<Size <= 32, u32, u64>;
  static constexpr u32 max_size = Size;

  /// May name lanes past the block's end, which never hold a collective up. That makes a whole
  /// warp's mask a constant, for which NVIDIA's compiler leaves out a test for divergence.
  PJ_INLINE static LaneMask members() { return lanes_below(Size) << lane_of(0); }
  PJ_INLINE static LaneMask present() { return lanes_below(Run<Size>::size()) << lane_of(0); }
  PJ_INLINE static u32 lane_of(u32 rank) { return Run<Size>::first() % warp_size + rank; }
  PJ_INLINE static Ranks ranks_of(LaneMask lanes) { return Ranks(lanes >> lane_of(0)); }
};

struct ScatteredLanes {
  using Ranks = LaneMask;
  static constexpr u32 max_size = warp_size;
  LaneMask lanes;

  PJ_INLINE LaneMask members() const { return lanes; }
  PJ_INLINE LaneMask present() const { return lanes; }
  PJ_INLINE u32 size() const { return platform::count_lanes(lanes); }
  PJ_INLINE u32 rank() const { return rank_of(platform::lane_index()); }
  PJ_INLINE u32 rank_of(u32 lane) const { return platform::count_lanes(lanes & lanes_below(lane)); }

  /// Bisects for the highest lane with at most `rank` members below it.
  PJ_INLINE u32 lane_of(u32 rank) const {
    u32 lane = 0;
#pragma unroll
    for (u32 step = warp_size / 2; step > 0; step /= 2) {
      if (rank_of(lane + step) <= rank) lane += step;
    }
    return lane;
  }

  PJ_INLINE Ranks ranks_of(LaneMask some) const {
    if ((lanes & (lanes + 1)) == 0) return some;
    Ranks ranks = 0;
    for (; some != 0; some &= some - 1) ranks |= Ranks{1} << rank_of(platform::first_lane(some));
    return ranks;
  }
};

template <auto Shuffle, class T>
PJ_INLINE T shuffle_words(LaneMask members, T value, u32 operand) {
  static_assert(__is_trivially_copyable(T), "only a trivially copyable type can be shuffled");
  auto words = Words<T>::of(value);
#pragma unroll
  for (u32& word : words.word) word = Shuffle(members, word, static_cast<int>(operand));
  PJ_MEMCPY(static_cast<void*>(&value), words.word, sizeof(T));
  return value;
}

/// The lanes of `members` whose value has the same bits as the caller's.
template <class T>
PJ_INLINE LaneMask matching_lanes(LaneMask members, const T& value) {
  static_assert(!__is_class(T) || __has_unique_object_representations(T),
                "values are matched by their bits, so a struct must have no padding and no floats");
  const auto words = Words<T>::of(value);
  LaneMask same = members;
#pragma unroll
  for (const u32 word : words.word) same &= platform::match(members, word);
  return same;
}

/// Where a group stands among those that its parent was split into.
struct Siblings {
  u32 rank = 0;
  u32 count = 1;
};

template <class Layout>
class LaneGroup {
 public:
  /// A set of ranks, one bit each.
  using mask_type = typename Layout::Ranks;

  PJ_INLINE LaneGroup(Layout layout, Siblings siblings) : layout_(layout), siblings_(siblings) {}

  PJ_INLINE void sync() const { platform::sync_warp(layout_.members()); }
  PJ_INLINE u32 thread_rank() const { return layout_.rank(); }
  PJ_INLINE u32 num_threads() const { return layout_.size(); }
  PJ_INLINE u32 size() const { return num_threads(); }
  PJ_INLINE u32 meta_group_rank() const { return siblings_.rank; }
  PJ_INLINE u32 meta_group_size() const { return siblings_.count; }

  // In all four shuffles, a thread whose source is not in the group keeps its own value.
  template <class T>
  PJ_INLINE T shfl(T value, u32 rank) const {
    return fetch_or_keep(value, rank % Layout::max_size);
  }
  template <class T>
  PJ_INLINE T shfl_up(T value, u32 distance) const {
    return fetch(value, thread_rank() - (distance <= thread_rank() ? distance : 0));
  }
  template <class T>
  PJ_INLINE T shfl_down(T value, u32 distance) const {
    return fetch(value, thread_rank() + (distance < size() - thread_rank() ? distance : 0));
  }
  template <class T>
  PJ_INLINE T shfl_xor(T value, u32 bits) const {
    return fetch_or_keep(value, thread_rank() ^ bits);
  }

  PJ_INLINE bool any(bool vote) const { return platform::ballot(layout_.members(), vote) != 0; }
  PJ_INLINE bool all(bool vote) const { return !any(!vote); }
  PJ_INLINE mask_type ballot(bool vote) const {
    return layout_.ranks_of(platform::ballot(layout_.members(), vote));
  }

  template <class T>
  PJ_INLINE mask_type match_any(T value) const {
    return layout_.ranks_of(matching_lanes(layout_.present(), value));
  }
  template <class T>
  PJ_INLINE mask_type match_all(T value, int& all_same) const {
    all_same = matching_lanes(layout_.present(), value) == layout_.present();
    return all_same ? mask_type(lanes_below(size())) : 0;
  }

 private:
  friend struct Access;

  /// `rank` must be in the group.
  template <class T>
  PJ_INLINE T fetch(const T& value, u32 rank) const {
    return shuffle_words<platform::shuffle>(layout_.members(), value, layout_.lane_of(rank));
  }

  template <class T>
  PJ_INLINE T fetch_or_keep(const T& value, u32 rank) const {
    return fetch(value, rank < size() ? rank : thread_rank());
  }

  Layout layout_;
  Siblings siblings_;
};

/// What partitions and algorithms need of a group, and its users do not.
struct Access {
  template <class Layout>
  PJ_INLINE static Layout layout(const LaneGroup<Layout>& group) {
    return group.layout_;
  }
};

using Warp = LaneGroup<AdjacentLanes<warp_size>>;
PJ_INLINE Warp this_warp() { return {{}, {}}; }

}  // namespace primjit::groups::detail
