// How the blocks of one launch talk to each other: a ticket counter, and a slot per tile.
//
// A slot holds a value of any size as 64-bit words, each with 32 bits of the value and a copy of
// the status. A status is only ever posted with one value, so a reader that finds the same status
// in all words has that value whole, in whichever order the words arrived. Passing a value
// therefore takes only relaxed atomics, on any memory model.
#pragma once

#include <primjit/grid/layout.cuh>
#include <primjit/platform/base.cuh>

namespace primjit {

enum class TileStatus : u32 {
  /// Nothing yet, or a value that is being replaced.
  empty,
  /// The fold of the tile's own items.
  aggregate,
  /// The fold of everything up to the tile's end.
  prefix
};

/// How a value is cut into a piece per word, which lies below the status.
template <class T>
struct SlotFormat {
  static constexpr int words = abi::slot_words(sizeof(T));
  static constexpr int status_shift = 32;
  using Pieces = u32[words];

  PJ_INLINE static void split(const T& value, Pieces& pieces) {
    PJ_MEMCPY(&pieces, &value, sizeof(T));
  }
  PJ_INLINE static void join(const Pieces& pieces, T& value) {
    PJ_MEMCPY(&value, &pieces, sizeof(T));
  }
};

template <class T>
class TileStates {
  using Format = SlotFormat<T>;
  /// A large value is not in registers anyway, and would take seconds to compile.
  static constexpr int copies = Format::words <= 64 ? Format::words : 4;

 public:
  /// `scratch` is zeroed, with one word for the counter and `SlotFormat<T>::words` per slot.
  PJ_INLINE explicit TileStates(u64* scratch) : scratch_(scratch) {}

  /// Returns 0, 1, 2, ... in the order of the calls.
  PJ_INLINE i64 take_ticket() const {
    return static_cast<i64>(platform::fetch_add(scratch_, u64{1}));
  }

  PJ_INLINE void post(i64 tile, TileStatus status, const T& value) const {
    typename Format::Pieces pieces = {};
    Format::split(value, pieces);
    u64* const slot = scratch_ + 1 + tile * Format::words;
#pragma unroll copies
    for (int w = 0; w < Format::words; ++w)
      platform::store_relaxed(slot + w,
                              static_cast<u64>(status) << Format::status_shift | pieces[w]);
  }

  /// `value` is meaningful unless the result is `empty`.
  PJ_INLINE TileStatus peek(i64 tile, T& value) const {
    typename Format::Pieces pieces;
    const u64* const slot = scratch_ + 1 + tile * Format::words;
    u32 status = ~0U;
#pragma unroll copies
    for (int w = 0; w < Format::words; ++w) {
      const u64 word = platform::load_relaxed(slot + w);
      pieces[w] = word & ((u64{1} << Format::status_shift) - 1);
      // The statuses have no bit in common, so a mixture comes out as `empty`.
      status &= static_cast<u32>(word >> Format::status_shift);
    }
    Format::join(pieces, value);
    return static_cast<TileStatus>(status);
  }

  /// Waits for a tile that posts only once.
  template <int BackOffNs = 64>
  PJ_INLINE T await(i64 tile) const {
    T value;
    while (peek(tile, value) == TileStatus::empty) {
      PJ_REACHED("tile states: wait");
      platform::back_off<BackOffNs>();
    }
    return value;
  }

 private:
  u64* scratch_;
};

}  // namespace primjit
