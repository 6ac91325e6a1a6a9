// Run-length decoding on the CPU.
#pragma once

#include <primjit/grid/store_cpu.cuh>
#include <primjit/primitives/expand/expansion_cpu.cuh>
#include <primjit/primitives/expand/run_length_decode.cuh>

namespace primjit::cpu {

template <class Job>
PJ_INLINE void measure_runs(const Job& job, platform::Block) {
  const ChainedScan<OutputCount> chain(job);
  const i64 total = cpu::measure(chain, RunLengths<Job>{job});
  primjit::store_selected(job, chain, OutputCount{{total}});
}

/// Decodes into a buffer in cache, in whole bursts: those spare short runs a mispredicted branch,
/// and later runs overwrite the excess.
template <class Job>
PJ_INLINE void decode_share(const Job& job, const TileShare& share, i64 outputs) {
  using Value = typename Job::Value;
  constexpr int burst = divide_up<int>(64, sizeof(Value));
  constexpr int batch = divide_up<int>(16384, sizeof(Value));
  alignas(64) Value buffer[batch + burst];
  // Batches end at multiples of their size, so that they are stored as whole cache lines.
  i64 first = share.begin;
  i64 limit = lesser(first - first % batch + batch, share.end);

  cpu::walk_runs(share, RunLengths<Job>{job}, [&](i64 run, i64 /*start*/, i64 i, i64 end) {
    const Value item = job.load(run);
    if (end - i >= 16L * burst) {
      // A long run needs no buffer. Only a very long one repays the ragged ends of a stream.
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): earlier runs filled it up to `i`.
      cpu::store_run(job, outputs, first, i, [&](i64 p) { return buffer[p - first]; });
      cpu::store_run(job, end - i >= batch ? outputs : 0, i, end, [&](i64) { return item; });
      first = end;
      limit = lesser(first - first % batch + batch, share.end);
      return;
    }
    do {
      const i64 stop = lesser(end, limit);
#pragma unroll 1
      do {
        for (int k = 0; k < burst; ++k) buffer[i - first + k] = item;
      } while ((i += burst) < stop);
      if (stop < limit) return;
      cpu::store_run(job, outputs, first, limit, [&](i64 p) { return buffer[p - first]; });
      i = first = limit;
      limit = lesser(first + batch, share.end);
    } while (i < end);
  });
}

template <class Job>
PJ_INLINE void run_length_decode(const Job& job, platform::Block block) {
  const Expansion<Job> expansion(job, job.step().room);
  expansion.for_each_share(block.index, block.grid, [&](const TileShare& share) {
    cpu::decode_share(job, share, expansion.outputs());
  });
}

}  // namespace primjit::cpu
