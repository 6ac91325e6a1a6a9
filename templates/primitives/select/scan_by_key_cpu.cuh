// Scan by key on the CPU, in one pass over memory. A block scans its tile into a buffer that stays
// in cache. Only the items before its first head wait for the tile before it.
#pragma once

#include <primjit/grid/chained_scan_cpu.cuh>
#include <primjit/grid/compress_cpu.cuh>
#include <primjit/grid/running.cuh>
#include <primjit/grid/store_cpu.cuh>
#include <primjit/grid/vector_scan_cpu.cuh>
#include <primjit/primitives/select/runs.cuh>

namespace primjit::cpu {

template <class Job>
PJ_INLINE void scan_by_key(const Job& job, platform::Block) {
  using Value = typename Job::Value;
  using Global = Carry<i64, Value>;
  const ChainedScan<Global> chain(job);
  const int count = chain.count;
  if (count == 0) return;
  const i64 first = chain.first;
  const KeysOf<Job> keys{job};
  const auto head_mask = [&](i64 i) -> i8 {
    return keys.equal(keys.load(i - 1), keys.load(i)) ? 0 : -1;
  };

  // Entry `p + 1` is the fold of the tile's items from the last head up to item `p`.
  Value local[Job::items + 1];
  i8 heads[Job::items];
  heads[0] = first == 0 ? i8{-1} : head_mask(first);
  local[0] = local[1] = job.load(first);
  int p = 1;
  if constexpr (scans_by_vectors<Job>) {
    constexpr int batch = mask_items;
    RestartingScan<Job::built_in, Value> vectors(local[1]);
    for (; p + batch <= count; p += batch) {
      cpu::read_ahead<batch>(job, first + p);
      cpu::read_ahead<batch>(&job.arguments.keys[first + p]);
      PJ_VECTORIZE
      for (int k = 0; k < batch; ++k) {
        heads[p + k] = head_mask(first + p + k);
        local[p + k + 1] = job.load(first + p + k);
      }
      vectors.scan_next(local + p + 1, cpu::mask_of_flags(heads + p));
    }
  }
  for (RunningFold<Value> running{local[p], true}; p < count; ++p) {
    heads[p] = head_mask(first + p);
    running.exists = heads[p] == 0;
    local[p + 1] = running.take(job, job.load(first + p));
  }

  int lead = 0;
  while (lead < count && heads[lead] == 0) ++lead;
  const Global before =
      chain.exchange_prefix({lead < count, local[count]},
                            [&](const Global& a, const Global& b) { return a.then(job, b); });
  for (p = 1; p <= lead; ++p) local[p] = job.op(before.open, local[p]);
  if (lead > 0) local[0] = before.open;

  const Value init = job.arguments.init.get();
  const bool seeded = job.launch.init_use == abi::InitUse::always;
  cpu::store_run(job, first, first + count, [&](i64 i) -> Value {
    const i64 q = i - first;
    if constexpr (Job::exclusive) return heads[q] != 0 ? init : job.op(init, local[q]);
    return seeded ? job.op(init, local[q + 1]) : local[q + 1];
  });
}

}  // namespace primjit::cpu
