// The order of numbers, a vector at a time. A key's code is a signed integer of 32 or 64 bits that
// ascends as the results do: its `radix_key`, centred on zero, turned round and cut to the bit
// range.
#pragma once

#include <primjit/primitives/sort/network_cpu.cuh>
#include <primjit/thread/radix_key.cuh>

// Vectors that are wider than the target's registers are passed only to inlined functions.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpsabi"

namespace primjit::cpu {

template <class T>
PJ_INLINE SortVector<T> load_vector(const void* from) {
  SortVector<T> vector;
  PJ_MEMCPY(&vector, from, sizeof vector);
  return vector;
}

/// Stores each lane as a `T`.
template <class T, class Vector>
PJ_INLINE void store_vector(void* to, const Vector& vector) {
  const auto converted = __builtin_convertvector(vector, SortVector<T>);
  PJ_MEMCPY(to, &converted, sizeof converted);
}

/// Calls `visit(p)` for vectors that cover `count` items, which are at least one vector. The last
/// overlaps the one before it, so there is no scalar remainder to run or to compile.
template <class Visit>
PJ_INLINE void for_vectors(i64 count, Visit visit) {
  const i64 last = count - sort_lanes;
#pragma nounroll
  for (i64 p = 0; p < count; p += sort_lanes) {
    [[clang::always_inline]] visit(lesser(p, last));
  }
}

/// How many bits a number needs.
PJ_INLINE int bit_width(u64 number) { return number == 0 ? 0 : 64 - __builtin_clzl(number); }

struct CodeBounds {
  i64 least;
  i64 greatest;

  PJ_INLINE u64 span() const { return static_cast<u64>(greatest) - static_cast<u64>(least); }
};

template <class Key, bool Descending>
class KeyCodes {
  static constexpr bool has_own_radix_key = requires(const Key& key) { key.radix_key(); };
  static constexpr bool is_unsigned = [] {
    if constexpr (Integer<Key>) {
      return static_cast<Key>(-1) > Key{0};
    } else {
      return false;
    }
  }();

 public:
  using Code = Choose<sizeof(Key) == 8, i64, i32>;
  using Codes = SortVector<Code>;
  /// A signed integer as large as a key.
  using Raw = Choose<sizeof(Key) >= 4, Code, Choose<sizeof(Key) == 2, i16, i8>>;

  /// Whether `decode` exists, and a code fits a word of the network.
  static constexpr bool decodes = sizeof(Key) <= 4 && !has_own_radix_key;
  /// Whether `is_skewed` can hold.
  static constexpr bool may_be_skewed = Integer<Key> && sizeof(Key) >= 4;
  /// The greatest code, and its complement, whose bits are a key's sign and those above it.
  static constexpr Code top = static_cast<Code>(~u64{0} >> (65 - 8 * sizeof(Key)));
  static constexpr Code sign = ~top;

  PJ_INLINE KeyCodes(int begin_bit, int end_bit)
      : mask_(static_cast<Raw>(
            begin_bit == end_bit ? 0 : ~u64{0} >> (64 - (end_bit - begin_bit)) << begin_bit)) {}

  PJ_INLINE static Codes bits_at(const Key* keys) {
    return __builtin_convertvector(cpu::load_vector<Raw>(keys), Codes);
  }

  PJ_INLINE Codes at(const Key* keys) const {
    Codes codes = bits_at(keys);
    if constexpr (has_own_radix_key) {
#pragma unroll
      for (int k = 0; k < sort_lanes; ++k) codes[k] = static_cast<Raw>(keys[k].radix_key() ^ sign);
    } else if constexpr (detail::is_floating<Key>) {
      const Codes magnitude = codes & top;
      const Codes negative = codes < 0;
      const Codes number = (magnitude ^ negative) - negative;
      codes = magnitude > static_cast<Code>(detail::infinity_bits<Key>) ? Codes(top) : number;
    } else if constexpr (is_unsigned) {
      codes ^= sign;
    }
    return (Descending ? ~codes : codes) & mask_;
  }

