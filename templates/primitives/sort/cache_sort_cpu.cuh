// A stable sort of numbers, with their payload, that fit a core's caches. Read `CacheSort::sort`
// first.
//
// One network of 32-bit words serves every type. If a key can be made again from its code, the
// words are the codes. Otherwise a word is the leading bits of a code above the key's position,
// which keeps equal keys in order and says where to fetch each key and its payload. The few keys
// that differ only in later bits are then put right. More items than suit the network are first
// distributed by their leading digit.
#pragma once

#include <primjit/grid/job.cuh>
#include <primjit/primitives/sort/key_codes_cpu.cuh>

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpsabi"

namespace primjit::cpu {

/// Keys with their payload, which may be `Nothing`.
template <class Key, class Payload>
struct SortItems {
  static constexpr bool has_payload = !is_same<Payload, Nothing>;

  Key* keys;
  Payload* payload;

  PJ_INLINE SortItems operator+(i64 count) const {
    return {keys + count, has_payload ? payload + count : payload};
  }

  PJ_INLINE void set(i64 p, const SortItems& from, i64 q) const {
    PJ_MEMCPY(keys + p, from.keys + q, sizeof(Key));
    if constexpr (has_payload) PJ_MEMCPY(payload + p, from.payload + q, sizeof(Payload));
  }

  PJ_INLINE void copy(const SortItems& from, i64 count, bool with_payload = true) const {
    PJ_MEMCPY(keys, from.keys, count * sizeof(Key));
    if (has_payload && with_payload) PJ_MEMCPY(payload, from.payload, count * sizeof(Payload));
  }
};

/// The arrays of items must be readable for a vector beyond their ends.
template <class Key, class Payload, bool Descending>
class CacheSort {
 public:
  using Items = SortItems<Key, Payload>;
  using Order = KeyCodes<Key, Descending>;

  /// Whether the words are usually the codes themselves.
  static constexpr bool sorts_codes = Order::decodes && !Items::has_payload;

  /// `room` has a digit for each item of the longest sort.
  PJ_INLINE CacheSort(int begin_bit, int end_bit, u16* room)
      : order(begin_bit, end_bit), digits(room) {}

  /// Uses both arrays, and returns whether the result is in `spare`.
  // NOLINTNEXTLINE(misc-no-recursion): each level takes several bits off the codes' span.
  [[gnu::noinline]] bool sort(Items items, Items spare, int count) {
    if (count <= most_ranked) {
      sort_by_rank(items, spare, count);
      return true;
    }
    if (order.first_fall(items.keys, 0, count) == count) return false;
    if constexpr (sorts_codes) {
      if (count <= Network::most_words && sort_codes(items.keys, count)) return false;
    }
    const CodeBounds bounds = order.bounds(items.keys, count);
    const bool is_leaf = count <= most_positions;
    const int position_bits = cpu::bit_width(count - 1);
    const bool logarithmic = !is_leaf && order.is_skewed(items.keys, count, bounds);
    // Keys that span several binades may crowd into a few of them, and so need more digits.
    const bool crowded =
        logarithmic || (is_float<Key> && bounds.span() >> detail::fraction_bits<Key> > 1);
    const int digit_bits = lesser(position_bits - (crowded ? 3 : 5), most_digit_bits);
    const CodeScale<Key> scale(bounds, is_leaf ? 32 - position_bits : digit_bits);
    if (is_leaf) {
      sort_positions(items, spare, count, scale, position_bits);
      return true;
    }
    if (Order::may_be_skewed && logarithmic) {
      order.logarithms(items.keys, count, bounds, digit_bits, digits);
    } else {
      cpu::for_vectors(count, [=, to = digits, codes = order](i64 p) {
        cpu::store_vector<u16>(to + p, scale(codes.at(items.keys + p)));
      });
    }
    u32 ends[1 << most_digit_bits];
    distribute(items, spare, count, ends, 1 << digit_bits);
    if (!logarithmic && scale.is_exact()) return true;

    // Adjacent digits share a network, so that little of it is padding.
    for (u32 begin = 0, d = 0; begin < static_cast<u32>(count); ++d) {
      while (ends[d] < static_cast<u32>(count) && ends[d + 1] - begin <= usual_leaf) ++d;
      const int size = static_cast<int>(ends[d] - begin);
      if (!sort(spare + begin, items + begin, size)) (items + begin).copy(spare + begin, size);
      begin = ends[d];
    }
    return false;
  }

