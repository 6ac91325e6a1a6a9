// Native transform: a loop for the vectoriser.
#pragma once

#include <primjit/cpu/range.cuh>

namespace primjit::cpu {

template <class Job>
PJ_INLINE void transform(const Job& job, platform::Block block) {
  const Range range = range_of(job, block);
  for (i64 i = range.begin; i < range.end; ++i) job.store(i, job.load(i));
}

}  // namespace primjit::cpu
