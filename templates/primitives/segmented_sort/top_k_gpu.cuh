// Device-wide top-k, plain and segmented. Numbers with a small k take `top_stream_gpu.cuh`. For a
// larger k, these kernels of the radix select discard most keys of a long segment before the
// segmented sort runs. Read `radix_select.cuh` first.
#pragma once

#include <primjit/collective/stripes.cuh>
#include <primjit/grid/chained_scan_gpu.cuh>
#include <primjit/primitives/segmented_sort/radix_select.cuh>
#include <primjit/primitives/segmented_sort/segmented_sort_gpu.cuh>
#include <primjit/primitives/segmented_sort/top_stream_gpu.cuh>

// As in the segmented sort, but a stream of 8-byte keys needs more than 80 registers.
#undef PJ_RESIDENT_BLOCKS
#define PJ_RESIDENT_BLOCKS(threads) \
  ((threads) > 256 || sizeof(pj_Value) > 16 ? 1 : sizeof(pj_Value) == 8 ? 2 : PJ_MERGING_BLOCKS)

namespace primjit::gpu {

/// Calls `visit(k, code)` for the calling thread's items of the tile at `first`. If `Ordered`, they
/// are its run. If not, they may be any of its warp's runs, which lets the loads be coalesced.
template <bool Ordered, class Job, class Visit>
PJ_INLINE void visit_codes(const Job& job, const RadixSelect<Job>& select, i64 first, Visit visit) {
  constexpr int items = Job::items;
  constexpr int lanes =
      Ordered || Job::threads % platform::warp_size != 0 ? 1 : platform::warp_size;
  using Arrangement = detail::Stripes<detail::WarpTeam<lanes>, items,
                                      detail::chunk_items<typename Job::Value, items>>;
  const SegmentPass<Job> pass = select.input();
  const i64 begin = select.entry.begin;
  const i64 part = first + i64{platform::thread_index() & -lanes} * items;
  if (job.launch.aligned && primjit::stride_of(job) == 1 && part >= 0 &&
      select.entry.size - part >= lanes * items) {
    typename Job::template Rows<items> rows;
    job.template read<Arrangement, true>(rows, begin + part);
#pragma unroll
    for (int k = 0; k < items; ++k) {
      const i64 at = part + Arrangement::start() + Arrangement::offset(k);
      visit(k, pass.code(pass.at(at).load(rows, k, begin + at)));
    }
  } else {
#pragma unroll 1
    for (int k = 0; k < items; ++k) {
      const i64 at = part + (platform::thread_index() & (lanes - 1)) + i64{k} * lanes;
      if (static_cast<u64>(at) < select.entry.size) visit(k, pass.code(pass.key(at)));
    }
  }
}

/// The first histogram pass notes the least code in each warp's part of each tile. Later passes do
/// not read the parts whose least is above the threshold, which are most unless k is large.
template <class Job>
PJ_INLINE auto& least_code(const Job& job, i64 tile) {
  using Team = detail::BlockTeam<Job::threads>;
  auto* const codes = static_cast<typename SegmentPass<Job>::Code*>(job.step().least_codes);
  return codes[tile * Team::warps + Team::warp_index()];
}

/// Finds the digit of a segment's k-th key, and clears the histogram for the next pass.
template <class Job>
PJ_INLINE void pick_digit(const RadixSelect<Job>& select) {
  constexpr int digits = RadixSelect<Job>::digits;
  constexpr int each = divide_up(digits, Job::threads);
  PJ_SHARED block::ScanScratch<i64, Job::threads> totals;
  const int first = platform::thread_index() * each;
  const int end = lesser(first + each, digits);
  u64* const counts = select.histogram();
  i64 sum = 0;
#pragma unroll 4
  for (int d = first; d < end; ++d) sum += static_cast<i64>(counts[d]);
  i64 lower = block::scan(totals, sum, Sum{}).inclusive - sum;
#pragma unroll 1
  for (int d = first; d < end && sum != 0; ++d) {
    const auto count = static_cast<i64>(counts[d]);
    counts[d] = 0;
    select.consider(d, lower, count);
    lower += count;
  }
}

/// Adds the ties' next digits to each segment's histogram. The block that completes one then picks
/// the digit.
template <class Job>
PJ_INLINE void top_count(const Job& job) {
  using Select = RadixSelect<Job>;
  using Code = typename SegmentPass<Job>::Code;
  using Team = detail::BlockTeam<Job::threads>;
  PJ_SHARED u32 counts[Select::digits];
  const int t = Team::rank();
  const auto count = [&](const Select& select, i64 first, i64 end) {
#pragma unroll 1
    for (int d = t; d < Select::digits; d += Job::threads) counts[d] = 0;
    platform::barrier();
#pragma unroll 1
    for (i64 tile = first; tile < end; ++tile) {
      if (select.begun() && select.is_above(gpu::least_code(job, tile))) continue;
      auto least = static_cast<Code>(~Code{0});
      gpu::visit_codes<false>(job, select, select.first_of(tile), [&](int, Code code) {
        least = lesser(least, code);
        if (!select.is_tie(code)) return;
        platform::fetch_add<platform::Scope::block>(&counts[select.digit(code)], 1U);
      });
      if (select.begun()) continue;
      least = detail::reduce_lanes<typename Team::Warp, Team::max_lanes, false>(
          least, Min{}, detail::valid_lanes<Team>(whole));
      if (Team::Warp::rank() == 0) gpu::least_code(job, tile) = least;
    }
    platform::barrier();
#pragma unroll 1
    for (int d = t; d < Select::digits; d += Job::threads) {
      if (counts[d] != 0) platform::fetch_add(select.histogram() + d, counts[d]);
    }
    platform::barrier();

    bool completes = false;
    if (t == 0) {
      u64* const counted = select.histogram() + Select::digits;
      platform::fence<platform::Scope::device>();
      completes = platform::fetch_add(counted, end - first) + (end - first) == select.entry.tiles;
      if (completes) {
        platform::fence<platform::Scope::device>();
        platform::atomic_store(counted, 0);
      }
    }
    if (platform::barrier_count(completes) != 0) gpu::pick_digit(select);
  };
  primjit::for_open_ranges(job, platform::block_index(), platform::grid_size(), count);
}

/// Copies out the keys that the searches have kept, in order. Each segment has a scan of its own.
template <class Job>
PJ_INLINE void top_keep(const Job& job) {
  static_assert(Job::items <= 16 && Job::tuning.select_items < 65536);
  PJ_SHARED block::ScanScratch<u32, Job::threads> totals;
  PJ_SHARED ChainStorage<Counts<2>> carry;
  const LongSegments list(job, job.step().selecting);
  const int t = platform::thread_index();
#pragma unroll 1
  for (;;) {
    ChainedScan chain(carry, job, Sum{});
    const i64 tile = chain.ticket;
    if (tile >= list.tiles()) return;
    const RadixSelect<Job> select(job, list.find(tile));
    const i64 first = select.first_of(tile);

    // The low halves of these words are for the keys below the threshold, the high for the ties.
    u32 marks = 0;
    if (select.is_above(gpu::least_code(job, tile))) {
      PJ_REACHED("top-k: part skipped");
    } else {
      gpu::visit_codes<true>(job, select, first, [&](int k, auto code) {
        marks |= (select.is_below(code) ? 1U : select.is_tie(code) ? 1U << 16 : 0U) << k;
      });
    }
    const u32 own = platform::count_bits(marks & 0xffff) | platform::count_bits(marks >> 16) << 16;
    const Scanned<u32> scanned = block::scan(totals, own, Sum{});
    chain.start = select.entry.first_tile;
    const Counts<2> prefix = chain.exchange_prefix({{scanned.total & 0xffff, scanned.total >> 16}});

    i64 below = prefix.of[0] + ((scanned.inclusive - own) & 0xffff);
    i64 ties = prefix.of[1] + ((scanned.inclusive - own) >> 16);
    if (!select.wants_tie(ties)) marks &= 0xffff;
#pragma unroll 1
    for (; marks != 0; marks &= marks - 1) {
      const int bit = platform::first_lane(marks);
      select.keep(first + (t * Job::items + bit % 16), bit >= 16, bit >= 16 ? ties++ : below++);
    }
  }
}

}  // namespace primjit::gpu
