// Solves Laplace's equation on a rows x columns plate by Jacobi iteration, in one launch.
//
// The edge of `plate` is fixed, and its inside is the first guess and then the result. It sweeps
// until no point moves by more than `tolerance`, or `max_sweeps` times, and stores the number in
// `sweeps`. `spare` is scratch as large as the plate, and `unsettled` is one word of scratch.
//
// Launch cooperatively, with any block and any grid that can be resident.
#include <primjit/groups.cuh>

namespace cg = primjit::groups;

__global__ void jacobi(float* plate, float* spare, int* unsettled, int* sweeps, int rows,
                       int columns, float tolerance, int max_sweeps) {
  const cg::grid_group grid = cg::this_grid();
  const long points = long{rows} * columns;
  const long first = grid.thread_rank();
  const long stride = grid.size();

  for (long at = first; at < points; at += stride) spare[at] = plate[at];
  if (first == 0) *unsettled = 0;
  grid.sync();

  float* from = plate;
  float* to = spare;
  int sweep = 0;
  while (sweep < max_sweeps) {
    ++sweep;
    bool moved = false;
    for (long at = first + columns; at < points - columns; at += stride) {
      const long column = at % columns;
      if (column == 0 || column == columns - 1) continue;
      const float mean =
          0.25f * ((from[at - columns] + from[at + columns]) + (from[at - 1] + from[at + 1]));
      // A NaN never counts as settled.
      moved |= !(fabsf(mean - from[at]) <= tolerance);
      to[at] = mean;
    }
    float* const written = to;
    to = from;
    from = written;

    // `unsettled` is the last sweep in which a point moved. As it only grows, it needs no clearing
    // and thus no second barrier: a block that is a sweep ahead cannot change the others' verdict.
    const bool leader = cg::this_thread_block().thread_rank() == 0;
    if (__syncthreads_or(moved) && leader) atomicMax(unsettled, sweep);
    grid.sync();
    if (!__syncthreads_or(leader && atomicAdd(unsettled, 0) >= sweep)) break;
  }

  if (from != plate) {
    for (long at = first; at < points; at += stride) plate[at] = from[at];
  }
  if (first == 0) *sweeps = sweep;
}
