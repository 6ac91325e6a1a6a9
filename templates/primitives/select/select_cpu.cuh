// Select, partition and unique on the CPU. A block sorts its tile into buffers that stay in cache,
// takes the counts from the tile before it, hands on its own, and copies each buffer out.
#pragma once

#include <primjit/grid/chained_scan_cpu.cuh>
#include <primjit/grid/compress_cpu.cuh>
#include <primjit/grid/store_cpu.cuh>
#include <primjit/primitives/select/parts.cuh>

namespace primjit::cpu {

/// One part of a tile.
template <class T, int Capacity>
struct Part {
  alignas(64) alignas(T) T item[Capacity + (is_compressible<T> ? compress_excess : 0)];

  /// A small item is written either way and perhaps overwritten, so there is no branch to
  /// mispredict.
  PJ_INLINE void offer(i64& size, const T& value, bool taken) {
    if (sizeof(T) <= 32 || taken) item[size] = value;
    size += taken;
  }
  /// The same for 64 items.
  PJ_INLINE void offer(i64& size, const T (&values)[mask_items], u64 taken) {
    size += cpu::compress(values, taken, item + size);
  }
};

/// For a select whose predicate does not look at the item, such as one by flags. It tests the whole
/// tile first, where the compiler drops the unused loads. If it takes only a few items, it then
/// leaves most of the input's cache lines unread.
template <class Job, class Part>
PJ_INLINE void select_by_masks(const Job& job, i64 first, int count, Part& part, i64& size) {
  using Value = typename Job::Value;
  constexpr int sparse = 32;
  u64 masks[divide_up(Job::items, mask_items)];
  const int batches = divide_up(count, mask_items);
  const auto length = [&](int batch) { return lesser(count - batch * mask_items, mask_items); };
  int taken = 0;
  for (int batch = 0; batch < batches; ++batch) {
    const i64 i = first + i64{batch} * mask_items;
    masks[batch] = Flags<u8>().set(length(batch),
                                   [&](int k) { return job.predicate(i + k, job.load(i + k)); });
    taken += __builtin_popcountl(masks[batch]);
  }
  PJ_WRITTEN(masks);
  if (taken <= count / sparse) {
    // In a loop of their own, the loads wait for memory together.
    int places[Job::items / sparse + compress_excess];
    for (int batch = 0, listed = 0; batch < batches; ++batch)
      listed += cpu::list_bits(masks[batch], batch * mask_items, places + listed);
    PJ_WRITTEN(places);
    for (; size < taken; ++size) part.item[size] = job.load(first + places[size]);
    return;
  }
  alignas(64) Value items[mask_items] = {};
  for (int batch = 0; batch < batches; ++batch) {
    const i64 i = first + i64{batch} * mask_items;
    cpu::read_ahead<mask_items>(job, i);
    cpu::for_each_of_batch(length(batch), [&](int k) { items[k] = job.load(i + k); });
    part.offer(size, items, masks[batch]);
  }
}

/// Adds the items from `i` to `end` to their parts, and counts them. For `unique`, `i` is above 0.
template <SelectKind S, class Job, class Part, int Parts>
PJ_INLINE void sort_into_parts(const Job& job, i64 i, i64 end, Part* local, Counts<Parts>& own) {
  using Value = typename Job::Value;
  [[maybe_unused]] i64 rest = 0;
  if constexpr (is_compressible<Value> && Job::tuning.ignores_items) {
    cpu::select_by_masks(job, i, static_cast<int>(end - i), local[0], own.of[0]);
  } else if constexpr (is_compressible<Value>) {
    alignas(64) Value items[mask_items] = {};
    Flags<Value> first;
    [[maybe_unused]] Flags<Value> second;
    for (; i < end; i += mask_items) {
      const int count = static_cast<int>(lesser<i64>(end - i, mask_items));
      cpu::read_ahead<mask_items>(job, i);
      u64 taken = first.set(count, [&](int k) {
        const Value item = job.load(i + k);
        items[k] = item;
        if constexpr (S == SelectKind::unique) {
          return !job.equal(job.load(i + k - 1), item);
        } else {
          return job.predicate(i + k, item);
        }
      });
      local[0].offer(own.of[0], items, taken);
      if constexpr (Parts == 2) {
        const u64 next = second.set(
            count, [&](int k) { return !first[k] && job.template predicate<2>(i + k, items[k]); });
        local[1].offer(own.of[1], items, next);
        taken |= next;
      }
      if constexpr (S == SelectKind::partition)
        local[Parts].offer(rest, items, ~taken & ~u64{0} >> (mask_items - count));
    }
  } else if constexpr (S == SelectKind::unique) {
    Value previous = job.load(i - 1);
    cpu::walk(job, i, end, [&](i64 index) {
      const Value item = job.load(index);
      local[0].offer(own.of[0], item, !job.equal(previous, item));
      previous = item;
    });
  } else {
    cpu::walk(job, i, end, [&](i64 index) {
      const Value item = job.load(index);
      bool taken = job.predicate(index, item);
      local[0].offer(own.of[0], item, taken);
      if constexpr (Parts == 2) {
        const bool next = !taken && job.template predicate<2>(index, item);
        local[1].offer(own.of[1], item, next);
        taken |= next;
      }
      if constexpr (S == SelectKind::partition) local[Parts].offer(rest, item, !taken);
    });
  }
}

template <SelectKind S, class Job, class Value>
[[gnu::noinline]] void write_part(const Job& whole, const PartRun<Value>& run,
                                  const Value* __restrict items) {
  // No store can change a copy, so the loops need not read its pointers again.
  const Job job = whole;
  // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): `offer` filled `run.size` items.
  const auto item = [items, to = run.to](i64 i) { return items[i - to]; };
  const i64 end = run.to + run.size;
  if (S != SelectKind::partition || run.array == nullptr)
    return cpu::store_run(job, run.to, end, item);
  cpu::write_run(Array<Value>{run.array, job.size()}, run.to, end, item);
}

template <SelectKind S, class Job>
PJ_INLINE void compact(const Job& job) {
  using Value = typename Job::Value;
  constexpr int parts = counted_parts<Job>;
  using Sizes = Counts<parts>;
  const ChainedScan<Sizes> chain(job);
  if (chain.count == 0) return primjit::store_selected(job, chain, Sizes{});
  const i64 first = chain.first;

  Part<Value, Job::items> local[S == SelectKind::partition ? parts + 1 : 1];
  Sizes own{};
  if (S == SelectKind::unique && first == 0) local[0].offer(own.of[0], job.load(0), true);
  cpu::sort_into_parts<S>(job, first + own.of[0], first + chain.count, local, own);

  // In place, a tile overwrites the items of earlier tiles, which must have read them by then.
  const Sizes before =
      chain.exchange_prefix(own, [](auto a, auto b) { return a + b; }, job.step().in_place);
  primjit::store_selected(job, chain, before + own);

  primjit::write_parts<S>(job, first, chain.count, before, own, [&](const PartRun<Value>& run) {
    cpu::write_part<S>(job, run, local[run.part].item);
  });
}

template <class Job>
PJ_INLINE void select(const Job& job, platform::Block) {
  cpu::compact<SelectKind::select>(job);
}

template <class Job>
PJ_INLINE void unique(const Job& job, platform::Block) {
  cpu::compact<SelectKind::unique>(job);
}

template <class Job>
PJ_INLINE void partition(const Job& job, platform::Block) {
  cpu::compact<SelectKind::partition>(job);
}

/// Finds where the parts start in one output.
template <class Job>
PJ_INLINE void count_parts(const Job& job, platform::Block block) {
  const Range range = cpu::range_of(job, block);
  for (i64 first = range.begin; first < range.end; first += Job::items) {
    // Narrow counters fill the vectors.
    u32 sizes[2] = {};
    for (i64 i = first; i < lesser(first + Job::items, range.end); ++i) {
      const auto item = job.load(i);
      const bool taken = job.predicate(i, item);
      sizes[0] += taken;
      if constexpr (Job::has_predicate2) sizes[1] += !taken && job.template predicate<2>(i, item);
    }
    for (int part = 0; part < counted_parts<Job>; ++part) {
      platform::fetch_add(job.step().totals + part, sizes[part]);
    }
  }
}

}  // namespace primjit::cpu
