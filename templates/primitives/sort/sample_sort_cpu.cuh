// Sample sort of numbers on the CPU, for ranges that do not fit a core's caches. A round has three
// kernels, and works on several ranges at once:
//
// 1. `sample` estimates how a range's keys are distributed. That maps each key to a bucket, so that
//    the buckets are in order and of about one size.
// 2. `distribute` orders each tile by bucket, and writes it to the same positions of a working
//    array. So no tile waits for another, and none needs to know how large the buckets are.
// 3. `collect` reads a bucket's piece of every tile, sorts them in cache and stores the results. A
//    bucket that is too large for that becomes a range of a later round.
//
// Every step keeps equal keys in order.
//
// If the sample is in order, all keys may well be, as equal ones are. The round then only copies
// them to the output and checks that. If they are not, a later round sorts them from there.
#pragma once

#include <primjit/primitives/sort/cache_sort_cpu.cuh>
#include <primjit/primitives/sort/layout_cpu.cuh>
#include <primjit/primitives/sort/sort_order.cuh>

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpsabi"

namespace primjit::cpu {

/// The place of each key in a range's span: the number of its cell, above 16 bits of fraction.
/// Keys outside the span count as its ends. There must be at least a vector of them.
template <class Key, bool Descending>
[[gnu::noinline]] void place_in_range(KeyCodes<Key, Descending> order, const abi::SortRange& range,
                                      const Key* keys, int count, u32* places) {
  const CodeBounds bounds{range.least, range.greatest};
  if (order.may_be_skewed && range.logarithmic) {
    u16 numbers[abi::sample_sort_tile(sizeof(Key))];
    order.logarithms(keys, count, bounds, 16, numbers);
    cpu::for_vectors(count, [&](i64 p) {
      const auto wide =
          __builtin_convertvector(cpu::load_vector<u16>(numbers + p), SortVector<u32>);
      cpu::store_vector<u32>(places + p, wide << abi::range_cell_bits);
    });
    return;
  }
  const int excess = cpu::bit_width(bounds.span()) - (abi::range_cell_bits + 16);
  const int down = excess > 0 ? excess : 0;
  const u32 up = down - excess;
  // At the edge of its cell, a frequent key would share a bucket with its neighbours.
  const u32 middle = (1U << lesser(up, 16U)) / 2;
  cpu::for_vectors(count, [&](i64 p) {
    const auto within = order.within(keys + p, bounds);
    cpu::store_vector<u32>(places + p, cpu::scale_down(within, bounds.least, down) << up | middle);
  });
}

/// `Ends::pass(job, range)` reads the inputs and writes the outputs, by positions in the segment.
/// `Ends::wanted(job, n)` is how many of its first `n` results the outputs take.
template <class Job, class Ends>
class SampleSort {
  using Key = typename SortOrder<Job>::Key;
  using Payload = typename SortOrder<Job>::Payload;
  using Arguments = typename Job::Arguments;

 public:
  using Items = SortItems<Key, Payload>;
  template <int Capacity>
  using Room = CacheSortRoom<Key, Payload, Job::descending, Capacity>;

  static constexpr int tile_items =
      abi::sample_sort_tile(sizeof(Key) + (Items::has_payload ? sizeof(Payload) : 0));
  static constexpr int cached_items = abi::cached_tiles * tile_items;

  PJ_INLINE explicit SampleSort(const Job& job) : job_(job), state_(*job.step().sample_sort) {}

  /// Reads a segment's items from the inputs. `to` may have no payload.
  PJ_INLINE void read(const abi::SortRange& range, i64 first, int count, Items to) const {
    load(job_, job_.arguments, range, first, count, to.keys, to.payload);
  }

  /// Reads a range's items from wherever they are.
  PJ_INLINE void fetch(const abi::SortRange& range, i64 offset, int count, Items to) const {
    if (range.in_last) {
      to.copy(last(range) + offset, count, moves_payload());
    } else {
      read(range, offset, count, to);
    }
  }

  /// Writes a segment's results to the outputs.
  PJ_INLINE void write(const abi::SortRange& range, i64 first, int count, Items from) const {
    PJ_WRITTEN(from.keys);
    PJ_WRITTEN(from.payload);
    store(job_, job_.arguments, range, first, Ends::wanted(job_, first + count) - first, from.keys,
          from.payload);
  }

  /// Leaves a range of more than a tile to a later round.
  PJ_INLINE void put_off(const abi::SortRange& range) const {
    state_.pending[platform::fetch_add(&state_.pending_count, 1)] = range;
  }