  /// The bits of one of the keys that have each code. Others may have it too: -0, most NaNs, and
  /// keys that differ outside the bit range.
  PJ_INLINE static Codes decode(const Codes& codes) {
    const Codes ascending = Descending ? ~codes : codes;
    if constexpr (detail::is_floating<Key>) {
      return __builtin_elementwise_abs(ascending) | (ascending & sign);
    } else {
      return is_unsigned ? ascending ^ sign : ascending;
    }
  }

  /// Codes outside the bounds count as the bounds.
  PJ_INLINE Codes within(const Key* keys, CodeBounds bounds) const {
    const Codes above = __builtin_elementwise_max(at(keys), Codes(static_cast<Code>(bounds.least)));
    return __builtin_elementwise_min(above, Codes(static_cast<Code>(bounds.greatest)));
  }

  // The rest need more keys than a vector has.

  [[gnu::noinline]] CodeBounds bounds(const Key* keys, i64 count) const {
    Codes least = top;
    Codes greatest = sign;
    cpu::for_vectors(count, [&](i64 p) {
      const Codes codes = at(keys + p);
      least = __builtin_elementwise_min(least, codes);
      greatest = __builtin_elementwise_max(greatest, codes);
    });
    return {__builtin_reduce_min(least), __builtin_reduce_max(greatest)};
  }

  /// The first position whose key goes before its predecessor, or else `count`. The keys up to
  /// position `from` must be in order.
  [[gnu::noinline]] i64 first_fall(const Key* keys, i64 from, i64 count) const {
#pragma nounroll
    for (i64 next = from; next < count - 1; next += sort_lanes) {
      const i64 p = lesser(next, count - 1 - sort_lanes);
      const auto falls = __builtin_convertvector(at(keys + p + 1) < at(keys + p), SortVector<u32>);
      if (__builtin_reduce_or(falls) != 0)
        return p + 1 + __builtin_reduce_min(~falls | Network::lane_numbers);
    }
    return count;
  }

  /// Whether the keys are integers of which many are far smaller than the greatest, as counts and
  /// sizes often are. It is a guess from a few of them.
  PJ_INLINE bool is_skewed(const Key* keys, i64 count, CodeBounds bounds) const {
    if (!may_be_skewed || bounds.span() >> 12 == 0) return false;
    const auto small = magnitudes(at(keys + (count - sort_lanes) / 2), centre(bounds)) <
                       static_cast<Bits<Code>>(bounds.span() >> 7);
    return -__builtin_reduce_add(small) >= sort_lanes / 2;
  }

  /// For such keys: numbers of 8 to 16 `bits` that ascend as the codes do, with equally many for
  /// each power of two. They are the leading bits of the keys as floats.
  [[gnu::noinline]] void logarithms(const Key* keys, i64 count, CodeBounds bounds, int bits,
                                    u16* __restrict numbers) const {
    constexpr bool wide = sizeof(Code) == 8;
    const Code middle = centre(bounds);
    const Bits<Code> shift = cpu::bit_width(bounds.span() >> (wide ? 52 : 30));
    cpu::for_vectors(count, [&](i64 p) {
      const Codes codes = within(keys + p, bounds);
      const auto size = __builtin_convertvector(magnitudes(codes, middle) >> shift, Codes);
      // 28 bits, of which the exponent has 5 or 6.
      SortVector<i32> logarithm;
      if constexpr (wide) {
        // Not every target converts such integers, but a double of 2^52 has them as its fraction.
        const auto real = __builtin_bit_cast(SortVector<f64>, size | Code{0x433} << 52) - 0x1p52;
        const Codes high = __builtin_bit_cast(Codes, real) >> 32;
        logarithm = __builtin_convertvector(high, SortVector<i32>) - (1022 << 20);
      } else {
        const auto real = __builtin_convertvector(size, SortVector<f32>);
        logarithm = __builtin_bit_cast(SortVector<i32>, real) - (126 << 23);
      }
      logarithm = __builtin_elementwise_max(logarithm, SortVector<i32>(0)) << (wide ? 2 : 0);
      const auto below = __builtin_convertvector(codes < middle, SortVector<i32>);
      cpu::store_vector<u16>(numbers + p, ((logarithm ^ below) + (1 << 28)) >> (29 - bits));
    });
  }

