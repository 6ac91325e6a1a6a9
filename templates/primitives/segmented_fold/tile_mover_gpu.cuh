// Moves the items of one tile of a `Batch` between memory and `Pieces`. Neighbouring threads take
// neighbouring places.
#pragma once

#include <primjit/collective/search.cuh>
#include <primjit/primitives/segmented_fold/batch_gpu.cuh>
#include <primjit/primitives/segmented_fold/pieces_gpu.cuh>

namespace primjit::gpu {

template <class Job>
struct TileMover {
  using Fold = FoldOf<Job>;
  using Item = typename Fold::Item;

  const Fold& fold;
  const Batch<Job>& batch;
  const Pieces<Job, Fold>& pieces;
  /// The tile's places.
  i64 first;
  int span;
  /// The owner of its first item. If `searched`, that of each other item is found by a search.
  int owner;
  bool searched;

  PJ_INLINE void load() const {
    const int t = platform::thread_index();
    if (searched) {
#pragma unroll 1
      for (int p = t; p < span; p += Job::threads) {
        const int whose = owner_of(first + p);
        pieces[p] = item(whose, first + p, batch.index(whose, first + p));
      }
      return;
    }
    constexpr int burst = divide_up(Job::items, divide_up(Job::items, 12));
    const i64 index = batch.index(owner, first);
    const int last = places_from(index) - 1;
#pragma unroll 1
    for (int p = t; p < span; p += burst * Job::threads) {
      // Places past the end repeat the last, so there is no branch between the loads.
      Item items[burst];
#pragma unroll
      for (int k = 0; k < burst; ++k) {
        const int place = lesser(p + k * Job::threads, last);
        items[k] = item(owner, first + place, index + place * batch.stride);
      }
#pragma unroll
      for (int k = 0; k < burst; ++k) {
        if (Job::items % burst == 0 || p + k * Job::threads < span)
          pieces[p + k * Job::threads] = items[k];
      }
    }
  }

  PJ_INLINE void store() const {
    const i64 index = batch.index(owner, first);
    const int places = searched ? span : places_from(index);
#pragma unroll 1
    for (int p = platform::thread_index(); p < places; p += Job::threads) {
      const int whose = searched ? owner_of(first + p) : owner;
      fold.job.at(batch.number(whose), batch.position(whose, first + p))
          .store(searched ? batch.index(whose, first + p) : index + p * batch.stride, pieces[p]);
    }
  }

 private:
  /// The tile's, but no more than the array has from `index` on, should offsets be malformed.
  PJ_INLINE int places_from(i64 index) const {
    return static_cast<int>(lesser<i64>(Job::reverse ? index + 1 : fold.job.size() - index, span));
  }

  PJ_INLINE int owner_of(i64 place) const {
    return detail::partition_point(owner, batch.owners() - 1,
                                   [&](int k) { return batch.end_of(k) <= place; });
  }

  PJ_INLINE Item item(int whose, i64 place, i64 index) const {
    return fold.load(batch.number(whose), batch.position(whose, place), index);
  }
};

}  // namespace primjit::gpu
