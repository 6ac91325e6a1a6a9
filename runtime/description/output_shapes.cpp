#include "runtime/description/output_shapes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "runtime/description/primitive.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

/// As Python writes a tuple of several numbers.
std::string shape_text(std::span<const std::int64_t> shape) {
  return fmt::format("({})", fmt::join(shape, ", "));
}

/// How many items to make room for.
std::int64_t room_for(const ArgumentInfo& output, const RunArguments& args) {
  // An input that is too short is for the run to refuse, before outputs are sized by the count.
  const auto too_short = [&](const ArgumentSlot& slot) {
    return slot.info->is_input() && slot.info->is_per_item() && args.has(slot.name) &&
           args.length(slot.name) < args.count();
  };
  if (output.is_per_item() && std::ranges::any_of(args.spec().arguments, too_short)) return 0;
  return (output.length != nullptr ? output.length : output.room)(args);
}

}  // namespace

std::int64_t items_in(std::span<const std::int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies());
}

bool takes_segments(const CommonSpec& spec) {
  return std::ranges::count(spec.arguments, "segment_size", &ArgumentSlot::name) != 0;
}

bool is_per_segment(const ArgumentInfo& output, const Spec& spec) {
  return output.length == spec.primitive->segments;
}

void OutputShapes::add_input(const ArgumentSlot& input, std::span<const std::int64_t> shape) {
  if (input.info->holds == Holds::sorted && shape.size() > 1 && not_flat_ == nullptr) {
    not_flat_ = &input;
    not_flat_shape_ = shape;
  }
  if (!input.info->is_per_item()) return;
  // Equal counts would let a [2, 3] and a [3, 2] array pass.
  if (shape_.size() > 1 && shape.size() > 1 && !std::ranges::equal(shape_, shape)) {
    bad_argument("'{}' has the shape {} and '{}' has {}; inputs are not broadcast", items_->name,
                 shape_text(shape_), input.name, shape_text(shape));
  }
  if (items_ == nullptr || shape.size() > shape_.size()) {
    items_ = &input;
    shape_ = shape;
  }
}

void OutputShapes::check_inputs(const NamedArguments& args) const {
  if (not_flat_ == nullptr) return;
  const std::string_view excuse = not_flat_->info->flat_unless;
  if (!excuse.empty() && args.has(excuse)) return;
  bad_argument("'{}' has the shape {}, but it is one sorted sequence and must have one dimension{}",
               not_flat_->name, shape_text(not_flat_shape_),
               excuse.empty() ? "" : fmt::format(", unless '{}' is given", excuse));
}

OutputShapes::Segments OutputShapes::use_axis(std::int64_t axis, const CommonSpec& spec,
                                              const NamedArguments& args) {
  if (!takes_segments(spec))
    bad_argument("{} takes no 'axis'; only the segmented_ primitives do", spec.kind.name);
  for (const std::string_view other :
       {"offsets", "ends", "segment_size", "segment_stride", "count"}) {
    if (args.has(other)) bad_argument("'axis' does not go with '{}'", other);
  }
  if (items_ == nullptr) bad_argument("'axis' needs an input to take the shape from");
  if (axis < -std::ssize(shape_) || axis >= std::ssize(shape_))
    bad_argument("'axis' is {}, but '{}' has {} dimensions", axis, items_->name, shape_.size());
  const auto at =
      axis_.emplace(static_cast<std::size_t>(axis < 0 ? axis + std::ssize(shape_) : axis));
  const std::int64_t stride = items_in(shape_.subspan(at + 1));
  return {.size = shape_[at], .stride = stride, .count = items_in(shape_.first(at)) * stride};
}

Shape OutputShapes::of(const ArgumentSlot& output, const RunArguments& args) const {
  const ArgumentInfo& info = *output.info;
  const Spec& spec = args.spec();
  const std::int64_t room = room_for(info, args);
  if (info.length == one_in_all || (info.counts_results && room == 1)) return {};
  if (const int rows = info.rows != nullptr ? info.rows(spec) : 1; rows > 1)
    return {rows, room / rows};

  Shape shape(shape_.begin(), shape_.end());
  if (info.is_per_item()) {
    // As in NumPy, what runs along the items without an axis flattens them.
    const bool single = shape.empty() && !info.is_trimmed();
    const bool keeps = axis_ || info.elementwise || single || args.has("segment_size");
    const bool whole = items_ != nullptr && items_in(shape) == room;
    return keeps && whole ? shape : Shape{room};
  }
  if (!takes_segments(spec)) return {room};
  if (is_per_segment(info, spec)) {
    if (!axis_) return {room};
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(*axis_));
    return shape;
  }
  if (spec.primitive->extent_k == nullptr) return {room};
  const std::int64_t k = spec.primitive->extent_k(args);
  if (axis_) {
    shape[*axis_] = k;
    return shape;
  }
  const std::int64_t segments = spec.primitive->segments(args);
  const std::int64_t stride = args.size("segment_stride", 1);
  if (stride == 1) return {segments, k};
  return {segments / stride, k, stride};
}

/// Enough room is not enough: the rows of another shape would be filled across their ends.
void OutputShapes::check_output(const ArgumentSlot& output, std::span<const std::int64_t> shape,
                                RunArguments args) const {
  if (shape.size() < 2 || output.info->room != nullptr) return;
  args.settle();
  if (const Shape wanted = of(output, args);
      wanted.size() > 1 && !std::ranges::equal(shape, wanted)) {
    bad_argument("'{}' has the shape {}, and the results have {}", output.name, shape_text(shape),
                 shape_text(wanted));
  }
}

}  // namespace primjit::detail
