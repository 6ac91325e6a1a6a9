// Radix sort of one-byte keys on the CPU, in one sweep. A tile is ordered in cache and then written
// out digit by digit, so memory sees runs of several cache lines and not 256 streams of single
// items.
#pragma once

#include <primjit/grid/range_cpu.cuh>
#include <primjit/primitives/sort/digit_states.cuh>
#include <primjit/primitives/sort/sort_buffer_cpu.cuh>
#include <primjit/primitives/sort/sort_pass.cuh>

namespace primjit::cpu {

/// A counting sort of one tile by its keys' one digit.
template <class Job>
class DigitSort {
  using Key = typename Job::Value;
  using Pass = SortPass<Job>;
  static_assert(sizeof(Key) == 1);

 public:
  PJ_INLINE DigitSort(const Pass& pass, const Key* keys, int count)
      : pass_(pass), keys_(keys), count_(count) {
    PJ_VECTORIZE
    for (int p = 0; p < count; ++p) digits_[p] = static_cast<u8>(pass.digit(keys[p]));
    // With several rows, a run of equal digits is not one chain of dependent increments.
    u32 rows[4][abi::sort_digits] = {};
    int p = 0;
    for (; p + 4 <= count; p += 4) {
      for (int row = 0; row < 4; ++row) ++rows[row][digits_[p + row]];
    }
    for (; p < count; ++p) ++rows[0][digits_[p]];
    for (int d = 0; d < abi::sort_digits; ++d) {
      starts_[d + 1] = starts_[d] + rows[0][d] + rows[1][d] + rows[2][d] + rows[3][d];
    }
  }

  PJ_INLINE int start(int digit) const { return static_cast<int>(starts_[digit]); }
  PJ_INLINE u32 count(int digit) const { return starts_[digit + 1] - starts_[digit]; }

  template <class PayloadAt>
  PJ_INLINE void move_to(SortBuffer<Job>& to, PayloadAt payload_at) const {
    u32 next[abi::sort_digits];
    PJ_MEMCPY(next, starts_, sizeof next);
    const bool moves_payload = pass_.moves_payload();
    const auto put = [&](u32 rank, int p) {
      to.keys()[rank] = keys_[p];
      if (moves_payload) to.payload()[rank] = payload_at(p);
    };
    // With a batch's loads ahead of its stores, the processor need not guess whether they overlap.
    constexpr int batch = 8;
    int p = 0;
    for (; p + batch <= count_; p += batch) {
      u32 ranks[batch];
      for (int k = 0; k < batch; ++k) ranks[k] = next[digits_[p + k]]++;
      for (int k = 0; k < batch; ++k) put(ranks[k], p + k);
    }
#pragma nounroll
    for (; p < count_; ++p) put(next[digits_[p]]++, p);
  }

 private:
  const Pass& pass_;
  const Key* keys_;
  int count_;
  u32 starts_[abi::sort_digits + 1] = {};
  u8 digits_[Job::items];
};

/// The whole sort of an input that fits one tile.
template <class Job>
PJ_INLINE void sort_block(const Job& job, platform::Block) {
  const SortPass<Job> pass(job);
  const int count = static_cast<int>(job.size());
  SortBuffers<Job> buffers;
  buffers.now().load(pass, 0, count);
  DigitSort<Job>(pass, buffers.now().keys(), count).move_to(buffers.next(), [&](int p) {
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): filled if `moves_payload`.
    return buffers.now().payload()[p];
  });
  buffers.next().store(pass, 0, count, 0);
}

/// Fills in `starts`.
template <class Job>
PJ_INLINE void sort_count(const Job& job, platform::Block block) {
  using Key = typename Job::Value;
  constexpr int batch = 512;
  const SortPass<Job> pass(job);
  const Range range = cpu::range_of(job, block);
  u64 counts[2][abi::sort_digits] = {};
  for (i64 first = range.begin; first < range.end; first += batch) {
    const int count = static_cast<int>(lesser<i64>(range.end - first, batch));
    Key keys[batch];
    for (int p = 0; p < count; ++p) keys[p] = job.load(first + p);
    for (int p = 0; p < count; ++p) pass.set_aside(first + p, keys[p]);
    u8 digits[batch];
    PJ_VECTORIZE
    for (int p = 0; p < count; ++p) digits[p] = static_cast<u8>(pass.digit(keys[p]));
#pragma unroll 4
    for (int p = 0; p < count; ++p) ++counts[p % 2][digits[p]];
  }
  // The sum of the blocks' scans is the scan of their sum.
  u64 before = 0;
  for (int d = 0; d < abi::sort_digits; ++d) {
    if (before != 0) platform::fetch_add(job.step().starts + d, before);
    before += counts[0][d] + counts[1][d];
  }
}

/// A block takes one tile.
template <class Job>
PJ_INLINE void sort_sweep(const Job& job, platform::Block) {
  const SortPass<Job> pass(job);
  const DigitStates states(job.step());
  const int tile = states.take_ticket();
  const i64 first = (job.step().first_tile + tile) * Job::items;
  if (first >= job.size()) return;

  const DigitSort<Job> sort(pass, pass.keys() + first,
                            static_cast<int>(lesser<i64>(job.size() - first, Job::items)));
  for (int d = 0; d < abi::sort_digits; ++d) states.post(tile, d, sort.count(d));
  SortBuffer<Job> buffer;
  sort.move_to(buffer, [&](int p) { return pass.payload(first + p); });
  i64 starts[abi::sort_digits];
  for (int d = 0; d < abi::sort_digits; ++d) starts[d] = states.resolve<0>(tile, d, sort.count(d));
  for (int d = 0; d < abi::sort_digits; ++d) {
    buffer.store(pass, sort.start(d), sort.start(d + 1), starts[d] - sort.start(d));
  }
}

}  // namespace primjit::cpu
