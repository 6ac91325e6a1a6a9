// Wide loads from an array at any alignment. A thread loads the aligned word in which its chunk
// starts, gets the following word from the next lane, and cuts its chunk out of the two.
#pragma once

#include <primjit/collective/stripes.cuh>

namespace primjit::gpu {

/// `Stripes` whose `read` looks at the address of each array. If that is not aligned, it also reads
/// less than a chunk on either side of the tile, which must lie within the array. Items that are
/// less aligned than they are large take narrow loads instead: `transform` cannot align them in
/// place, where another block would be writing those bytes.
template <class Team, int Items, int Width>
struct RealignedStripes : detail::Stripes<Team, Items, Width> {
  using Stripes = detail::Stripes<Team, Items, Width>;

  template <bool, class T>
  PJ_INLINE static void read(const T* tile, T* items) {
    using Chunk = detail::Chunk<T, Width>;
    using Word = typename Chunk::Word;
    if (Chunk::is_aligned(tile)) {
      Stripes::template read<true>(tile, items);
    } else if constexpr (Width > 1 && sizeof(Word) >= 4 && sizeof(T) == alignof(T)) {
      const u32 skip = reinterpret_cast<u64>(tile) % sizeof(Word);
      const Word* const mine =
          reinterpret_cast<const Word*>(reinterpret_cast<const u8*>(tile) - skip) + Team::rank();
      const int lanes_left = Team::lanes() - Team::Warp::rank();
      Word own[Stripes::rounds];
      Word beyond[Stripes::rounds];
#pragma unroll
      for (int r = 0; r < Stripes::rounds; ++r) {
        own[r] = mine[r * Team::size];
        // All lanes read the word after the warp's, which costs no more than if only the last did.
        beyond[r] = (mine + lanes_left)[r * Team::size];
      }
#pragma unroll
      for (int r = 0; r < Stripes::rounds; ++r)
        cut(own[r], beyond[r], lanes_left == 1, skip, items + r * Width);
    } else {
      Stripes::template read<false>(tile, items);
    }
  }

 private:
  /// Copies the chunk that starts `skip` bytes into `own`. In the last lane, it ends in `beyond`.
  template <class Word, class T>
  PJ_INLINE static void cut(Word own, Word beyond, bool last_lane, u32 skip, T* to) {
    constexpr int size = sizeof(Word) / 4;
    constexpr int item_bytes = sizeof(T);
    u32 part[2 * size];
    PJ_MEMCPY(part, &own, sizeof(Word));
    PJ_MEMCPY(part + size, &beyond, sizeof(Word));
#pragma unroll
    for (int k = 0; k < size - item_bytes / 4; ++k) {
      const u32 passed = Team::Warp::shuffle_down(part[k], 1);
      part[size + k] = last_lane ? part[size + k] : passed;
    }
    // Registers cannot be indexed, so each bit of `skip` chooses between two of them.
#pragma unroll
    for (int step = size / 2; step > 0 && 4 * step >= item_bytes; step /= 2) {
#pragma unroll
      for (int k = 0; k < size + step; ++k)
        part[k] = (skip & 4 * step) != 0 ? part[k + step] : part[k];
    }
    if constexpr (item_bytes < 4) {
#pragma unroll
      for (int k = 0; k < size; ++k)
        part[k] = static_cast<u32>((u64{part[k + 1]} << 32 | part[k]) >> skip % 4 * 8);
    }
    PJ_MEMCPY(to, part, sizeof(Word));
  }
};

}  // namespace primjit::gpu
