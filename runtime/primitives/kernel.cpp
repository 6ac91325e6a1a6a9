#include "primjit/kernel.hpp"

#include "runtime/primitives/registry.hpp"

namespace primjit::detail {

// The user's code has no tile and takes no scratch.
constinit const Primitive kernel_primitive{
    .name = Kernel::primitive,
    .fields = fields_of<Kernel>,
    .folds = false,
    .result_per_item = false,
    .tables = {},
    .tune = [](const Spec& /*spec*/, const Target& /*target*/) { return Tile{}; },
    .tile_slots = [](const Tile& /*tile*/, std::int64_t /*count*/) { return std::int64_t{0}; },
    .run = nullptr};

}  // namespace primjit::detail
