// Segmented reduce, scan, argmin and argmax on the CPU, with the shares and launches that a GPU has
// for offsets. Read `shares.cuh` first, and then `sweep_segments`.
#pragma once

#include <primjit/collective/search.cuh>
#include <primjit/primitives/segmented_fold/rows_cpu.cuh>
#include <primjit/primitives/segmented_fold/shares.cuh>
#include <primjit/primitives/segmented_fold/short_rows_cpu.cuh>

namespace primjit::cpu {

/// With `ends`, only a sum tells how much work precedes a segment. A block sums a group, and the
/// one that finishes last sums those.
template <class Job>
PJ_INLINE void weigh_segments(const Job& job, platform::Block block) {
  const Shares<Job> shares(job, block.index);
  const abi::SegmentStep& step = job.step();
  const i64 end = lesser((block.index + 1) * step.group_size, step.segments);
  i64 work = 0;
  for (i64 turn = block.index * step.group_size; turn < end; ++turn) work += shares.work_of(turn);
  step.work_before[block.index + 1] = work;
  // Until then, the first entry counts the blocks that are done.
  if (__atomic_add_fetch(step.work_before, 1, __ATOMIC_ACQ_REL) != step.groups) return;
  step.work_before[0] = 0;
  for (i64 g = 0; g < step.groups; ++g) step.work_before[g + 1] += step.work_before[g];
}

template <class Job>
PJ_INLINE void sweep_rows(const FoldOf<Job>& fold, const Shares<Job>& shares) {
  using Fold = FoldOf<Job>;
  if constexpr (transposes_rows<Job>) {
    if (const i64 size = fold.job.arguments.segment_size; size > 0 && size <= longest_short_row) {
      // The host gives each block whole rows, unless they are longer than a tile.
      static_assert(longest_short_row + abi::segment_overhead <= Job::items);
      const i64 each = size + abi::segment_overhead;
      return cpu::sweep_short_rows(fold.job, shares.begin() / each,
                                   lesser(shares.end() / each, shares.step.segments));
    }
  }
  const i64 checkpoint =
      detail::partition_point(i64{1}, shares.checkpoints(),
                              [&](i64 m) { return shares.unit_at(m) <= shares.target(); }) -
      1;
  i64 unit = shares.unit_at(checkpoint);
  i64 turn = shares.turn_at(checkpoint);
  typename RowScanner<Job>::Buffer buffer;
  RowScanner<Job> scanner(fold.job, buffer);

  const auto take = [&]<bool Short>(const Segment& segment, const Portion& portion) {
    const Row<Job> row{fold.job, shares.number(turn), segment.begin};
    const i64 begin = segment.begin + (Job::reverse ? segment.size - portion.to : portion.from);
    const i64 end = begin + portion.to - portion.from;
    // The hardware's prefetcher may not learn from masked loads.
    cpu::read_ahead<1, Job::reverse>(row, begin);
    if constexpr (Fold::scans) {
      if (Short || shares.scanning()) {
        scanner.template scan<Short>(row, begin, end, shares.seed(fold, row.number, portion, 0));
        return;
      }
    }
    shares.finish_portion(fold, row.number, segment, portion, 0,
                          cpu::fold_row<Fold, Short>(row, begin, end));
  };
  // Short segments that lie wholly in the share get a loop with nothing else in it.
  const auto take_short_ones = [&](auto segment_of) {
    for (; turn < shares.step.segments && unit + row_lanes <= shares.end(); ++turn) {
      const Segment segment = segment_of(shares.number(turn));
      if (segment.size > row_lanes) break;
      [[clang::always_inline]] take.template operator()<true>(segment, {0, segment.size, true});
      unit += segment.size + abi::segment_overhead;
    }
  };

  while (turn < shares.step.segments && unit < shares.end()) {
    const Segment segment = shares.segments.row(shares.number(turn));
    const Portion portion = shares.portion(unit, segment.size);
    if (portion.exists && (!shares.tails_only() || portion.to < segment.size))
        [[clang::always_inline]]
      take.template operator()<false>(segment, portion);
    unit += segment.size + abi::segment_overhead;
    ++turn;
    if (segment.size > row_lanes || unit < shares.begin() || shares.tails_only()) continue;
    if (shares.segments.by_offsets()) {
      [[clang::always_inline]] take_short_ones(
          [&](i64 s) { return shares.segments.row_by_offsets(s); });
    } else if constexpr (transposes_rows<Job>) {
      __builtin_unreachable();
    } else if constexpr (Fold::scans) {
      [[clang::always_inline]] take_short_ones(
          [&](i64 s) { return shares.segments.row_by_size(s); });
    } else {
      // Rows of one size mispredict no branch, so a plain loop beats a masked vector.
      const i64 each = segment.size + abi::segment_overhead;
      const i64 whole =
          lesser(shares.step.segments - turn, (shares.end() - lesser(unit, shares.end())) / each);
      unit += whole * each;
      for (const i64 last = turn + whole; turn < last; ++turn) {
        const Segment row = shares.segments.row_by_size(turn);
        const auto item = [&](i64 p) { return Fold::lift(fold.load(turn, p, row.begin + p), p); };
        auto total = item(0);
#pragma clang loop vectorize(disable) unroll(disable)
        for (i64 p = 1; p < row.size; ++p) total = fold.op(total, item(p));
        fold.finish(turn, row, total);
      }
    }
  }
  if constexpr (Fold::scans && !Job::tuning.sees_segments) scanner.flush({fold.job, 0, 0});
}

/// The fold so far of each of `N` columns. A struct is kept as an array for each of its words, so
/// that a vector holds one member of several columns. They lie in the order in which they are
/// taken.
template <class T, int N, bool Backwards>
class ColumnFolds {
  static constexpr bool by_words = __is_class(T) && alignof(T) >= 4 && sizeof(T) <= 128;
  using Word = Choose<!by_words, T, Choose<alignof(T) == 4, f32, f64>>;
  static constexpr int words = by_words ? sizeof(T) / (alignof(T) == 4 ? 4 : 8) : 1;

