// Folds and scans of rows that all have one small size.
//
// Such a row cannot fill a vector, or spends its time on joining the lanes. So 64 rows at a time
// are transposed in the first cache. A vector then holds one position of several rows, and each row
// is folded from left to right, by any operator. A reduce by a built-in operator, which commutes,
// first folds each row to four items, and so transposes only those, in registers.
#pragma once

#include <primjit/grid/store_cpu.cuh>
#include <primjit/grid/vector_scan_cpu.cuh>
#include <primjit/primitives/segmented_fold/rows_cpu.cuh>
#include <primjit/primitives/segmented_fold/shares.cuh>

namespace primjit::cpu {

inline constexpr int longest_short_row = 32;

/// The items are loaded as one flat range, so no expression may ask for their rows.
template <class Job, u64 Bytes = sizeof(typename Job::Value)>
inline constexpr bool transposes_rows =
    Job::tuning.by_rows && !Job::tuning.sees_segments && Bytes <= 8 && (Bytes & (Bytes - 1)) == 0;

/// Transposes two squares of four by four, which lie side by side. That is its own inverse.
template <class Word>
PJ_INLINE void transpose_squares(Vector<Word> (&x)[4]) {
  Vector<Word> pairs[4];
#pragma unroll
  for (int k = 0; k < 4; k += 2) {
    pairs[k] = __builtin_shufflevector(x[k], x[k + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    pairs[k + 1] = __builtin_shufflevector(x[k], x[k + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  }
#pragma unroll
  for (i64 k = 0; k < 2; ++k) {
    x[2 * k] = __builtin_shufflevector(pairs[k], pairs[k + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    x[2 * k + 1] = __builtin_shufflevector(pairs[k], pairs[k + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
}

/// Reads a piece, which is four adjacent items of each of eight rows, as two squares.
template <class Word>
PJ_INLINE void read_piece(const void* items, i64 size, Vector<Word> (&x)[4]) {
  using Half = Word __attribute__((ext_vector_type(4)));
#pragma unroll
  for (i64 k = 0; k < 4; ++k) {
    Half low;
    Half high;
    PJ_MEMCPY(&low, static_cast<const Word*>(items) + k * size, sizeof low);
    PJ_MEMCPY(&high, static_cast<const Word*>(items) + (k + 4) * size, sizeof high);
    x[k] = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
  }
}

/// Some short rows, by position and then by row. They move in pieces, so a row's last piece may
/// reach `excess` items past its end.
template <class T>
struct TransposedRows {
  static constexpr int rows = 64;
  static constexpr int excess = 3;

  /// `between(at)` is called for each piece, with the number of items before it.
  template <class Between>
  PJ_INLINE void read(const T* items, i64 size, Between between) {
    for (i64 row = 0; row < rows; row += 8) {
      for (i64 p = 0; p < size; p += 4) {
        [[clang::always_inline]] between(row * size + 8 * p);
        Vector<Word> x[4];
        cpu::read_piece<Word>(items + row * size + p, size, x);
        cpu::transpose_squares<Word>(x);
#pragma unroll
        for (int k = 0; k < 4; ++k) PJ_MEMCPY(&at[p + k][row], &x[k], sizeof x[k]);
      }
    }
  }

  /// The order of the stores is such that each row's excess is overwritten, except the last's.
  PJ_INLINE void write(T* items, i64 size) const {
    for (i64 row = 0; row < rows; row += 8) {
      for (i64 p = (size - 1) / 4 * 4; p >= 0; p -= 4) {
        Vector<Word> x[4];
#pragma unroll
        for (int k = 0; k < 4; ++k) PJ_MEMCPY(&x[k], &at[p + k][row], sizeof x[k]);
        cpu::transpose_squares<Word>(x);
#pragma unroll
        for (int k = 0; k < 8; ++k) {
          const Half half = k < 4 ? x[k % 4].lo : x[k % 4].hi;
          PJ_MEMCPY(items + (row + k) * size + p, &half, sizeof half);
        }
      }
    }
  }

  /// Calls `visit(row)` for each row. As straight vector code, it keeps their folds in registers.
  template <class Visit>
  PJ_INLINE static void across(Visit visit) {
#pragma clang loop vectorize(enable) interleave_count(4)
    for (int row = 0; row < rows; ++row) [[clang::always_inline]]
      visit(row);
  }

  alignas(64) T at[longest_short_row][rows];

 private:
  using Word = Bits<T>;
  using Half = Word __attribute__((ext_vector_type(4)));
};

/// Folds each row of a group to four items. The rows have more than eight, and are read in the
/// order of memory, which the processor's own prefetcher needs.
template <BuiltIn Op, class T, class Between>
PJ_INLINE void narrow_rows(const T* items, i64 size, T* narrowed, Between between) {
  constexpr auto op = apply<Op, T>;
  const auto vector_at = [items](i64 at) {
    Vector<T> x;
    PJ_MEMCPY(&x, items + at, sizeof x);
    return x;
  };
  static_assert(longest_short_row <= 32);
  // The last vector ends with the row, and so overlaps the one before it.
  const auto is_new = Vector<Bits<T>>{0, 1, 2, 3, 4, 5, 6, 7} >= static_cast<Bits<T>>(-size & 7);
  const Vector<T> fill = neutral<Op, T>();
#pragma unroll 2
  for (i64 row = 0; row < TransposedRows<T>::rows; ++row) {
    const i64 first = row * size;
    [[clang::always_inline]] between(first);
    Vector<T> x = vector_at(first);
    if (size > 16) x = op(x, vector_at(first + 8));
    if (size > 24) x = op(x, vector_at(first + 16));
    x = op(x, is_new ? vector_at(first + size - 8) : fill);
    const auto half = op(x, x.s45674567).lo;
    PJ_MEMCPY(narrowed + 4 * row, &half, sizeof half);
  }
}

/// Gives the folds of a group of rows of up to eight items. `between` is as for `read`.
template <BuiltIn Op, class T, class Between>
PJ_INLINE void fold_by_pieces(const T* items, i64 size, T* totals, Between between) {
  constexpr auto op = apply<Op, T>;
  const i64 last = size > 4 ? 4 : 0;
  const auto in_row = Vector<Bits<T>>{0, 1, 2, 3, 0, 1, 2, 3} < static_cast<Bits<T>>(size - last);
  const Vector<T> fill = neutral<Op, T>();
#pragma unroll 1
  for (i64 row = 0; row < TransposedRows<T>::rows; row += 8, items += 8 * size) {
    [[clang::always_inline]] between(row * size);
    Vector<T> x[4];
    cpu::read_piece<T>(items + last, size, x);
#pragma unroll
    for (Vector<T>& each : x) each = in_row ? each : fill;
    if (last > 0) {
      [[clang::always_inline]] between(row * size + 32);
      Vector<T> first[4];
      cpu::read_piece<T>(items, size, first);
#pragma unroll
      for (int k = 0; k < 4; ++k) x[k] = op(first[k], x[k]);
    }
    cpu::transpose_squares<T>(x);
    const Vector<T> folds = op(op(op(x[0], x[1]), x[2]), x[3]);
    PJ_MEMCPY(totals + row, &folds, sizeof folds);
  }
}

/// Finishes the first `count` of the rows, whose numbers start at `first`.
template <class Fold, class T>
PJ_INLINE void fold_transposed(const Fold& fold, const TransposedRows<T>& items, i64 size,
                               i64 first, i64 count) {
  using Rows = TransposedRows<T>;
  using Item = typename Fold::Item;
  const auto item_at = [&](int p, int row) {
    if constexpr (Fold::locates) {
      return primjit::rank_of<Fold::greatest>(items.at[p][row]);
    } else {
      return items.at[p][row];
    }
  };
  Item total[Rows::rows];
  [[maybe_unused]] Choose<Fold::locates, Item, u8> position[Rows::rows] = {};
  Rows::across([&](int row) { total[row] = item_at(0, row); });
  for (int p = 1; p < size; ++p) {
    Rows::across([&](int row) {
      const Item item = item_at(p, row);
      if constexpr (Fold::locates) {
        position[row] = item < total[row] ? static_cast<Item>(p) : position[row];
        total[row] = lesser(total[row], item);
      } else {
        total[row] = fold.op(total[row], item);
      }
    });
  }
  PJ_WRITTEN(total);
  for (i64 row = 0; row < count; ++row) {
    const Segment segment{(first + row) * size, size, 1};
    if constexpr (Fold::locates) {
      fold.finish(first + row, segment, {total[row], static_cast<i64>(position[row])});
    } else {
      fold.finish(first + row, segment, total[row]);
    }
  }
}

/// The same for a scan, whose results replace the items.
template <class Job, class Rows>
PJ_INLINE void scan_transposed(const OperatorFold<Job>& fold, Rows& items, i64 size, i64 first,
                               i64 count) {
  using Value = typename Job::Value;
  const auto position = [size](i64 p) { return Job::reverse ? size - 1 - p : p; };
  const bool seeded = fold.has_init();
  Value total[Rows::rows];
  if (seeded) {
    for (int row = 0; row < Rows::rows; ++row)
      total[row] = fold.init(first + lesser<i64>(row, count - 1));
  } else {
    Rows::across([&](int row) { total[row] = items.at[position(0)][row]; });
  }
  for (i64 p = seeded ? 0 : 1; p < size; ++p) {
    Value* const line = items.at[position(p)];
    Rows::across([&](int row) {
      const Value before = total[row];
      total[row] = fold.op(before, line[row]);
      line[row] = Job::exclusive ? before : total[row];
    });
  }
}

/// Returns where a full group of rows lies, from item `first` on, with room for its excess. That is
/// in the input if this holds the items as they are, and otherwise in `buffer`.
template <class Job, class T = typename Job::Value>
PJ_INLINE const T* place_rows(const Job& job, i64 first, i64 count, i64 size, T* buffer) {
  using Rows = TransposedRows<T>;
  const i64 items = Rows::rows * size;
  if constexpr (Job::tuning.loads_plainly) {
    if (count == Rows::rows && first + items + Rows::excess <= job.size())
      return &job.stored(first);
  }
  cpu::in_windows(job, first, first + count * size, [&](const auto& window, i64 from, i64 to) {
    for (i64 i = from; i < to; ++i) buffer[i - first] = window.load(i);
  });
  PJ_WRITTEN(buffer);
  // Missing rows repeat the last, so that the operator meets only operands that it would anyway.
#pragma clang loop vectorize(disable) unroll(disable)
  for (i64 k = count * size; k < items; ++k) buffer[k] = buffer[k - size];
  return buffer;
}

/// Takes the rows from number `row` to `end`.
template <class Job>
PJ_INLINE void sweep_short_rows(const Job& job, i64 row, i64 end) {
  using Fold = FoldOf<Job>;
  using Value = typename Job::Value;
  using Rows = TransposedRows<Value>;
  // A scan's results wait until there are so many, since a store has ragged ends.
  constexpr int least_stored = Fold::scans ? 2048 : 0;
  const Fold fold{job};
  const i64 size = job.arguments.segment_size;
  __builtin_assume(size > 0);
  alignas(64) Value buffer[least_stored + Rows::rows * longest_short_row + Rows::excess];
  [[maybe_unused]] Rows transposed;
  for (i64 waiting = 0; row < end; row += Rows::rows) {
    const i64 count = lesser<i64>(end - row, Rows::rows);
    const i64 first = row * size;
    const i64 last = first + count * size;
    Value* const items = buffer + waiting;
    const i64 unread = Job::tuning.loads_plainly ? first : last;
    const auto read_ahead = [&](i64 at) { cpu::read_ahead<32>(job, unread + at); };
    const Value* const placed = cpu::place_rows(job, first, count, size, items);

    if constexpr (Fold::scans) {
      transposed.read(placed, size, read_ahead);
      cpu::scan_transposed(fold, transposed, size, row, count);
      transposed.write(items, size);
      waiting += count * size;
      if (waiting < least_stored && row + count < end) continue;
      const i64 begin = last - waiting;
      cpu::store_run(job, begin, last, [&](i64 i) { return buffer[i - begin]; });
      waiting = 0;
    } else if constexpr (!Fold::locates && scans_by_vectors<Job>) {
      Value totals[Rows::rows];
      if (size > 8) {
        Value narrowed[4 * Rows::rows];
        cpu::narrow_rows<Job::built_in>(placed, size, narrowed, read_ahead);
        cpu::fold_by_pieces<Job::built_in>(narrowed, 4, totals, [](i64) {});
      } else {
        cpu::fold_by_pieces<Job::built_in>(placed, size, totals, read_ahead);
      }
      PJ_WRITTEN(totals);
      for (i64 k = 0; k < count; ++k) fold.finish(row + k, {first + k * size, size, 1}, totals[k]);
    } else {
      transposed.read(placed, size, read_ahead);
      cpu::fold_transposed(fold, transposed, size, row, count);
    }
  }
}

}  // namespace primjit::cpu
