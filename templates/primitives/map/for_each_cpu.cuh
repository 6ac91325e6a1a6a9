// for_each on the CPU. A batch's inputs are read before its statements run, so a loop of
// statements that overwrite their own inputs still vectorises.
#pragma once

#include <primjit/grid/range_cpu.cuh>

namespace primjit::cpu {

/// The arrangement in which one thread has all `N` items.
template <int N>
struct Adjacent {
  template <bool Wide, class T>
  PJ_INLINE static void read(const T* from, T* items) {
    PJ_MEMCPY(items, from, N * sizeof(T));
  }
};

template <class Job>
PJ_INLINE void for_each_in(const Job& job, i64 i, i64 end) {
  constexpr int batch = sizeof(typename Job::template Rows<1>) <= 64 ? 64 : 1;
  for (; i + batch <= end; i += batch) {
    cpu::read_ahead<batch>(job, i);
    typename Job::template Rows<batch> rows;
    job.template read<Adjacent<batch>, false>(rows, i);
    PJ_VECTORIZE
    for (int k = 0; k < batch; ++k) job.store(rows, k, i + k, job.load(rows, k, i + k));
  }
#pragma unroll 1
  for (; i < end; ++i) job.store(i, job.load(i));
}

template <class Job>
PJ_INLINE void for_each(const Job& job, platform::Block block) {
  const Range range = cpu::range_of(job, block);
  cpu::in_windows(job, range.begin, range.end, [](const auto& window, i64 begin, i64 end) {
    cpu::for_each_in(window, begin, end);
  });
}

}  // namespace primjit::cpu
