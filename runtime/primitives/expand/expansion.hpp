// The host's part in a load-balanced search; see templates/primitives/expand/expansion.cuh.
#pragma once

#include "runtime/description/primitive.hpp"

namespace primjit::detail {

// The bytes are those of the runs' 64-bit ends. An odd number of them has no bank conflicts.
inline constexpr std::array<TuningRow, 2> expansion_table{{
    {Target::Family::cuda, 75, 256, 56, 200},
    {Target::Family::hip, 9, 256, 56, 64},
}};

/// Its kernels are one named after the primitive, and `measure_runs`.
Tuning expansion_tuning(const Spec& spec, const Target& target, int store_items);

/// The ticket and a word per tile. Even a single tile hands its total to the second kernel.
ScratchArray take_tile_totals(ScratchLayout& scratch, const Spec& spec, std::int64_t tiles);

/// Launches both kernels, the second for at most `room` outputs.
void launch_expansion(Launcher& launcher, const Tuning& tuning, const RunArguments& args,
                      std::int64_t room);

/// An array with a length or the like for each run.
constexpr ArgumentInfo words_argument(std::string_view name,
                                      decltype(ArgumentInfo::check_values) check_values) {
  return {.name = name,
          .role = Role::input,
          .type = index_type,
          .either_sign = true,
          .check_values = check_values,
          .holds = Holds::extents};
}

/// The first words of such an array, which must be in host memory.
std::span<const std::int64_t> words_on_host(const RunArguments& args, std::string_view name,
                                            std::int64_t count);

/// Throws if one of the first `count` lengths is negative.
void require_lengths(const RunArguments& args, std::string_view name, std::int64_t count);

}  // namespace primjit::detail
