// Unique by key, run-length encoding and reduce by key on the CPU. A tile is still in cache when
// its results are gathered through the list of heads.
#pragma once

#include <primjit/grid/chained_scan_cpu.cuh>
#include <primjit/grid/compress_cpu.cuh>
#include <primjit/grid/store_cpu.cuh>
#include <primjit/grid/vector_scan_cpu.cuh>
#include <primjit/primitives/select/runs.cuh>

namespace primjit::cpu {

/// The places in a tile where a run starts, and then its item count.
template <class Job>
struct Heads {
  int at[Job::items + compress_excess];

  /// Returns how many there are. `visit(p, length, heads)` sees all places but the first, in
  /// batches of up to 64, with a bit for each.
  template <class Keys, class Visit>
  PJ_INLINE int find(const Job& job, const Keys& keys, i64 first, int count, Visit visit) {
    at[0] = 0;
    int size = first == 0 || !keys.equal(keys.load(first - 1), keys.load(first));
    Flags<typename Keys::Value> flags;
    for (int p = 1; p < count; p += mask_items) {
      const int length = lesser(count - p, mask_items);
      const i64 i = first + p;
      cpu::read_ahead<mask_items>(job, i);
      if constexpr (!is_same<Keys, Job>) cpu::read_ahead<mask_items>(&job.arguments.keys[i]);
      const u64 heads = flags.set(
          length, [&](int k) { return !keys.equal(keys.load(i + k - 1), keys.load(i + k)); });
      [[clang::always_inline]] visit(p, length, heads);
      size += cpu::list_bits(heads, p, at + size);
    }
    at[size] = count;
    return size;
  }

  template <class Keys>
  PJ_INLINE int find(const Job& job, const Keys& keys, i64 first, int count) {
    return find(job, keys, first, count, [](int, int, u64) {});
  }

  /// The index of the head of run `r`, if `before` runs start before the tile at `first`.
  PJ_INLINE auto index_of(i64 first, i64 before) const {
    return [=, this](i64 r) { return first + at[r - before]; };
  }
};

template <class Job, class Head>
PJ_INLINE void store_keys(const Job& job, i64 begin, i64 end, Head head) {
  if (job.arguments.keys_out.data == nullptr) return;
  cpu::write_run(job.arguments.keys_out, begin, end,
                 [&](i64 r) { return KeysOf<Job>{job}.load(head(r)); });
}

template <class Job>
PJ_INLINE void unique_by_key(const Job& job, platform::Block) {
  const ChainedScan<Counts<1>> chain(job);
  if (chain.count == 0) return primjit::store_selected(job, chain, Counts<1>{});
  Heads<Job> heads;
  const int own = heads.find(job, KeysOf<Job>{job}, chain.first, chain.count);
  const i64 before = chain.exchange_prefix({own}, [](auto a, auto b) { return a + b; }).of[0];
  primjit::store_selected(job, chain, Counts<1>{before + own});
  const auto head = heads.index_of(chain.first, before);
  cpu::store_keys(job, before, before + own, head);
  cpu::store_run(job, before, before + own, [&](i64 r) { return job.load(head(r)); });
}

template <class Job>
PJ_INLINE void run_length_encode(const Job& job, platform::Block) {
  const ChainedScan<HeadCount> chain(job);
  if (chain.count == 0) return primjit::store_selected(job, chain, Counts<1>{});
  Heads<Job> heads;
  const int own = heads.find(job, job, chain.first, chain.count);
  const HeadCount earlier =
      chain.exchange_prefix({own, own > 0 ? chain.first + heads.at[own - 1] : 0}, join_head_counts);
  const i64 before = earlier.of[0];
  primjit::store_selected(job, chain, Counts<1>{before + own});
  const auto head = heads.index_of(chain.first, before);
  cpu::store_run(job, before, before + own, [&](i64 r) { return job.load(head(r)); });

  const auto& lengths = job.arguments.lengths;
  const ClosedRuns closed_runs(own, chain.ticket == 0, chain.last);
  if (lengths.data == nullptr || closed_runs.end == 0) return;
  if (closed_runs.begin == 0) lengths[before - 1] = head(before) - earlier.of[1];
  cpu::write_run(lengths, before, before + closed_runs.end - 1,
                 [&](i64 r) { return head(r + 1) - head(r); });
}

template <class Job>
PJ_INLINE void reduce_by_key(const Job& job, platform::Block) {
  using Value = typename Job::Value;
  using Global = Carry<i64, Value>;
  const ChainedScan<Global> chain(job);
  if (chain.count == 0) return primjit::store_selected(job, chain, Counts<1>{});

  // Entry `p` is the fold of the tile's items from the last head up to item `p`.
  Value local[Job::items];
  const i64 first = chain.first;
  local[0] = job.load(first);
  Heads<Job> heads;
  const int own =
      heads.find(job, KeysOf<Job>{job}, first, chain.count, [&](int p, int length, u64 starts) {
        if constexpr (scans_by_vectors<Job>) {
          if (length == mask_items) {
            PJ_VECTORIZE
            for (int k = 0; k < mask_items; ++k) local[p + k] = job.load(first + p + k);
            RestartingScan<Job::built_in, Value>(local[p - 1]).scan_next(local + p, starts);
            return;
          }
        }
        Value fold = local[p - 1];
        for (int k = 0; k < length; ++k) {
          const Value item = job.load(first + p + k);
          local[p + k] = fold = (starts >> k & 1) != 0 ? item : job.op(fold, item);
        }
      });
  PJ_WRITTEN(local);
  // The fold that entry `k` of the list of heads closes.
  const auto closed = [&](i64 k) { return local[heads.at[k] - 1]; };

  const Global before = chain.exchange_prefix(
      {own, closed(own)}, [&](const Global& a, const Global& b) { return a.then(job, b); });
  primjit::store_selected(job, chain, Counts<1>{before.heads + own});
  cpu::store_keys(job, before.heads, before.heads + own, heads.index_of(chain.first, before.heads));
  const ClosedRuns closed_runs(own, chain.ticket == 0, chain.last);
  if (closed_runs.end == 0) return;
  if (closed_runs.begin == 0) {
    job.store(before.heads - 1, heads.at[0] > 0 ? job.op(before.open, closed(0)) : before.open);
  }
  cpu::store_run(job, before.heads, before.heads + closed_runs.end - 1,
                 [&](i64 r) { return closed(r - before.heads + 1); });
}

}  // namespace primjit::cpu
