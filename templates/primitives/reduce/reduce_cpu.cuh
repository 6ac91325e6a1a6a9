// Reduce on the CPU: each block folds a range, and the one that finishes last folds the results.
#pragma once

#include <primjit/grid/range_cpu.cuh>
#include <primjit/grid/running.cuh>
#include <primjit/grid/tile_states.cuh>

namespace primjit::cpu {

/// In how many places at once `Lanes` accumulators read a long range. A core fetches faster from
/// about four streams than from one. Each input is a stream, and each step takes whole cache lines.
template <class Job, int Lanes>
constexpr int stretches_for() {
  constexpr int inputs = Job::input_count;
  if (inputs == 0 || inputs > 2 || Lanes < 32) return 1;
  const u64 lines = Lanes * sizeof(typename Job::template Rows<1>) / (inputs == 2 ? 128 : 64);
  return lines >= 4 && inputs == 1 ? 4 : lines >= 2 ? 2 : 1;
}

/// Folds four adjacent stretches of `each` items in step, which hides the operator's latency and
/// keeps its operands in order.
template <class Job>
PJ_INLINE typename Job::Value fold_quarters(const Job& job, i64 first, i64 each) {
  typename Job::Value quarter[4];
#pragma unroll
  for (int q = 0; q < 4; ++q) quarter[q] = job.load(first + q * each);
#pragma unroll 1
  for (i64 i = first + 1; i < first + each; ++i) {
    if constexpr (Job::calls_math) {
      cpu::fold_as_lanes(job, quarter, [&](int q) { return job.load(i + q * each); });
    } else {
#pragma unroll
      for (int q = 0; q < 4; ++q) quarter[q] = job.op(quarter[q], job.load(i + q * each));
    }
  }
  return job.op(job.op(quarter[0], quarter[1]), job.op(quarter[2], quarter[3]));
}

/// Folds the items from `i` to `end`, of which there is at least one.
template <class Job>
PJ_INLINE typename Job::Value fold(const Job& job, i64 i, i64 end) {
  using Value = typename Job::Value;
  // The compiler may not reorder floats by itself. Independent accumulators let it vectorise and
  // hide the operator's latency; their number is the same on every processor.
  constexpr int lanes = !Job::commutative     ? 1
                        : sizeof(Value) <= 4  ? 64
                        : sizeof(Value) <= 8  ? 32
                        : sizeof(Value) <= 32 ? 4
                                              : 1;
  Value total;
  if (lanes > 1 && end - i >= lanes) {
    constexpr int stretches = cpu::stretches_for<Job, lanes>();
    constexpr int each = lanes / stretches;
    // A stream takes some pages to get going, so in a short range the lanes are all adjacent.
    const bool is_split = stretches > 1 && end - i >= 256L * lanes;
    const i64 steps = (end - i) / lanes;
    const i64 apart = is_split ? steps * each : each;
    const i64 step = is_split ? each : lanes;
    Value lane[lanes];
    PJ_VECTORIZE
    for (int k = 0; k < each; ++k) {
#pragma unroll
      for (int s = 0; s < stretches; ++s) lane[s * each + k] = job.load(i + s * apart + k);
    }
    for (i64 first = i + step; first < i + steps * step; first += step) {
#pragma unroll
      for (int s = 0; s < stretches; ++s)
        cpu::read_ahead<each>(job, first + s * apart, read_ahead_bytes / (is_split ? 8 : 1));
      // Two vectors are often the whole loop, and the lanes then stay in registers.
#pragma clang loop vectorize(enable) interleave_count(lanes >= 32 ? 2 : 1) unroll(disable)
      for (int k = 0; k < each; ++k) {
#pragma unroll
        for (int s = 0; s < stretches; ++s)
          lane[s * each + k] = job.op(lane[s * each + k], job.load(first + s * apart + k));
      }
    }
    i += steps * lanes;
    // With as many uses of `lane` as the unrolled tree has, the compiler would give up tracing
    // them, and test in each step above whether `lane` overlaps an input.
    constexpr int pairs = divide_up(lanes, 2);
    Value tree[pairs];
    PJ_VECTORIZE
    for (int k = 0; k < lanes / 2; ++k) tree[k] = job.op(lane[k], lane[k + pairs]);
    for (int half = pairs / 2; half > 0; half /= 2) {
      for (int k = 0; k < half; ++k) tree[k] = job.op(tree[k], tree[k + half]);
    }
    total = tree[0];
  } else if (!Job::commutative && sizeof(Value) <= 16 && end - i >= 64) {
    const i64 each = (end - i) / 4;
    total = cpu::fold_quarters(job, i, each);
    i += 4 * each;
  } else {
    total = job.load(i++);
  }
  for (; i < end; ++i) total = job.op(total, job.load(i));
  return total;
}

template <class Job>
PJ_INLINE void reduce(const Job& job, platform::Block block) {
  using Value = typename Job::Value;
  const auto& init = job.arguments.init;
  const Range range = cpu::range_of(job, block);
  if (block.index >= range.blocks) {
    if (block.index == 0) job.code.pj_store(0, init.get());
    return;
  }

  RunningFold<Value> running{};
  cpu::in_windows(job, range.begin, range.end, [&](const auto& window, i64 begin, i64 end) {
    running.take(job, cpu::fold(window, begin, end));
  });
  Value& total = running.fold;
  if (range.blocks > 1) {
    const TileStates<Value> states(job.launch.scratch);
    states.post(block.index, TileStatus::aggregate, total);
    if (states.take_ticket() != range.blocks - 1) return;
    total = states.await(0);
    for (i64 b = 1; b < range.blocks; ++b) total = job.op(total, states.await(b));
  }
  job.store_total(init, total);
}

}  // namespace primjit::cpu
