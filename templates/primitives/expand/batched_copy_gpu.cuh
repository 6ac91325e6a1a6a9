// Device-wide batched copy. A copy is a run, whose outputs are the aligned 16-byte words that its
// destination touches. Threads take turns at the words of all copies, large and small alike.
#pragma once

#include <primjit/primitives/expand/batched_copy.cuh>
#include <primjit/primitives/expand/expansion_gpu.cuh>

namespace primjit::gpu {

/// A word is identified by `at`, the offset of its first byte in the copy. That offset is negative
/// for the first word of a destination that is not aligned.
class WordCopy {
 public:
  static constexpr int word_bytes = abi::copy_word_bytes;

  PJ_INLINE explicit WordCopy(const Copy& copy = {}) : copy_(copy) {}

  PJ_INLINE i64 offset_of(i64 word) const {
    return word * word_bytes - static_cast<i64>(address(copy_.to) % word_bytes);
  }

  PJ_INLINE i64 words() const {
    return copy_.bytes == 0 ? 0 : valid_length((copy_.bytes - offset_of(0) + word_bytes - 1) >> 4);
  }

  /// Whether `move_whole` stays within the copy for the words from `at` to `last`.
  PJ_INLINE bool is_inner(i64 at, i64 last) const {
    return at >= skew() && last + word_bytes + (-skew() & 3) <= copy_.bytes;
  }

  /// Moves `N` words that are `Stride` bytes apart, with all loads in flight together. A source
  /// that is aligned otherwise is read in aligned quarters, which are shifted into place.
  template <int N, i64 Stride>
  PJ_INLINE void move_whole(i64 at) const {
    detail::Chunk<u32, 4> word[N];
    const auto* const from = reinterpret_cast<const u32*>(copy_.from + at - skew());
    if (address(copy_.from + at) % word_bytes == 0) {
#pragma unroll
      for (int w = 0; w < N; ++w) word[w].template read<true>(from + w * Stride / 4);
    } else {
#pragma unroll
      for (int w = 0; w < N; ++w) {
        u32 quarter[5];
#pragma unroll
        for (int q = 0; q < 5; ++q)
          quarter[q] = from[w * Stride / 4 + (q == 4 && skew() == 0 ? 3 : q)];
#pragma unroll
        for (int q = 0; q < 4; ++q) {
          word[w].item[q] =
              static_cast<u32>((u64{quarter[q + 1]} << 32 | quarter[q]) >> 8 * skew());
        }
      }
    }
#pragma unroll
    for (int w = 0; w < N; ++w) word[w].write(reinterpret_cast<u32*>(copy_.to + at + w * Stride));
  }

  /// Moves the bytes of a word that lie within the copy, in the `Unit`s that the type's alignment
  /// guarantees.
  template <class Unit>
  PJ_INLINE void move_part(i64 at) const {
    constexpr int unit_bytes = sizeof(Unit);
    constexpr int batch = lesser(word_bytes / unit_bytes, 4);
    const i64 begin = at < 0 ? 0 : at;
    const auto* from = reinterpret_cast<const Unit*>(copy_.from + begin);
    auto* to = reinterpret_cast<Unit*>(copy_.to + begin);
#pragma unroll 1
    for (int left = static_cast<int>(lesser(at + word_bytes, copy_.bytes) - begin) / unit_bytes;
         left > 0; left -= batch, from += batch, to += batch) {
      Unit unit[batch];
#pragma unroll
      for (int g = 0; g < batch; ++g) {
        if (g < left) unit[g] = from[g];
      }
#pragma unroll
      for (int g = 0; g < batch; ++g) {
        if (g < left) to[g] = unit[g];
      }
    }
  }

 private:
  PJ_INLINE static u64 address(const u8* byte) { return reinterpret_cast<u64>(byte); }
  /// How far a word's source lies past an aligned quarter.
  PJ_INLINE int skew() const {
    return static_cast<int>((address(copy_.from) - address(copy_.to)) % 4);
  }

  Copy copy_;
};

template <class Job>
struct CopyWords {
  const Job& job;

  PJ_INLINE i64 operator()(i64 index) const { return WordCopy(Copy::of(job, index)).words(); }
};

template <class Job>
PJ_INLINE void measure_runs(const Job& job) {
  gpu::measure(job, CopyWords<Job>{job});
}

template <class Job>
PJ_INLINE void batched_copy(const Job& job) {
  using Unit = typename detail::Chunk<u8, alignof(typename Job::Value)>::Word;
  constexpr int batch = 4;
  constexpr i64 threads = Job::threads;
  constexpr i64 stride = threads * WordCopy::word_bytes;
  gpu::expand(job, most_outputs, CopyWords<Job>{job}, [&](i64 begin, i64 end, RunCursor cursor) {
    WordCopy copy;
#pragma unroll 1
    for (i64 first = begin + platform::thread_index(); first < end; first += batch * threads) {
      const i64 last = first + (batch - 1) * threads;
#pragma unroll 1
      for (i64 word = first; word <= last && word < end; word += threads) {
        if (cursor.seek(word)) copy = WordCopy(Copy::of(job, cursor.index()));
        const i64 at = copy.offset_of(word - cursor.start());
        if (word == first && last < end && copy.is_inner(at, at + (batch - 1) * stride)) {
          PJ_REACHED("batched copy: batch");
          copy.move_whole<batch, stride>(at);
          break;
        }
        if (copy.is_inner(at, at)) {
          copy.move_whole<1, stride>(at);
        } else {
          copy.move_part<Unit>(at);
        }
      }
    }
  });
}

}  // namespace primjit::gpu
