/// @file
/// The reduce primitive.
#pragma once

#include "primjit/request.hpp"

namespace primjit {

/// Folds all items into one: `out[0] = init op item(0) op ... op item(n - 1)`.
struct Reduce {
  static constexpr std::string_view primitive = "reduce";
  using Arguments = primjit::Arguments;

  Type type{};  ///< The accumulator.
  /// `sum` (the default), `prod`, `min`, `max`, `and`, `or`, `xor`, or C++ in `a` and `b`.
  std::string op{};
  PRIMJIT_EXPRESSION_MEMBERS;
  bool commutative = false;  ///< Lets a custom operator be reordered.
  Determinism determinism = Determinism::run_to_run;
  PRIMJIT_HEADER_MEMBERS;

  PRIMJIT_FIELDS(type, op, PRIMJIT_COMMON_FIELDS, commutative, determinism)
};

}  // namespace primjit
