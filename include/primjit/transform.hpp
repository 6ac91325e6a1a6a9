/// @file
/// The transform primitive.
#pragma once

#include "primjit/request.hpp"

namespace primjit {

/// Computes each item on its own: `out[i] = item(i)`.
struct Transform {
  static constexpr std::string_view primitive = "transform";
  using Arguments = primjit::Arguments;

  Type type{};  ///< What `load` gives.
  PRIMJIT_EXPRESSION_MEMBERS;
  Determinism determinism = Determinism::run_to_run;
  PRIMJIT_HEADER_MEMBERS;

  PRIMJIT_FIELDS(type, PRIMJIT_COMMON_FIELDS, determinism)
};

}  // namespace primjit
