#include "runtime/primitives/segments.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace primjit::detail {
namespace {

void check_offsets(const RunArguments& args) {
  if (args.has("segment_stride")) {
    bad_argument("'segment_stride' goes with 'segment_size', not with 'offsets'");
  }
  for (const std::string_view name : {"offsets", "ends"}) {
    const Argument* const argument = args.find(name);
    if (argument != nullptr && argument->kind() != Argument::Kind::view) {
      bad_argument("the input '{}' must be a view: a pointer and a count", name);
    }
  }
  const std::int64_t offsets = args.length("offsets");
  if (!args.has("ends") && offsets == 0) {
    bad_argument(
        "'offsets' is empty; without 'ends' it has one entry more than there are segments");
  }
  if (args.has("ends") && args.length("ends") != offsets) {
    bad_argument("'offsets' has {} entries and 'ends' has {}; with 'ends' each has one per segment",
                 offsets, args.length("ends"));
  }
}

void check_axis(const RunArguments& args) {
  if (args.has("ends")) bad_argument("'ends' goes with 'offsets', not with 'segment_size'");
  if (args.count_on_device()) {
    bad_argument("with 'segment_size' the 'count' decides the shape, so it must be on the host");
  }
  const std::int64_t size = args.size("segment_size");
  const std::int64_t stride = args.size("segment_stride", 1);
  if (size == 0) bad_argument("'segment_size' must be at least 1; empty segments need 'offsets'");
  if (stride == 0) bad_argument("'segment_stride' must be at least 1");
  // In two steps, since the product may overflow.
  if (args.count() % size != 0 || args.count() / size % stride != 0) {
    bad_argument("the count of {} is not a multiple of the 'segment_size' of {}{}", args.count(),
                 size, stride > 1 ? fmt::format(" times the 'segment_stride' of {}", stride) : "");
  }
}

/// Calls `visit` with a function that gives the entries of `offsets` or `ends` as a span.
template <class Visit>
void with_entries(const RunArguments& args, Visit visit) {
  const auto as = [&]<class Offset>(Offset /*tag*/) {
    visit([&](std::string_view name) {
      return std::span(static_cast<const Offset*>(args.view(name).data()), args.view(name).count());
    });
  };
  return offset_type(args.spec()) == i32 ? as(std::int32_t{}) : as(std::int64_t{});
}

template <class Offset>
void require_within(std::string_view name, std::span<const Offset> entries, std::int64_t count) {
  const auto outside =
      std::ranges::find_if(entries, [&](Offset at) { return at < 0 || at > count; });
  if (outside == entries.end()) return;
  bad_argument("{}[{}] is {}, but must be from 0 to {}, the number of items", name,
               outside - entries.begin(), *outside, count);
}

template <class Offset>
void require_disjoint(std::span<const Offset> begins, std::span<const Offset> ends) {
  std::vector<std::size_t> order;
  for (std::size_t k = 0; k < begins.size(); ++k) {
    if (begins[k] < ends[k]) order.push_back(k);
  }
  const auto begin_of = [&](std::size_t k) { return begins[k]; };
  if (!std::ranges::is_sorted(order, {}, begin_of)) std::ranges::sort(order, {}, begin_of);
  const auto overlap = std::ranges::adjacent_find(
      order, [&](std::size_t first, std::size_t next) { return ends[first] > begins[next]; });
  if (overlap == order.end()) return;
  bad_argument("segments {} and {} overlap; only a primitive with one result for each allows that",
               overlap[0], overlap[1]);
}

}  // namespace

void check_offset_values(const RunArguments& args, std::int64_t /*count*/) {
  with_entries(args, [&](auto entries) {
    const auto offsets = entries("offsets");
    const auto fall = args.has("ends") ? offsets.begin() : std::ranges::is_sorted_until(offsets);
    // The first and the last bound all offsets that ascend.
    if (fall == offsets.end() &&
        (offsets.empty() || (offsets.front() >= 0 && offsets.back() <= args.count())))
      return;
    require_within("offsets", offsets, args.count());
    if (args.has("ends")) return;
    bad_argument("'offsets' must ascend, but offsets[{}] is {} and follows {}",
                 fall - offsets.begin(), fall[0], fall[-1]);
  });
}

void check_end_values(const RunArguments& args, std::int64_t /*count*/) {
  with_entries(args, [&](auto entries) {
    require_within("ends", entries("ends"), args.count());
    if (args.spec().primitive->argument(Role::outputs)->length != one_per_segment)
      require_disjoint(entries("offsets"), entries("ends"));
  });
}

void check_segments(const RunArguments& args) {
  const bool by_offsets = args.has("offsets");
  if (by_offsets == args.has("segment_size")) {
    bad_argument("{} {}", args.spec().primitive->name,
                 by_offsets
                     ? "takes 'offsets' or 'segment_size', not both"
                     : "needs 'offsets' or 'segment_size' to tell it where the segments are");
  }
  if (by_offsets) {
    check_offsets(args);
  } else {
    check_axis(args);
  }
}

SegmentShape::SegmentShape(const RunArguments& args)
    : size(args.size("segment_size")),
      stride(args.size("segment_stride", 1)),
      has_ends(args.has("ends")),
      count(size > 0 ? args.count() / size : args.length("offsets") - (has_ends ? 0 : 1)) {}

}  // namespace primjit::detail
