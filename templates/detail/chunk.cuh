// Adjacent items that one thread moves with as few memory instructions as their size allows.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit::detail {

/// The most items of `T` that fit 16 bytes, as a power of two that divides `Items`.
template <class T, int Items>
inline constexpr int chunk_items = [] {
  int count = 1;
  while (sizeof(T) * count <= 8 && Items % (2 * count) == 0) count *= 2;
  return count;
}();

template <class T, int Items>
struct Chunk {
  T item[Items];

  static constexpr int bytes = Items * sizeof(T);
  /// The widest access that divides the chunk. `Wide` accesses must be aligned to it.
  using Word = Choose<bytes % 16 == 0, platform::Word16,
                      Choose<bytes % 8 == 0, platform::Word8,
                             Choose<bytes % 4 == 0, u32, Choose<bytes % 2 == 0, u16, u8>>>>;
  static constexpr int words = bytes / sizeof(Word);
  struct Raw {
    Word word[words];
  };

  PJ_INLINE static bool is_aligned(const T* address) {
    return sizeof(Word) <= alignof(T) || reinterpret_cast<u64>(address) % sizeof(Word) == 0;
  }

  PJ_INLINE static Chunk of(const T* items) {
    Chunk chunk;
    chunk.template read<false>(items);
    return chunk;
  }

  PJ_INLINE void copy_to(T* items) const {
#pragma unroll
    for (int k = 0; k < Items; ++k) items[k] = item[k];
  }

  template <bool Wide>
  PJ_INLINE void read(const T* from) {
    if constexpr (Wide) {
      Raw raw;
#pragma unroll
      for (int w = 0; w < words; ++w) raw.word[w] = reinterpret_cast<const Word*>(from)[w];
      *this = primjit::bit_cast<Chunk>(raw);
    } else {
#pragma unroll
      for (int k = 0; k < Items; ++k) item[k] = from[k];
    }
  }

  /// Always wide.
  PJ_INLINE void write(T* to) const {
    const Raw raw = primjit::bit_cast<Raw>(*this);
#pragma unroll
    for (int w = 0; w < words; ++w) reinterpret_cast<Word*>(to)[w] = raw.word[w];
  }
};

}  // namespace primjit::detail
