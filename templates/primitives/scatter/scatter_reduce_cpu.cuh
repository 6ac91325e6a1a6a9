// scatter_reduce on the CPU. Each block owns some columns of some places, reads the whole index,
// and folds its own rows in their order. The results are those of a plain loop, whatever the number
// of blocks.
#pragma once

#include <primjit/grid/compress_cpu.cuh>
#include <primjit/grid/range_cpu.cuh>
#include <primjit/primitives/scatter/scatter_reduce.cuh>

namespace primjit::cpu {

/// The results that one block owns.
struct Owned {
  i64 first_place;
  i64 places;
  i64 first_column;
  i64 end_column;
};

/// Calls `visit(row, place)` for each row that goes to one of the block's places, in order.
template <class Job, class Visit>
PJ_INLINE void for_each_own_row(const Job& job, const Owned& own, Visit visit) {
  const IndexedRows<Job> scatter(job);
  const i64 rows = scatter.counted_rows();
  constexpr int batch = 4 * mask_items;
  Flags<u64> flags;
  for (i64 first = 0; first < rows; first += batch) {
    // A branch on each row's owner would mostly be mispredicted.
    int taken[batch + compress_excess];
    int count = 0;
#pragma unroll 1
    for (int p = 0; p < batch && first + p < rows; p += mask_items) {
      const i64 row = first + p;
      cpu::read_ahead<mask_items>(&job.arguments.index[row]);
      if (job.step().width == 1) cpu::read_ahead<mask_items>(job, row);
      const u64 owned =
          flags.set(static_cast<int>(lesser<i64>(rows - row, mask_items)), [&](int k) {
            return scatter.index(row + k) - own.first_place < static_cast<u64>(own.places);
          });
      count += cpu::list_bits(owned, p, taken + count);
    }
    PJ_WRITTEN(taken);
#pragma unroll 1
    for (int k = 0; k < count; ++k)
      visit(first + taken[k], static_cast<i64>(scatter.index(first + taken[k])));
  }
}

/// The same for a lone block, and rows of one item. It returns false at an index that is no place.
template <class Job, class Visit>
PJ_INLINE bool for_each_row(const Job& job, Visit visit) {
  constexpr int batch = 32;
  const IndexedRows<Job> scatter(job);
  const i64 rows = scatter.counted_rows();
  const u64 places = job.step().places;
  for (i64 first = 0; first < rows; first += batch) {
    cpu::read_ahead<batch>(&job.arguments.index[first]);
    cpu::read_ahead<batch>(job, first);
    const i64 end = lesser(first + batch, rows);
#pragma unroll 2
    for (i64 row = first; row < end; ++row) {
      const u64 place = scatter.index(row);
      if (place >= places) [[unlikely]]
        return false;
      visit(row, static_cast<i64>(place));
    }
  }
  return true;
}

/// For a lone block, if each place is one item and they all fit its stack. It stores nothing until
/// it has seen every index, so it can check those on its way, which saves the host a pass.
template <class Job>
PJ_INLINE void scatter_on_stack(const Job& job) {
  const IndexedRows<Job> scatter(job);
  const i64 places = job.step().places;
  typename Job::Value totals[Job::tuning.stack_places];
  const bool afresh = scatter.starts_afresh();
  const typename Job::Value init = job.arguments.init.get();
#pragma clang loop interleave(disable) unroll(disable)
  for (i64 place = 0; place < places; ++place)
    totals[place] = afresh ? init : job.code.pj_stored(place);
  PJ_WRITTEN(totals);
  const bool all_placed = cpu::for_each_row(job, [&](i64 row, i64 place) {
    totals[place] = job.op(totals[place], job.at(row, 0).load(row));
  });
  if (!all_placed) {
    *job.step().has_stray = true;
    return;
  }
#pragma clang loop interleave(disable) unroll(disable)
  for (i64 place = 0; place < places; ++place) scatter.finish(place, 0, totals[place]);
}

/// For an output that holds the partial results itself.
template <class Job>
PJ_INLINE void scatter_in_place(const Job& job, const Owned& own) {
  const IndexedRows<Job> scatter(job);
  const i64 width = job.step().width;
  if (scatter.starts_afresh()) {
    const typename Job::Value init = job.arguments.init.get();
    const i64 end = own.first_place + own.places;
    if (width == 1) {
      for (i64 place = own.first_place; place < end; ++place) job.at(place, 0).store(place, init);
    } else {
      for (i64 place = own.first_place; place < end; ++place) {
        for (i64 column = own.first_column; column < own.end_column; ++column)
          scatter.finish(place, column, init);
      }
    }
  }
  const auto fold = [&](i64 row, i64 place, i64 column, i64 columns) {
    const i64 at = place * columns + column;
    job.at(place, column)
        .store(at,
               job.op(job.code.pj_stored(at), job.at(row, column).load(row * columns + column)));
  };
  if (width == 1 && own.places == job.step().places) {
    cpu::for_each_row(job, [&](i64 row, i64 place) { fold(row, place, 0, 1); });
    return;
  }
  cpu::for_each_own_row(job, own, [&](i64 row, i64 place) {
    if (width == 1) return fold(row, place, 0, 1);
#pragma clang loop unroll(disable)
    for (i64 column = own.first_column; column < own.end_column; ++column)
      fold(row, place, column, width);
  });
}

/// For any other. `begun` has a flag for each place.
template <class Job>
PJ_INLINE void scatter_in_scratch(const Job& job, const Owned& own, bool* begun) {
  const IndexedRows<Job> scatter(job);
  const i64 width = job.step().width;
  auto* const totals = static_cast<typename Job::Value*>(job.step().totals);
  const auto begin = [&](i64 place) {
    if (begun[place]) return;
    begun[place] = true;
    for (i64 column = own.first_column; column < own.end_column; ++column)
      totals[place * width + column] = scatter.first(place, column);
  };
  __builtin_memset(begun + own.first_place, 0, own.places);
  cpu::for_each_own_row(job, own, [&](i64 row, i64 place) {
    begin(place);
    auto* const total = totals + place * width;
    for (i64 column = own.first_column; column < own.end_column; ++column)
      total[column] = job.op(total[column], scatter.item(row, column));
  });
  for (i64 place = own.first_place; place < own.first_place + own.places; ++place) {
    if (job.step().writes_all) begin(place);
    if (!begun[place]) continue;
    for (i64 column = own.first_column; column < own.end_column; ++column)
      scatter.finish(place, column, totals[place * width + column]);
  }
}

template <class Job>
PJ_INLINE void scatter_reduce(const Job& job, platform::Block block) {
  const abi::ScatterStep& step = job.step();
  if constexpr (Job::tuning.stack_places > 0) {
    if (step.has_stray != nullptr) return cpu::scatter_on_stack(job);
  }
  const i64 column_part = block.index % step.column_parts;
  const i64 place_part = block.index / step.column_parts;
  const i64 place_parts = block.grid / step.column_parts;
  const i64 first_place = step.places * place_part / place_parts;
  const Owned own{first_place, step.places * (place_part + 1) / place_parts - first_place,
                  step.width * column_part / step.column_parts,
                  step.width * (column_part + 1) / step.column_parts};
  if constexpr (Job::tuning.in_place) {
    cpu::scatter_in_place(job, own);
  } else {
    cpu::scatter_in_scratch(job, own, step.begun + column_part * step.places);
  }
}

}  // namespace primjit::cpu
