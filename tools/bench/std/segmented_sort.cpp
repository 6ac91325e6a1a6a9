#include "tools/bench/std/contest.hpp"

namespace primjit::bench {
namespace {

using Offsets = std::vector<std::int64_t>;

/// Segments of 1 to `most` items.
Offsets ragged_offsets(std::size_t items, std::size_t most) {
  std::mt19937_64 random(most);
  Offsets offsets{0};
  for (std::size_t at = 0; at < items;) {
    at = std::min(at + 1 + random() % most, items);
    offsets.push_back(static_cast<std::int64_t>(at));
  }
  return offsets;
}

/// The standard has no segmented algorithms, so the peers are a parallel loop over the segments.
template <class Work>
void for_each_range(const Offsets& offsets, Work work) {
  std::for_each(par, offsets.begin(), offsets.end() - 1, [&](const std::int64_t& begin) {
    work(&begin - offsets.data(), begin, (&begin)[1]);
  });
}

void hold_segmented_sorts(const Arena& arena, const std::vector<float>& in) {
  std::vector<float> ours(in.size());
  std::vector<float> theirs(in.size());
  const auto plan = arena.device.plan(SegmentedSort{.type = f32});
  for (const std::size_t most : {16U, 1000U, 200'000U}) {
    const Offsets offsets = ragged_offsets(in.size(), most);
    const auto sort = [&](std::int64_t /*segment*/, std::int64_t begin, std::int64_t end) {
      std::sort(theirs.begin() + begin, theirs.begin() + end);
    };
    arena.hold(
        {fmt::format("f32 segmented_sort, up to {} each", most),
         [&] { plan.run({.in = in, .out = ours, .offsets = offsets}); },
         {{"std::sort of each", [&] { for_each_range(offsets, sort); }, [&] { theirs = in; }}},
         [&] { return ours == theirs; }});
  }
}

void hold_segmented_argsort(const Arena& arena, const std::vector<float>& in) {
  std::vector<std::int64_t> ours(in.size());
  std::vector<std::int64_t> theirs(in.size());
  const auto plan = arena.device.plan(SegmentedArgsort{.type = f32});
  const Offsets offsets = ragged_offsets(in.size(), 1000);
  const auto sort = [&](std::int64_t /*segment*/, std::int64_t begin, std::int64_t end) {
    const float* const keys = in.data() + begin;
    std::iota(theirs.begin() + begin, theirs.begin() + end, 0);
    std::stable_sort(theirs.begin() + begin, theirs.begin() + end,
                     [&](std::int64_t a, std::int64_t b) { return keys[a] < keys[b]; });
  };
  arena.hold({"f32 segmented_argsort, up to 1000 each",
              [&] { plan.run({.in = in, .out = ours, .offsets = offsets}); },
              {{"std::stable_sort of each", [&] { for_each_range(offsets, sort); }}},
              [&] { return ours == theirs; }});
}

void hold_tops(const Arena& arena, const std::vector<float>& in) {
  const auto whole = arena.device.plan(TopK{.type = f32, .descending = true});
  for (const std::int64_t k : {100, 100'000}) {
    std::vector<float> ours(static_cast<std::size_t>(k));
    std::vector<float> theirs(ours.size());
    const auto copy = [&] {
      std::partial_sort_copy(par, in.begin(), in.end(), theirs.begin(), theirs.end(),
                             std::greater());
    };
    arena.hold({fmt::format("f32 top_k of {}", k),
                [&] { whole.run({.in = in, .out = ours, .k = k}); },
                {{"std::partial_sort_copy", copy}},
                [&] { return ours == theirs; }});
  }

  constexpr std::int64_t k = 50;
  const Offsets offsets = ragged_offsets(in.size(), 200'000);
  std::vector<float> ours((offsets.size() - 1) * k);
  std::vector<float> theirs(ours.size());
  const auto rows = arena.device.plan(SegmentedTopK{.type = f32, .descending = true});
  const auto copy = [&](std::int64_t segment, std::int64_t begin, std::int64_t end) {
    const auto to = theirs.begin() + segment * k;
    std::partial_sort_copy(in.begin() + begin, in.begin() + end, to, to + k, std::greater());
  };
  arena.hold({"f32 segmented_top_k of 50, up to 200000 each",
              [&] { rows.run({.in = in, .out = ours, .k = k, .offsets = offsets}); },
              {{"std::partial_sort_copy of each", [&] { for_each_range(offsets, copy); }}},
              [&] { return ours == theirs; }});
}

}  // namespace

void segmented_sort_contests(const Arena& arena) {
  const auto in =
      random_items<float>(arena.items, [](std::uint32_t bits) { return bits / 4e9 - 0.5; });
  hold_segmented_sorts(arena, in);
  hold_segmented_argsort(arena, in);
  hold_tops(arena, in);
}

}  // namespace primjit::bench
