// A full tile in registers, dealt out in chunks so that neighbouring threads touch neighbouring
// memory. This is the only place where a full tile meets global memory; nothing is bounds-checked.
#pragma once

#include <primjit/thread/job.cuh>

namespace primjit::block {

/// In round `r`, thread `t` holds chunk `r * threads + t` of the tile. Unaligned arrays are dealt
/// out the same way with narrower accesses, so alignment cannot change a result.
template <class Job>
struct Striped {
  static constexpr int width = Job::chunk_items;
  static constexpr int rounds = Job::items / width;
  using Chunk = thread::Chunk<typename Job::Value, width>;

  Chunk chunk[rounds];

  /// Where in the tile the calling thread's chunk of `round` starts.
  PJ_INLINE static int position(int round) {
    return (round * Job::threads + platform::thread_index()) * width;
  }

  /// Issues every read before the first use, so that they are all in flight together.
  PJ_INLINE void load(const Job& job, i64 first) {
    const i64 mine = first + position(0);
    typename Job::template Rows<width> rows[rounds];
    if (job.launch.aligned) {
#pragma unroll
      for (int r = 0; r < rounds; ++r) job.template read<true>(rows[r], mine + r * stride);
    } else {
#pragma unroll
      for (int r = 0; r < rounds; ++r) job.template read<false>(rows[r], mine + r * stride);
    }
#pragma unroll
    for (int r = 0; r < rounds; ++r) {
#pragma unroll
      for (int k = 0; k < width; ++k)
        chunk[r].item[k] = job.load(rows[r], k, mine + r * stride + k);
    }
  }

  /// `Wide` needs a plain store to aligned arrays.
  template <bool Wide>
  PJ_INLINE void store(const Job& job, i64 first) const {
    const i64 mine = first + position(0);
#pragma unroll
    for (int r = 0; r < rounds; ++r) {
      if constexpr (Wide) {
        job.write(mine + r * stride, chunk[r]);
      } else {
#pragma unroll
        for (int k = 0; k < width; ++k) job.store(mine + r * stride + k, chunk[r].item[k]);
      }
    }
  }

 private:
  static constexpr i64 stride = Job::threads * width;
};

}  // namespace primjit::block
