/// @file
/// The scan primitive.
#pragma once

#include "primjit/request.hpp"

namespace primjit {

/// Folds every prefix: `out[i] = init op item(0) op ... op item(i)`.
struct Scan {
  static constexpr std::string_view primitive = "scan";
  using Arguments = primjit::Arguments;

  Type type{};  ///< The accumulator.
  /// `sum` (the default), `prod`, `min`, `max`, `and`, `or`, `xor`, or C++ in `a` and `b`.
  std::string op{};
  PRIMJIT_EXPRESSION_MEMBERS;
  bool commutative = false;  ///< Lets a custom operator be reordered.
  Determinism determinism = Determinism::run_to_run;
  bool exclusive = false;  ///< Leaves item `i` out of result `i`.
  bool reverse = false;    ///< Runs from the last item to the first.
  PRIMJIT_HEADER_MEMBERS;

  PRIMJIT_FIELDS(type, op, PRIMJIT_COMMON_FIELDS, commutative, determinism, exclusive, reverse)
};

}  // namespace primjit
