// One block's tile in a merge or a merge sort.
//
// Only keys go through shared memory. Each has a 16-bit origin, which is the position at which it
// was loaded. The payload is fetched by origin when the tile is stored.
#pragma once

#include <primjit/collective/merge_sort.cuh>
#include <primjit/primitives/sort/layout.cuh>
#include <primjit/primitives/sort/tiled_merge.cuh>

namespace primjit::gpu {

/// A block cuts adjacent tiles. Each thread makes one search, so that the searches overlap in time:
/// the first threads for those tiles, and the others for the `middle_tile` of each level. In a
/// block that is too small for that, each thread cuts a tile on its own.
template <int Threads>
class TileCutter {
  static constexpr bool shares = Threads >= 128;
  static constexpr int levels = Threads >= 192 ? 7 : 6;

 public:
  static constexpr int tiles = shares ? 1 << levels : Threads;

  /// For the tiles from `first` on, of `all`, which is more than `first`.
  PJ_INLINE TileCutter(i64 first, i64 all) {
    const int t = platform::thread_index();
    tile = lesser<u64>(t < tiles ? first + t : primjit::middle_tile(first, lesser(t - tiles, 63)),
                       all - 1);
    owns = t < tiles && first + t < all;
  }

  /// All threads call it, each with the merge that its `tile` is a part of.
  template <class Merge>
  PJ_INLINE TileCut cut(const Merge& merge) const {
    if constexpr (shares) {
      PJ_SHARED i64 found[tiles + 64];
      if (platform::thread_index() < tiles + 64)
        found[platform::thread_index()] = merge.search(tile);
      platform::barrier();
      if (!owns) return {};
      return merge.cut(tile, [&](i64 middle, int level) {
        return found[level < levels ? middle & (tiles - 1) : tiles + level];
      });
    } else {
      return merge.cut(tile);
    }
  }

  i64 tile;
  /// Whether the calling thread gets the cut of its tile.
  bool owns;
};

/// All threads make each call. `Pass` is the order, and says where keys and payload are read and
/// written, as `SortPass` does.
template <class Job, class Pass>
class MergeTile {
  using Key = typename Pass::Key;
  using Team = detail::BlockTeam<Job::threads>;
  static constexpr int items = Job::items;

 public:
  static constexpr int capacity = Job::threads * items;
  using Storage = typename detail::MergeSortScratch<Team, Key, items,
                                                    Choose<Pass::has_payload, u8, void>>::Merging;
  static_assert(sizeof(Storage) <=
                abi::merge_shared_bytes({Job::threads, Job::items, platform::warp_size},
                                        sizeof(Key), Pass::has_payload));

  /// The tile has `count` items, at least one, which go to the places from `first` on.
  PJ_INLINE MergeTile(Storage& storage, const Pass& pass, i64 first, int count)
      : first(first), count(count), storage_(storage), pass_(pass) {}

  /// Fills the tile with `key_at(position)`.
  template <class KeyAt>
  PJ_INLINE void load(KeyAt key_at) {
#pragma unroll
    for (int k = 0; k < items; ++k) keys_[k] = key_at(lesser(striped(k), count - 1));
#pragma unroll
    for (int k = 0; k < items; ++k) detail::copy_item(storage_.keys[striped(k)], keys_[k]);
    platform::barrier();
  }

  PJ_INLINE void sort() {
    storage_.keys.get_run(keys_);
    detail::merge_rounds<Team, items, Pass::has_payload>(storage_, keys_, origins_, pass_, count);
  }

  /// Merges the tile's first `left` keys with the rest.
  PJ_INLINE void merge(int left) {
    detail::merge_runs<Team, items, true>(
        storage_, keys_, pass_, {0, left, count}, count - Team::rank() * items,
        [] { Team::sync(); },
        [&](int k, int position) { origins_[k] = static_cast<u16>(position); });
  }

  /// `source(position)` is the index of the item that was loaded there. All is read before
  /// anything is written, so the tile may go back to where it came from.
  template <class Source>
  PJ_INLINE void store(Source source) {
    storage_.keys.put_run(keys_);
    if constexpr (Pass::has_payload) storage_.origins.put_run(origins_);
    platform::barrier();
    if constexpr (Pass::has_payload) {
      if (pass_.moves_payload()) {
        typename Pass::Payload payload[items];
#pragma unroll
        for (int k = 0; k < items; ++k) {
          payload[k] = pass_.payload(source(storage_.origins[lesser(striped(k), count - 1)]));
        }
        platform::barrier();
#pragma unroll
        for (int k = 0; k < items; ++k) {
          if (striped(k) < count) pass_.put_payload(first + striped(k), payload[k]);
        }
      }
    }
    constexpr int copies = detail::unroll_for<Key>(4);
#pragma unroll copies
    for (int p = Team::rank(); p < count; p += Job::threads) {
      pass_.put_key(first + p, storage_.keys[p]);
    }
  }

  const i64 first;
  const int count;

 private:
  PJ_INLINE static int striped(int k) { return Team::rank() + k * Job::threads; }

  Storage& storage_;
  Pass pass_;
  Key keys_[items];
  u16 origins_[items] = {};
};

}  // namespace primjit::gpu
