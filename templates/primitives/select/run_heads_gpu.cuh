// The places in a tile where a run of equal keys starts: as a list in shared memory, or as a bit
// for each item of a thread.
#pragma once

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

 private:
  typename Tile::Scratch counters_;
  u16 at_[Tile::capacity + 1];
};

/// Which of the calling thread's items of a `gpu::Tile` are heads. The keys are compared where wide
/// loads put them, and only their flags pass through shared memory.
template <class Job>
class HeadBits {
  static constexpr int width = Job::chunk_items;
  static constexpr int rounds = Job::items / width;
  static constexpr int words = divide_up(Job::items, 32);

 public:
  /// The flags of one chunk.
  using Flags = Choose<(width > 8), u16, u8>;
  static constexpr int chunks = Job::threads * rounds;

  /// Fills in the flags of all `chunks`. All threads call it.
  PJ_INLINE static void find(Flags* flags, const Job& job, i64 first, int count) {
    const Compaction<SelectKind::unique, KeysOf<Job>> keys({job}, first, count);
#pragma unroll
    for (int r = 0; r < rounds; ++r)
      flags[r * Job::threads + platform::thread_index()] = static_cast<Flags>(keys.chunk_flags(r));
  }

  /// With more than one item per thread, a barrier must follow `find` first.
  PJ_INLINE explicit HeadBits(const Flags* flags) {
#pragma unroll
    for (int r = 0; r < rounds; ++r)
      word_[r * width / 32] |= u32{flags[platform::thread_index() * rounds + r]} << r * width % 32;
  }

  PJ_INLINE int count() const {
    int heads = 0;
#pragma unroll
    for (const u32 word : word_) heads += platform::count_bits(word);
    return heads;
  }

  /// Whether the next item is a head.
  PJ_INLINE bool peek() const { return (word_[0] & 1) != 0; }
  /// The same, and moves on.
  PJ_INLINE bool pop() {
    const bool head = peek();
#pragma unroll
    for (int w = 0; w < words; ++w)
      word_[w] = word_[w] >> 1 | (w + 1 < words ? word_[w + 1] << 31 : 0);
    return head;
  }

  /// Calls `visit(k)` for each item `k` that is a head, the last first.
  template <class Visit>
  PJ_INLINE void for_each_backwards(Visit visit) const {
#pragma unroll
    for (int w = words - 1; w >= 0; --w) {
#pragma unroll 1
      for (u32 left = word_[w]; left != 0;) {
        const int bit = 31 - platform::leading_zeros(left);
        visit(32 * w + bit);
        left ^= 1U << bit;
      }
    }
  }

 private:
  u32 word_[words] = {};
};

}  // namespace primjit::gpu
