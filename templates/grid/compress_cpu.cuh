// Stream compaction of up to 64 items, which compilers do not vectorise: a vectorised loop tests
// the items, the answers become a bit mask, and the mask's bits look up a shuffle for each vector.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit::cpu {

inline constexpr int mask_items = 64;
inline constexpr int compress_excess = 8;

/// Calls `visit(k)` for each `k` below `count`, which is nearly always 64.
template <class Visit>
PJ_INLINE void for_each_of_batch(int count, Visit visit) {
  if (count >= mask_items) [[likely]] {
#pragma clang loop vectorize(enable) interleave_count(2) unroll(disable)
    for (int k = 0; k < mask_items; ++k) [[clang::always_inline]]
      visit(k);
  } else {
#pragma clang loop vectorize(disable) unroll(disable)
    for (int k = 0; k < count; ++k) [[clang::always_inline]]
      visit(k);
  }
}

/// A bit for each of 64 flags, which have all bits set or none.
template <class Flag>
PJ_INLINE u64 mask_of_flags(const Flag* flags) {
  using Lanes = Flag __attribute__((ext_vector_type(mask_items)));
  using Mask = bool __attribute__((ext_vector_type(mask_items)));
  Lanes lanes;
  PJ_MEMCPY(&lanes, flags, sizeof lanes);
  return __builtin_bit_cast(u64, __builtin_convertvector(lanes >> (8 * sizeof(Flag) - 1), Mask));
}

/// The answers to a test of items of type `T`. They are as wide as those, so that the loop which
/// sets them need not narrow its vectors.
template <class T>
class Flags {
  using Flag = Bits<T>;

 public:
  /// Sets the first `count` flags to `test(k)`, clears any others, and returns a bit for each.
  template <class Test>
  PJ_INLINE u64 set(int count, Test test) {
    if (count < mask_items) __builtin_memset(flags_, 0, sizeof flags_);
    cpu::for_each_of_batch(count, [&](int k) {
      [[clang::always_inline]] flags_[k] = test(k) ? static_cast<Flag>(-1) : 0;
    });
    return cpu::mask_of_flags(flags_);
  }
  PJ_INLINE bool operator[](int k) const { return flags_[k] != 0; }

 private:
  alignas(64) Flag flags_[mask_items];
};

/// For each mask of `Items` bits, the indices that move the chosen items to the front of a vector.
/// An index is a byte, and an item takes `Units` of them.
template <int Items, int Units>
struct CompressTable {
  using Indices = Choose<Items * Units <= 8, u64, unsigned __int128>;
  Indices of[1 << Items] = {};

  constexpr CompressTable() {
    constexpr Indices one_item_on = ~Indices{0} / 255 * Units;
    constexpr Indices first_item = 0x0706050403020100 & ~u64{0} >> (64 - 8 * Units);
    for (int mask = 1; mask < 1 << Items; ++mask) {
      const Indices rest = of[mask / 2] + one_item_on;
      of[mask] = mask % 2 == 0 ? rest : rest << 8 * Units | first_item;
    }
  }
};

template <int Items, int Units>
inline constexpr CompressTable<Items, Units> compress_table;

template <class T>
inline constexpr bool is_compressible = sizeof(T) <= 8 && (sizeof(T) & (sizeof(T) - 1)) == 0;

/// How many items one shuffle takes.
#ifdef __AVX2__
template <class T>
inline constexpr int compress_lanes = lesser<int>(32 / sizeof(T), 8);
#else
template <class T>
inline constexpr int compress_lanes = lesser<int>(16 / sizeof(T), 8);
#endif

template <class T>
PJ_INLINE void compress_vector(const T* from, u32 mask, T* to) {
  constexpr int lanes = compress_lanes<T>;
  constexpr int bytes = lanes * sizeof(T);
#ifdef __AVX2__
  if constexpr (bytes == 32) {
    using Words = i32 __attribute__((ext_vector_type(8)));
    using Indices = u8 __attribute__((ext_vector_type(8)));
    const auto indices = __builtin_bit_cast(Indices, compress_table<lanes, 8 / lanes>.of[mask]);
    Words words;
    PJ_MEMCPY(&words, from, bytes);
    words = __builtin_ia32_permvarsi256(words, __builtin_convertvector(indices, Words));
    PJ_MEMCPY(to, &words, bytes);
  } else
#endif
  {
    using Halves = u64 __attribute__((vector_size(16)));
    const auto vector_at = [](const void* memory) {
      u64 halves[2] = {};
      PJ_MEMCPY(halves, memory, bytes);
      return Halves{halves[0], halves[1]};
    };
    const Halves items = vector_at(from);
    const Halves indices = vector_at(&compress_table<lanes, sizeof(T)>.of[mask]);
#ifdef __x86_64__
    using Bytes = char __attribute__((vector_size(16)));
    const auto moved = __builtin_ia32_pshufb128(Bytes(items), Bytes(indices));
#else
    using Bytes = i8 __attribute__((vector_size(16)));
    // The last operand is Clang's number for a vector of 16 unsigned bytes.
    const auto moved = __builtin_neon_vqtbl1q_v(Bytes(items), Bytes(indices), 48);
#endif
    PJ_MEMCPY(to, &moved, bytes);
  }
}

/// So many bits are quicker to take one by one, in a fixed number of steps.
inline constexpr int few_bits = 4;

/// Its number, or 63 if there is none.
PJ_INLINE int lowest_bit(u64 mask) { return __builtin_ctzl(mask | u64{1} << 63); }

/// Copies those of 64 items that have a bit in `mask` to adjacent places, and returns their number.
/// It may overwrite the `compress_excess` items after them.
template <class T>
PJ_INLINE int compress(const T* from, u64 mask, T* to) {
  constexpr int lanes = compress_lanes<T>;
  if (const int count = __builtin_popcountl(mask); count <= few_bits) {
#pragma unroll
    for (int k = 0; k < few_bits; ++k, mask &= mask - 1) to[k] = from[cpu::lowest_bit(mask)];
    return count;
  }
  i64 size = 0;
#pragma unroll 8
  for (int k = 0; k < mask_items; k += lanes) {
    const u32 part = mask >> k & ((1U << lanes) - 1);
    cpu::compress_vector(from + k, part, to + size);
    size += __builtin_popcount(part);
  }
  return static_cast<int>(size);
}

/// The same for the numbers from `first` on.
PJ_INLINE int list_bits(u64 mask, int first, int* to) {
  using Numbers = int __attribute__((ext_vector_type(8)));
  using Indices = u8 __attribute__((ext_vector_type(8)));
  if (const int count = __builtin_popcountl(mask); count <= few_bits) {
#pragma unroll
    for (int k = 0; k < few_bits; ++k, mask &= mask - 1) to[k] = first + cpu::lowest_bit(mask);
    return count;
  }
  i64 size = 0;
#pragma unroll
  for (int k = 0; k < mask_items; k += 8) {
    const u8 part = mask >> k;
    const auto indices = __builtin_bit_cast(Indices, compress_table<8, 1>.of[part]);
    const Numbers numbers = __builtin_convertvector(indices, Numbers) + (first + k);
    PJ_MEMCPY(to + size, &numbers, sizeof numbers);
    size += __builtin_popcount(part);
  }
  return static_cast<int>(size);
}

}  // namespace primjit::cpu
