// Stream compaction within one tile: load the items, flag the part that each belongs to, and rank
// them within their parts. Read the constructor of `Compaction` first, and then `rank`.
#pragma once

#include <primjit/block/scan.cuh>
#include <primjit/collective/stripes.cuh>
#include <primjit/primitives/select/parts.cuh>

namespace primjit::gpu {

/// The items are ranked in the striped arrangement, so they pass through shared memory only once.
/// Each round of loads has a 16-bit counter for each part, and one block scan sums all counters.
template <SelectKind S, class Job>
class Compaction {
  using Value = typename Job::Value;
  static constexpr int items = Job::items;
  static constexpr int width = Job::chunk_items;
  static constexpr int parts = counted_parts<Job>;
  using Arrangement = detail::Stripes<detail::BlockTeam<Job::threads>, items, width>;

  struct Counters {
    static constexpr int words = divide_up(Arrangement::rounds * parts, 2);
    u32 word[words];

    PJ_INLINE int get(int round, int part) const {
      const int c = round * parts + part;
      return static_cast<int>(word[c / 2] >> (c % 2 * 16) & 0xffff);
    }
    PJ_INLINE void add(int round, int part, u32 count) {
      const int c = round * parts + part;
      word[c / 2] += count << (c % 2 * 16);
    }
  };

 public:
  static constexpr int capacity = Job::threads * items;
  using Scratch = block::ScanScratch<Counters, Job::threads>;

  /// Loads and flags the `count` items, at least one, from index `first` on. Places past the end
  /// repeat the last item, so short and full tiles share all code but their loads.
  PJ_INLINE Compaction(const Job& job, i64 first, int count) {
    typename Job::template Rows<items> rows;
    if (count == capacity && job.launch.aligned) {
      job.template read<Arrangement, true>(rows, first);
    } else {
      job.template read_clamped<Arrangement>(rows, first, count);
    }
#pragma unroll
    for (int k = 0; k < items; ++k) {
      const i64 i = first + lesser(Arrangement::start() + Arrangement::offset(k), count - 1);
      item_[k] = job.load(rows, k, i);
      if constexpr (S != SelectKind::unique) {
        const bool taken = job.predicate(rows, k, i, item_[k]);
        set_flag(0, k, taken);
        if constexpr (parts == 2) {
          set_flag(1, k, !taken && job.template predicate<2>(rows, k, i, item_[k]));
        }
      }
    }
    if constexpr (S == SelectKind::unique) flag_heads(job, first, count);
    if (count < capacity) clear_flags_past(count);
  }

  /// How many of the calling thread's items are in `part`.
  PJ_INLINE int flagged(int part) const {
    int count = 0;
#pragma unroll
    for (const u32 word : flags_[part]) count += platform::count_bits(word);
    return count;
  }

  /// Calls `place(slot, item, position)` for each item that is kept. `position` is where the item
  /// lies in the tile, and `slot` where it lies once the tile is ordered by part. Returns the sizes
  /// of the parts. All threads call it, and pass one barrier.
  template <class Place>
  PJ_INLINE Counts<parts> rank(Scratch& scratch, Place place) const {
    const Counters own = count_rounds();
    const auto scanned = block::scan(scratch, own, [](Counters a, const Counters& b) {
#pragma unroll
      for (int w = 0; w < Counters::words; ++w) a.word[w] += b.word[w];
      return a;
    });

    Counts<parts> sizes;
    int start[parts + 1] = {};
#pragma unroll
    for (int part = 0; part < parts; ++part) {
      int size = 0;
#pragma unroll
      for (int r = 0; r < Arrangement::rounds; ++r) size += scanned.total.get(r, part);
      sizes.of[part] = size;
      start[part + 1] = start[part] + size;
    }

    int earlier[parts] = {};
#pragma unroll
    for (int r = 0; r < Arrangement::rounds; ++r) {
      // The next slot of each part. Places past the end count among the rest, and stay at its end.
      int next[parts + 1];
      next[parts] = start[parts] + Arrangement::start() + r * Arrangement::stride;
#pragma unroll
      for (int part = 0; part < parts; ++part) {
        const int before = earlier[part] + scanned.inclusive.get(r, part) - own.get(r, part);
        next[part] = start[part] + before;
        next[parts] -= before;
        earlier[part] += scanned.total.get(r, part);
      }
#pragma unroll
      for (int k = r * width; k < (r + 1) * width; ++k) {
        const int position = Arrangement::start() + Arrangement::offset(k);
        // Each slot follows from the flags alone, so the items do not wait for each other.
        const auto ahead = [&](int part) { return count_flags(part, r * width, k - r * width); };
        if constexpr (S == SelectKind::partition) {
          int slot = next[parts] + k - r * width - ahead(0);
          if constexpr (parts == 2) slot = flag(1, k) ? next[1] + ahead(1) : slot - ahead(1);
          place(flag(0, k) ? next[0] + ahead(0) : slot, item_[k], position);
        } else if (flag(0, k)) {
          place(next[0] + ahead(0), item_[k], position);
        }
      }
    }
    return sizes;
  }

