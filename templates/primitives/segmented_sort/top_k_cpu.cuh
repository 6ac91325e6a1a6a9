// Top-k on the CPU, plain and segmented. This file has the radix select, for a large k.
#pragma once

#include <primjit/grid/chained_scan_cpu.cuh>
#include <primjit/primitives/segmented_sort/radix_select.cuh>
#include <primjit/primitives/segmented_sort/segmented_sort_cpu.cuh>
#include <primjit/primitives/segmented_sort/top_numbers_cpu.cuh>

namespace primjit::cpu {

/// Calls `visit(position, code)` for each item of the tile at `first` that `matters(code)`, and for
/// the others of its batch. Few matter after the first pass, so vectors test a whole batch at once.
template <class Job, class Matters, class Visit>
PJ_INLINE void visit_codes(const Job& job, const RadixSelect<Job>& select, i64 first,
                           Matters matters, Visit visit) {
  constexpr int batch = 64;
  const SegmentPass<Job> pass = select.input();
  const i64 end = lesser(first + Job::tuning.select_items, select.entry.size);
  const bool adjacent = primjit::stride_of(job) == 1;
  for (; first < end; first += batch) {
    const int count = static_cast<int>(lesser<i64>(end - first, batch));
    typename SegmentPass<Job>::Code codes[batch];
    if (adjacent && count == batch) {
      const i64 i = select.entry.begin + first;
      cpu::read_ahead<batch>(job, i);
      u32 found = 0;
      PJ_VECTORIZE
      for (int k = 0; k < batch; ++k) {
        codes[k] = pass.code(pass.at(first + k).load(i + k));
        found |= matters(codes[k]) ? 1 : 0;
      }
      if (found == 0) continue;
    } else {
#pragma clang loop vectorize(disable) unroll(disable)
      for (int k = 0; k < count; ++k) codes[k] = pass.code(pass.key(first + k));
    }
#pragma unroll 2
    for (int k = 0; k < count; ++k) visit(first + k, codes[k]);
  }
}

/// Adds the ties' next digits to each segment's histogram.
template <class Job>
PJ_INLINE void top_count(const Job& job, platform::Block block) {
  using Select = RadixSelect<Job>;
  primjit::for_open_ranges(
      job, block.index, block.grid, [&](const Select& select, i64 tile, i64 end) {
        // With two rows, a run of equal digits is not one chain of dependent increments.
        u32 rows[2][Select::digits] = {};
        for (; tile < end; ++tile) {
          cpu::visit_codes(
              job, select, select.first_of(tile), [&](auto code) { return select.is_tie(code); },
              [&](i64 position, auto code) {
                if (select.is_tie(code)) ++rows[position & 1][select.digit(code)];
              });
        }
        for (int d = 0; d < Select::digits; ++d) {
          const u32 count = rows[0][d] + rows[1][d];
          if (count != 0) platform::fetch_add(select.histogram() + d, count);
        }
      });
}

/// Finds the digit of each segment's k-th key, and clears the histogram for the next pass.
template <class Job>
PJ_INLINE void top_pick(const Job& job, platform::Block block) {
  const i64 entries = LongSegments(job, job.step().selecting).size();
  for (i64 index = block.index; index < entries; index += block.grid) {
    const RadixSelect<Job> select(job, index);
    if (select.ended()) continue;
    i64 lower = 0;
    for (int d = 0; d < RadixSelect<Job>::digits; ++d) {
      const auto count = static_cast<i64>(select.histogram()[d]);
      select.histogram()[d] = 0;
      select.consider(d, lower, count);
      lower += count;
    }
  }
}

/// Copies out the keys that the searches have kept, in order. A tile waits for the one before it.
template <class Job>
PJ_INLINE void top_keep(const Job& job, platform::Block) {
  static_assert(Job::tuning.select_items <= 65536);
  const LongSegments list(job, job.step().selecting);
  for (;;) {
    ChainedScan<Counts<2>> chain(job);
    const i64 tile = chain.ticket;
    if (tile >= list.tiles()) return;
    const RadixSelect<Job> select(job, list.find(tile));
    const i64 first = select.first_of(tile);
    // The places of the keys below the threshold, and those of the ties.
    u16 places[2][Job::tuning.select_items];
    u32 below = 0;
    u32 ties = 0;
    cpu::visit_codes(
        job, select, first, [&](auto code) { return select.is_below(code) || select.is_tie(code); },
        [&](i64 position, auto code) {
          // With a large k, a branch would be mispredicted.
          places[0][below] = places[1][ties] = static_cast<u16>(position - first);
          below += select.is_below(code) ? 1 : 0;
          ties += select.is_tie(code) ? 1 : 0;
        });
    Counts<2> own{{below, ties}};
    chain.start = select.entry.first_tile;
    const Counts<2> earlier = chain.exchange_prefix(own, [](auto a, auto b) { return a + b; });
    if (!select.wants_tie(earlier.of[1])) own.of[1] = 0;
    for (int part = 0; part < 2; ++part) {
      for (i64 k = 0; k < own.of[part]; ++k) {
        select.keep(first + places[part][k], part == 1, earlier.of[part] + k);
      }
    }
  }
}

}  // namespace primjit::cpu
