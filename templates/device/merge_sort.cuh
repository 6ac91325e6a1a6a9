// Merge sort: each block sorts a tile, and passes of merges then double the sorted runs. In a pass
// a block fills one tile of the result, from pieces that a search along the merge path has found.
//
// Only keys go through shared memory. Each has a 16-bit origin, by which its cargo is fetched.
#pragma once

#include <primjit/detail/merge_sort.cuh>
#include <primjit/job/sort_pass.cuh>

namespace primjit::device {

/// One block's tile on its way through a merge sort. All threads make each call.
template <class Job>
class MergeTile {
  using Pass = SortPass<Job>;
  using Key = typename Pass::Key;
  using Team = detail::BlockTeam<Job::threads>;
  static constexpr int items = Job::items;

 public:
  static constexpr int capacity = Job::threads * items;
  using Storage = typename detail::MergeSortScratch<Team, Key, items,
                                                    Choose<Pass::has_cargo, u8, void>>::Merging;

  PJ_INLINE MergeTile(Storage& storage, const Job& job)
      : index(job.step().first_tile + platform::block_index()),
        first(index * capacity),
        count(static_cast<int>(lesser<i64>(job.size() - lesser(first, job.size()), capacity))),
        storage_(storage),
        pass_(job) {}

  /// Fills the tile with `key_at(position)`.
  template <class KeyAt>
  PJ_INLINE void load(KeyAt key_at) {
#pragma unroll
    for (int k = 0; k < items; ++k) keys_[k] = key_at(lesser(striped(k), count - 1));
#pragma unroll
    for (int k = 0; k < items; ++k) storage_.keys[striped(k)] = keys_[k];
    platform::barrier();
  }

  PJ_INLINE void sort() {
    storage_.keys.get_run(keys_);
    detail::merge_rounds<Team, items, Pass::has_cargo>(storage_, keys_, origins_, pass_, count);
  }

  /// Merges the tile's first `left` keys with the rest.
  PJ_INLINE void merge(int left) {
    const int start = Team::rank() * items;
    if (start >= count) return;
    const Key* const tile = &storage_.keys[0];
    const int taken = detail::merge_path(tile, left, tile + left, count - left, start, pass_);
    detail::merge_run<items>(tile, taken, left, left + start - taken, count, count - start, pass_,
                             [&](int k, const Key& key, int position) {
                               keys_[k] = key;
                               origins_[k] = static_cast<u16>(position);
                             });
  }

  /// `source(position)` is the index of the item that was loaded there. All is read before
  /// anything is written, so the tile may go back to where it came from.
  template <class Source>
  PJ_INLINE void store(Source source) {
    platform::barrier();
    storage_.keys.put_run(keys_);
    if constexpr (Pass::has_cargo) storage_.origins.put_run(origins_);
    platform::barrier();
    if constexpr (Pass::has_cargo) {
      if (pass_.moves_cargo()) {
        typename Pass::Cargo cargo[items];
#pragma unroll
        for (int k = 0; k < items; ++k) {
          cargo[k] = pass_.cargo(source(storage_.origins[lesser(striped(k), count - 1)]));
        }
        platform::barrier();
#pragma unroll
        for (int k = 0; k < items; ++k) {
          if (striped(k) < count) pass_.put_cargo(first + striped(k), cargo[k]);
        }
      }
    }
    constexpr int copies = detail::unroll_for<Key>(4);
#pragma unroll copies
    for (int p = Team::rank(); p < count; p += Job::threads) {
      pass_.put_key(first + p, storage_.keys[p]);
    }
  }

  const i64 index;
  const i64 first;
  /// 0 if a count on the device ends before the tile.
  const int count;

 private:
  PJ_INLINE static int striped(int k) { return Team::rank() + k * Job::threads; }

  Storage& storage_;
  Pass pass_;
  Key keys_[items];
  u16 origins_[items] = {};
};

/// The first pass, and the whole sort of an input that fits one tile.
template <class Job>
PJ_INLINE void sort_tiles(const Job& job) {
  PJ_SHARED typename MergeTile<Job>::Storage storage;
  MergeTile<Job> tile(storage, job);
  if (tile.count == 0) return;
  const auto source = [&](int position) { return tile.first + position; };
  tile.load([&](int position) { return job.load(source(position)); });
  tile.sort();
  tile.store(source);
}

/// Fills in `splits`. A thread searches for one tile, so that the searches overlap in time.
template <class Job>
PJ_INLINE void sort_split(const Job& job) {
  const abi::SortStep& step = job.step();
  const SortPass<Job> pass(job);
  const i64 tile =
      (step.first_tile + platform::block_index()) * Job::threads + platform::thread_index();
  const i64 first = tile * Job::tile_items;
  if (first >= job.size()) return;
  const auto [begin, middle, end] = RunPair::of(tile, step.run_tiles, Job::tile_items, job.size());
  step.splits[tile] = detail::merge_path(pass.keys() + begin, middle - begin, pass.keys() + middle,
                                         end - middle, first - begin, pass);
}

/// Each later pass.
template <class Job>
PJ_INLINE void sort_merge(const Job& job) {
  using Tile = MergeTile<Job>;
  PJ_SHARED typename Tile::Storage storage;
  Tile tile(storage, job);
  if (tile.count == 0) return;

  const abi::SortStep& step = job.step();
  const RunPair runs = RunPair::of(tile.index, step.run_tiles, Tile::capacity, job.size());
  const i64 before = step.splits[tile.index];
  const i64 through =
      tile.first + tile.count == runs.end ? runs.middle - runs.begin : step.splits[tile.index + 1];
  const int left = runs.left_share(tile.first, tile.count, before, through);
  const i64 left_shift = runs.begin + before;
  const i64 right_shift = runs.middle + (tile.first - left_shift) - left;
  const auto source = [&](int position) {
    return (position < left ? left_shift : right_shift) + position;
  };
  tile.load([&](int position) { return SortPass<Job>(job).keys()[source(position)]; });
  tile.merge(left);
  tile.store(source);
}

}  // namespace primjit::device
