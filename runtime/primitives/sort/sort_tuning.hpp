// The tile shapes of the sorts.
#pragma once

#include "runtime/primitives/sort/sorting.hpp"

namespace primjit::detail::sorting {

// A tile writes one run per digit, so a large tile makes for long runs and little look-back.
inline constexpr std::array<TuningRow, 4> radix_table{{
    {Target::Family::cuda, 75, 384, 76, 100},
    {Target::Family::cuda, 80, 384, 120, 100},
    {Target::Family::hip, 9, 512, 60, 64},
    {Target::Family::hip, 10, 256, 76, 64},
}};

// A tile of just over 4,096 words saves a pass where the count is a power of two.
inline constexpr std::array<TuningRow, 2> merge_table{{
    {Target::Family::cuda, 75, 256, 68},
    {Target::Family::hip, 9, 256, 68},
}};

/// How many keys, with their payload, a thread holds under this row.
int usual_items(const Spec& spec, const TuningRow& row);

/// The request's own shape, or else the largest up to the row's threads and `items` that fits. With
/// `odd`, a thread is given an odd number: in a merge it takes a run, and such runs have no bank
/// conflicts.
Tuning fitting_tuning(const Spec& spec, const Target& target, const TuningRow& row, int items,
                      bool odd, const SharedBytes& bytes);

/// How many items a CPU's block sorts. Its two buffers take 128 KiB, of its stack and of its
/// core's cache.
int cpu_tile_items(const Spec& spec);

abi::SortPayload describe_payload(const Spec& spec);

/// For sort and argsort.
Tuning sort_tuning(const Spec& spec, const Target& target);

}  // namespace primjit::detail::sorting
