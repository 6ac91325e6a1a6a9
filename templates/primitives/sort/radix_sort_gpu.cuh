// Least-significant-digit radix sort with one pass over memory for each digit. See Adinets and
// Merrill, "Onesweep: A Faster Least Significant Digit Radix Sort for GPUs", 2022.
//
// `sort_count` counts all digits of all keys, which gives where each digit's items start in every
// pass. `sort_sweep`, which is the kernel to read first, is one pass. A block counts its tile's
// digits and posts the counts. It then ranks the tile, learns by look-back how many items of each
// digit precede the tile, and writes the items in order.
#pragma once

#include <primjit/block/scan.cuh>
#include <primjit/collective/radix_rank.cuh>
#include <primjit/primitives/sort/digit_states.cuh>
#include <primjit/primitives/sort/layout.cuh>
#include <primjit/primitives/sort/sort_pass.cuh>

// Left to itself, the assembler may spill to fit one more block. The macro is expanded after the
// user's macros, and so has only reserved names.
template <class Policy>
inline constexpr int pj_resident_blocks =
    Policy::tuning.resident_blocks + (sizeof(typename Policy::Value) > 64);
#undef PJ_RESIDENT_BLOCKS
#define PJ_RESIDENT_BLOCKS(threads) \
  (pj_resident_blocks<pj_Policy<threads, 1, pj_Value, void, void, void>>)

namespace primjit::gpu {

/// The whole sort of an input that fits one tile.
template <class Job>
PJ_INLINE void sort_block(const Job& job) {
  using Pass = SortPass<Job>;
  using Team = detail::BlockTeam<Job::threads>;
  using Arrangement = detail::WarpStripes<Team, Job::items>;
  constexpr int capacity = Job::threads * Job::items;
  PJ_SHARED detail::Ranker<Team, Job::items, abi::sort_digit_bits> ranker;
  PJ_SHARED struct {
    detail::Slots<typename Pass::Key, capacity> keys;
    detail::Slots<typename Pass::Payload, Pass::has_payload ? capacity : 1> payload;
  } stage;

  const Pass pass(job);
  const int count = static_cast<int>(job.size());
  if (count == 0) return;
#pragma unroll 1
  for (int p = Team::rank(); p < count; p += Job::threads) {
    stage.keys[p] = job.load(p);
    if (pass.moves_payload()) stage.payload[p] = pass.payload(p);
  }
  platform::barrier();

#pragma unroll 1
  for (int place = 0; place < pass.digit_count(); ++place) {
    typename Pass::Key keys[Job::items];
    typename Pass::Payload payload[Job::items] = {};
    u32 ranks[Job::items];
#pragma unroll
    for (int k = 0; k < Job::items; ++k) {
      const int p = lesser(Arrangement::position(k), count - 1);
      keys[k] = stage.keys[p];
      ranks[k] = pass.digit(keys[k], place);
      if (pass.moves_payload()) payload[k] = stage.payload[p];
    }
    ranker.rank(ranks, count);
#pragma unroll
    for (int k = 0; k < Job::items; ++k) {
      stage.keys[static_cast<int>(ranks[k])] = keys[k];
      if (pass.moves_payload()) stage.payload[static_cast<int>(ranks[k])] = payload[k];
    }
    platform::barrier();
  }

#pragma unroll 1
  for (int p = Team::rank(); p < count; p += Job::threads) {
    pass.put_key(p, stage.keys[p]);
    if (pass.moves_payload()) pass.put_payload(p, stage.payload[p]);
  }
}

/// Fills in `starts`, a row for each pass. It has a thread for each digit.
template <class Job>
PJ_INLINE void sort_count(const Job& job) {
  using Key = typename Job::Value;
  static_assert(Job::threads == abi::sort_digits);
  constexpr i64 capacity = Job::threads * Job::items;
  PJ_SHARED u32 counts[sizeof(Key)][abi::sort_digits];
  PJ_SHARED block::ScanScratch<u32, Job::threads> totals;

  const SortPass<Job> pass(job);
  const int t = platform::thread_index();
  const int places = pass.digit_count();
#pragma unroll
  for (auto& row : counts) row[t] = 0;
  platform::barrier();

  // For `N` items that are a block's threads apart.
  const auto count_items = [&]<int N>(i64 first, Key(&keys)[N]) {
#pragma unroll
    for (int k = 0; k < N; ++k) keys[k] = job.load(first + k * i64{Job::threads});
    if (pass.sets_aside()) {
#pragma unroll
      for (int k = 0; k < N; ++k) pass.set_aside(first + k * i64{Job::threads}, keys[k]);
    }
#pragma unroll 1
    for (int place = 0; place < places; ++place) {
#pragma unroll
      for (int k = 0; k < N; ++k)
        platform::fetch_add<platform::Scope::block>(&counts[place][pass.digit(keys[k], place)], 1U);
    }
  };
  Key tile[Job::items];
  i64 first = platform::block_index() * capacity;
#pragma unroll 1
  for (; first + capacity <= job.size(); first += platform::grid_size() * capacity)
    count_items(first + t, tile);
  Key single[1];
#pragma unroll 1
  for (first += t; first < job.size(); first += Job::threads) count_items(first, single);

  // The sum of the blocks' scans is the scan of their sum, so no kernel has to follow this one.
#pragma unroll 1
  for (int place = 0; place < places; ++place) {
    platform::barrier();
    const u32 count = counts[place][t];
    const u32 before = block::scan(totals, count, Sum{}).inclusive - count;
    if (before != 0) platform::fetch_add(job.step().starts + (place * Job::threads + t), before);
  }
}

/// One block's tile in one pass. All threads make each call, in the order of the declarations.
template <class Job>
class SweepTile {
  using Pass = SortPass<Job>;
  using Key = typename Pass::Key;
  using Payload = typename Pass::Payload;
  using Team = detail::BlockTeam<Job::threads>;
  static constexpr int items = Job::items;
  static constexpr int digits = abi::sort_digits;
  /// How many adjacent digits a thread looks after.
  static constexpr int each = divide_up(digits, Job::threads);

