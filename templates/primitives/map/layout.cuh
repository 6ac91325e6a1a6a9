// What the host and the kernels of this family agree on. Both compile this file.
#pragma once

namespace primjit::abi {

struct DifferenceTuning {
  /// The tile of the main kernel, which `save_borders` needs to know too.
  int tile_items;
};

struct DifferenceStep {
  /// In place: for each border between tiles, the item that is needed across it. Else null.
  void* borders;
};

}  // namespace primjit::abi
