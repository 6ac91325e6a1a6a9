// Telling a different result from a differently rounded one.
#pragma once

#include <optional>
#include <span>

#include "runtime/types/types.hpp"

namespace primjit::detail {

struct Magnitudes {
  long double largest = 0;
  long double squares = 0;
  bool all_finite = true;

  /// Takes in the floats of these items.
  void add(std::span<const Leaf> leaves, std::size_t item_bytes, std::string_view items);
};

/// How far floats may differ: by so many units in the last place of the larger of them, and as many
/// of `scale`, the size of the terms that they were computed from.
struct Tolerance {
  long double units = 0;
  long double scale = 0;
  /// Whether a number may have overflowed on one side alone.
  bool overflow = false;
};

/// The offset of the first leaf in which two items differ. Padding does not count, and all that
/// is not finite is alike.
std::optional<std::size_t> first_difference(std::span<const Leaf> leaves, const char* a,
                                            const char* b, Tolerance tolerance);

}  // namespace primjit::detail
