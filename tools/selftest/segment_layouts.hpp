// Ways to cut items into segments, for the cases of the segmented primitives.
#pragma once

#include <algorithm>

#include "runtime/types/targets.hpp"
#include "tools/selftest/harness.hpp"

namespace primjit::conformance {

struct SegmentLayout {
  std::string name;
  std::size_t count = 0;
  std::vector<std::int64_t> offsets{};
  std::optional<std::vector<std::int64_t>> ends{};
  /// Without offsets.
  std::size_t size = 0;
  std::size_t stride = 1;
  /// Whether a run on the host refuses it.
  bool malformed = false;

  std::size_t segments() const { return size > 0 ? count / size : offsets.size() - (ends ? 0 : 1); }

  /// The indices of segment `s`.
  std::vector<std::size_t> indices(std::size_t s) const {
    if (size > 0) {
      return generate<std::size_t>(
          size, [&](std::size_t p) { return (s / stride * size + p) * stride + s % stride; });
    }
    const auto clamped = [&](std::int64_t at) {
      return static_cast<std::size_t>(
          std::clamp<std::int64_t>(at, 0, static_cast<std::int64_t>(count)));
    };
    const std::size_t begin = clamped(offsets[s]);
    const std::size_t end = std::max(clamped(ends ? (*ends)[s] : offsets[s + 1]), begin);
    return generate<std::size_t>(end - begin, [&](std::size_t p) { return begin + p; });
  }

  /// Runs the plan on these segments, with exactly the scratch that it asks for.
  void run(const Device& device, const AnyPlan& plan, std::vector<NamedArgument> arguments,
           Type offset_type = i64) const {
    std::vector<Buffer> buffers;
    const auto add = [&](std::string_view argument, const std::vector<std::int64_t>& entries) {
      buffers.push_back(offset_type == i64
                            ? device.upload(entries)
                            : device.upload(generate<std::int32_t>(
                                  entries.size(), [&](auto k) { return entries[k]; })));
      arguments.push_back({argument, buffers.back()});
    };
    if (size == 0) add("offsets", offsets);
    if (ends) add("ends", *ends);
    if (size > 0)
      arguments.insert(arguments.end(), {{"segment_size", size}, {"segment_stride", stride}});
    const Guarded scratch(device, u8, plan.scratch_bytes({.count = count, .segments = segments()}),
                          1);
    const auto call = [&] {
      plan.run_named(arguments, {scratch.view().data(), scratch.view().count()});
    };
    if (malformed) {
      expect_refusal_on_host(device, call, ends ? "" : "offsets[");
    } else {
      call();
    }
    scratch.read();
  }
};

/// Segments of `length(s)` items, with a few items in no segment on either side.
template <class Length>
SegmentLayout ragged_layout(std::string name, std::size_t segments, Length length) {
  SegmentLayout layout{std::move(name), 0, {3}};
  for (std::size_t s = 0; s < segments; ++s)
    layout.offsets.push_back(layout.offsets.back() + static_cast<std::int64_t>(length(s)));
  layout.count = static_cast<std::size_t>(layout.offsets.back()) + 2;
  return layout;
}

/// The same segments in another order, with some cut short and a few turned inside out.
inline SegmentLayout scattered_layout(Random& random, SegmentLayout layout) {
  std::vector<std::pair<std::int64_t, std::int64_t>> bounds;
  for (std::size_t s = 0; s < layout.segments(); ++s)
    bounds.emplace_back(layout.offsets[s], layout.offsets[s + 1] - (random() % 4 == 0 ? 2 : 0));
  std::ranges::shuffle(bounds, random);
  layout.name += ", scattered";
  layout.offsets = generate<std::int64_t>(bounds.size(), [&](auto s) { return bounds[s].first; });
  layout.ends = generate<std::int64_t>(bounds.size(), [&](auto s) { return bounds[s].second; });
  return layout;
}

/// Every form, in shapes that meet the edges of a `tile` of items and of a batch of segments.
inline std::vector<SegmentLayout> segment_layouts(Context& context, std::size_t tile) {
  Random& random = context.random;
  const auto mixed = [&](std::size_t s) {
    return s % 97 == 5 ? random() % (2 * tile) : s % 3 == 0 ? 0 : random() % 40;
  };
  std::vector<SegmentLayout> layouts{
      {"no segments", 5, {2}},
      {"no segments with ends", 5, {}, {{}}},
      {"no items", 0, {0, 0, 0}},
      ragged_layout("tiny", tile / 2 + 9, [&](std::size_t) { return random() % 5; }),
      ragged_layout("empty", tile / 2 + 300, [](std::size_t s) { return s == 290 ? 1 : 0; }),
      ragged_layout("huge", 1, [&](std::size_t) { return 5 * tile + 1; }),
      ragged_layout("tile edges", 7,
                    [&](std::size_t s) { return tile + s - std::min<std::size_t>(tile, 5); }),
      ragged_layout("mixed", 280, mixed),
      scattered_layout(random, ragged_layout("mixed", 280, mixed))};
  if (!detail::uses_host_memory(context.device.target()))
    layouts.push_back({"clamped", 9, {-4, 2, 2, 7, 30, 31}});
  const std::array<std::array<std::size_t, 3>, 12> shapes{{{0, 4, 3},
                                                           {1, 1, 1},
                                                           {tile / 2 + 1, 3, 1},
                                                           {2, 2 * tile + 5, 1},
                                                           {5, tile - tile / 3, 1},
                                                           {1, tile + 1, 3},
                                                           {2, tile / 16 + 2, 37},
                                                           {1, 3, tile / 2 + 7},
                                                           {tile / 20 + 1, 16, 2},
                                                           {3, 32, 40},
                                                           {7, 1, 5},
                                                           {1, 13, 600}}};
  for (const auto [outer, size, stride] : shapes) {
    layouts.push_back({.name = fmt::format("[{}, {}, {}]", outer, size, stride),
                       .count = outer * size * stride,
                       .size = size,
                       .stride = stride});
  }
  return layouts;
}

/// Overlapping segments, which only the reductions take.
inline SegmentLayout sliding_windows(std::size_t windows, std::size_t width, std::size_t hop) {
  return {fmt::format("windows of {}", width), (windows - 1) * hop + width,
          generate<std::int64_t>(windows, [&](std::size_t s) { return s * hop; }),
          generate<std::int64_t>(windows, [&](std::size_t s) { return s * hop + width; })};
}

}  // namespace primjit::conformance
