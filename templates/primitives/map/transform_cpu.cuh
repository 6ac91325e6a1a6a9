// Transform on the CPU: loops for the vectoriser.
#pragma once

#include <primjit/grid/range_cpu.cuh>
#include <primjit/grid/store_cpu.cuh>
#include <primjit/primitives/map/for_each_cpu.cuh>

namespace primjit::cpu {

/// Whether the item at index `i` of any input lies at `place`.
template <class Policy, class Code, class... In>
PJ_INLINE bool is_input([[maybe_unused]] const Job<Policy, Code, In...>& job,
                        [[maybe_unused]] i64 i, [[maybe_unused]] const void* place) {
  return ((&In::array(job)[i] == place) || ...);
}

/// The vectorised loop is only taken if its output overlaps no input. So in place, the results go
/// through a buffer that stays in the first cache.
template <class Job, class Output>
PJ_INLINE void transform_to(const Job& job, Output* out, i64 i, i64 end) {
  if (cpu::outgrows_caches<Output>(job.size()))
    i = cpu::stream(out, i, end, [&](i64 at) { return job.load(at); }, job);
  constexpr int batch = divide_up<int>(2048, sizeof(Output));
  alignas(64) Output buffer[batch];
  const bool in_place = cpu::is_input(job, i, out + i);
  while (i < end) {
    const i64 count = in_place ? lesser<i64>(end - i, batch) : end - i;
    Output* const to = in_place ? buffer : out + i;
    for (i64 k = 0; k < count; ++k) to[k] = static_cast<Output>(job.load(i + k));
    if (in_place) __builtin_memcpy(out + i, buffer, count * sizeof(Output));
    i += count;
  }
}

template <class Job>
concept HasSmallOutput = requires(const Job& job) { requires sizeof(*job.code.pj_output()) <= 16; };

template <class Job>
PJ_INLINE void transform_in(const Job& job, i64 begin, i64 end) {
  if constexpr (HasSmallOutput<Job>) {
    cpu::transform_to(job, job.code.pj_output(), begin, end);
  } else if constexpr (Job::calls_math) {
    // This is vectorised whatever the stores cost, and in place too.
    cpu::for_each_in(job, begin, end);
  } else {
    cpu::store_run(job, begin, end, [&](i64 i) { return job.load(i); });
  }
}

template <class Job>
PJ_INLINE void transform(const Job& job, platform::Block block) {
  const Range range = cpu::range_of(job, block);
  cpu::in_windows(job, range.begin, range.end, [](const auto& window, i64 begin, i64 end) {
    cpu::transform_in(window, begin, end);
  });
}

}  // namespace primjit::cpu
