// Device-wide histogram: each block counts its tiles in shared memory, and then adds what it has to
// the result.
#pragma once

#include <primjit/grid/striped_gpu.cuh>
#include <primjit/primitives/histogram/bins.cuh>

// The macro is expanded after the user's macros, and so has only reserved names.
template <class Policy>
inline constexpr int pj_resident_blocks = Policy::tuning.resident_blocks;
#undef PJ_RESIDENT_BLOCKS
#define PJ_RESIDENT_BLOCKS(threads) \
  (pj_resident_blocks<pj_Policy<threads, 1, void, void, void, void>>)

namespace primjit::gpu {

struct Unrolled {
  template <int N, class Body>
  PJ_INLINE static void run(Body body) {
#pragma unroll
    for (int k = 0; k < N; ++k) body(k);
  }
  template <int N, class Body>
  PJ_INLINE static void run_scalar(Body body) {
    run<N>(body);
  }
};

/// A block's counters. If there are few slots, each has several adjacent copies, and a lane uses
/// one of them. With 32 copies, two lanes never hit the same bank, whatever the data. If there are
/// spare counters, the samples outside all bins go to a last slot that nobody reads, and no atomic
/// needs a branch.
///
/// If the slots do not fit, the words are a cache instead: pairs of a tag and a count. The first
/// slot to come to a pair keeps it, and the others go to global memory. A slot that is frequent
/// enough to be contended there is likely to come first.
template <class Job>
class SharedCounters {
 public:
  using Bins = primjit::Bins<Job, Unrolled>;

  PJ_INLINE SharedCounters(u32* words, const Job& job, const Bins& bins)
      : words_(words), bins_(bins), copy_bits_(job.step().copy_bits) {
    const u32 used = fits()
                         ? (bins.slots() + (Job::tuning.spare_counters > 0 ? 1 : 0)) << copy_bits_
                         : Job::tuning.counters;
#pragma unroll 1
    for (u32 w = platform::thread_index(); w < used; w += Job::threads) words_[w] = 0;
    platform::barrier();
  }

  /// Sample `k` has the index `first + offset(k)`.
  template <int N, class Offset>
  PJ_INLINE void count(const typename Job::Value* sample, i64 first, Offset offset) const {
    const auto phase = static_cast<u32>(static_cast<u64>(first) % Job::channels);
    u32 slot[N];
    bins_.template find<N>(
        sample, [&](int k) { return (phase + offset(k)) % Job::channels; }, slot);
    if (fits()) {
      u8* const mine = reinterpret_cast<u8*>(words_ + (platform::thread_index() & last_copy()));
      const u32 slot_bytes = sizeof(u32) << copy_bits_;
      Unrolled::run<N>([&](int k) {
        if (Job::tuning.by_value || Job::tuning.spare_counters > 0 || slot[k] < bins_.slots())
          platform::fetch_add<block>(reinterpret_cast<u32*>(mine + slot[k] * slot_bytes), 1U);
      });
    } else {
      Unrolled::run<N>([&](int k) {
        if (slot[k] < bins_.slots()) count_cached(slot[k]);
      });
    }
  }

  PJ_INLINE void flush() const {
    platform::barrier();
#pragma unroll 1
    for (u32 k = platform::thread_index(); k < (fits() ? bins_.slots() : pairs);
         k += Job::threads) {
      u32 count = 0;
      // Each thread starts at another copy, and so in another bank.
#pragma unroll 1
      for (u32 c = 0; c <= last_copy(); ++c)
        count += words_[(k << copy_bits_) + ((k + c) & last_copy())];
      if (count != 0) bins_.add(fits() ? k : words_[pairs + k] - 1, count);
    }
  }

 private:
  static constexpr auto block = platform::Scope::block;
  static constexpr u32 pairs = Job::tuning.counters / 2;

  PJ_INLINE bool fits() const {
    return Job::tuning.by_value || bins_.slots() <= Job::tuning.counters;
  }
  PJ_INLINE u32 last_copy() const { return (1U << copy_bits_) - 1; }

  PJ_INLINE void count_cached(u32 slot) const {
    // The high bits join in, or the same bin of each channel might want one pair.
    u32* const count = words_ + (slot + slot / pairs) % pairs;
    u32 tag = platform::atomic_load<block>(count + pairs);
    if (tag == 0) tag = platform::compare_exchange<block>(count + pairs, 0U, slot + 1);
    if (tag == 0 || tag == slot + 1) {
      platform::fetch_add<block>(count, 1U);
    } else {
      bins_.add(slot, 1);
    }
  }

  u32* words_;
  const Bins& bins_;
  int copy_bits_;
};

template <class Job>
PJ_INLINE void histogram(const Job& job) {
  using Arrangement = typename Striped<Job>::Arrangement;
  constexpr i64 capacity = Job::threads * Job::items;
  PJ_SHARED u32 words[Job::tuning.counters + Job::tuning.spare_counters];

  i64 first = platform::block_index() * capacity;
  // A count that is read on the device may leave a block without a tile.
  if (first >= job.size()) return;
  const Bins<Job, Unrolled> bins(job);
  const SharedCounters<Job> counters(words, job, bins);

#pragma unroll 1
  for (; first + capacity <= job.size(); first += platform::grid_size() * capacity) {
    Striped<Job> striped;
    striped.load(job, first);
    counters.template count<Job::items>(striped.item, first + Arrangement::start(),
                                        [](int k) { return Arrangement::offset(k); });
  }
#pragma unroll 1
  for (i64 i = first + platform::thread_index(); i < job.size(); i += Job::threads) {
    const auto sample = job.load(i);
    counters.template count<1>(&sample, i, [](int) { return 0; });
  }
  counters.flush();
}

/// For results that atomics cannot add to.
template <class Job>
PJ_INLINE void histogram_store(const Job& job) {
  const auto* const totals = static_cast<const i64*>(job.step().totals);
  const i64 stride = i64{platform::grid_size()} * Job::threads;
#pragma unroll 1
  for (i64 i = i64{platform::block_index()} * Job::threads + platform::thread_index();
       i < i64{job.step().bins} * Job::channels; i += stride) {
    job.store(i, totals[i]);
  }
}

}  // namespace primjit::gpu
