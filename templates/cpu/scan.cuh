// Native scan in one pass over memory. A block scans its tile into a buffer that stays in cache,
// takes the prefix from the tile before it, hands on its own, and stores the two combined. Only
// the handover is serial, and it is the same chain whatever the number of threads.
#pragma once

#include <primjit/thread/job.cuh>
#include <primjit/thread/tile_states.cuh>

namespace primjit::cpu {

/// Scans whole vectors of `item(p)` into `local`, and returns how many items that covered. It
/// computes lanes that it then drops, which only built-in operators allow.
template <class Job, class Item>
PJ_INLINE int scan_vectors(const Job& job, typename Job::Value* local, int count, Item item) {
  using Value = typename Job::Value;
  using Vector = Value __attribute__((ext_vector_type(8)));
  const auto op = [&](Vector a, Vector b) {
#pragma unroll
    for (int k = 0; k < 8; ++k) a[k] = job.op(a[k], b[k]);
    return a;
  };

  Vector carry{};
  int p = 0;
  for (; p + 8 <= count; p += 8) {
    Vector x;
#pragma unroll
    for (int k = 0; k < 8; ++k) x[k] = item(p + k);
    // Each step joins the last of a run's left half to all of its right half: runs of 2, 4, 8.
    x = __builtin_shufflevector(x, op(x.s00224466, x), 0, 9, 2, 11, 4, 13, 6, 15);
    x = __builtin_shufflevector(x, op(x.s11115555, x), 0, 1, 10, 11, 4, 5, 14, 15);
    x = __builtin_shufflevector(x, op(x.s33333333, x), 0, 1, 2, 3, 12, 13, 14, 15);
    // The carry is advanced apart from the items, so that one `op` is all that is serial.
    const Vector last = x.s77777777;
    if (p > 0) x = op(carry, x);
    carry = p > 0 ? op(carry, last) : last;
    PJ_MEMCPY(local + p, &x, sizeof x);
  }
  return p;
}

template <class Job>
PJ_INLINE void scan(const Job& job, const Scalar<typename Job::Value>& init, platform::Block) {
  using Value = typename Job::Value;
  const thread::TileStates<Value> states(job.launch.scratch);
  const bool alone = job.launch.scratch == nullptr;

  // With tickets, a tile only waits for tiles that are running.
  const i64 turn = alone ? 0 : states.take_ticket();
  const i64 done = turn * Job::items;
  if (done >= job.size()) return;
  const int count = static_cast<int>(lesser<i64>(job.size() - done, Job::items));
  const auto index = [&](i64 p) { return Job::reverse ? job.size() - 1 - done - p : done + p; };
  const auto item = [&](int p) { return job.load(index(p)); };

  alignas(64) Value local[Job::items];
  int p = 0;
  if constexpr (Job::built_in && (Integer<Value> || is_float<Value>) && !is_same<Value, bool>) {
    p = scan_vectors(job, local, count, item);
  }
  if (p == 0) local[p++] = item(0);
  Value total = local[p - 1];
  for (; p < count; ++p) local[p] = total = job.op(total, item(p));

  const bool seeded = turn > 0 || job.launch.init_use == abi::InitUse::always;
  const Value prefix = turn > 0 ? states.await(turn - 1) : init.get();
  if (!alone) {
    states.post(turn, thread::TileStatus::prefix, seeded ? job.op(prefix, total) : total);
  }

  if constexpr (Job::exclusive) {
    job.store(index(0), prefix);
    for (p = 1; p < count; ++p) job.store(index(p), job.op(prefix, local[p - 1]));
  } else if (seeded) {
    for (p = 0; p < count; ++p) job.store(index(p), job.op(prefix, local[p]));
  } else {
    for (p = 0; p < count; ++p) job.store(index(p), local[p]);
  }
}

}  // namespace primjit::cpu
