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
  int block_size = 0;        ///< Threads per block, 1 to 1024; 0 takes the tuned value.
  int items_per_thread = 0;  ///< 0 takes the tuned value.
  Arrays inputs{};           ///< Arrays read in step; by default one, `in`, of `type`.
  Arrays outputs{};          ///< Arrays that `store` writes; by default one, `out`, of `type`.
  std::vector<Variable> params{};  ///< Run-time values that every expression can see.
  std::string load{};              ///< C++ for item `i` of `n`; by default the one input.
  std::string store{};             ///< C++ that takes result `v` for index `i`.
  std::string preamble{};          ///< C++ helpers for the expressions.
  bool commutative = false;        ///< Lets a custom operator be reordered.
  Determinism determinism = Determinism::run_to_run;
  Headers headers{};                        ///< Headers in memory, for the preamble to include.
  std::vector<std::string> include_dirs{};  ///< Where other headers are looked for, in order.
  Defines defines{};                        ///< Macros.

  PRIMJIT_FIELDS(type, op, PRIMJIT_COMMON_FIELDS, commutative, determinism)
};

}  // namespace primjit
