// Transform, and for_each, which is a transform that needs no result.
#include "primjit/transform.hpp"

#include <algorithm>

#include "primjit/for_each.hpp"
#include "runtime/description/math_calls.hpp"
#include "runtime/primitives/registry.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

using enum Target::Family;

constexpr std::array transform_arguments{
    in_argument,
    ArgumentInfo{.name = "out", .role = Role::outputs, .in_place_of = "in", .elementwise = true},
    count_argument};

// Faster memory needs more bytes in flight per multiprocessor to stay busy.
constexpr std::array<TuningRow, 3> transform_table{{
    {cuda, 75, 256, 32},
    {cuda, 90, 256, 64},
    {hip, 9, 256, 32},
}};

Tuning tune_transform(const Spec& spec, const Target& target) {
  if (target.family() != cpu) return striped_tuning(spec, target, transform_table);
  // A math function takes far longer than a copy, so fewer items are worth a second thread.
  return cpu_tuning(spec, calls_math(spec) ? 16384 : 65536);
}

void run_transform(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  const std::int64_t tiles = tuning.tiles_for(args.count());
  // A block of one thread, as on the CPU, is cheaper with several tiles.
  const std::int64_t most =
      tuning.threads == 1 ? launcher.resident_blocks() : launcher.max_blocks();
  if (tiles > 0) launcher.launch(std::min(tiles, most));
}

/// A statement that reads the inputs by name has no use for `v`, and need not say what that is.
void complete_for_each(Spec& spec) {
  if (!spec.code("load").empty()) return;
  const bool one_input = spec.inputs.size() == 1;
  if (spec.type == Type{}) spec.type = one_input ? spec.inputs[0].type : u8;
  if (!one_input) spec.code("load") = "return {};";
}

void validate_for_each(const Spec& spec) {
  if (spec.code("store").empty())
    bad_request("for_each needs a 'store': the statements to run for each item");
}

}  // namespace

constinit const Primitive transform_primitive{.name = Transform::primitive,
                                              .templates = "map/transform",
                                              .fields = fields_of<Transform>,
                                              .arguments = transform_arguments,
                                              .store_sees_inputs = true,
                                              .tables = {transform_table},
                                              .tune = tune_transform,
                                              .run = run_transform};

constinit const Primitive for_each_primitive{.name = ForEach::primitive,
                                             .templates = "map/for_each",
                                             .fields = fields_of<ForEach>,
                                             .arguments = transform_arguments,
                                             .store_sees_inputs = true,
                                             .complete = complete_for_each,
                                             .validate = validate_for_each,
                                             .tables = {transform_table},
                                             .tune = tune_transform,
                                             .run = run_transform};

}  // namespace primjit::detail
