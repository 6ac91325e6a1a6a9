// The list of the places in a tile where a run of equal keys starts, in shared memory.
#pragma once

#include <primjit/collective/search.cuh>
#include <primjit/primitives/select/compaction_gpu.cuh>
#include <primjit/primitives/select/runs.cuh>

namespace primjit::gpu {

/// `Keys` is a job, or the `KeysOf` one.
template <class Keys>
class Heads {
  using Tile = Compaction<SelectKind::unique, Keys>;

 public:
  /// Returns how many there are among `count` keys, which is also the entry after theirs. All
  /// threads call it; it ends with a barrier.
  PJ_INLINE int find(const Keys& keys, i64 first, int count) {
    const auto place = [&](int slot, const auto& /*key*/, int position) {
      at_[slot] = static_cast<u16>(position);
    };
    const int size = static_cast<int>(Tile(keys, first, count).rank(counters_, place).of[0]);
    if (platform::thread_index() == 0) at_[size] = static_cast<u16>(count);
    platform::barrier();
    return size;
  }

  PJ_INLINE int operator[](int entry) const { return at_[entry]; }

  /// How many of all `size` lie before `position`.
  PJ_INLINE int before(int position, int size) const {
    return detail::partition_point(0, size, [&](int entry) { return at_[entry] < position; });
  }

 private:
  typename Tile::Scratch counters_;
  u16 at_[Tile::capacity + 1];
};

}  // namespace primjit::gpu
