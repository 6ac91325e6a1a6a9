// Histogram on the CPU: each block bins its range in vectorised batches, counts privately, and
// then adds what it has to the result.
#pragma once

#include <primjit/grid/range_cpu.cuh>
#include <primjit/primitives/histogram/bins.cuh>

namespace primjit::cpu {

struct Vectorised {
  template <int N, class Body>
  PJ_INLINE static void run(Body body) {
    PJ_VECTORIZE
    for (int k = 0; k < N; ++k) [[clang::always_inline]]
      body(k);
  }
  template <int N, class Body>
  PJ_INLINE static void run_scalar(Body body) {
#pragma clang loop vectorize(disable) unroll_count(2)
    for (int k = 0; k < N; ++k) [[clang::always_inline]]
      body(k);
  }
};

inline constexpr int slot_batch = 64;

/// Calls `count(slots)` for each batch of samples in order. A sample in no bin has `bins.slots()`,
/// and so does the padding of the last batch.
template <class Job, class Binned, class Count>
PJ_INLINE void for_each_batch(const Job& job, const Bins<Binned, Vectorised>& bins, Range range,
                              Count count) {
  constexpr int batch = slot_batch;
  typename Job::Value sample[batch];
  u32 slot[batch];
  for (i64 first = range.begin; first < range.end; first += batch) {
    const auto valid = static_cast<int>(lesser<i64>(range.end - first, batch));
    cpu::read_ahead<batch>(job, first);
    if (valid == batch) {
      Vectorised::run<batch>([&](int k) { sample[k] = job.load(first + k); });
    } else {
#pragma clang loop vectorize(disable) unroll(disable)
      for (int k = 0; k < batch; ++k) sample[k] = job.load(first + lesser(k, valid - 1));
    }
    const auto phase = static_cast<u32>(first % Job::channels);
    bins.template find<batch>(sample, [&](int k) { return (phase + k) % Job::channels; }, slot);
    for (int k = valid; k < batch; ++k) slot[k] = bins.slots();
    [[clang::always_inline]] count(slot);
  }
}

/// The counters of one block, in each of the forms of `abi::Counting`. Where every slot has a
/// counter, that of dropped samples has one too, which saves a branch.
template <class Job>
class Counters {
  using enum abi::Counting;
  using Total = typename Bins<Job, Vectorised>::Total;
  static constexpr u32 cache_entries = 2048;

 public:
  /// `words` has room for `Job::tuning.counters + 1`.
  PJ_INLINE Counters(const Job& job, const Bins<Job, Vectorised>& bins, u32 block, u32* words)
      : bins_(bins),
        form_(Job::tuning.by_value ? on_stack : job.step().counting),
        slots_(bins.slots()),
        copies_(1 << job.step().copy_bits),
        totals_(static_cast<Total*>(job.step().totals)),
        words_(words) {
    if (form_ == on_stack) __builtin_memset(words_, 0, sizeof(u32) * (slots_ + 1) * copies_);
    if (form_ == cached) __builtin_memset(words_, 0, sizeof(u32) * 2 * cache_entries);
    if (form_ == in_bytes) {
      bytes_ = job.step().counters + block * abi::byte_counters(slots_);
      __builtin_memset(bytes_, 0, slots_ + 1);
    }
  }

  PJ_INLINE void count(const u32* batch) const {
    if (form_ == on_stack) {
      // Neighbours use different copies, so that equal samples do not wait for each other's stores.
      u32* copy[4];
      for (int c = 0; c < 4; ++c) copy[c] = words_ + u64{slots_ + 1} * (c & (copies_ - 1));
#pragma unroll 2
      for (int k = 0; k < slot_batch; k += 4) {
#pragma unroll
        for (int c = 0; c < 4; ++c) ++copy[c][batch[k + c]];
      }
    } else if (form_ == in_bytes) {
#pragma unroll 4
      for (int k = 0; k < slot_batch; ++k) {
        const u32 slot = batch[k];
        if (++bytes_[slot] == 0 && slot < slots_) [[unlikely]]
          bins_.add(slot, 256);
      }
    } else if (form_ == in_totals) {
#pragma unroll 2
      for (int k = 0; k < slot_batch; ++k) {
        const u32 slot = batch[k];
        totals_[slot < slots_ ? slot : 0] += slot < slots_;
      }
    } else {
#pragma unroll 1
      for (int k = 0; k < slot_batch; ++k) count_in_cache(batch[k]);
    }
  }

