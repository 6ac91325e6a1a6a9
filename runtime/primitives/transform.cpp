#include "primjit/transform.hpp"

#include <algorithm>

#include "runtime/primitives/registry.hpp"

namespace primjit::detail {
namespace {

using enum Target::Family;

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

std::int64_t transform_slots(const Tile& /*tile*/, std::int64_t /*count*/) { return 0; }

void run_transform(Launcher& launcher, const Tile& tile, std::int64_t count) {
  if (count > 0) launcher.launch(std::min(tile.tiles_for(count), launcher.max_blocks()));
}

}  // namespace

constinit const Primitive transform_primitive{.name = Transform::primitive,
                                              .fields = fields_of<Transform>,
                                              .folds = false,
                                              .result_per_item = true,
                                              .tables = {transform_table},
                                              .tune = tune_transform,
                                              .tile_slots = transform_slots,
                                              .run = run_transform};

}  // namespace primjit::detail
