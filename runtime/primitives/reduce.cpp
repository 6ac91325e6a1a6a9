#include "primjit/reduce.hpp"

#include <algorithm>

#include "runtime/primitives/registry.hpp"

namespace primjit::detail {
namespace {

using enum Target::Family;

// 64 bytes per thread keep four 16-byte loads in flight within 32 registers.
constexpr std::array<TuningRow, 3> commutative_table{{
    {cuda, 75, 256, 64},
    {hip, 9, 256, 64},
    {hip, 10, 256, 32},
}};

// Sized so that shared memory does not limit how many blocks are resident.
constexpr std::array<TuningRow, 5> ordered_table{{
    {cuda, 75, 256, 48},
    {cuda, 90, 256, 80},
    {cuda, 120, 256, 48},
    {hip, 9, 256, 48},
    {hip, 10, 256, 48},
}};

// Bounds the scratch, and the work that the last block does alone.
constexpr std::int64_t most_blocks = 4096;

Tile tune_reduce(const Spec& spec, const Target& target) {
  if (target.family() == cpu) return cpu_tile(spec, 65536);
  return spec.commutative ? striped_tile(spec, target, commutative_table)
                          : staged_tile(spec, target, ordered_table);
}

std::int64_t reduce_slots(const Tile& tile, std::int64_t count) {
  return tile.tiles_for(count) > 1 ? std::min(tile.tiles_for(count), most_blocks) : 0;
}

void run_reduce(Launcher& launcher, const Tile& tile, std::int64_t count) {
  // Two full waves: the second lets multiprocessors that finish early take more.
  const std::int64_t blocks = std::min(reduce_slots(tile, count), 2 * launcher.resident_blocks());
  if (blocks > 1) launcher.provide_tile_states(blocks);
  launcher.launch(std::max<std::int64_t>(blocks, 1));
}

}  // namespace

constinit const Primitive reduce_primitive{.name = Reduce::primitive,
                                           .fields = fields_of<Reduce>,
                                           .folds = true,
                                           .result_per_item = false,
                                           .tables = {commutative_table, ordered_table},
                                           .tune = tune_reduce,
                                           .tile_slots = reduce_slots,
                                           .run = run_reduce};

}  // namespace primjit::detail