  /// A block takes one range.
  PJ_INLINE void sample(platform::Block block) const {
    constexpr int cells = 1 << abi::range_cell_bits;
    constexpr int cluster = 8;
    abi::SortRange& range = state_.ranges[block.index];
    const int count = lesser(32 << range.bucket_bits, tile_items);
    Room<tile_items> room(job_.step().begin_bit, job_.step().end_bit);
    // A cluster from each stretch, at offsets that follow no period of the data.
    const u64 stretch = range.size / (count / cluster);
    u64 random = 0;
#pragma nounroll
    for (int k = 0; k < count / cluster; ++k) {
      random = random * 6364136223846793005U + 1442695040888963407U;
      const u64 offset = k * stretch + (random >> 24) % (stretch - cluster + 1);
      fetch(range, static_cast<i64>(offset), cluster, room.items() + i64{k} * cluster);
    }
    range.only_copied = state_.last_is_output && !range.in_last &&
                        room.sorter.order.first_fall(room.items().keys, 0, count) == count;
    if (range.only_copied) return;
    if (!range.is_bucket) {
      const CodeBounds bounds = room.sorter.order.bounds(room.items().keys, count);
      range.least = bounds.least;
      range.greatest = bounds.greatest;
      range.logarithmic = room.sorter.order.is_skewed(room.items().keys, count, bounds);
    }

    u32 places[tile_items];
    u32 counts[cells] = {};
    cpu::place_in_range(room.sorter.order, range, room.items().keys, count, places);
#pragma nounroll
    for (int k = 0; k < count; ++k) ++counts[places[k] >> 16];
    // An eighth of the shares go to all cells alike. So however the sample misleads, a bucket spans
    // only a part of its range, and the rounds come to an end.
    const u32 weight = (65535U - 2 * cells) * 65536 / count;
    u16* const before = state_.shares[block.index].before;
    before[0] = 0;
#pragma nounroll
    for (u32 cell = 1, seen = 0; cell <= cells; ++cell) {
      seen += counts[cell - 1];
      before[cell] = static_cast<u16>(2 * cell + (seen * weight >> 16));
    }
  }

  PJ_INLINE void distribute(platform::Block block) const {
    Room<tile_items> room(job_.step().begin_bit, job_.step().end_bit);
    for (i64 tile = block.index; tile < state_.tiles; tile += block.grid) {
      const i64 index = find(&abi::SortRange::first_tile, tile);
      const abi::SortRange& range = state_.ranges[index];
      const i64 offset = (tile - range.first_tile) * tile_items;
      const int count = static_cast<int>(lesser<i64>(range.size - offset, tile_items));
      u16* const starts = state_.starts + tile * state_.row_length;
      if (range.only_copied) {
        read(range, offset, count, room.items());
        (last(range) + offset).copy(room.items(), count, moves_payload());
        starts[0] =
            count > sort_lanes && room.sorter.order.first_fall(room.items().keys, 0, count) < count;
        continue;
      }
      const u16* const before = state_.shares[index].before;
      const int bits = range.bucket_bits;
      u16* const digits = room.sorter.digits;
      // In batches that stay in the first cache.
      constexpr int batch = 1024;
#pragma nounroll
      for (int first = 0; first < count; first += batch) {
        const int size = lesser(count - first, batch);
        const Items items = room.items() + first;
        fetch(range, offset + first, size, items);
        u32 places[batch];
        const int padded = (size + sort_lanes - 1) & -sort_lanes;
        cpu::place_in_range(room.sorter.order, range, items.keys, padded, places);
#pragma nounroll
        for (i64 p = 0; p < padded; p += sort_lanes) {
          // One load gets the shares at both ends of a cell.
          SortVector<u32> both;
#pragma unroll
          for (int k = 0; k < sort_lanes; ++k) {
            u32 pair;
            PJ_MEMCPY(&pair, before + (places[p + k] >> 16), sizeof pair);
            both[k] = pair;
          }
          const auto fraction = cpu::load_vector<u32>(places + p) & 0xffff;
          const auto share = (both << 16) + fraction * ((both >> 16) - (both & 0xffff));
          cpu::store_vector<u16>(digits + first + p, share >> static_cast<u32>(32 - bits));
        }
      }
      u32 ends[tile_items / 16];
      room.sorter.distribute(room.items(), room.spare(), count, ends, 1 << bits);
      (other(range) + offset).copy(room.spare(), count, moves_payload());
      starts[0] = 0;
      cpu::for_vectors(1 << bits, [&](i64 b) {
        cpu::store_vector<u16>(starts + 1 + b, cpu::load_vector<u32>(ends + b));
      });
    }
  }