 public:
  static constexpr int capacity = Job::threads * items;

  struct Storage {
    union {
      /// A row for each warp.
      detail::Slots<u32, Team::warps * digits> counters;
      detail::Slots<Key, capacity> keys;
      detail::Slots<Payload, Pass::has_payload ? capacity : 1> payload;
    };
    /// For each digit: at first its count above 16 bits of its first rank, and after the look-back
    /// the way from a rank to a place in the output.
    i64 shifts[digits];
    block::ScanScratch<u32, Job::threads> totals;
    u32 row_bytes[Team::warps];
    int ticket;
  };
  static_assert(sizeof(Storage) <=
                abi::radix_sort_shared_bytes({Job::threads, items, platform::warp_size},
                                             sizeof(Key) > sizeof(Payload) ? sizeof(Key)
                                                                           : sizeof(Payload)));

  PJ_INLINE SweepTile(Storage& storage, const Job& job, const abi::SortStep& step)
      : storage_(storage), step_(step), pass_(job, step), states_(job.step()) {
    const int own = Team::warp_index() * digits;
    if (Team::Warp::rank() == 0) storage.row_bytes[Team::warp_index()] = own * sizeof(u32);
    if (Team::rank() == 0) storage.ticket = states_.take_ticket();
#pragma unroll 1
    for (int d = Team::Warp::rank() * 8; d < digits; d += Team::lanes() * 8)
      detail::Chunk<u32, 8>{}.write(&storage.counters[own + d]);
    platform::barrier();
    tile_ = storage.ticket;
    const i64 first = (job.step().first_tile + tile_) * capacity;
    count = first < job.size() ? static_cast<int>(lesser<i64>(job.size() - first, capacity)) : 0;
    const int start = detail::WarpStripes<Team, items>::position(0);
    mine_ = first + start;
    last_ = count - 1 - start;
  }

  /// Counting is far quicker than ranking, so the later tiles get the counts long before they
  /// look back. Each counter is left at the rank of the first item that it has counted.
  PJ_INLINE void post_counts() {
    load(pass_.keys(), keys_);
#pragma unroll
    for (int k = 0; k < items; ++k) ranks_[k] = digit_of(keys_[k]);
    if (count < capacity) {
      // With the highest digit, padding stays at the end. No tile follows to mind its count.
#pragma unroll
      for (int k = 0; k < items; ++k)
        ranks_[k] = k * Team::lanes() > last_ ? digits - 1 : ranks_[k];
    }
    u32* const row = own_row();
#pragma unroll
    for (int k = 0; k < items; ++k)
      platform::fetch_add<platform::Scope::block>(row + ranks_[k], 1U);
    platform::barrier();

    u32 sum = 0;
    for_own_digits([&](int d) {
      u32 total = 0;
#pragma unroll
      for (int w = 0; w < Team::warps; ++w) total += storage_.counters[w * digits + d];
      states_.post(tile_, d, total);
      storage_.shifts[d] = total << 16;
      sum += total;
    });
    u32 rank = block::scan(storage_.totals, sum, Sum{}).inclusive - sum;
    for_own_digits([&](int d) {
      storage_.shifts[d] += rank;
#pragma unroll
      for (int w = 0; w < Team::warps; ++w) {
        const u32 counted = storage_.counters[w * digits + d];
        storage_.counters[w * digits + d] = rank;
        rank += counted;
      }
    });
    platform::barrier();
  }

  /// Leaves the keys in shared memory, in order.
  PJ_INLINE void rank() {
    u32* const row = own_row();
#pragma unroll
    for (int k = 0; k < items; ++k)
      ranks_[k] = detail::count_in<Team, abi::sort_digit_bits>(row, ranks_[k]);
    platform::barrier();
#pragma unroll
    for (int k = 0; k < items; ++k) storage_.keys[static_cast<int>(ranks_[k])] = keys_[k];
  }

