// Checks of the indices and lengths in a run's inputs, which the host makes on one thread. Item by
// item, they would take longer than the run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace primjit::detail {

/// So many numbers are checked together, by a loop that vectorises.
inline constexpr std::size_t check_batch = 32;

/// Returns the position of the first number that is not from 0 to `last`, or else their count.
template <class Integer>
std::size_t first_outside(std::span<const Integer> numbers, std::int64_t last) {
  // Its sign bit is set if the number is outside.
  const auto outside = [last](Integer number) {
    const auto bits = static_cast<std::uint64_t>(+number);
    return bits | (static_cast<std::uint64_t>(last) - bits);
  };
  std::size_t at = 0;
  for (; at + check_batch <= numbers.size(); at += check_batch) {
    // The hardware's own prefetcher stops at every page.
    const std::size_t ahead = std::min(at + 4096 / sizeof(Integer), numbers.size() - check_batch);
    for (std::size_t k = 0; k < check_batch; k += 64 / sizeof(Integer))
      __builtin_prefetch(&numbers[ahead + k]);
    std::uint64_t any = 0;
    for (std::size_t k = 0; k < check_batch; ++k) any |= outside(numbers[at + k]);
    if (any >> 63 != 0) break;
  }
  while (at < numbers.size() && outside(numbers[at]) >> 63 == 0) ++at;
  return at;
}

}  // namespace primjit::detail
