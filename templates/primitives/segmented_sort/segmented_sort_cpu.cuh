// Segmented sort and argsort on the CPU. Keys with a `compare` take the same passes as on a GPU,
// and numbers_cpu.cuh has the kernels for the others.
#pragma once

#include <primjit/grid/range_cpu.cuh>
#include <primjit/primitives/segmented_sort/numbers_cpu.cuh>
#include <primjit/primitives/segmented_sort/segment_work.cuh>
#include <primjit/primitives/segmented_sort/transpose_tile.cuh>
#include <primjit/primitives/sort/merge_sort_cpu.cuh>

namespace primjit::cpu {

/// Lists the long segments, and packs the others into groups of about a tile's work.
template <class Job>
PJ_INLINE void sort_plan(const Job& job, platform::Block block) {
  static_assert(Job::items < 1 << group_count_bits);
  const abi::SegmentSortStep& step = job.step();
  if constexpr (Job::tuning.top_k) {
    const i64 each = divide_up<i64>(step.unset_indices, block.grid);
    const i64 end = lesser((block.index + 1) * each, step.unset_indices);
    for (i64 i = block.index * each; i < end; ++i) job.arguments.index[i] = -1;
  }
  if (step.groups == nullptr) return;

  for (i64 first = i64{block.index} * Job::items; first < step.segments;
       first += i64{block.grid} * Job::items) {
    const i64 end = lesser(first + Job::items, step.segments);
    i64 head = first;
    int items = 0;
    for (i64 segment = first; segment < end; ++segment) {
      items += primjit::list_if_long(job, segment);
      if (items < Job::tuning.tile_items && segment + 1 < end) continue;
      if (items > 0) primjit::add_group(job, head, segment + 1 - head);
      head = segment + 1;
      items = 0;
    }
  }
}

/// Whether any of the `N` keys from `first` on goes before `cutoff`. It has no branch, for vectors.
template <int N, class Job>
PJ_INLINE bool any_before(const SegmentPass<Job>& pass, i64 first,
                          const typename Job::Value& cutoff) {
  const auto any = [&](auto key) {
    u32 found = 0;
#pragma clang loop unroll(disable)
    for (int k = 0; k < N; ++k) found |= pass(key(k), cutoff) ? 1 : 0;
    return found != 0;
  };
  if (!pass.reads_adjacent_inputs()) return any([&](int k) { return pass.key(first + k); });
  const i64 i = pass.input_index(first);
  return any([&](int k) { return pass.at(first + k).load(i + k); });
}

/// Sorts the `size` items from position `first` on. If only the first few are wanted, it holds a
/// window of about twice as many, and admits only items that beat the last wanted one so far.
template <class Job>
PJ_INLINE void sort_piece(const Job& job, SortBuffers<Job>& buffers, const SegmentPass<Job>& pass,
                          i64 first, int size) {
  constexpr int batch = 32;
  const int wanted = static_cast<int>(primjit::wanted(job, size));
  const int window = lesser(2 * wanted + abi::window_slack, size);
  buffers.now().load(pass, first, window);
  for (int held = window, p = window;;) {
    cpu::merge_sort_tile(buffers, pass, held);
    if (!Job::tuning.top_k || p == size) break;
    SortBuffer<Job>& buffer = buffers.now();
    const auto cutoff = buffer.keys()[wanted - 1];
    for (held = wanted; p < size && held < window;) {
      while (p + batch <= size && !cpu::any_before<batch>(pass, first + p, cutoff)) {
        p += batch;
        cpu::read_ahead<batch>(job, pass.input_index(first + p));
      }
#pragma unroll 1
      for (const int end = lesser(p + batch, size); p < end && held < window; ++p) {
        buffer.keys()[held] = pass.key(first + p);
        if (pass.moves_payload()) buffer.payload()[held] = pass.payload(first + p);
        held += pass(buffer.keys()[held], cutoff) ? 1 : 0;
      }
    }
  }
  buffers.now().store(pass, 0, wanted, 0);
}

/// The first pass, with a `compare`.
template <class Job>
PJ_INLINE void sort_pieces(const Job& job, platform::Block block) {
  SortBuffers<Job> buffers;
  for (i64 task = block.index, tasks = Pieces<Job>::tasks(job); task < tasks; task += block.grid) {
    const Pieces<Job> pieces(job, task);
    for (int piece = 0; piece < pieces.count; ++piece) {
      const auto [bases, size] = pieces[piece];
      if (size > 0) cpu::sort_piece(job, buffers, pieces.pass(piece, bases), pieces.first, size);
    }
  }
}

/// Each later pass.
template <class Job>
PJ_INLINE void sort_merges(const Job& job, platform::Block block) {
  const LongSegments list(job, job.step().merging);
  for (i64 tile = block.index; tile < list.tiles(); tile += block.grid) {
    const SegmentMerge<Job> merge(job, list[list.find(tile)], tile, job.step().run_tiles);
    if (merge.count == 0) continue;
    const SegmentPass<Job> pass = merge.pass();
    const auto [left, right, left_count] = merge.shares(merge.whole(pass).cut(tile));
    cpu::merge_ranges(pass.keys(), left, left + left_count, right, right + merge.count - left_count,
                      pass, [&](i64 place, i64 position) {
                        pass.put_key(merge.first + place, pass.keys()[position]);
                        if (pass.moves_payload())
                          pass.put_payload(merge.first + place, pass.payload(position));
                      });
  }
}

/// A tile fits the cache, so its columns can be moved one after the other.
template <class Job>
PJ_INLINE void sort_transpose(const Job& job, platform::Block block) {
  for (i64 task = block.index; task < job.step().transpose.count; task += block.grid) {
    const TransposeTile<Job> tile(job, task);
    for (int column = 0; column < tile.columns; ++column) {
      const SegmentPass<Job> pass = tile.pass(column);
#pragma clang loop vectorize(disable) unroll(disable)
      for (i64 p = tile.first; p < tile.first + tile.rows; ++p) {
        if (tile.moves_keys()) pass.put_key(p, pass.key(p));
        if (tile.moves_payload()) pass.put_payload(p, pass.payload(p));
      }
    }
  }
}

}  // namespace primjit::cpu
