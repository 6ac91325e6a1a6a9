// How a segmented fold is cut into shares: any on the CPU, and on a GPU one by offsets.
// templates/primitives/segmented_fold/shares.cuh is the other side.
#pragma once

#include "runtime/description/primitive.hpp"

namespace primjit::detail {

bool is_segmented_scan(const Spec& spec);

/// Of the values that the kernels fold, and hand from block to block.
abi::ItemLayout segment_fold_layout(const Spec& spec);

void take_share_scratch(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                        Extent extent);
void run_in_shares(Launcher& launcher, const Tuning& tuning, const RunArguments& args);

}  // namespace primjit::detail
