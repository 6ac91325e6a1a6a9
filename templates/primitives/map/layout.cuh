// What the host and the kernels of this family agree on. Both compile this file.
#pragma once

namespace primjit::abi {

/// Only for the CPU.
struct TransformTuning {
  /// Whether the user's code seems to call a math function. No result depends on this.
  int calls_math;
};

struct DifferenceTuning {
  /// The tile of the main kernel, which `save_borders` needs to know too.
  int tile_items;
};

struct DifferenceStep {
  /// In place: for each border between tiles, the item that is needed across it. Else null.
  void* borders;
};

}  // namespace primjit::abi
