#include "primjit/scan.hpp"

#include <algorithm>

#include "runtime/primitives/registry.hpp"

namespace primjit::detail {
namespace {

using enum Target::Family;

// A tile waits in shared memory during look-back, so its size follows the shared memory of a
// multiprocessor: large enough that few tiles start per microsecond, small enough for five or more
// to be resident.
constexpr std::array<TuningRow, 7> scan_table{{
    {cuda, 75, 256, 48, 200},
    {cuda, 80, 256, 80, 200},
    {cuda, 86, 256, 48, 200},
    {cuda, 90, 256, 112, 250},
    {cuda, 120, 256, 48, 250},
    {hip, 9, 256, 48, 64},
    {hip, 10, 256, 80, 64},
}};

Tile tune_scan(const Spec& spec, const Target& target) {
  return target.family() == cpu ? cpu_tile(spec, 65536) : staged_tile(spec, target, scan_table);
}

std::int64_t scan_slots(const Tile& tile, std::int64_t count) {
  return tile.tiles_for(count) > 1 ? tile.tiles_for(count) : 0;
}

void run_scan(Launcher& launcher, const Tile& tile, std::int64_t count) {
  const std::int64_t tiles = tile.tiles_for(count);
  if (tiles > 1) launcher.provide_tile_states(tiles);
  // Tickets count on from launch to launch, so one scan can have more tiles than a grid has blocks.
  for (std::int64_t left = tiles; left > 0; left -= launcher.max_blocks()) {
    launcher.launch(std::min(left, launcher.max_blocks()));
  }
}

}  // namespace

constinit const Primitive scan_primitive{.name = Scan::primitive,
                                         .fields = fields_of<Scan>,
                                         .folds = true,
                                         .result_per_item = true,
                                         .tables = {scan_table},
                                         .tune = tune_scan,
                                         .tile_slots = scan_slots,
                                         .run = run_scan};

}  // namespace primjit::detail
