// Segments along an axis all have one size, so the host can choose how many threads work on each.
// Those are a team: one thread, some lanes of a warp, some warps, or several whole blocks.
#pragma once

#include <primjit/primitives/segmented_fold/range_gpu.cuh>

namespace primjit::gpu {

/// The calling thread's team, or the part of that in its block.
template <class Job>
struct AxisTeam {
  /// `block` counts from the first block of the first launch.
  PJ_INLINE AxisTeam(const Job& job, i64 block)
      : shape(job.step().axis),
        size(computed_once(1 << shape.team_bits)),
        rank(computed_once(platform::thread_index() & (size - 1))),
        lanes{computed_once(rank & ((1 << shape.lane_bits) - 1)),
              computed_once(1 << shape.lane_bits)},
        level(computed_once(rank >> shape.lane_bits)),
        levels(computed_once(size >> shape.lane_bits)),
        number((block * Job::threads + platform::thread_index()) >> shape.team_bits) {
    if (shape.blocks == 1) return;
    number = static_cast<u32>(block) / static_cast<u32>(shape.blocks);
    part = static_cast<int>(block - number * shape.blocks);
  }

  const abi::AxisShape& shape;
  int size;
  int rank;
  /// The team's threads form an array of shape [levels, lanes.count].
  Lanes lanes;
  int level;
  int levels;
  i64 number;
  /// Which of the team's blocks this is.
  int part = 0;
};

}  // namespace primjit::gpu