  /// A block takes one bucket.
  PJ_INLINE void collect(platform::Block block) const {
    const abi::SortRange& range = state_.ranges[find(&abi::SortRange::first_bucket, block.index)];
    if (range.only_copied) {
      if (block.index == range.first_bucket) check_copy(range);
      return;
    }
    const i64 tiles = divide_up<i64>(range.size, tile_items);
    const i64 row = state_.row_length;
    const u16* const column =
        state_.starts + range.first_tile * row + (block.index - range.first_bucket);
    i64 offset = 0;
    i64 size = 0;
#pragma clang loop vectorize(disable) unroll(disable)
    for (i64 tile = 0; tile < tiles; ++tile) {
      offset += column[tile * row];
      size += column[tile * row + 1] - column[tile * row];
    }
    if (size == 0) return;

    Room<cached_items> room(job_.step().begin_bit, job_.step().end_bit);
    const bool fits = size <= cached_items;
    const Items bucket = fits ? room.items() : last(range) + offset;
    const Items pieces = other(range);
#pragma nounroll
    for (i64 tile = 0, held = 0; tile < tiles; ++tile) {
      // The pieces are too short for the hardware's own prefetcher.
      if (const i64 ahead = tile + 8; ahead < tiles)
        prefetch(pieces + (ahead * tile_items + column[ahead * row]));
      const i64 start = column[tile * row];
      const i64 count = column[tile * row + 1] - start;
      (bucket + held).copy(pieces + (tile * tile_items + start), count, moves_payload());
      held += count;
    }
    if (fits) {
      write(range, range.first + offset, static_cast<int>(size), room.sort(static_cast<int>(size)));
      return;
    }

    abi::SortRange rest = range;
    rest.first += offset;
    rest.size = size;
    rest.in_last = true;
    rest.is_bucket = true;
    rest.logarithmic = false;
    if (room.sorter.order.first_fall(bucket.keys, 0, size) < size) {
      const CodeBounds bounds = room.sorter.order.bounds(bucket.keys, size);
      rest.least = bounds.least;
      rest.greatest = bounds.greatest;
      put_off(rest);
    } else if (!state_.last_is_output) {
#pragma nounroll
      for (i64 done = 0; done < size; done += tile_items) {
        const int count = static_cast<int>(lesser<i64>(size - done, tile_items));
        fetch(rest, done, count, room.items());
        write(rest, rest.first + done, count, room.items());
      }
    }
  }

 private:
  // All kernels call these two, so that the user's expressions are compiled once. `__restrict`
  // tells the compiler that no store changes the arguments.

  [[gnu::noinline]] static void load(const Job& job, const Arguments& __restrict arguments,
                                     const abi::SortRange& range, i64 first, i64 count,
                                     Key* __restrict keys, Payload* __restrict payload) {
    const Job own{{}, arguments, job.launch, job.inputs, job.code};
    const auto pass = Ends::pass(own, range);
#pragma clang loop interleave_count(1) unroll(disable)
    for (i64 p = 0; p < count; ++p) keys[p] = pass.key(first + p);
    if (!pass.moves_payload() || payload == nullptr) return;
#pragma clang loop interleave_count(1) unroll(disable)
    for (i64 p = 0; p < count; ++p) payload[p] = pass.payload(first + p);
  }

  [[gnu::noinline]] static void store(const Job& job, const Arguments& __restrict arguments,
                                      const abi::SortRange& range, i64 first, i64 count,
                                      const Key* __restrict keys,
                                      const Payload* __restrict payload) {
    const Job own{{}, arguments, job.launch, job.inputs, job.code};
    const auto pass = Ends::pass(own, range);
#pragma clang loop interleave_count(1) unroll(disable)
    for (i64 p = 0; p < count; ++p) pass.put_key(first + p, keys[p]);
    if (!pass.moves_payload()) return;
#pragma clang loop interleave_count(1) unroll(disable)
    for (i64 p = 0; p < count; ++p) pass.put_payload(first + p, payload[p]);
  }

  /// Puts off a copied range if its keys fall within a tile, or where two tiles meet.
  PJ_INLINE void check_copy(abi::SortRange range) const {
    const KeyCodes<Key, Job::descending> order(job_.step().begin_bit, job_.step().end_bit);
    const u16* falls = state_.starts + range.first_tile * state_.row_length;
#pragma nounroll
    for (i64 offset = 0; offset < range.size; offset += tile_items, falls += state_.row_length) {
      // These keys include all of a last tile that was too short to check itself.
      const i64 first = offset == 0 ? 0 : offset - sort_lanes;
      const i64 count = lesser<i64>(range.size - first, i64{2} * sort_lanes);
      if (*falls != 0 || order.first_fall(last(range).keys + first, 0, count) < count) {
        range.in_last = true;
        return put_off(range);
      }
    }
  }

  PJ_INLINE bool moves_payload() const { return state_.last_payload != nullptr; }

  // The working arrays, from a range's first item on.
  PJ_INLINE Items last(const abi::SortRange& range) const {
    return Items{static_cast<Key*>(state_.last_keys), static_cast<Payload*>(state_.last_payload)} +
           (range.base + range.first);
  }
  PJ_INLINE Items other(const abi::SortRange& range) const {
    return Items{static_cast<Key*>(state_.other_keys),
                 static_cast<Payload*>(state_.other_payload)} +
           (range.base + range.first);
  }

  /// The range that has this tile or bucket.
  PJ_INLINE i64 find(long abi::SortRange::* first, i64 number) const {
    i64 index = state_.range_count - 1;
#pragma nounroll
    while (state_.ranges[index].*first > number) --index;
    return index;
  }

  PJ_INLINE static void prefetch(Items piece) {
    for (i64 at = 0; at < 320; at += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(piece.keys) + at);
      if (Items::has_payload) __builtin_prefetch(reinterpret_cast<const char*>(piece.payload) + at);
    }
  }

  const Job& job_;
  abi::SampleSort& state_;
};

}  // namespace primjit::cpu

#pragma clang diagnostic pop