  /// A counting sort by `digits`, which are below `radix`. It leaves where each digit's items end.
  [[gnu::noinline]] void distribute(Items from, Items to, int count, u32* __restrict ends,
                                    int radix) const {
    const u16* const digit = digits;
    __builtin_memset(ends, 0, radix * sizeof(u32));
    // Each batch has its loads ahead of its stores. The processor would otherwise have to guess
    // whether they overlap, which takes up to twice as long.
    constexpr int batch = 8;
    const i64 whole = count & -batch;
    u32 held[batch];
#pragma nounroll
    for (i64 p = 0; p < whole; p += batch) {
      for (int k = 0; k < batch; ++k) held[k] = digit[p + k];
      for (int k = 0; k < batch; ++k) ++ends[held[k]];
    }
#pragma nounroll
    for (i64 p = whole; p < count; ++p) ++ends[digit[p]];
    u32 sum = 0;
#pragma nounroll
    for (int d = 0; d < radix; ++d) {
      const u32 own = ends[d];
      ends[d] = sum;
      sum += own;
    }
#pragma nounroll
    for (i64 p = 0; p < whole; p += batch) {
      for (int k = 0; k < batch; ++k) held[k] = ends[digit[p + k]]++;
      for (int k = 0; k < batch; ++k) to.set(held[k], from, p + k);
    }
#pragma nounroll
    for (i64 p = whole; p < count; ++p) to.set(ends[digit[p]]++, from, p);
  }

  const Order order;
  u16* const digits;

 private:
  using Code = typename Order::Code;
  using Codes = typename Order::Codes;
  using Words = SortVector<u32>;

  // The most items for each method. More positions would leave too few bits of a word to the code.
  static constexpr int most_ranked = 16;
  static constexpr int most_positions = 1024;
  static constexpr u32 usual_leaf = 512;
  static constexpr int most_digit_bits = 11;
  static_assert(most_ranked >= sort_lanes);

  /// Puts each key after those that go before it.
  [[gnu::noinline]] void sort_by_rank(Items from, Items to, int count) const {
    alignas(Codes) Code codes[most_ranked];
#pragma nounroll
    for (int p = 0; p < count; p += sort_lanes)
      cpu::store_vector<Code>(codes + p, order.at(from.keys + p));
    PJ_WRITTEN(codes);
    alignas(Codes) Code ranks[most_ranked];
#pragma nounroll
    for (int first = 0; first < count; first += sort_lanes) {
      const Codes own = cpu::load_vector<Code>(codes + first);
      Codes distance = __builtin_convertvector(Network::lane_numbers, Codes) + Code{first};
      Codes rank = 0;
      // A comparison gives -1 where it holds.
#pragma nounroll
      for (int p = 0; p < count; ++p, distance -= 1)
        rank -= (own > codes[p]) | ((own == codes[p]) & (distance > 0));
      cpu::store_vector<Code>(ranks + first, rank);
    }
    PJ_WRITTEN(ranks);
#pragma clang loop vectorize(disable) unroll(disable)
    for (int p = 0; p < count; ++p) to.set(ranks[p], from, p);
  }

  /// Pads `words_` for the network, whose size it returns. The first `count` are yet to be filled.
  PJ_INLINE int pad_words(int count) {
    const int size = 1 << cpu::bit_width((count - 1) | (Network::fewest_words - 1));
    if (size > count) __builtin_memset(words_ + count, 0xff, (size - count) * sizeof(u32));
    return size;
  }

