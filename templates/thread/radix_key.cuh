// Numbers as the unsigned integers that a radix sort looks at.
#pragma once

#include <primjit/thread/functors.cuh>

namespace primjit {

struct HalfFormat;

/// Which way a radix sort goes, and by which bits of `radix_key`.
struct RadixOrder {
  bool descending = false;
  int begin_bit = 0;
  /// One past the last. The range is cut to the key's size.
  int end_bit = 64;
};

namespace detail {

/// Of a floating type.
template <class Key>
inline constexpr int fraction_bits = sizeof(Key) == 8                    ? 52
                                     : sizeof(Key) == 4                  ? 23
                                     : is_same<Key, Float16<HalfFormat>> ? 10
                                                                         : 7;
template <class Key>
inline constexpr Bits<Key> infinity_bits =
    (1UL << (8 * sizeof(Key) - 1)) - (1UL << fraction_bits<Key>);

}  // namespace detail

/// An unsigned integer that orders as `key` does under `Less`. Keys that are equal there, such as
/// the two zeros, get the same one. It has no inverse: a sort moves the keys themselves, which
/// keeps their bits.
template <class Key>
PJ_INLINE Bits<Key> radix_key(const Key& key) {
  static_assert(detail::Number<Key> && sizeof(Key) <= 8,
                "a radix key is an integer or a float of at most 8 bytes; merge_sort takes others");
  using Code = Bits<Key>;
  constexpr Code sign = Code{1} << (8 * sizeof(Key) - 1);
  const Code bits = primjit::bit_cast<Code>(key);
  if constexpr (requires { key.radix_key(); }) {
    return key.radix_key();
  } else if constexpr (detail::is_floating<Key>) {
    const Code magnitude = bits & (sign - 1);
    const Code code = bits < sign ? sign + magnitude : sign - magnitude;
    return magnitude > detail::infinity_bits<Key> ? static_cast<Code>(~Code{0}) : code;
  } else {
    return static_cast<Key>(-1) < static_cast<Key>(0) ? bits ^ sign : bits;
  }
}

namespace detail {

/// What the pass that starts at `first_bit` sorts by. `order` is already cut to the key's size.
template <int DigitBits, class Key>
PJ_INLINE u32 radix_digit(const Key& key, const RadixOrder& order, int first_bit) {
  const u32 mask = (1U << lesser(DigitBits, order.end_bit - first_bit)) - 1;
  const u32 flip = order.descending ? ~0U : 0U;
  return (static_cast<u32>(primjit::radix_key(key) >> first_bit) ^ flip) & mask;
}

}  // namespace detail
}  // namespace primjit