  /// The flags of the first part, in the calling thread's chunk of one round of loads.
  PJ_INLINE u32 chunk_flags(int round) const {
    return flags_[0][round * width / 32] >> round * width % 32 & ((1U << width) - 1);
  }

  PJ_INLINE const Value& first_item() const { return item_[0]; }
  PJ_INLINE bool flag(int part, int k) const { return (flags_[part][k / 32] >> k % 32 & 1) != 0; }

 private:
  PJ_INLINE void set_flag(int part, int k, bool on) { flags_[part][k / 32] |= u32{on} << k % 32; }

  /// Flags each item that differs from the one before it.
  PJ_INLINE void flag_heads(const Job& job, i64 first, int count) {
    using Warp = detail::WarpTeam<platform::warp_size>;
    // The item before a chunk is the last of the lane before. The first lane loads it, as do all
    // if it is large.
    constexpr bool shuffles = sizeof(Value) <= 16;
    Value before[Arrangement::rounds]{};
    if (!shuffles || Warp::rank() == 0) {
#pragma unroll
      for (int r = 0; r < Arrangement::rounds; ++r) {
        const i64 i = first + lesser(Arrangement::start() + r * Arrangement::stride, count - 1);
        before[r] = job.load(i > 0 ? i - 1 : 0);
      }
    }
#pragma unroll
    for (int r = 0; r < Arrangement::rounds; ++r) {
      const int k = r * width;
      if constexpr (shuffles) {
        const Value neighbours = Warp::shuffle_up(item_[k + width - 1], 1);
        if (Warp::rank() > 0) before[r] = neighbours;
      }
      const bool repeats = job.equal(before[r], item_[k]);
      set_flag(0, k, !repeats || (r == 0 && first + Arrangement::start() == 0));
#pragma unroll
      for (int j = k + 1; j < k + width; ++j) set_flag(0, j, !job.equal(item_[j - 1], item_[j]));
    }
  }

  /// Counts among `size` items from item `k` on, all of one chunk.
  PJ_INLINE int count_flags(int part, int k, int size) const {
    if (size == 0) return 0;
    return size == 1 ? flag(part, k)
                     : platform::count_bits(flags_[part][k / 32] & ((1U << size) - 1) << k % 32);
  }

  /// The thread's items that lie within the tile are its first ones.
  PJ_INLINE void clear_flags_past(int count) {
    const u32 left = count - lesser(Arrangement::start(), count);
    const int valid =
        left / Arrangement::stride * width + lesser<u32>(left % Arrangement::stride, width);
#pragma unroll
    for (int w = 0; w < divide_up(items, 32); ++w) {
      const int bits = valid - lesser(32 * w, valid);
#pragma unroll
      for (int part = 0; part < parts; ++part)
        flags_[part][w] &= bits < 32 ? (1U << bits) - 1 : ~0U;
    }
  }

  PJ_INLINE Counters count_rounds() const {
    Counters counters{};
#pragma unroll
    for (int r = 0; r < Arrangement::rounds; ++r) {
#pragma unroll
      for (int part = 0; part < parts; ++part) {
        counters.add(r, part, count_flags(part, r * width, width));
      }
    }
    return counters;
  }

  Value item_[items];
  u32 flags_[parts][divide_up(items, 32)] = {};
};

}  // namespace primjit::gpu