  /// The payload's loads are in flight meanwhile.
  PJ_INLINE void look_back() {
    if constexpr (Pass::has_payload) {
      if (pass_.moves_payload() && pass_.payloads() != nullptr) {
        load(pass_.payloads(), payload_);
      } else if constexpr (Pass::indices) {
#pragma unroll
        for (int k = 0; k < items; ++k)
          payload_[k] = static_cast<Payload>(mine_ + k * Team::lanes());
      }
    }
    for_own_digits([&](int d) {
      const auto known = static_cast<u32>(storage_.shifts[d]);
      storage_.shifts[d] =
          states_.resolve<Job::back_off_ns>(tile_, d, known >> 16) - (known & 0xffff);
    });
    platform::barrier();
  }

  /// Neighbours in the ranked tile mostly have one digit, and so are neighbours in the output.
  PJ_INLINE void store() {
    if constexpr (!Pass::has_payload) {
#pragma unroll 1
      for (int p = Team::rank(); p < count; p += Job::threads) put_key(p);
    } else {
      // The digit shares a register with a rank. With `|`, the compiler would see through that.
      for_ranked([&](i64 p, u32& word) { word += put_key(p) << 16; });
      if (!pass_.moves_payload()) return;
      platform::barrier();
#pragma unroll
      for (int k = 0; k < items; ++k) storage_.payload[ranks_[k] & 0xffff] = payload_[k];
      platform::barrier();
      for_ranked([&](i64 p, u32& word) {
        pass_.put_payload(storage_.shifts[word >> 16] + p, storage_.payload[static_cast<int>(p)]);
      });
    }
  }

  /// It is 0 if a count on the device ends before the tile.
  int count;

 private:
  /// The calling warp's counters. If the compiler knew where they are, it would keep the address
  /// of every item's counter in a register from the counting to the ranking.
  PJ_INLINE u32* own_row() const {
    return reinterpret_cast<u32*>(storage_.counters.bytes + storage_.row_bytes[Team::warp_index()]);
  }

  template <class T>
  PJ_INLINE void load(const T* array, T* into) const {
    const T* const from = array + mine_;
    if (count == capacity) {
#pragma unroll
      for (int k = 0; k < items; ++k) into[k] = from[k * Team::lanes()];
    } else {
#pragma unroll
      for (int k = 0; k < items; ++k) {
        if (k * Team::lanes() <= last_) into[k] = from[k * Team::lanes()];
      }
    }
  }

  template <class Visit>
  PJ_INLINE static void for_own_digits(Visit visit) {
    const int first = Team::rank() * each;
#pragma unroll 1
    for (int d = 0; d < each && first + d < digits; ++d) visit(first + d);
  }

  /// Calls `visit(position, ranks_[k])` for the calling thread's item `k` of the ranked tile.
  template <class Visit>
  PJ_INLINE void for_ranked(Visit visit) {
    const i64 t = Team::rank();
    if (count == capacity) {
#pragma unroll
      for (int k = 0; k < items; ++k) visit(t + k * Job::threads, ranks_[k]);
      return;
    }
    // A loop cannot index registers, so they rotate past it.
#pragma unroll 1
    for (i64 p = t; p < capacity; p += Job::threads) {
      u32 word = ranks_[0];
      if (p < count) visit(p, word);
#pragma unroll
      for (int k = 1; k < items; ++k) ranks_[k - 1] = ranks_[k];
      ranks_[items - 1] = word;
    }
  }

  PJ_INLINE u32 digit_of(const Key& key) const {
    const RadixOrder order{Job::descending, step_.begin_bit, step_.end_bit};
    return detail::radix_digit<abi::sort_digit_bits>(key, order, order.begin_bit);
  }

  /// Writes out a key of the ranked tile, and returns its digit.
  PJ_INLINE u32 put_key(i64 position) const {
    const Key key = storage_.keys[static_cast<int>(position)];
    const u32 digit = digit_of(key);
    pass_.put_key(storage_.shifts[digit] + position, key);
    return digit;
  }

  Storage& storage_;
  const abi::SortStep& step_;
  Pass pass_;
  DigitStates states_;
  int tile_;
  /// The index of the calling thread's first item, and how far the tile's last lies beyond that.
  i64 mine_;
  int last_;
  Key keys_[items] = {};
  Payload payload_[Pass::has_payload ? items : 1] = {};
  /// At first, the digits.
  u32 ranks_[items];
};

/// One pass.
template <class Job>
PJ_INLINE void sort_sweep(const Job& job) {
  PJ_SHARED typename SweepTile<Job>::Storage storage;
  // A copy, since the compiler would read the job's own again after every store.
  const abi::SortStep step = job.step();
  SweepTile<Job> tile(storage, job, step);
  if (tile.count == 0) return;
  tile.post_counts();
  tile.rank();
  tile.look_back();
  tile.store();
}

}  // namespace primjit::gpu