  /// Adds what is on the stack to the totals. `alone` promises that no other block does.
  PJ_INLINE void flush(bool alone) const {
    if (form_ == cached) {
      for (u32 at = 0; at < cache_entries; ++at) evict(at);
    } else if (form_ == on_stack) {
#pragma unroll 1
      for (int c = 1; c < copies_; ++c) {
        const u32* const copy = words_ + u64{slots_ + 1} * c;
        PJ_VECTORIZE
        for (u64 slot = 0; slot < slots_; ++slot) words_[slot] += copy[slot];
      }
      if (alone && !Job::tuning.by_value) {
        PJ_VECTORIZE
        for (u64 slot = 0; slot < slots_; ++slot) totals_[slot] += words_[slot];
        return;
      }
      for (u32 slot = 0; slot < slots_; ++slot) {
        if (words_[slot] != 0) bins_.add(slot, words_[slot], alone);
      }
    }
  }

 private:
  PJ_INLINE u32& tag(u32 at) const { return words_[cache_entries + at]; }

  PJ_INLINE void evict(u32 at) const {
    if (words_[at] != 0 && tag(at) < slots_) bins_.add(tag(at), words_[at]);
    words_[at] = 0;
  }

  PJ_INLINE void count_in_cache(u32 slot) const {
    const u32 at = (slot + slot / cache_entries) % cache_entries;
    if (tag(at) != slot) {
      evict(at);
      tag(at) = slot;
      __builtin_prefetch(totals_ + slot, 1);
    }
    ++words_[at];
  }

  const Bins<Job, Vectorised>& bins_;
  abi::Counting form_;
  u32 slots_;
  int copies_;
  Total* totals_;
  u32* words_;
  u8* bytes_ = nullptr;
};

template <class Job>
PJ_INLINE void histogram(const Job& job, platform::Block block) {
  const Range range = cpu::range_of(job, block);
  if (range.begin == range.end) return;
  const Bins<Job, Vectorised> bins(job);
  u32 words[Job::tuning.counters + 1];
  const Counters<Job> counters(job, bins, block.index, words);
  cpu::for_each_batch(job, bins, range, [&](const u32* batch) { counters.count(batch); });
  counters.flush(range.blocks == 1);
}

/// After counting `in_bytes`: each block adds up a tile of slots. Its tiles are as long as those of
/// `histogram`.
template <class Job>
PJ_INLINE void add_byte_counters(const Job& job, platform::Block block) {
  const abi::HistogramStep& step = job.step();
  const i64 slots = i64{step.bins} * Job::channels;
  const i64 first = i64{block.index} * Job::items;
  const i64 count = lesser<i64>(slots - first, Job::items);
  // A count on the device may have left some blocks without samples.
  const i64 rows = cpu::range_of(job, {0, step.counting_blocks}).blocks;
  static_assert(Job::tuning.scratch_blocks * 255 <= 0xffff);
  u16 sums[Job::items] = {};
  for (i64 row = 0; row < rows; ++row) {
    const u8* const bytes = step.counters + row * abi::byte_counters(slots) + first;
    PJ_VECTORIZE
    for (i64 k = 0; k < count; ++k) sums[k] += bytes[k];
  }
  auto* const totals = static_cast<typename Bins<Job, Vectorised>::Total*>(step.totals) + first;
  PJ_VECTORIZE
  for (i64 k = 0; k < count; ++k) totals[k] += sums[k];
}

/// For results that atomics cannot add to.
template <class Job>
PJ_INLINE void histogram_store(const Job& job, platform::Block block) {
  const auto* const totals = static_cast<const i64*>(job.step().totals);
  const i64 size = i64{job.step().bins} * Job::channels;
  const i64 end = size * (block.index + 1) / block.grid;
  for (i64 i = size * block.index / block.grid; i < end; ++i) job.store(i, totals[i]);
}

}  // namespace primjit::cpu
