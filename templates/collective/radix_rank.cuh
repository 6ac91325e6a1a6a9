// Stable ranking by digit: a counting sort that tells each item its place and moves nothing.
// Each warp counts its own items in a row of counters, one item of each lane at a time. Lanes that
// hold the same digit find each other by ballots, so no access is atomic and skewed data costs
// nothing extra. A scan over digits, then warps, turns the counts into first positions.
#pragma once

#include <primjit/collective/scan.cuh>
#include <primjit/collective/stage.cuh>

namespace primjit::detail {

/// The arrangement that ranking needs: each warp has the items that it has when they are blocked,
/// but striped over its lanes. A tile can be loaded this way with coalesced reads.
template <class Team, int Items>
struct WarpStripes {
  PJ_INLINE static int position(int k) {
    using Warp = typename Team::Warp;
    return Team::warp_index() * (Warp::size * Items) + Warp::rank() + k * Team::lanes();
  }

  template <class T>
  PJ_INLINE static void get(Stage<Team, T, Items, false>& stage, T* items) {
#pragma unroll
    for (int k = 0; k < Items; ++k) items[k] = stage[position(k)];
  }

  /// Involves only the calling warp and its part of `stage`.
  template <class T>
  PJ_INLINE static void from_blocked(Stage<Team, T, Items, false>& stage, T* items) {
    stage.put_run(items);
    Team::Warp::sync();
    get(stage, items);
  }
};

/// Adds each lane's digit to the warp's `row` of counters. Returns the digit's counter as it was
/// after the lower lanes' turns.
template <class Team, int DigitBits, class Counter>
PJ_INLINE u32 count_in(Counter* row, u32 digit) {
  using Warp = typename Team::Warp;
  using Mask = platform::LaneMask;
  Mask peers = Team::is_block ? ~Mask{0} >> (Warp::size - Team::lanes()) : Warp::members();
#ifdef PJ_NATIVE_MATCH_BYTE
  constexpr int matched = DigitBits >= 8 && Warp::size == 32 ? 8 : 0;
  if constexpr (matched > 0) peers = platform::match_byte(peers, digit);
#else
  constexpr int matched = 0;
#endif
#pragma unroll
  for (int bit = matched; bit < DigitBits; ++bit) {
    // As all ones or all zeros, the bit needs no select to keep the lanes that vote alike.
    const int spread = static_cast<int>(digit << (31 - bit)) >> 31;
    peers &= ~(platform::ballot(Warp::members(), spread < 0) ^ static_cast<Mask>(spread));
  }
  const int lane = platform::lane_index();
  const u32 earlier = platform::count_lanes(peers & ((Mask{1} << lane) - 1));
  Warp::sync();
  const u32 rank = row[digit] + earlier;
  Warp::sync();
  if (peers >> lane == 1) row[digit] = static_cast<Counter>(rank + 1);
  return rank;
}

template <class Team, int Items, int DigitBits>
class Ranker {
  static_assert(DigitBits >= 1 && DigitBits <= 11, "a digit has 1 to 11 bits");
  static_assert(Team::size * Items < 65536, "a sort takes at most 65,535 items");
  using Warp = typename Team::Warp;

 public:
  static constexpr int digits = 1 << DigitBits;

