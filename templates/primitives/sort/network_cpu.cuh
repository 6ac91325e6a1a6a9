// A bitonic sorting network for 32-bit words, on vectors as wide as the target has (Batcher,
// "Sorting Networks and Their Applications", 1968). No branch in it depends on the data.
//
// The words are a matrix whose rows are vectors, and they end up sorted column after column. So
// most steps compare whole rows and need no shuffle. Only the merges that join columns start with
// steps across lanes, and a transposition at the end puts the words in their order in memory.
#pragma once

#include <primjit/platform/base.cuh>

// The tests set this among a request's `defines`, to run every target's form on one machine.
#ifndef PRIMJIT_SORT_LANES
#if defined(__AVX512F__)
#define PRIMJIT_SORT_LANES 16
#elif defined(__AVX2__)
#define PRIMJIT_SORT_LANES 8
#else
#define PRIMJIT_SORT_LANES 4
#endif
#endif

namespace primjit::cpu {

inline constexpr int sort_lanes = PRIMJIT_SORT_LANES;
static_assert(sort_lanes == 4 || sort_lanes == 8 || sort_lanes == 16);

template <class T>
using SortVector = T __attribute__((ext_vector_type(sort_lanes)));

template <class Int, Int... Lane>
class BitonicNetwork {
  using Row = SortVector<u32>;

 public:
  static constexpr Row lane_numbers{Lane...};
  static constexpr int fewest_words = 8 * sort_lanes;
  static constexpr int most_words = 4096;

  /// Sorts a matrix of `rows` vectors into `sorted`, or each column in place if that is null.
  /// `rows` is a power of two from 8 on, and the rows from `used` on must be all ones.
  // Without the width, LLVM would split each AVX-512 vector in two.
  [[gnu::noinline, clang::min_vector_width(32 * PRIMJIT_SORT_LANES)]] static void sort(
      Row* matrix, i64 rows, i64 used, u32* sorted) {
    sort_eights(matrix, used);
    const i64 last_size = sorted == nullptr ? rows : rows * sort_lanes;
    for (i64 size = 16; size <= last_size; size *= 2) {
      // A stretch that is all padding needs no merge.
      const i64 end = lesser((used + size - 1) & -size, rows);
      i64 stride = size > rows ? rows : size / 8;
      if (size > rows) {
        join_columns(matrix, rows, size);
      } else {
        merge_eights<true>(matrix, end, stride);
      }
      // The last pass may repeat steps, which changes nothing and takes no more stores.
      do {
        stride = (stride + 7) >> 3;
        merge_eights<false>(matrix, end, stride);
      } while (stride > 1);
    }
    if (sorted != nullptr) transpose(matrix, rows, sorted);
  }

 private:
  PJ_INLINE static void order(Row& low, Row& high) {
    const Row least = __builtin_elementwise_min(low, high);
    high = __builtin_elementwise_max(low, high);
    low = least;
  }

  /// Puts pairs among eight rows in order, four of them from `low` on and four from `high` on. A
  /// pair is written in octal, so that its two digits are the rows' numbers.
  template <int... Pairs>
  PJ_INLINE static void order_eight(Row* low, Row* high, i64 stride) {
    Row rows[8] = {low[0],  low[stride],  low[2 * stride],  low[3 * stride],
                   high[0], high[stride], high[2 * stride], high[3 * stride]};
    (order(rows[Pairs / 8], rows[Pairs % 8]), ...);
    low[0] = rows[0], low[stride] = rows[1], low[2 * stride] = rows[2], low[3 * stride] = rows[3];
    high[0] = rows[4], high[stride] = rows[5], high[2 * stride] = rows[6],
    high[3 * stride] = rows[7];
  }

  PJ_INLINE static void sort_eights(Row* matrix, i64 end) {
#pragma nounroll
    for (Row* at = matrix; at < matrix + end; at += 8) {
      order_eight<001, 023, 045, 067, 002, 013, 046, 057, 012, 056, 004, 015, 026, 037, 024, 035,
                  012, 034, 056>(at, at + 4, 1);
    }
  }

