// Describes the outputs of a run from the shapes of its inputs, for the callers that make them.
#pragma once

#include "runtime/description/argument_list.hpp"

namespace primjit::detail {

using Shape = std::vector<std::int64_t>;

std::int64_t items_in(std::span<const std::int64_t> extents);

bool takes_segments(const CommonSpec& spec);
/// Whether an output of a primitive that takes segments has one item for each of them.
bool is_per_segment(const ArgumentInfo& output, const Spec& spec);

/// Is told the inputs' shapes, and gives those of the outputs. Shapes count whole items.
class OutputShapes {
 public:
  /// The arguments `segment_size` and `segment_stride` that stand for an axis.
  struct Segments {
    std::int64_t size;
    std::int64_t stride;
    std::int64_t count;
  };

  /// Throws if the shape does not go with that of an earlier input. `shape` must outlive this.
  void add_input(const ArgumentSlot& input, std::span<const std::int64_t> shape);
  /// After the last input. Throws if one has several axes and must not.
  void check_inputs(const NamedArguments& args) const;
  /// Makes the segments lie along an axis of the inputs, which may be counted from the end.
  Segments use_axis(std::int64_t axis, const CommonSpec& spec, const NamedArguments& args);

  /// `args` is settled, and needs none of the outputs. What an `ArgumentInfo::room` reads of it
  /// must be in host memory. A trimmed output has this shape until it is cut.
  Shape of(const ArgumentSlot& output, const RunArguments& args) const;
  /// Throws if the caller's array for an output has several axes, and not those of the results.
  void check_output(const ArgumentSlot& output, std::span<const std::int64_t> shape,
                    RunArguments args) const;

 private:
  /// Of the inputs with one item for each index, the first that has the most axes.
  const ArgumentSlot* items_ = nullptr;
  std::span<const std::int64_t> shape_;
  /// An input that `Holds::sorted` items and has several axes.
  const ArgumentSlot* not_flat_ = nullptr;
  std::span<const std::int64_t> not_flat_shape_;
  std::optional<std::size_t> axis_;
};

}  // namespace primjit::detail
