// Batched copy on the CPU. The first kernel makes the small copies on its way, and the second
// shares out the pages of the others.
#pragma once

#include <primjit/grid/store_cpu.cuh>
#include <primjit/primitives/expand/batched_copy.cuh>
#include <primjit/primitives/expand/expansion_cpu.cuh>

namespace primjit::cpu {

/// The number of pages of a copy, or 0 for a small copy, which the first kernel makes.
template <class Job>
struct CopyPages {
  static constexpr i64 page_bytes = abi::copy_page_bytes;
  const Job& job;

  PJ_INLINE i64 operator()(i64 index) const {
    if (job.arguments.sizes[index] <= page_bytes / i64{sizeof(typename Job::Value)}) return 0;
    return valid_length(divide_up(Copy::of(job, index).bytes, page_bytes));
  }
};

template <class Job>
PJ_INLINE void measure_runs(const Job& job, platform::Block) {
  constexpr int ahead = 16;
  constexpr i64 prefetched_bytes = 512;
  const CopyPages<Job> pages{job};
  const ChainedScan<OutputCount> chain(job);
  cpu::measure(chain, pages);
  for (i64 index = chain.first; index < chain.first + chain.count; ++index) {
    const Copy later = Copy::of(job, lesser(index + ahead, job.size() - 1));
    // Each line of a small copy, since the hardware would take too long to notice it.
    const i64 last = lesser(later.bytes, prefetched_bytes) - 1;
#pragma unroll 1
    for (i64 at = 0; at < last + 64; at += 64) {
      __builtin_prefetch(later.from + lesser(at, last));
      __builtin_prefetch(later.to + lesser(at, last), 1);
    }
    const Copy copy = Copy::of(job, index);
    if (pages(index) == 0 && copy.bytes > 0) PJ_MEMCPY(copy.to, copy.from, copy.bytes);
  }
}

template <class Job>
PJ_INLINE void batched_copy(const Job& job, platform::Block block) {
  constexpr i64 page_bytes = CopyPages<Job>::page_bytes;
  const Expansion<Job> expansion(job, most_outputs);
  const bool streams = cpu::outgrows_caches<u8>(expansion.outputs() * page_bytes);
  expansion.for_each_share(block.index, block.grid, [&](const TileShare& share) {
    cpu::walk_runs(share, CopyPages<Job>{job}, [&](i64 index, i64 start, i64 begin, i64 end) {
      if (begin == end) return;
      const Copy copy = Copy::of(job, index);
      i64 at = (begin - start) * page_bytes;
      const i64 stop = lesser((end - start) * page_bytes, copy.bytes);
      if (streams && end - begin >= 2)
        at = cpu::stream(copy.to, at, stop, [&](i64 i) { return copy.from[i]; });
      if (at < stop) PJ_MEMCPY(copy.to + at, copy.from + at, stop - at);
    });
  });
}

}  // namespace primjit::cpu
