// Stores adjacent results, with non-temporal stores if the output is too large for the caches.
#pragma once

#include <primjit/grid/range_cpu.cuh>

namespace primjit::cpu {

/// Writes the whole cache lines of a run past the caches, and returns the index where it stopped.
/// An ordinary store first reads its line, which for a copy is a third of all traffic. Other
/// threads see these only once the block has ended. It reads ahead in the inputs of `job`, if
/// given.
template <class Output, class Result, class... Job>
PJ_INLINE i64 stream(Output* out, i64 i, i64 end, Result result, const Job&... job) {
  constexpr int line_bytes = 64;
  if constexpr (line_bytes % sizeof(Output) == 0) {
    using Line = u32 __attribute__((ext_vector_type(line_bytes / 4)));
    constexpr int per_line = line_bytes / sizeof(Output);
#pragma clang loop vectorize(disable) unroll(disable)
    for (; i < end && reinterpret_cast<u64>(out + i) % line_bytes != 0; ++i) {
      out[i] = static_cast<Output>(result(i));
    }
    for (; i + per_line <= end; i += per_line) {
      (cpu::read_ahead<per_line>(job, i), ...);
      Output items[per_line];
      PJ_VECTORIZE
      for (int k = 0; k < per_line; ++k) items[k] = static_cast<Output>(result(i + k));
      __builtin_nontemporal_store(__builtin_bit_cast(Line, items),
                                  reinterpret_cast<Line*>(out + i));
    }
  }
  return i;
}

/// Whether an output of this size would not stay in any cache for its next reader.
template <class Output>
PJ_INLINE bool outgrows_caches(i64 items) {
  return items >= (i64{32} << 20) / i64{sizeof(Output)};
}

/// Writes `result(i)` to an array of the primitive's own, for each index from `begin` to `end`.
template <class To, class Result>
PJ_INLINE void write_run(const To& array, i64 begin, i64 end, Result result) {
  if constexpr (!Mapped<To>) {
    if (cpu::outgrows_caches<decltype(*array.data)>(array.size))
      begin = cpu::stream(array.data, begin, end, result);
  }
  for (i64 i = begin; i < end; ++i) array[i] = result(i);
}

/// Stores `result(i)` for each index from `begin` to `end`, of `results` in all.
template <class Job, class Result>
PJ_INLINE void store_run(const Job& job, i64 results, i64 begin, i64 end, Result result) {
  if constexpr (Job::plain_store) {
    auto* const out = job.code.pj_output();
    if (cpu::outgrows_caches<decltype(*out)>(results)) begin = cpu::stream(out, begin, end, result);
  }
  for (i64 i = begin; i < end; ++i) job.store(i, result(i));
}

/// The same where there is a result for each item.
template <class Job, class Result>
PJ_INLINE void store_run(const Job& job, i64 begin, i64 end, Result result) {
  cpu::store_run(job, job.size(), begin, end, result);
}

}  // namespace primjit::cpu
