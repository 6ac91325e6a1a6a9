// How the blocks of a CPU kernel divide the indices, and read ahead in them.
#pragma once

#include <primjit/grid/job.cuh>

namespace primjit::cpu {

inline constexpr i64 read_ahead_bytes = 4096;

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

/// Asks for what lies `bytes` beyond these `N` items. The hardware's own prefetcher stops at every
/// page.
template <int N, bool Backwards = false, class T>
PJ_INLINE void read_ahead(const T* items, i64 bytes = read_ahead_bytes) {
  const i64 distance = Backwards ? -bytes : bytes;
  for (u64 at = 0; at < N * sizeof(T); at += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(items) + distance + at);
  }
}

/// The same for a job's inputs, from index `first` on.
template <int N, bool Backwards = false, class Policy, class Code, class... In>
PJ_INLINE void read_ahead(const Job<Policy, Code, In...>& job, [[maybe_unused]] i64 first,
                          [[maybe_unused]] i64 bytes = read_ahead_bytes) {
  if constexpr (!Policy::has_strided_inputs)
    (cpu::read_ahead<N, Backwards>(&In::array(job)[first], bytes), ...);
}

/// Shows some items of a job as a job whose inputs are adjacent. This is the form for one whose
/// inputs are so anyway, and window_cpu.cuh has the other.
template <class Job>
class Window {
 public:
  /// So many items always fit.
  static constexpr int capacity = 1 << 30;

  /// How many of the `left` items from `first` on the next window should take.
  PJ_INLINE static i64 length(const Job& /*job*/, i64 /*first*/, i64 left) { return left; }
  /// The result is valid for those indices, and until the next call.
  PJ_INLINE Job open(const Job& job, i64 /*first*/, i64 /*count*/) {
#pragma unroll
    for (int k = 0; k < Job::input_count; ++k) inputs_[k] = job.inputs[k];
    Job window = job;
    window.inputs = inputs_;
    return window;
  }

 private:
  /// For all the compiler knows, a store could change the arguments' pointers, but not these.
  const void* inputs_[Job::input_count > 0 ? Job::input_count : 1];
};

/// Calls `visit(window, from, to)` for stretches that cover the indices from `begin` to `end`.
template <bool Backwards = false, class Job, class Visit>
PJ_INLINE void in_windows(const Job& job, i64 begin, i64 end, Visit visit) {
  if constexpr (Job::has_strided_inputs) {
    Window<Job> window;
    while (begin < end) {
      const i64 count = Backwards ? lesser<i64>(end - begin, window.capacity)
                                  : window.length(job, begin, end - begin);
      const i64 from = Backwards ? end -= count : (begin += count) - count;
      [[clang::always_inline]] visit(window.open(job, from, count), from, from + count);
    }
  } else {
    [[clang::always_inline]] visit(job, begin, end);
  }
}

/// Calls `visit(i)` for each index from `i` to `end`.
template <class Job, class Visit>
PJ_INLINE void walk(const Job& job, i64 i, i64 end, Visit visit) {
  constexpr int batch = 32;
  for (; i + batch <= end; i += batch) {
    cpu::read_ahead<batch>(job, i);
#pragma unroll 8
    for (int k = 0; k < batch; ++k) visit(i + k);
  }
#pragma unroll 1
  for (; i < end; ++i) visit(i);
}

/// Folds `item(s)` into `totals[s]`, for `N` chains as the lanes of one vector. A math function
/// takes as long for one item as for a whole register, so chains that call one should share the
/// call.
template <class Job, class Value, int N, class Item>
PJ_INLINE void fold_as_lanes(const Job& job, Value (&totals)[N], Item item) {
  Value items[N];
#pragma unroll
  for (int s = 0; s < N; ++s) items[s] = item(s);
  PJ_VECTORIZE
  for (int s = 0; s < N; ++s) totals[s] = job.op(totals[s], items[s]);
}

}  // namespace primjit::cpu
