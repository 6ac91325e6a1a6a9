// What select, partition and unique share on every device. Each tile sorts its items into parts,
// learns how many of each part lie before it, and writes every part as one run.
#pragma once

#include <primjit/grid/job.cuh>
#include <primjit/grid/tile_states.cuh>
#include <primjit/primitives/select/layout.cuh>

namespace primjit {

enum class SelectKind { select, partition, unique };

/// The sizes of the parts. The rejected items are not counted, since their number follows.
template <int N>
struct Counts {
  i64 of[N];

  PJ_INLINE Counts operator+(const Counts& other) const {
    Counts sum = *this;
#pragma unroll
    for (int part = 0; part < N; ++part) sum.of[part] += other.of[part];
    return sum;
  }
};

/// A count leaves room for the status, so it takes one word of a slot and not two.
template <int N>
struct SlotFormat<Counts<N>> {
  static constexpr int words = abi::count_words(N);
  static constexpr int status_shift = 62;
  using Pieces = u64[words];

  PJ_INLINE static void split(const Counts<N>& counts, Pieces& pieces) {
    PJ_MEMCPY(&pieces, &counts, sizeof(counts));
  }
  PJ_INLINE static void join(const Pieces& pieces, Counts<N>& counts) {
    PJ_MEMCPY(&counts, &pieces, sizeof(counts));
  }
};

/// How many parts are counted.
template <class Job>
inline constexpr int counted_parts = Job::has_predicate2 ? 2 : 1;

/// The items of one tile that belong to one part.
template <class T>
struct PartRun {
  int part;
  /// How many of the tile's items are in earlier parts.
  int slot;
  int size;
  /// The part's own array, or null if it goes to `store`.
  T* array;
  /// The index of its first item there.
  i64 to;
};

/// Calls `write(PartRun)` for each part that is kept of the tile of `count` items at `first`.
template <SelectKind S, class Job, int N, class Write>
PJ_INLINE void write_parts(const Job& job, i64 first, int count, const Counts<N>& before,
                           const Counts<N>& own, Write write) {
  using Run = PartRun<typename Job::Value>;
  // Items that stay put are left alone: the next tile may be reading the last of them.
  if (S == SelectKind::unique && job.step().in_place && before.of[0] + own.of[0] == first + count)
    return;
  int slot = static_cast<int>(own.of[0]);
  write(Run{0, 0, slot, nullptr, before.of[0]});

  if constexpr (S == SelectKind::partition) {
    const u64* const totals = job.step().totals;
    // The part's start in `out`, and the tile's start within the rest.
    i64 start = 0;
    i64 rest = first;
#pragma unroll
    for (int part = 1; part <= N; ++part) {
      start += totals != nullptr ? static_cast<i64>(totals[part - 1]) : own.of[part - 1];
      rest -= before.of[part - 1];
      Run run{part, slot, count - slot, job.arguments.rejected.data, rest};
      if constexpr (N == 2) {
        if (part == 1) {
          run = {part, slot, static_cast<int>(own.of[1]), job.arguments.out2.data, before.of[1]};
        }
      }
      slot += run.size;
      if (run.array == nullptr) run.to += start;
      // A predicate that answered `count_parts` otherwise must not write out of bounds.
      run.size = static_cast<int>(lesser<i64>(run.size, job.size() - lesser(run.to, job.size())));
      write(run);
    }
  }
}

/// Any thread may call it with the counts up to the end of its tile. Only the totals are stored.
template <class Job, class Chain, int N>
PJ_INLINE void store_selected(const Job& job, const Chain& chain, const Counts<N>& counts) {
  if (!chain.writes_total() || job.arguments.selected.data == nullptr) return;
#pragma unroll
  for (int part = 0; part < N; ++part) job.arguments.selected[part] = counts.of[part];
}

}  // namespace primjit
