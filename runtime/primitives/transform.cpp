#include "primjit/transform.hpp"

#include <algorithm>

#include "runtime/primitives/registry.hpp"

namespace primjit::detail {
namespace {

using enum Target::Family;

constexpr std::array transform_arguments{
    in_argument, ArgumentInfo{.name = "out", .role = Role::outputs, .in_place_of = "in"},
    count_argument};

// Faster memory needs more bytes in flight per multiprocessor to stay busy.
constexpr std::array<TuningRow, 3> transform_table{{
    {cuda, 75, 256, 32},
    {cuda, 90, 256, 64},
    {hip, 9, 256, 32},
}};

Tile tune_transform(const Spec& spec, const Target& target) {
  return target.family() == cpu ? cpu_tile(spec, 65536)
                                : striped_tile(spec, target, transform_table);
}

void run_transform(Launcher& launcher, const Tile& tile, const Given& given) {
  const std::int64_t tiles = tile.tiles_for(given.count());
  if (tiles > 0) launcher.launch(std::min(tiles, launcher.max_blocks()));
}

}  // namespace

constinit const Primitive transform_primitive{.name = Transform::primitive,
                                              .fields = fields_of<Transform>,
                                              .arguments = transform_arguments,
                                              .store_sees_inputs = true,
                                              .tables = {transform_table},
                                              .tune = tune_transform,
                                              .run = run_transform};

}  // namespace primjit::detail
