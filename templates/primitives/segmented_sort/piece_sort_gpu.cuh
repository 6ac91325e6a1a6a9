// The first pass of a segmented sort: a block sorts several pieces side by side. A piece is a short
// segment, or one tile of a long one. Read `segment_work.cuh` first.
//
// Each piece gets whole threads, so no comparison ever looks at a segment's number, and the block
// makes only the rounds of merges that its longest piece needs. Memory is still read and written
// with neighbouring threads on neighbouring items.
#pragma once

#include <primjit/block/scan.cuh>
#include <primjit/collective/merge_sort.cuh>
#include <primjit/primitives/segmented_sort/layout.cuh>
#include <primjit/primitives/segmented_sort/segment_work.cuh>

namespace primjit::gpu {

/// All threads make each call. A slot is a place in the tile, which is `items` for each thread.
template <class Job>
class PieceSort {
  using Pass = SegmentPass<Job>;
  using Key = typename Pass::Key;
  using Payload = typename Pass::Payload;
  using Team = detail::BlockTeam<Job::threads>;
  static constexpr int items = Job::items;
  static constexpr int capacity = Job::threads * items;
  /// Turning a float into its code, an integer of the same order, is too slow for every comparison.
  /// So the codes are sorted, and the keys follow them as a payload does.
  static constexpr bool coded = !Job::has_compare && detail::is_floating<Key>;
  static constexpr bool tracks = coded || Pass::has_payload;
  /// A sort may write where it reads, so what follows the keys goes through shared memory.
  static constexpr bool stages_keys = coded && !Job::tuning.top_k;
  static constexpr bool stages_payload = Pass::has_payload && !Pass::indices;
  using Sorted = Choose<coded, typename Pass::Code, Key>;

  struct ThreadCount {
    u16 threads;
    u16 most;
  };

 public:
  struct Storage {
    union {
      detail::Stage<Team, Sorted, items, false> keys;
      detail::Slots<Key, capacity> originals;
      detail::Slots<Payload, stages_payload ? capacity : 1> values;
    };
    detail::Stage<Team, u16, tracks ? items : 1, false> origins;
    u16 ends[Job::threads];
    // For each piece.
    Bases bases[Job::threads];
    u16 first_slots[Job::threads];
    u16 sizes[Job::threads];
    /// For each thread: its piece.
    u16 owners[Job::threads];
    block::ScanScratch<ThreadCount, Job::threads> totals;
  };
  static_assert(sizeof(Storage) <=
                abi::piece_sort_shared_bytes({Job::threads, Job::items, platform::warp_size},
                                             stages_payload && sizeof(Payload) > sizeof(Key)
                                                 ? sizeof(Payload)
                                                 : sizeof(Key)));

  /// Assigns the threads to the pieces.
  PJ_INLINE PieceSort(Storage& storage, const Job& job, i64 task)
      : storage_(storage), job_(job), pieces_(job, task) {
    const int t = Team::rank();
    typename Pieces<Job>::Piece piece{};
    if (t < pieces_.count) piece = pieces_[t];
    const auto threads = static_cast<u16>(divide_up<u32>(piece.size, items));
    // Its barrier also ends the previous task's use of the storage.
    const Scanned<ThreadCount> needed = block::scan(
        storage.totals, ThreadCount{threads, threads}, [](ThreadCount a, ThreadCount b) {
          return ThreadCount{static_cast<u16>(a.threads + b.threads),
                             a.most > b.most ? a.most : b.most};
        });
    most_threads_ = needed.total.most;
    storage.bases[t] = piece.bases;
    storage.first_slots[t] = static_cast<u16>((needed.inclusive.threads - threads) * items);
    storage.sizes[t] = static_cast<u16>(piece.size);
    platform::barrier();
    const auto starts_by = [&](int other) { return storage.first_slots[other] <= t * items; };
    storage.owners[t] = static_cast<u16>(detail::partition_point(1, pieces_.count, starts_by) - 1);
    platform::barrier();

    // Where segments interleave, it is the threads of neighbouring pieces that are neighbours.
    if (const u32 parts = job.step().column_threads; parts != 0) {
      const u32 columns = pieces_.count;
      const u32 thread = t < columns * parts ? t % columns * parts + t / columns : t;
      first_slot_ = static_cast<int>(thread) * items;
      slot_step_ = 1;
    }
  }

