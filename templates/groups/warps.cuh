// Groups of several whole warps. They exchange through shared memory.
#pragma once

#include <primjit/groups/lanes.cuh>

namespace primjit::groups::detail {

inline constexpr u32 max_block_size = 1024;

/// One value from each warp of a group, which is the block or a tile wider than a warp.
///
/// A warp has a slot of its own, so that groups do not disturb each other.
template <class T, class Group>
class WarpValues {
 public:
  /// All threads of the group construct it together. At most one lane of each warp `posts`.
  PJ_INLINE WarpValues(const Group& group, const T& value, bool posts) : group_(group) {
    static_assert(__is_trivially_copyable(T), "only a trivially copyable type can be exchanged");
    if (posts) slot(own()) = Words<T>::of(value);
    group.sync();
  }
  /// No warp may post again while another still reads.
  PJ_INLINE ~WarpValues() { group_.sync(); }

  PJ_INLINE u32 own() const { return group_.thread_rank() / warp_size; }
  PJ_INLINE u32 count() const { return divide_up(group_.size(), warp_size); }

  /// `like` only stands in for a default constructor.
  PJ_INLINE T of(u32 warp, T like) const {
    const Words<T> words = slot(warp);
    PJ_MEMCPY(static_cast<void*>(&like), words.word, sizeof(T));
    return like;
  }

  /// The fold of the first `warps`, at least one.
  template <class Op>
  PJ_INLINE T fold(u32 warps, const T& like, Op& op) const {
    T total = of(0, like);
#pragma unroll 1
    for (u32 warp = 1; warp < warps; ++warp) total = op(total, of(warp, like));
    return total;
  }

 private:
  PJ_INLINE Words<T>& slot(u32 warp) const {
    PJ_SHARED Words<T> slots[max_block_size / warp_size];
    return slots[thread_block::thread_rank() / warp_size - own() + warp];
  }

  const Group& group_;
};

/// Gathers the `warps` that share `counter`, whose low 31 bits must start as zero.
///
/// A round's arrivals add up to 2^31, so the last flips the top bit and clears the rest. One lane
/// stands for each warp, and thus waits only for other warps. The warp barriers and the fences
/// around it carry the other lanes' accesses along, since release and acquire are cumulative.
PJ_INLINE void sync_warps(u32* counter, u32 warps, bool first_warp) {
  constexpr auto scope = platform::Scope::block;
  constexpr u32 flip = 1U << 31;
  this_warp().sync();
  if (platform::lane_index() == 0) {
    platform::fence<scope>();
    const u32 before = platform::fetch_add<scope>(counter, first_warp ? flip - (warps - 1) : 1U);
    while (((platform::atomic_load<scope>(counter) ^ before) & flip) == 0) platform::back_off<32>();
    platform::fence<scope>();
  }
  this_warp().sync();
}

/// A tile wider than a warp.
template <u32 Size>
class WarpGroup {
 public:
  /// All threads of `parent` construct their tiles together.
  template <class Parent>
  PJ_INLINE WarpGroup(const Parent& parent, Siblings siblings) : siblings_(siblings) {
    // A parent of the same size has set the counter up, and would synchronise on it below.
    if constexpr (__is_base_of(WarpGroup, Parent)) return;
    // An earlier tile of the same threads may still be polling the counter.
    parent.sync();
    if (thread_rank() == 0) *counter() = 0;
    parent.sync();
  }

  PJ_INLINE void sync() const {
    sync_warps(counter(), divide_up(size(), warp_size), thread_rank() == 0);
  }
  PJ_INLINE u32 thread_rank() const { return Run<Size>::rank(); }
  PJ_INLINE u32 num_threads() const { return Run<Size>::size(); }
  PJ_INLINE u32 size() const { return num_threads(); }
  PJ_INLINE u32 meta_group_rank() const { return siblings_.rank; }
  PJ_INLINE u32 meta_group_size() const { return siblings_.count; }

  /// All threads name the same rank.
  template <class T>
  PJ_INLINE T shfl(T value, u32 rank) const {
    rank %= Size;
    const WarpValues<T, WarpGroup> posted(*this, value, thread_rank() == rank);
    return rank < size() ? posted.of(rank / warp_size, value) : value;
  }

  PJ_INLINE bool any(bool vote) const {
    const WarpValues<bool, WarpGroup> posted(*this, this_warp().any(vote),
                                             platform::lane_index() == 0);
    const auto either = [](bool a, bool b) { return a || b; };
    return posted.fold(posted.count(), vote, either);
  }
  PJ_INLINE bool all(bool vote) const { return !any(!vote); }

 private:
  friend class AnyGroup;

  PJ_INLINE static u32* counter() {
    PJ_SHARED u32 counters[max_block_size / Size];
    return &counters[thread_block::thread_rank() / Size];
  }

  Siblings siblings_;
};

}  // namespace primjit::groups::detail
