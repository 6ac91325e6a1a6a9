// The first k numbers of a segment, or of a long tile of one, on the CPU.
//
// A first look deals the keys to 2k groups or more and finds the least of each. The k-th of those
// is a bound that at least k keys meet, and usually few more, in whatever order the keys come.
// Vectors then pick out the keys that meet it. If too many do, those so far are sorted to tighten
// the bound.
#pragma once

#include <primjit/primitives/segmented_sort/numbers_cpu.cuh>

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpsabi"

namespace primjit::cpu {

template <class Job>
class TopNumbers {
  using Sort = SampleSort<Job, SegmentEnds>;
  using Key = typename Job::Value;
  using Items = typename Sort::Items;
  using Order = KeyCodes<Key, Job::descending>;
  using Code = typename Order::Code;
  using Codes = typename Order::Codes;

 public:
  PJ_INLINE explicit TopNumbers(const Job& job)
      : job_(job), sort_(job), room_(job.step().begin_bit, job.step().end_bit) {}

  /// Sorts the candidates that a radix select has kept, or leaves them to the rounds.
  PJ_INLINE void sort_candidates(const abi::LongSegment& entry) {
    const abi::SortRange range{.segment = entry.segment,
                               .begin = entry.begin,
                               .base = entry.base,
                               .size = entry.size,
                               .in_last = true};
    if (range.size > Sort::tile_items) return sort_.put_off(range);
    const int count = static_cast<int>(range.size);
    sort_.fetch(range, 0, count, room_.items());
    sort_.write(range, 0, count, room_.sort(count));
  }

  /// Returns the first `wanted` of the `size` items from position `first` on, in order.
  PJ_INLINE Items best(const abi::SortRange& segment, i64 first, int size, int wanted) {
    const int groups = lesser(1 << cpu::bit_width((2 * wanted - 1) | (Network::fewest_words - 1)),
                              Network::most_words);
    if (size <= Job::items && size < 3 * groups) {
      sort_.read(segment, first, size, room_.items());
      return room_.sort(size);
    }
    const Order order = room_.sorter.order;
    Code bound = first_bound(segment, first, size, wanted, groups);
    int held = 0;
#pragma nounroll
    for (int done = 0; done < size; done += chunk) {
      const int count = lesser(size - done, chunk);
      sort_.read(segment, first + done, count, {keys(), nullptr});
#pragma nounroll
      for (int p = 0; p < count; p += batch) {
        if (primjit::stride_of(job_) == 1)
          cpu::read_ahead<batch>(job_, segment.begin + first + done + p);
        u64 meeting =
            meet(order, keys() + p, bound) & ~u64{0} >> (batch - lesser(count - p, batch));
#pragma nounroll
        for (; meeting != 0; meeting &= meeting - 1, ++held) {
          const int at = p + platform::first_lane(meeting);
          room_.items().keys[held] = keys()[at];
          room_.items().payload[held] = first + done + at;
        }
        if (held <= 2 * wanted + batch) continue;
        if (const Items sorted = room_.sort(held); sorted.keys != room_.items().keys)
          room_.items().copy(sorted, wanted);
        held = wanted;
        // A later key must beat the last wanted one, since the earlier of equal keys wins.
        const Code last = order.at(room_.items().keys + wanted - 1)[0];
        if (last == Order::sign) return room_.items();
        bound = last - 1;
      }
    }
    // There can be too few only if `load` has changed its answers, and even then the positions
    // must be the segment's.
    if (held < wanted) sort_.read(segment, first, held = wanted, room_.items());
    return room_.sort(held);
  }

 private:
  static constexpr int batch = 64;
  static constexpr int chunk = 1024;
  static_assert(Job::items >= Network::most_words && Job::items / 2 <= Network::most_words);
  static_assert(2 * Job::items + 2 * batch <= Sort::tile_items);

  PJ_INLINE Key* keys() { return reinterpret_cast<Key*>(keys_); }

