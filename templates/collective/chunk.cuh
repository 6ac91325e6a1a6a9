// Adjacent items that one thread moves with as few memory instructions as their size allows.
#pragma once

#include <primjit/collective/chunk_layout.cuh>
#include <primjit/platform/base.cuh>

namespace primjit::detail {

template <class T, int Items>
inline constexpr int chunk_items = abi::chunk_items(sizeof(T), Items);

/// An item that no thread's registers could hold.
template <class T>
inline constexpr bool is_huge = sizeof(T) > 1024;

/// A huge item is copied in a loop, which compiles far faster than a move for each word.
template <class T>
PJ_INLINE void copy_item(T& to, const T& from) {
  if constexpr (is_huge<T>) {
    using Word = Choose<alignof(T) >= 4, u32, u8>;
#pragma unroll 1
    for (u32 w = 0; w < sizeof(T) / sizeof(Word); ++w)
      reinterpret_cast<Word*>(&to)[w] = reinterpret_cast<const Word*>(&from)[w];
  } else {
    to = from;
  }
}

template <class T, int Items>
struct Chunk {
  T item[Items];

  static constexpr int bytes = Items * sizeof(T);
  /// The widest access that divides the chunk. `Wide` accesses must be aligned to it.
  using Word = Choose<bytes % 16 == 0, platform::Word16,
                      Choose<bytes % 8 == 0, platform::Word8,
                             Choose<bytes % 4 == 0, u32, Choose<bytes % 2 == 0, u16, u8>>>>;
  static constexpr int words = bytes / sizeof(Word);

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
    for (int k = 0; k < Items; ++k) detail::copy_item(items[k], item[k]);
  }

  template <bool Wide>
  PJ_INLINE void read(const T* from) {
    if constexpr (!Wide || is_huge<T>) {
#pragma unroll
      for (int k = 0; k < Items; ++k) detail::copy_item(item[k], from[k]);
    } else if constexpr (words == 1) {
      const Word word = *reinterpret_cast<const Word*>(from);
      PJ_MEMCPY(item, &word, bytes);
    } else {
      Word word[words];
#pragma unroll
      for (int w = 0; w < words; ++w) word[w] = reinterpret_cast<const Word*>(from)[w];
      PJ_MEMCPY(item, word, bytes);
    }
  }

  /// Always wide. Say so if `to` is in `Global` memory, where a split store costs most.
  template <bool Global = false>
  PJ_INLINE void write(T* to) const {
    if constexpr (is_huge<T>) {
      copy_to(to);
    } else if constexpr (words == 1) {
      Word word;
      PJ_MEMCPY(&word, item, bytes);
      if constexpr (Global) {
        platform::store_global(reinterpret_cast<Word*>(to), word);
      } else {
        *reinterpret_cast<Word*>(to) = word;
      }
    } else {
      Word word[words];
      PJ_MEMCPY(word, item, bytes);
#pragma unroll
      for (int w = 0; w < words; ++w) reinterpret_cast<Word*>(to)[w] = word[w];
    }
  }
};

}  // namespace primjit::detail
