// Reduce, argmin and argmax of rows of one size, in one launch. Read `axis_team_gpu.cuh` first.
//
// A team takes a row, and each of its warps a range of that. The warps of a block meet in shared
// memory. If the team has several blocks, the one that finishes last folds the results of all.
#pragma once

#include <primjit/grid/tile_states.cuh>
#include <primjit/primitives/segmented_fold/axis_team_gpu.cuh>

namespace primjit::gpu {

template <class Job>
PJ_INLINE void fold_rows(const Job& job) {
  using Fold = FoldOf<Job>;
  using Value = typename Fold::Value;
  PJ_SHARED detail::Slots<Value, divide_up(Job::threads, Warp::size)> totals;
  static_assert(sizeof(totals) <=
                abi::row_shared_bytes({Job::threads, Job::items, Warp::size}, sizeof(Value)));
  const abi::SegmentStep& step = job.step();
  const Fold fold{job};
  const AxisTeam<Job> team(job, step.first_block + platform::block_index());
  const Segment row{team.number * job.arguments.segment_size, job.arguments.segment_size, 1};
  const bool exists = team.number < step.segments;

  const int first_range = team.part * team.levels;
  const i64 from = lesser((first_range + team.level) * step.share, row.size);
  const i64 size = exists ? lesser(row.size - from, step.share) : 0;
  const ChunkedRange<Job> range{fold, team.number, row.begin, computed_once(row.begin + from),
                                computed_once(size)};
  Value total = gpu::fold_range(range, team.lanes, step.share / Job::chunk_items);

  if (team.levels > 1) {
    const int warp = detail::BlockTeam<Job::threads>::warp_index();
    if (team.lanes.rank == 0) totals[warp] = total;
    platform::barrier();
    if (team.level > 0 || !exists) return;
    if (team.rank < team.levels) total = totals[warp + team.rank];
    gpu::fold_lanes<1>(fold, &total, {team.rank, team.levels}, step.parts - first_range);
  }
  if (const int blocks = team.shape.blocks; blocks > 1) {
    const TileStates<Value> states(job.launch.scratch +
                                   team.number * abi::row_words(blocks, sizeof(Value)));
    bool last = false;
    if (team.rank == 0) {
      states.post(team.part, TileStatus::aggregate, total);
      last = states.take_ticket() == blocks - 1;
    }
    if (Warp::ballot(last) == 0) return;
    total = gpu::fold_runs(fold, blocks, team.lanes, [&](u32 part) { return states.await(part); });
  }
  if (exists && team.rank == 0) fold.finish(team.number, row, total);
}

}  // namespace primjit::gpu