  /// A bit for each key of a batch whose code is at most `bound`.
  PJ_INLINE static u64 meet(const Order& order, const Key* keys, Code bound) {
    u64 bits = 0;
#pragma unroll
    for (int k = 0; k < batch; k += sort_lanes) {
      using Mask = Choose<sort_lanes == 16, u16, u8>;
      const auto lanes = __builtin_convertvector(order.at(keys + k) <= bound, SortVector<bool>);
      bits |= (__builtin_bit_cast(Mask, lanes) & ((u64{1} << sort_lanes) - 1)) << k;
    }
    return bits;
  }

  PJ_INLINE Code first_bound(const abi::SortRange& segment, i64 first, int size, int wanted,
                             int groups) {
    const Order order = room_.sorter.order;
    Codes least[Network::most_words / sort_lanes];
    const int rows = groups / sort_lanes;
#pragma nounroll
    for (int row = 0; row < rows; ++row) least[row] = Order::top;
    PJ_WRITTEN(least);
    const int stretch = groups > chunk ? groups : chunk;
    // Of many keys it sees only some, at the price of as many times more that meet the bound.
    const int step = stretch * lesser(divide_up(size, 4 * stretch), 16);
    // From the end, where a sequence that falls has its best keys.
#pragma nounroll
    for (int end = size; end >= groups; end -= step) {
      const int count = lesser(end & -groups, stretch);
      sort_.read(segment, first + end - count, count, {keys(), nullptr});
#pragma nounroll
      for (i64 v = 0; v < count / sort_lanes; ++v) {
        Codes& own = least[v & (rows - 1)];
        own = __builtin_elementwise_min(own, order.at(keys() + v * sort_lanes));
      }
    }

    Codes low = Order::top;
    Codes high = Order::sign;
#pragma nounroll
    for (int row = 0; row < rows; ++row) {
      low = __builtin_elementwise_min(low, least[row]);
      high = __builtin_elementwise_max(high, least[row]);
    }
    const CodeBounds bounds{__builtin_reduce_min(low), __builtin_reduce_max(high)};
    const int shift = cpu::bit_width(bounds.span() >> 32);
    SortVector<u32> words[Network::most_words / sort_lanes];
    alignas(SortVector<u32>) u32 sorted[Network::most_words];
#pragma nounroll
    for (int row = 0; row < rows; ++row)
      words[row] = cpu::scale_down(least[row], bounds.least, shift);
    Network::sort(words, rows, rows, sorted);
    // Rounded up by what the shift has dropped.
    const u64 distance = u64{sorted[wanted - 1]} << shift | ((u64{1} << shift) - 1);
    return static_cast<Code>(static_cast<u64>(bounds.least) + lesser(distance, bounds.span()));
  }

  const Job& job_;
  const Sort sort_;
  typename Sort::template Room<Sort::tile_items> room_;
  alignas(64) u8 keys_[Network::most_words * sizeof(Key)];
};

/// The first pass of a top-k of numbers.
template <class Job>
  requires(Job::tuning.top_k != 0)
PJ_INLINE void sort_numbers(const Job& job, platform::Block block) {
  TopNumbers<Job> top(job);
  const LongSegments list(job, job.step().merging);
  const bool selects = primjit::selects(job);
  for (u32 index = block.index; selects && index < list.size(); index += block.grid)
    top.sort_candidates(list[index]);
  const i64 tasks = Pieces<Job>::tasks(job);
  for (i64 task = (selects ? list.tiles() : 0) + block.index; task < tasks; task += block.grid) {
    const Pieces<Job> pieces(job, task);
    for (int piece = 0; piece < pieces.count; ++piece) {
      const auto [bases, size] = pieces[piece];
      if (size == 0) continue;
      const int wanted = static_cast<int>(primjit::wanted(job, size));
      const auto best = top.best({.segment = pieces.segment(piece), .begin = bases.begin},
                                 pieces.first, size, wanted);
      PJ_WRITTEN(best.payload);
      const SegmentPass<Job> pass = pieces.pass(piece, bases);
#pragma clang loop vectorize(disable) unroll(disable)
      for (int p = 0; p < wanted; ++p) {
        pass.put_key(p, best.keys[p]);
        if (pass.moves_payload()) pass.put_payload(p, best.payload[p]);
      }
    }
  }
}

}  // namespace primjit::cpu

#pragma clang diagnostic pop