  PJ_INLINE void sort() {
    fill(&storage_.keys[0], [](const Pass& pass, i64 position) -> Sorted {
      if constexpr (coded) {
        return pass.code(pass.key(position));
      } else {
        return pass.key(position);
      }
    });
    const int start = Team::rank() * items;
    const Slot own = slot_at(start);
    const int mine = own.size - own.place;
    const Pass pass = pass_of(own);
    const auto less = [&](const Sorted& a, const Sorted& b) {
      if constexpr (coded) {
        return a < b;
      } else {
        return pass(a, b);
      }
    };

    Sorted keys[items];
    u16 origins[items];
    storage_.keys.get_run(keys);
#pragma unroll
    for (int k = 0; k < items; ++k) origins[k] = static_cast<u16>(start + k);
    detail::sort_run<items>(keys, origins, less, mine);
#pragma unroll 1
    for (int threads = 1;; threads *= 2) {
      storage_.keys.put_run(keys);
      if constexpr (tracks) storage_.origins.put_run(origins);
      platform::barrier();
      if (threads >= most_threads_) break;
      detail::merge_runs<Team, items, Job::has_compare>(
          storage_, keys, less,
          detail::AdjacentRuns::of<items>(start - own.place, own.size, own.place / items, threads),
          threads * items < own.size ? mine : 0, [] { Team::sync(); },
          [&]([[maybe_unused]] int k, [[maybe_unused]] int position) {
            if constexpr (tracks) origins[k] = storage_.origins[position];
          });
    }
  }

  PJ_INLINE void store() {
    if (stages_keys && pieces_.puts_keys()) {
      fill(&storage_.originals[0], [](const Pass& pass, i64 at) { return pass.key(at); });
    }
    for_each_output([&](const Pass& pass, int slot, int place) {
      const int origin = tracks ? storage_.origins[slot] : slot;
      const i64 position = pieces_.first + (origin - slot + place);
      if (pieces_.puts_keys()) {
        pass.put_key(place, coded && !stages_keys ? pass.key(position)
                                                  : storage_.originals[coded ? origin : slot]);
      }
      if (!stages_payload && pass.moves_payload()) pass.put_payload(place, pass.payload(position));
    });
    if constexpr (stages_payload) {
      if (!job_.step().moves_payload) return;
      platform::barrier();
      fill(&storage_.values[0], [](const Pass& pass, i64 at) { return pass.payload(at); });
      for_each_output([&](const Pass& pass, int slot, int place) {
        pass.put_payload(place, storage_.values[storage_.origins[slot]]);
      });
    }
  }

 private:
  struct Slot {
    int piece;
    /// In the piece. It holds no item if that is not below the piece's size.
    int place;
    int size;
  };

  PJ_INLINE Slot slot_at(int slot) const {
    const int piece = storage_.owners[static_cast<u32>(slot) / items];
    return {piece, slot - storage_.first_slots[piece], storage_.sizes[piece]};
  }

  PJ_INLINE Pass pass_of(const Slot& slot) const {
    return pieces_.pass(slot.piece, storage_.bases[slot.piece]);
  }

  /// Sets every slot, and passes a barrier. Two reads are in flight at once.
  template <class T, class Read>
  PJ_INLINE void fill(T* stage, Read read) {
    constexpr int batch = lesser(detail::unroll_for<T>(2), items);
#pragma unroll 1
    for (int k = 0; k < items; k += batch) {
      const auto slot_of = [&](int b) {
        return first_slot_ + lesser(k + b, items - 1) * slot_step_;
      };
      T got[batch] = {};
#pragma unroll
      for (int b = 0; b < batch; ++b) {
        const Slot slot = slot_at(slot_of(b));
        if (slot.place < slot.size) got[b] = read(pass_of(slot), pieces_.first + slot.place);
      }
#pragma unroll
      for (int b = 0; b < batch; ++b) detail::copy_item(stage[slot_of(b)], got[b]);
    }
    platform::barrier();
  }

  /// Calls `write(pass, slot, place)` for each slot whose item is wanted.
  template <class Write>
  PJ_INLINE void for_each_output(Write write) {
#pragma unroll 1
    for (int k = 0, at = first_slot_; k < items; ++k, at += slot_step_) {
      const Slot slot = slot_at(at);
      if (slot.place < primjit::wanted(job_, slot.size)) write(pass_of(slot), at, slot.place);
    }
  }

  Storage& storage_;
  const Job& job_;
  Pieces<Job> pieces_;
  int most_threads_;
  /// The slots that the calling thread moves to and from memory.
  int first_slot_ = Team::rank();
  int slot_step_ = Job::threads;
};

template <class Job>
PJ_INLINE void sort_pieces(const Job& job) {
  PJ_SHARED typename PieceSort<Job>::Storage storage;
  if (platform::block_index() == 0 && platform::thread_index() == 0 && job.step().merges != nullptr)
    *job.step().merges = {};
  const i64 tasks = Pieces<Job>::tasks(job);
#pragma unroll 1
  for (i64 task = platform::block_index(); task < tasks; task += platform::grid_size()) {
    PieceSort<Job> pieces(storage, job, task);
    pieces.sort();
    pieces.store();
  }
}

}  // namespace primjit::gpu
