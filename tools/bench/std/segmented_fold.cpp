// The standard library has no segmented algorithms, so the peers run its serial ones on each
// segment, in a parallel loop.
#include <oneapi/tbb/parallel_for.h>

#include "tools/bench/std/contest.hpp"

namespace primjit::bench {
namespace {

/// Zeros and ones, few enough that no sum rounds.
std::vector<float> sparse_ones(std::size_t count) {
  return random_items<float>(count, [](auto bits) { return bits % 16 == 0; });
}

/// Calls `visit(begin, end)` for parts of the indices below `count`.
template <class Visit>
void in_parallel(std::size_t count, Visit visit, std::size_t grain = 1) {
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, count, grain),
                    [&](const auto& range) { visit(range.begin(), range.end()); });
}

template <class Visit>
void for_each_segment(const std::vector<std::int64_t>& offsets, Visit visit) {
  in_parallel(offsets.size() - 1, [&](std::size_t s, std::size_t end) {
    for (; s < end; ++s) visit(s, offsets[s], offsets[s + 1]);
  });
}

void ragged_contests(const Arena& arena, const std::string& shape, std::uint32_t longest) {
  const std::vector<float> in = sparse_ones(arena.items);
  std::mt19937 random(std::random_device{}());
  std::vector<std::int64_t> offsets{0};
  while (offsets.back() < std::ssize(in)) {
    const auto length =
        static_cast<std::int64_t>(longest == 0 ? in.size() : random() % (longest + 1));
    offsets.push_back(std::min(offsets.back() + length, std::ssize(in)));
  }
  std::vector<float> ours(in.size());
  std::vector<float> theirs(in.size());
  std::vector<std::int64_t> our_index(offsets.size());
  std::vector<std::int64_t> their_index(offsets.size());
  const float* const items = in.data();

  const auto reduce = arena.device.plan(SegmentedReduce{.type = f32});
  arena.hold({"f32 segmented_reduce, " + shape,
              [&] { reduce.run({.in = in, .out = ours, .offsets = offsets}); },
              {{"std::reduce of each, in parallel",
                [&] {
                  for_each_segment(offsets, [&](auto s, auto begin, auto end) {
                    theirs[s] = std::reduce(items + begin, items + end);
                  });
                }}},
              [&] { return ours == theirs; }});
  const auto scan = arena.device.plan(SegmentedScan{.type = f32});
  arena.hold({"f32 segmented_scan, " + shape,
              [&] { scan.run({.in = in, .out = ours, .offsets = offsets}); },
              {{"std::inclusive_scan of each, in parallel",
                [&] {
                  for_each_segment(offsets, [&](auto /*s*/, auto begin, auto end) {
                    std::inclusive_scan(items + begin, items + end, theirs.data() + begin);
                  });
                }}},
              [&] { return ours == theirs; }});
  const auto search = [&](const auto& request, const char* peer, auto find) {
    const auto plan = arena.device.plan(request);
    arena.hold({fmt::format("f32 {}, {}", request.primitive, shape),
                [&] { plan.run({.in = in, .index = our_index, .offsets = offsets}); },
                {{peer,
                  [&] {
                    for_each_segment(offsets, [&](auto s, auto begin, auto end) {
                      const std::span segment(items + begin, items + end);
                      their_index[s] = begin == end ? -1 : find(segment) - segment.begin();
                    });
                  }}},
                [&] { return our_index == their_index; }});
  };
  search(SegmentedArgmin{.type = f32}, "std::min_element of each, in parallel",
         [](auto segment) { return std::min_element(segment.begin(), segment.end()); });
  search(SegmentedArgmax{.type = f32}, "std::max_element of each, in parallel",
         [](auto segment) { return std::max_element(segment.begin(), segment.end()); });
}

/// Along the middle axis of [outer, size, stride]. The peer goes through a slab row by row.
void axis_contest(const Arena& arena, std::size_t size, std::size_t stride) {
  if (arena.items < 2 * stride) return;
  const std::size_t outer = size == 0 ? 1 : arena.items / size / stride;
  const std::string shape =
      size == 0 ? fmt::format("{} columns", stride) : fmt::format("[many, {}, {}]", size, stride);
  if (size == 0) size = arena.items / stride;
  const std::vector<float> in = sparse_ones(outer * size * stride);
  std::vector<float> ours(outer * stride);
  std::vector<float> theirs(outer * stride);
  const auto by_rows = [&](std::size_t s, std::size_t end) {
    if (stride == 1) {
      for (; s < end; ++s) theirs[s] = std::reduce(&in[s * size], &in[s * size] + size);
    }
    for (std::size_t width = 0; s < end; s += width) {
      width = std::min(end - s, stride - s % stride);
      const float* row = &in[s / stride * size * stride + s % stride];
      std::copy_n(row, width, &theirs[s]);
      for (std::size_t r = 1; r < size; ++r) {
        row += stride;
        std::transform(row, row + width, &theirs[s], &theirs[s], std::plus{});
      }
    }
  };
  const auto plan = arena.device.plan(SegmentedReduce{.type = f32});
  arena.hold(
      {"f32 segmented_reduce, " + shape,
       [&] { plan.run({.in = in, .out = ours, .segment_size = size, .segment_stride = stride}); },
       {{"a parallel loop over the results", [&] { in_parallel(theirs.size(), by_rows, 512); }}},
       [&] { return ours == theirs; }});
}

/// The peer's parts move their ends to the next head, so that it too is a single pass.
void key_scan_contest(const Arena& arena, unsigned one_in) {
  const std::vector<float> in = sparse_ones(arena.items);
  auto keys =
      random_items<std::uint32_t>(arena.items, [&](auto bits) { return bits % one_in == 0; });
  std::partial_sum(keys.begin(), keys.end(), keys.begin());
  std::vector<float> ours(in.size());
  std::vector<float> theirs(in.size());
  const auto next_head = [&](std::size_t i) {
    while (i > 0 && i < keys.size() && keys[i] == keys[i - 1]) ++i;
    return i;
  };
  const auto scan_part = [&](std::size_t begin, std::size_t end) {
    begin = next_head(begin);
    end = next_head(end);
    float total = 0;
    for (std::size_t i = begin; i < end; ++i)
      theirs[i] = total = i == begin || keys[i] != keys[i - 1] ? in[i] : total + in[i];
  };
  const auto plan = arena.device.plan(ScanByKey{.type = f32, .key_type = u32});
  arena.hold(
      {fmt::format("f32 scan_by_key, 1 in {}", one_in),
       [&] { plan.run({.keys = keys, .in = in, .out = ours}); },
       {{"a parallel loop over whole runs", [&] { in_parallel(in.size(), scan_part, 4096); }}},
       [&] { return ours == theirs; }});
}

}  // namespace

void segmented_contests(const Arena& arena) {
  ragged_contests(arena, "0 to 8 items each", 8);
  ragged_contests(arena, "0 to 200 items each", 200);
  ragged_contests(arena, "one segment", 0);
  axis_contest(arena, 0, 4);
  axis_contest(arena, 0, 4000);
  axis_contest(arena, 4, 1);
  axis_contest(arena, 16, 3);
  for (const unsigned one_in : {2U, 64U}) key_scan_contest(arena, one_in);
}

}  // namespace primjit::bench