 private:
  /// The code within the bounds that is nearest to that of zero.
  PJ_INLINE static Code centre(CodeBounds bounds) {
    constexpr Code zero = (is_unsigned ? sign : 0) ^ (Descending ? -1 : 0);
    return static_cast<Code>(zero < bounds.least ? bounds.least
                                                 : lesser<i64>(zero, bounds.greatest));
  }

  PJ_INLINE static SortVector<Bits<Code>> magnitudes(const Codes& codes, Code middle) {
    using Unsigned = SortVector<Bits<Code>>;
    const auto below = __builtin_convertvector(codes < middle, Unsigned);
    return ((__builtin_convertvector(codes, Unsigned) - static_cast<Bits<Code>>(middle)) ^ below) -
           below;
  }

  Code mask_;
};

/// Each code's distance from `least`, without its lowest `shift` bits. The rest must fit a word.
template <class Codes>
PJ_INLINE SortVector<u32> scale_down(const Codes& codes, i64 least, int shift) {
  using Unsigned = Choose<sizeof(codes) == sizeof(SortVector<u64>), u64, u32>;
  const auto distance =
      __builtin_convertvector(codes, SortVector<Unsigned>) - static_cast<Unsigned>(least);
  return __builtin_convertvector(distance >> static_cast<Unsigned>(shift), SortVector<u32>);
}

/// Maps the codes within some bounds to numbers of a few bits, and never against their order.
///
/// Floats of both signs have most of their codes around zero, where few keys usually are. So the
/// codes that are far smaller than the greatest magnitude get a smaller share of the numbers.
template <class Key>
class CodeScale {
 public:
  PJ_INLINE CodeScale(CodeBounds bounds, int bits)
      : least_(bounds.least), shift_(excess(bounds.span(), is_float<Key> ? 31 : bits)) {
    if constexpr (is_float<Key>) {
      constexpr i64 binade = i64{1} << detail::fraction_bits<Key>;
      const i64 below = ~bounds.least;
      const i64 magnitude = below > bounds.greatest ? below : bounds.greatest;
      // An infinity or a NaN says nothing about where the other keys are.
      if (bounds.span() > 64 * binade &&
          magnitude < static_cast<i64>(detail::infinity_bits<Key>) - 1) {
        const i64 small = magnitude - 12 * binade;
        gap_begin_ = place(-lesser(small, -least_));
        gap_end_ = place(lesser(small, bounds.greatest));
      }
      const u32 gap = gap_end_ - gap_begin_;
      last_shift_ = excess(place(bounds.greatest) - gap + (gap >> squeeze), bits);
    }
  }

  /// Whether different codes get different numbers.
  PJ_INLINE bool is_exact() const {
    return shift_ == 0 && last_shift_ == 0 && gap_begin_ == gap_end_;
  }

  template <class Codes>
  PJ_INLINE SortVector<u32> operator()(const Codes& codes) const {
    using Numbers = SortVector<u32>;
    const Numbers numbers = cpu::scale_down(codes, least_, shift_);
    if constexpr (is_float<Key>) {
      const Numbers from_gap = __builtin_elementwise_max(numbers, Numbers(gap_begin_));
      const Numbers in_gap = __builtin_elementwise_min(from_gap, Numbers(gap_end_)) - gap_begin_;
      return (numbers - in_gap + (in_gap >> squeeze)) >> static_cast<u32>(last_shift_);
    } else {
      return numbers;
    }
  }

 private:
  /// With so many bits less, the widest gap is about as wide as what lies outside it.
  static constexpr u32 squeeze = sizeof(Key) == 8 ? 6 : 3;

  PJ_INLINE static int excess(u64 span, int bits) { return cpu::bit_width(span >> bits); }
  PJ_INLINE u32 place(i64 code) const {
    return static_cast<u32>(CodeBounds{least_, code}.span() >> shift_);
  }

  i64 least_;
  int shift_;
  u32 gap_begin_ = 0;
  u32 gap_end_ = 0;
  int last_shift_ = 0;
};

}  // namespace primjit::cpu

#pragma clang diagnostic pop