  PJ_INLINE void run_network(u32 size, u32 count, u32* sorted) {
    Network::sort(reinterpret_cast<Words*>(words_), size / sort_lanes,
                  divide_up<u32>(count, sort_lanes), sorted);
  }

  /// Returns false, and changes nothing, if a key's bits do not follow from its code.
  PJ_INLINE bool sort_codes(Key* keys, int count) {
    constexpr Code sign = ~0x7fffffff;
    const int size = pad_words(count);
    Codes lost = 0;
    const Order own = order;
    cpu::for_vectors(count, [&](i64 p) {
      const Codes codes = own.at(keys + p);
      lost |= Order::decode(codes) ^ Order::bits_at(keys + p);
      cpu::store_vector<u32>(words_ + p, codes ^ sign);
    });
    if (__builtin_reduce_or(lost) != 0) return false;
    run_network(size, count, sorted_);
    cpu::for_vectors(count, [&](i64 p) {
      cpu::store_vector<typename Order::Raw>(
          keys + p, Order::decode(cpu::load_vector<Code>(sorted_ + p) ^ sign));
    });
    return true;
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  PJ_INLINE void sort_positions(Items from, Items to, int count, const CodeScale<Key>& scale,
                                u32 position_bits) {
    const int size = pad_words(count);
    cpu::for_vectors(count, [&, codes = order](i64 p) {
      const Words positions = Network::lane_numbers + static_cast<u32>(p);
      cpu::store_vector<u32>(words_ + p,
                             scale(codes.at(from.keys + p)) << position_bits | positions);
    });
    alignas(Words) u32 sorted[most_positions];
    run_network(size, count, sorted);
    const u32 mask = (1U << position_bits) - 1;
#pragma clang loop vectorize(disable) unroll_count(4)
    for (i64 p = 0; p < count; ++p) to.set(p, from, sorted[p] & mask);
    if (scale.is_exact()) return;

    // Keys can be out of order only among neighbours whose words have the same leading bits.
    for (i64 end = 0; (end = order.first_fall(to.keys, end, count)) < count;) {
      const u32 word = sorted[end];
      i64 begin = end;
      while (begin > 0 && (sorted[begin - 1] ^ word) <= mask) --begin;
      while (end < count && (sorted[end] ^ word) <= mask) ++end;
      if (sort(to + begin, from + begin, static_cast<int>(end - begin)))
        (to + begin).copy(from + begin, end - begin);
    }
  }

  alignas(Words) u32 words_[sorts_codes ? Network::most_words : most_positions];
  alignas(Words) u32 sorted_[sorts_codes ? Network::most_words : 1];
};

/// Two arrays for up to `Capacity` items, and their sort. It belongs on a kernel's stack, of which
/// only the pages that a sort touches take memory.
template <class Key, class Payload, bool Descending, int Capacity>
class CacheSortRoom {
 public:
  using Items = SortItems<Key, Payload>;

  PJ_INLINE CacheSortRoom(int begin_bit, int end_bit) : sorter(begin_bit, end_bit, digits_) {}

  PJ_INLINE Items items() { return array(0); }
  PJ_INLINE Items spare() { return array(1); }

  /// Sorts the first `count` of `items()`, and returns where they are then.
  PJ_INLINE Items sort(int count) { return array(sorter.sort(items(), spare(), count) ? 1 : 0); }

  CacheSort<Key, Payload, Descending> sorter;

 private:
  PJ_INLINE Items array(int which) {
    return {reinterpret_cast<Key*>(keys_[which]), reinterpret_cast<Payload*>(payload_[which])};
  }

  // Bytes, so that no constructor of the user's runs. The padding also keeps equal positions of the
  // arrays out of one set of the cache.
  static constexpr int padded = (Capacity + 319) / 64 * 64;
  alignas(64) u8 keys_[2][padded * sizeof(Key)];
  alignas(64) u8 payload_[2][Items::has_payload ? padded * sizeof(Payload) : 32];
  alignas(64) u16 digits_[Capacity];
};

}  // namespace primjit::cpu

#pragma clang diagnostic pop