  /// Three steps of a merge, the last between rows that are `stride` apart. At the `Start`, both
  /// halves ascend, so the first step compares each row with its mirror image.
  template <bool Start>
  PJ_INLINE static void merge_eights(Row* matrix, i64 end, i64 stride) {
    const i64 skipped = 7 * stride;
#pragma nounroll
    for (i64 first = 0; first < end; first = (first + skipped + 1) & ~skipped) {
      Row* const low = matrix + first;
      if constexpr (Start) {
        order_eight<007, 016, 025, 034, 002, 013, 046, 057, 001, 023, 045, 067>(
            low, matrix + (first ^ (5 * stride - 1)), stride);
      } else {
        order_eight<004, 015, 026, 037, 002, 013, 046, 057, 001, 023, 045, 067>(
            low, low + 4 * stride, stride);
      }
    }
  }

  template <int Mask>
  PJ_INLINE static void swap_lanes(Row& row) {
    row = __builtin_shufflevector(row, row, (Lane ^ Mask)...);
  }

  /// Leaves the greater word of each lane in `a` if the lane's number has `Bit`, and else in `b`.
  template <int Bit>
  PJ_INLINE static void order_by_lane(Row& a, Row& b) {
    order(a, b);
    const Row low = a;
    a = __builtin_shufflevector(low, b, ((Lane & Bit) != 0 ? Lane + sort_lanes : Lane)...);
    b = __builtin_shufflevector(b, low, ((Lane & Bit) != 0 ? Lane + sort_lanes : Lane)...);
  }

  /// The steps between lanes that are `Distance` apart, and then half as far, down to neighbours.
  template <int Distance>
  PJ_INLINE static void merge_lanes([[maybe_unused]] Row& row) {
    if constexpr (Distance > 0) {
      Row other = row;
      swap_lanes<Distance>(other);
      order_by_lane<Distance>(row, other);
      merge_lanes<Distance / 2>(row);
    }
  }

  /// Starts the merges of `size` words, which fill several columns. What is left is a merge within
  /// each column.
  template <int Columns = 2>
  PJ_INLINE static void join_columns(Row* matrix, i64 rows, i64 size) {
    if constexpr (Columns < sort_lanes) {
      if (size > Columns * rows) return join_columns<2 * Columns>(matrix, rows, size);
    }
#pragma nounroll
    for (Row *top = matrix, *bottom = matrix + rows - 1; top < bottom; ++top, --bottom) {
      Row a = *top;
      Row b = *bottom;
      swap_lanes<Columns - 1>(b);
      order_by_lane<Columns / 2>(a, b);
      swap_lanes<Columns - 1>(b);
      merge_lanes<Columns / 4>(a);
      merge_lanes<Columns / 4>(b);
      *top = a;
      *bottom = b;
    }
  }

  /// Interleaves two rows within each four lanes, which every target does in one instruction.
  PJ_INLINE static void interleave(Row& a, Row& b) {
    const Row first = a;
    a = __builtin_shufflevector(first, b, (Lane / 4 * 4 + Lane % 4 / 2 + Lane % 2 * sort_lanes)...);
    b = __builtin_shufflevector(first, b,
                                (Lane / 4 * 4 + Lane % 4 / 2 + Lane % 2 * sort_lanes + 2)...);
  }

  PJ_INLINE static void transpose(const Row* matrix, i64 rows, u32* sorted) {
#pragma nounroll
    for (i64 first = 0; first < rows; first += 4) {
      Row four[4] = {matrix[first], matrix[first + 1], matrix[first + 2], matrix[first + 3]};
      interleave(four[0], four[2]);
      interleave(four[1], four[3]);
      interleave(four[0], four[1]);
      interleave(four[2], four[3]);
      ((*reinterpret_cast<platform::Word16*>(sorted + Lane * rows + first) =
            __builtin_shufflevector(four[Lane % 4], four[Lane % 4], Lane & ~3, (Lane & ~3) + 1,
                                    (Lane & ~3) + 2, (Lane & ~3) + 3)),
       ...);
    }
  }
};

using Network = __make_integer_seq<BitonicNetwork, int, sort_lanes>;

}  // namespace primjit::cpu
