// Scan on the CPU, in one pass over memory. A block scans its tile into a buffer that stays in
// cache, takes the prefix from the tile before it, hands on its own, and stores the two combined.
// Only the handover is serial, and it is the same chain whatever the number of threads.
#pragma once

#include <primjit/grid/chained_scan_cpu.cuh>
#include <primjit/grid/range_cpu.cuh>
#include <primjit/grid/store_cpu.cuh>
#include <primjit/grid/vector_scan_cpu.cuh>

namespace primjit::cpu {

template <class Job>
PJ_INLINE void scan(const Job& job, platform::Block) {
  using Value = typename Job::Value;
  const ChainedScan<Value> chain(job);
  const i64 done = chain.first;
  const int count = chain.count;
  if (count == 0) return;
  const auto index = [&](i64 p) { return Job::reverse ? job.size() - 1 - done - p : done + p; };

  alignas(64) Value local[Job::items];
  const auto item = [&](i64 p) { return Job::has_strided_inputs ? local[p] : job.load(index(p)); };
  if constexpr (Job::has_strided_inputs) {
    const i64 lowest = index(Job::reverse ? count - 1 : 0);
    cpu::in_windows(job, lowest, lowest + count, [&](const auto& window, i64 begin, i64 end) {
      for (i64 i = begin; i < end; ++i)
        local[Job::reverse ? index(0) - i : i - done] = window.load(i);
    });
    PJ_WRITTEN(local);  // The windows cover all `count`.
  }
  int p = 0;
  if constexpr (scans_by_vectors<Job>) {
    constexpr int batch = 64;
    VectorScan<Job::built_in, Value> vectors;
    for (; p + batch <= count; p += batch) {
      cpu::read_ahead<batch, Job::reverse>(job, index(p));
      PJ_VECTORIZE
      for (int k = 0; k < batch; ++k) local[p + k] = item(p + k);
      for (int k = 0; k < batch; k += 8) vectors.scan_next(local + p + k);
    }
  }
  // A serial scan waits for each result in turn, so a whole tile is scanned as several streams in
  // step. With math functions that pays for part of a tile too, and the last stream takes the rest.
  constexpr bool as_lanes = Job::calls_math && sizeof(Value) <= 16;
  constexpr int streams = scans_by_vectors<Job>                       ? 1
                          : as_lanes                                  ? 8
                          : sizeof(Value) <= 8 && Job::items % 4 == 0 ? 4
                                                                      : 1;
  const bool interleaves = streams > 1 && (as_lanes ? count >= 32 : count == Job::items);
  const int parts = interleaves ? streams : 1;
  const int length = interleaves ? (as_lanes ? count : Job::items) / streams : count;
  const auto end_of = [&](int s) { return as_lanes && s == parts - 1 ? count : (s + 1) * length; };
  if (interleaves) {
    Value totals[streams];
    for (int s = 0; s < streams; ++s) local[s * length] = totals[s] = item(s * length);
    for (p = 1; p < length; ++p) {
      if constexpr (as_lanes) {
        cpu::fold_as_lanes(job, totals, [&](int s) { return item(s * length + p); });
        for (int s = 0; s < streams; ++s) local[s * length + p] = totals[s];
      } else {
        for (int s = 0; s < streams; ++s)
          local[s * length + p] = totals[s] = job.op(totals[s], item(s * length + p));
      }
    }
    p = streams * length;
  }
  if (p == 0) local[p++] = item(0);
  for (Value total = local[p - 1]; p < count; ++p) local[p] = total = job.op(total, item(p));

  // What lies before each stream, and then before the next tile.
  const bool seeded = chain.ticket > 0 || job.launch.init_use == abi::InitUse::always;
  Value before[streams + 1];
  before[0] = chain.ticket > 0 ? chain.await_prefix() : job.arguments.init.get();
  for (int s = 0; s < parts; ++s) {
    const Value& total = local[end_of(s) - 1];
    before[s + 1] = seeded || s > 0 ? job.op(before[s], total) : total;
  }
  chain.post_prefix(before[parts]);

  // The stores go forwards through memory in either direction. Unless this is inlined, they might
  // change what it captures, and its loop stays scalar.
  const auto store = [&](int from, int to, auto result) __attribute__((always_inline)) {
    const i64 begin = Job::reverse ? index(to - 1) : index(from);
    cpu::store_run(job, begin, begin + to - from,
                   [&](i64 i) { return result(Job::reverse ? index(0) - i : i - done); });
  };
  for (int s = 0; s < parts; ++s) {
    const Value prefix = before[s];
    const int first = s * length;
    if constexpr (Job::exclusive) {
      job.store(index(first), prefix);
      store(first + 1, end_of(s), [&](i64 q) { return job.op(prefix, local[q - 1]); });
    } else if (seeded || s > 0) {
      store(first, end_of(s), [&](i64 q) { return job.op(prefix, local[q]); });
    } else {
      for (p = 0; p < length; ++p) job.store(index(p), local[p]);
    }
  }
}

}  // namespace primjit::cpu
