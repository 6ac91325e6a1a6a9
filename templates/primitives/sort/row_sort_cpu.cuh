// A stable sort of many short rows of one size. Each lane of the network takes a row, so that all
// its steps compare whole vectors. The words are those of cache_sort_cpu.cuh, with positions.
#pragma once

#include <primjit/primitives/sort/cache_sort_cpu.cuh>
#include <primjit/primitives/sort/layout_cpu.cuh>

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpsabi"

namespace primjit::cpu {

/// Sorts `count` items, in rows of `size`, from `from` into `to`. The rows are a multiple of
/// `sort_lanes`, and have from 2 to `abi::longest_lane_row` items.
template <class Key, class Payload, bool Descending>
[[gnu::noinline]] void sort_rows(CacheSort<Key, Payload, Descending>& sorter,
                                 SortItems<Key, Payload> from, SortItems<Key, Payload> to,
                                 i64 count, i64 size) {
  using Words = SortVector<u32>;
  constexpr u32 position_bits = 6;
  constexpr u32 mask = (1U << position_bits) - 1;
  static_assert(abi::longest_lane_row <= mask + 1);
  __builtin_assume(size >= 2 && size <= abi::longest_lane_row);
  const auto order = sorter.order;
  const CodeScale<Key> scale(order.bounds(from.keys, count), 32 - position_bits);
  const i64 padded = i64{1} << cpu::bit_width((size - 1) | 7);
  // The padding stays where it is, since it is the greatest of its column.
  Words matrix[abi::longest_lane_row];
  __builtin_memset(matrix, 0xff, sizeof matrix);
  u32* const words = reinterpret_cast<u32*>(matrix);

#pragma nounroll
  for (; count > 0; count -= size * sort_lanes) {
    alignas(Words) u32 numbers[abi::longest_lane_row * sort_lanes];
#pragma nounroll
    for (i64 p = 0; p < size * sort_lanes; p += sort_lanes)
      cpu::store_vector<u32>(numbers + p, scale(order.at(from.keys + p)) << position_bits);
    PJ_WRITTEN(numbers);
#pragma clang loop vectorize(disable) unroll(disable)
    for (i64 p = 0; p < size; ++p) {
      Words row;
#pragma unroll
      for (int lane = 0; lane < sort_lanes; ++lane) row[lane] = numbers[lane * size + p];
      matrix[p] = row | static_cast<u32>(p);
    }
    Network::sort(matrix, padded, size, nullptr);

    SortVector<i32> ties = 0;
    if (!scale.is_exact()) {
#pragma nounroll
      for (i64 p = 1; p < size; ++p) ties |= (matrix[p] ^ matrix[p - 1]) <= mask;
    }
#pragma nounroll
    for (int lane = 0; lane < sort_lanes; ++lane, from = from + size, to = to + size) {
#pragma clang loop vectorize(disable) unroll_count(2)
      for (i64 p = 0; p < size; ++p) to.set(p, from, words[p * sort_lanes + lane] & mask);
      // Keys that tie in their leading bits may differ in later ones.
      if (ties[lane] != 0 && sorter.sort(to, from, static_cast<int>(size))) to.copy(from, size);
    }
  }
}

}  // namespace primjit::cpu

#pragma clang diagnostic pop