 public:
  PJ_INLINE T operator[](int column) const {
    Word own[words];
#pragma unroll
    for (int w = 0; w < words; ++w) own[w] = words_[w][Backwards ? N - 1 - column : column];
    T fold;
    PJ_MEMCPY(&fold, own, sizeof(T));
    return fold;
  }
  PJ_INLINE void set(int column, const T& fold) {
    Word own[words];
    PJ_MEMCPY(own, &fold, sizeof(T));
#pragma unroll
    for (int w = 0; w < words; ++w) words_[w][Backwards ? N - 1 - column : column] = own[w];
  }

 private:
  Word words_[words][N];
};

/// Goes down `width` adjacent columns a row at a time, which vectorises for any operator. The first
/// is segment `number`, and `column` of its share.
template <class Job>
PJ_INLINE void sweep_band(const FoldOf<Job>& fold, const Shares<Job>& shares, i64 number,
                          const Segment& first, int column, int width) {
  using Fold = FoldOf<Job>;
  const Portion portion = shares.portion(0, first.size);
  if (shares.tails_only() && portion.to == first.size) return;
  ColumnFolds<typename Fold::Value, Job::tuning.column_chunk, Job::reverse> folds;
  Window<Job> window;
  // The processor prefetches only what is read in one direction throughout.
  const auto column_at = [width](int k) { return Job::reverse ? width - 1 - k : k; };
  // Left to itself, the compiler makes calls of these, and no longer sees that a store is apart
  // from what they capture.
  const auto down = [&](i64 from, i64 to, auto visit) __attribute__((always_inline)) {
    for (i64 p = from; p < to; ++p) {
      const i64 position = Job::reverse ? first.size - 1 - p : p;
      const i64 index = first.index(position);
      const auto line = window.open(fold.job, index, width);
      const FoldOf<Plain<decltype(line)>> in_line{line};
      for (int k = 0; k < width; ++k) {
        const int c = column_at(k);
        const auto item = in_line.load(number + c, position, index + c);
        [[clang::always_inline]] visit(c, Fold::lift(item, position), line.at(number + c, position),
                                       index + c);
      }
    }
  };

  if constexpr (Fold::scans) {
    if (shares.scanning()) {
      for (int c = 0; c < width; ++c)
        folds.set(c, shares.seed(fold, number + c, portion, column + c).fold);
      const i64 from = shares.seed(fold, number, portion, column).exists ? portion.from : 1;
      down(portion.from, from, [&](int c, const auto& item, const auto& placed, i64 i) {
        folds.set(c, item);
        placed.store(i, item);
      });
      down(from, portion.to, [&](int c, const auto& item, const auto& placed, i64 i) {
        const auto before = folds[c];
        const auto total = fold.op(before, item);
        folds.set(c, total);
        placed.store(i, Job::exclusive ? before : total);
      });
      return;
    }
  }
  down(portion.from, portion.from + 1,
       [&](int c, const auto& item, const auto&, i64) { folds.set(c, item); });
  PJ_WRITTEN(&folds);  // That was exactly one row.
  i64 p = portion.from + 1;
  // Four rows at a time, so that the folds are read and written less often.
  for (; !Job::has_strided_inputs && p + 4 <= portion.to; p += 4) {
    for (int k = 0; k < width; ++k) {
      const int c = column_at(k);
      const auto at = [&](i64 row) __attribute__((always_inline)) {
        const i64 position = Job::reverse ? first.size - 1 - row : row;
        return Fold::lift(fold.load(number + c, position, first.index(position) + c), position);
      };
      folds.set(
          c, fold.op(folds[c], fold.op(fold.op(at(p), at(p + 1)), fold.op(at(p + 2), at(p + 3)))));
    }
  }
  down(p, portion.to,
       [&](int c, const auto& item, const auto&, i64) { folds.set(c, fold.op(folds[c], item)); });
  for (int c = 0; c < width; ++c) {
    const Segment segment{first.begin + c, first.size, first.stride};
    shares.finish_portion(fold, number + c, segment, portion, column + c, folds[c]);
  }
}

template <class Job>
PJ_INLINE void sweep_columns(const Job& job, platform::Block block) {
  const abi::SegmentStep& step = job.step();
  const FoldOf<Job> fold{job};
  Shares<Job> shares(job, block.index);
  shares.cut(block.grid);
  const i64 stride = shares.segments.stride();
  for (i64 number = shares.first_column(); number < step.segments; number += step.leap) {
    // A band stays within one slab of [size, stride].
    Segment first = shares.segments[number];
    i64 left_in_slab = stride - number % stride;
    for (int column = 0, columns = shares.columns_from(number); column < columns;) {
      constexpr int widest = lesser(Job::tuning.column_chunk, Window<Job>::capacity);
      const int width =
          static_cast<int>(lesser<i64>(lesser(columns - column, widest), left_in_slab));
      cpu::sweep_band(fold, shares, number + column, first, column, width);
      column += width;
      first.begin += width;
      left_in_slab -= width;
      if (left_in_slab == 0) {
        first.begin += (first.size - 1) * stride;
        left_in_slab = stride;
      }
    }
  }
}

template <class Policy>
struct InOrder : Policy {
  static constexpr bool reorders = false;
};

/// For a run whose indices and segments are known to be the caller's.
template <class Policy, class Code, class... In>
PJ_INLINE Job<InOrder<Policy>, Code, In...> in_order(const Job<Policy, Code, In...>& job) {
  return {{}, job.arguments, job.launch, job.inputs, job.code};
}

template <class Job>
PJ_INLINE void sweep_segments(const Job& job, platform::Block block) {
  Shares<Job> shares(job, block.index);
  shares.cut(block.grid);
  shares.open();
  if (!Job::tuning.by_columns || !shares.of_columns())
    return cpu::sweep_rows(FoldOf<Job>{job}, shares);
  // A loop that looks up the caller's `i` or `pj_segment` for each item does not vectorise.
  if constexpr (Job::tuning.by_columns && Job::reorders && Job::tuning.sees_places) {
    const auto is_identity = [](const auto& map) {
      return map.first == 0 && map.stride == 1 && map.outer_axes == 0;
    };
    if (is_identity(job.arguments.pj_walk.index) && is_identity(job.arguments.pj_walk.segment))
      return cpu::sweep_columns(cpu::in_order(job), block);
  }
  if constexpr (Job::tuning.by_columns) cpu::sweep_columns(job, block);
}

/// The block for the share in which a segment ends folds all of its tails.
template <class Job>
PJ_INLINE void join_shares(const Job& job, platform::Block block) {
  using Fold = FoldOf<Job>;
  const i64 last = block.index + 1;
  const Shares<Job> shares(job, block.index + 1);
  const abi::Crossing crossing = shares.incoming();
  if (crossing.segment < 0 || !shares.ends_here(crossing)) return;
  const Fold fold{job};
  for (int column = 0; column < shares.columns_from(crossing.segment); ++column) {
    RunningFold<typename Fold::Value> tails{};
    for (i64 b = crossing.first_block; b < last; ++b) {
      tails.take(fold, shares.tail(b, column));
      if (Fold::scans || b + 1 == last)
        shares.take_tails(fold, b + 1, crossing.segment + column, column, tails.fold);
    }
  }
}

}  // namespace primjit::cpu
