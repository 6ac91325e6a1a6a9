// What all segmented primitives share on the host: the arguments that describe the segments.
#pragma once

#include "runtime/description/primitive.hpp"

namespace primjit::detail {

/// For `ArgumentInfo::check_values`. Kernels clamp such values, and their results are then not
/// those that the caller meant.
void check_offset_values(const RunArguments& args, std::int64_t count);
void check_end_values(const RunArguments& args, std::int64_t count);

/// The arguments of the plain form, followed by those that `Segments` reads on the device.
template <std::size_t N>
constexpr std::array<ArgumentInfo, N + 4> with_segments(const std::array<ArgumentInfo, N>& plain) {
  std::array<ArgumentInfo, N + 4> all{};
  auto next = std::ranges::copy(plain, all.begin()).out;
  for (const std::string_view name : {"offsets", "ends"}) {
    *next++ = {.name = name,
               .role = Role::input,
               .type = offset_type,
               .length = nullptr,
               .optional = true,
               .check_values = name == "ends" ? check_end_values : check_offset_values};
  }
  for (const std::string_view name : {"segment_size", "segment_stride"}) {
    *next++ = {.name = name, .role = Role::size, .optional = true};
  }
  return all;
}

/// An `init` that leads every segment. Blocks read it at any time, so it cannot lie in an output.
inline constexpr ArgumentInfo init_of_each{.name = "init", .role = Role::scalar, .optional = true};

/// For `Primitive::check`: throws unless the run describes its segments in exactly one way.
void check_segments(const RunArguments& args);

/// The segments of a run that has passed `check_segments`.
struct SegmentShape {
  explicit SegmentShape(const RunArguments& args);

  /// Of every segment; 0 if they are given by offsets.
  std::int64_t size;
  /// Between two items of a segment.
  std::int64_t stride;
  /// Whether the segments may leave gaps and come in any order.
  bool has_ends;
  std::int64_t count;
};

/// For `Primitive::segments` and `ArgumentInfo::length`.
inline std::int64_t one_per_segment(const RunArguments& args) { return SegmentShape(args).count; }

}  // namespace primjit::detail