  /// Replaces each digit, in the arrangement of `WarpStripes`, by its rank. Items past `count` keep
  /// their positions. The team synchronises three times; a warp must do so once between two calls.
  template <class Count>
  PJ_INLINE void rank(u32* items, Count count) {
    u16* const row = &counts_[Team::warp_index() * digits];
    constexpr int step = lesser(digits, 8);
#pragma unroll 1
    for (int d = Warp::rank() * step; d < digits; d += Team::lanes() * step) {
      Chunk<u16, step>{}.write(row + d);
    }

    const int ahead =
        detail::valid_items<Team::size * Items>(count) - WarpStripes<Team, Items>::position(0);
#pragma unroll
    for (int k = 0; k < Items; ++k) {
      // Padding comes last, so with the highest digit it stays where it is.
      const bool padding = !is_same<Count, Whole> && k * Team::lanes() >= ahead;
      if (padding) items[k] = digits - 1;
      // A digit and its count share a register. With `|`, the compiler would see through that.
      items[k] = (items[k] << 16) + detail::count_in<Team, DigitBits>(row, items[k]);
    }
    Team::sync();
    scan_counts();
    Team::sync();
#pragma unroll
    for (int k = 0; k < Items; ++k) items[k] = (items[k] & 0xffff) + row[items[k] >> 16];
  }

  /// After `rank`: how many valid items have a lower digit.
  PJ_INLINE int start(int digit) const { return counts_[digit]; }

 private:
  PJ_INLINE void scan_counts() {
    constexpr int each = divide_up(digits, Team::size);
    constexpr int copies = each * Team::warps <= 16 ? each * Team::warps : 4;
    const int first = Team::rank() * each;
    // A thread's counters in the order of the result: by digit, then by warp.
    const int mine =
        digits % each == 0 ? (first < digits ? each : 0) : lesser(each, digits - first);
    const auto walk = [&](auto visit) {
      if (digits % Team::size != 0 && mine <= 0) return;
      const u32 steps = (digits % each == 0 ? each : mine) * Team::warps;
#pragma unroll copies
      for (u32 c = 0; c < steps; ++c) {
        visit(counts_[static_cast<int>(c % Team::warps * digits + c / Team::warps) + first]);
      }
    };
    u32 sum = 0;
    walk([&](const u16& counter) { sum += counter; });
    u32 position = detail::scan_threads(totals_, sum, Sum{}, Whole{}).inclusive - sum;
    walk([&](u16& counter) {
      const u32 counted = counter;
      counter = static_cast<u16>(position);
      position += counted;
    });
  }

  Slots<u16, Team::warps * digits> counts_;
  PerWarp<Team, u32> totals_;
};

template <class Team, int Items, int DigitBits>
struct RadixRankScratch {
  Ranker<Team, Items, DigitBits> ranker;
  Stage<Team, u16, Items, false> stage;
};

/// Gives each of the first `count` blocked items the position that a stable sort by the low
/// `DigitBits` of its digit would give it. The others get their own position.
template <class Team, int Items, int DigitBits, class Digits, class Ranks, class Count = Whole>
PJ_INLINE void radix_rank(RadixRankScratch<Team, Items, DigitBits>& scratch, const Digits& digits,
                          Ranks& ranks, Count count = {}) {
  using Arrangement = WarpStripes<Team, Items>;
  u16 narrow[Items];
  u32 wide[Items];
#pragma unroll
  for (int k = 0; k < Items; ++k) {
    narrow[k] = static_cast<u16>(detail::integers_of<Items>(digits)[k] & ((1 << DigitBits) - 1));
  }
  Arrangement::from_blocked(scratch.stage, narrow);
#pragma unroll
  for (int k = 0; k < Items; ++k) wide[k] = narrow[k];
  scratch.ranker.rank(wide, count);
#pragma unroll
  for (int k = 0; k < Items; ++k)
    scratch.stage[Arrangement::position(k)] = static_cast<u16>(wide[k]);
  Team::Warp::sync();
  scratch.stage.get_run(narrow);
#pragma unroll
  for (int k = 0; k < Items; ++k) detail::integers_of<Items>(ranks)[k] = narrow[k];
}

/// After `radix_rank`: how many valid items have a digit below `digit`. Any thread may ask.
template <class Team, int Items, int DigitBits>
PJ_INLINE int digit_start(const RadixRankScratch<Team, Items, DigitBits>& scratch, int digit) {
  return scratch.ranker.start(digit & ((1 << DigitBits) - 1));
}

}  // namespace primjit::detail
