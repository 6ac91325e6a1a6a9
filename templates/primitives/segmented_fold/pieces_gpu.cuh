// A tile in shared memory that holds pieces of several segments, one after the other.
//
// Each piece has an owner, a thread that marks its first slot and later gets its fold. The folding
// itself is spread evenly, however long the pieces are: each thread walks a run of `Job::items`
// slots, and a block scan joins the pieces that span runs.
#pragma once

#include <primjit/block/scan.cuh>
#include <primjit/collective/chunk.cuh>
#include <primjit/grid/running.cuh>

namespace primjit {

/// What a range of slots passes on: the mark of the last that starts a piece, and the fold from
/// there on. If none does, the mark is 0 and the fold is of them all.
template <class T>
struct MarkedFold {
  int mark;
  T fold;

  template <class Fold>
  PJ_INLINE MarkedFold then(const Fold& how, const MarkedFold& next) const {
    return next.mark != 0 ? next : MarkedFold{mark, how.op(fold, next.fold)};
  }
};

template <class T>
inline constexpr bool detail::stays_rolled<MarkedFold<T>> = true;

namespace gpu {

template <class Job, class Fold>
class Pieces {
  using Item = typename Fold::Item;
  using Value = typename Fold::Value;
  static constexpr int items = Job::items;
  static constexpr int capacity = Job::threads * items;
  static constexpr int chunk_items = Job::tuning.run_chunk;
  using Chunk = detail::Chunk<Item, chunk_items>;
  using Marks = detail::Chunk<u16, chunk_items>;

  // A mark has the piece's owner in its low bits.
  static constexpr int owner_bits = 0x3ff, owned = 0x400, seeded = 0x800;
  /// A piece of one slot that nobody owns, so that `op` never sees it.
  static constexpr int gap = 1;

 public:
  struct Storage {
    detail::Slots<Item, capacity> stage;
    detail::Slots<u16, capacity> marks;
    detail::Slots<Value, Job::threads> folds;
    detail::Slots<Value, Fold::scans ? Job::threads : 1> seeds;
    block::ScanScratch<MarkedFold<Value>, Job::threads> totals;
  };

  /// All threads make it, and pass a barrier before its first use.
  PJ_INLINE Pieces(Storage& storage, const Fold& fold) : storage_(storage), fold_(fold) {
#pragma unroll 1
    for (int p = platform::thread_index() * chunk_items; p < capacity;
         p += Job::threads * chunk_items) {
      Chunk{}.write(&storage.stage[p]);
      Marks{}.write(&storage.marks[p]);
    }
  }

  PJ_INLINE Item& operator[](int slot) const { return storage_.stage[slot]; }

  /// The calling thread's piece starts at `slot`. In a scan, `seed` leads it.
  PJ_INLINE void claim(int slot, const RunningFold<Value>& seed) const {
    const int t = platform::thread_index();
    storage_.marks[slot] = static_cast<u16>(t | owned | (Fold::scans && seed.exists ? seeded : 0));
    if constexpr (Fold::scans) storage_.seeds[t] = seed.fold;
  }

  /// The tile ends after `count` slots.
  PJ_INLINE void close(int count) const {
    const int whole_chunks = divide_up(count, chunk_items) * chunk_items;
#pragma unroll 1
    for (int p = count + platform::thread_index(); p < whole_chunks; p += Job::threads)
      storage_.marks[p] = gap;
  }

  PJ_INLINE int first_owner() const { return storage_.marks[0] & owner_bits; }

  /// Folds every piece and, in a scan, replaces it by its scan. All threads call it. It starts
  /// and ends with a barrier, and leaves no marks.
  PJ_INLINE void fold(int count) const {
    const int t = platform::thread_index();
    const int begin = t * items;
    const int end = lesser(begin + items, count);
    platform::barrier();

    // `lead` is the fold of the slots before the run's first mark.
    MarkedFold<Value> mine{};
    Value lead{};
    const bool led = storage_.marks[begin] == 0;
    walk<false>(begin, end, [&](int slot, const Item& item, int mark) {
      if (mark != 0) {
        deliver(mine.mark, mine.fold);
        if (mine.mark == 0) lead = mine.fold;
        mine.mark = mark;
      }
      const Value value = Fold::lift(item, slot);
      mine.fold = mark != 0 || slot == begin ? value : fold_.op(mine.fold, value);
    });
    const auto join = [&](const MarkedFold<Value>& a, const MarkedFold<Value>& b) {
      return a.then(fold_, b);
    };
    const auto [before, through, total] =
        block::scan(storage_.totals, mine, join, divide_up<u32>(count, items));

    const bool follows = t > 0 && begin < count;
    if (follows && mine.mark != 0)
      deliver(before.mark, led ? fold_.op(before.fold, lead) : before.fold);
    if (t == 0) deliver(total.mark, total.fold);
    if constexpr (Fold::scans) scan(begin, end, follows && led, before);
#pragma unroll 1
    for (int p = begin; p < end; p += chunk_items) Marks{}.write(&storage_.marks[p]);
    platform::barrier();
  }

  /// Of the calling thread's piece. Its positions are slots.
  PJ_INLINE Value own_fold() const { return storage_.folds[platform::thread_index()]; }

 private:
  PJ_INLINE void deliver(int mark, const Value& fold) const {
    if (mark > gap) storage_.folds[mark & owner_bits] = fold;
  }

  PJ_INLINE void scan(int begin, int end, bool continued, const MarkedFold<Value>& before) const {
    RunningFold<Value> running{};
    const auto restart = [&](int mark) {
      running.exists = (mark & seeded) != 0;
      if (running.exists) running.fold = storage_.seeds[mark & owner_bits];
    };
    if (continued) {
      restart(before.mark);
      running.take(fold_, before.fold);
    }
    walk<true>(begin, end, [&](int /*slot*/, Item& item, int mark) {
      if (mark != 0) restart(mark);
      item = running.template take<Job::exclusive>(fold_, item);
    });
  }

  template <bool Writes, class Visit>
  PJ_INLINE void walk(int begin, int end, Visit visit) const {
#pragma unroll 1
    for (int p = begin; p < end; p += chunk_items) {
      Chunk chunk;
      Marks marks;
      chunk.template read<true>(&storage_.stage[p]);
      marks.template read<true>(&storage_.marks[p]);
#pragma unroll
      for (int k = 0; k < chunk_items; ++k) visit(p + k, chunk.item[k], marks.item[k]);
      if constexpr (Writes) chunk.write(&storage_.stage[p]);
    }
  }

  Storage& storage_;
  const Fold& fold_;
};

}  // namespace gpu
}  // namespace primjit
