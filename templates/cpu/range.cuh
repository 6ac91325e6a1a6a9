// How the blocks of a CPU kernel divide the indices.
#pragma once

#include <primjit/thread/job.cuh>

namespace primjit::cpu {

struct Range {
  i64 begin;
  i64 end;
  /// How many blocks have a range that is not empty.
  i64 blocks;
};

/// A contiguous range of whole tiles. It depends on the size and the grid, never on the threads.
template <class Job>
PJ_INLINE Range range_of(const Job& job, platform::Block block) {
  if (job.size() == 0) return {0, 0, 0};
  const i64 tiles = divide_up<i64>(job.size(), Job::items);
  const i64 each = divide_up<i64>(tiles, block.grid) * Job::items;
  const i64 begin = lesser(block.index * each, job.size());
  return {begin, lesser(begin + each, job.size()), divide_up(job.size(), each)};
}

}  // namespace primjit::cpu
