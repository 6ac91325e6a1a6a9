// How a GPU's threads are given to rows and to columns;
// templates/primitives/segmented_fold/axis_team_gpu.cuh is the other side.
#pragma once

#include "runtime/description/primitive.hpp"

namespace primjit::detail {

std::string_view row_kernel(const Spec& spec);
void take_row_scratch(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                      Extent extent);
void run_rows(Launcher& launcher, const Tuning& tuning, const RunArguments& args);

std::string_view column_kernel(const Spec& spec);
void take_column_scratch(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                         Extent extent);
void run_columns(Launcher& launcher, const Tuning& tuning, const RunArguments& args);

}  // namespace primjit::detail
