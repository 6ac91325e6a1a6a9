// Select, partition and unique on the CPU. A block sorts its tile into buffers that stay in cache,
// takes the counts from the tile before it, hands on its own, and copies each buffer out.
#pragma once

#include <primjit/grid/chained_scan_cpu.cuh>
#include <primjit/grid/store_cpu.cuh>
#include <primjit/primitives/select/parts.cuh>

namespace primjit::cpu {

/// One part of a tile.
template <class T, int Capacity>
struct Part {
  alignas(64) alignas(T) T item[Capacity];

  /// A small item is written either way and perhaps overwritten, so there is no branch to
  /// mispredict.
  PJ_INLINE void offer(i64& size, const T& value, bool taken) {
    if (sizeof(T) <= 32 || taken) item[size] = value;
    size += taken;
  }
};

template <SelectKind S, class Job>
PJ_INLINE void compact(const Job& job) {
  using Value = typename Job::Value;
  constexpr int parts = counted_parts<Job>;
  using Sizes = Counts<parts>;
  const ChainedScan<Sizes> chain(job);
  if (chain.count == 0) return primjit::store_selected(job, chain, Sizes{});
  const i64 first = chain.first;
  const i64 end = first + chain.count;

  Part<Value, Job::items> local[S == SelectKind::partition ? parts + 1 : 1];
  Sizes own{};
  if constexpr (S == SelectKind::unique) {
    Value previous = job.load(first > 0 ? first - 1 : 0);
    if (first == 0) local[0].offer(own.of[0], previous, true);
    cpu::walk(job, first > 0 ? first : 1, end, [&](i64 i) {
      const Value item = job.load(i);
      local[0].offer(own.of[0], item, !job.equal(previous, item));
      previous = item;
    });
  } else {
    [[maybe_unused]] i64 rest = 0;
    cpu::walk(job, first, end, [&](i64 i) {
      const Value item = job.load(i);
      bool taken = job.predicate(i, item);
      local[0].offer(own.of[0], item, taken);
      if constexpr (parts == 2) {
        const bool second = !taken && job.template predicate<2>(i, item);
        local[1].offer(own.of[1], item, second);
        taken |= second;
      }
      if constexpr (S == SelectKind::partition) local[parts].offer(rest, item, !taken);
    });
  }

  // In place, a tile overwrites the items of earlier tiles, which must have read them by then.
  const Sizes before =
      chain.exchange_prefix(own, [](auto a, auto b) { return a + b; }, job.step().in_place);
  primjit::store_selected(job, chain, before + own);

  primjit::write_parts<S>(job, first, chain.count, before, own, [&](const PartRun<Value>& run) {
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): `offer` filled `run.size` items.
    const auto item = [&](i64 i) { return local[run.part].item[i - run.to]; };
    if (run.array == nullptr) return cpu::store_run(job, run.to, run.to + run.size, item);
    cpu::write_run(Array<Value>{run.array, job.size()}, run.to, run.to + run.size, item);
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
