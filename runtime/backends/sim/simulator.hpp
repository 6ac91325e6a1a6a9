// Controls and observations of the simulator, for the self-test.
#pragma once

#include <cstdint>
#include <string_view>

namespace primjit::detail::sim {

/// Makes the schedules of the launches that follow a function of `seed`. Each process starts from
/// `PRIMJIT_SIM_SEED`, or from 1.
void reseed(std::uint64_t seed);

/// How often the process's kernels have passed `PJ_REACHED(path)`.
std::uint64_t times_reached(std::string_view path);

}  // namespace primjit::detail::sim
