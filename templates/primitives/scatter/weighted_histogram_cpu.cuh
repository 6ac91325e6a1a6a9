// Histogram with weights on the CPU. Each block sums its range into bins of its own, and a second
// kernel adds those up in order. The number of blocks does not depend on that of the threads.
#pragma once

#include <primjit/primitives/histogram/histogram_cpu.cuh>
#include <primjit/primitives/scatter/weighted_histogram.cuh>
#include <primjit/thread/operators.cuh>

namespace primjit::cpu {

/// A block's row of `totals` ends with a slot for the samples in no bin, which saves a branch.
template <class Job>
PJ_INLINE void weigh_samples(const Job& job, platform::Block block) {
  using Total = typename Job::Result;
  const Bins<BinsJob<Job>, Vectorised> bins(BinsJob<Job>{job.arguments});
  const i64 slots = job.step().scatter.places + 1;
  Total* const totals = static_cast<Total*>(job.step().scatter.totals) + block.index * slots;
  __builtin_memset(totals, 0, slots * sizeof(Total));
  const Range range = cpu::range_of(job, block);
  i64 i = range.begin;
  cpu::for_each_batch(job, bins, range, [&](const u32* batch) {
    cpu::read_ahead<slot_batch>(&job.arguments.weights[i]);
    const i64 valid = lesser<i64>(range.end - i, slot_batch);
#pragma unroll 4
    for (i64 k = 0; k < valid; ++k)
      totals[batch[k]] = operators::sum(totals[batch[k]], primjit::weight_of(job, i + k));
    i += valid;
  });
}

/// The step's `rows` are those of `totals`.
template <class Job>
PJ_INLINE void store_weights(const Job& job, platform::Block block) {
  using Total = typename Job::Result;
  const abi::ScatterStep& step = job.step().scatter;
  const i64 end = step.places * (block.index + 1) / block.grid;
  for (i64 bin = step.places * block.index / block.grid; bin < end; ++bin) {
    Total total = 0;
    for (i64 row = 0; row < step.rows; ++row)
      total = operators::sum(total,
                             static_cast<const Total*>(step.totals)[row * (step.places + 1) + bin]);
    job.store(bin, total);
  }
}

}  // namespace primjit::cpu
