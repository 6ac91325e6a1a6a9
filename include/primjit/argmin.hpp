/// @file
/// The argmin and argmax primitives.
#pragma once

#include "primjit/request.hpp"

namespace primjit {

/// The arguments of argmin and argmax. Of `out` and `index`, one may be left out.
struct ArgminArguments {
  Argument in{};     ///< The input, unless the request names its own.
  Argument out{};    ///< The item that was found.
  Argument index{};  ///< Its index, an `i64`; -1 if there are no items.
  Argument count{};  ///< The number of items: a host value or a one-element view.

  PRIMJIT_ARGUMENTS(in, out, index, count)
};

/// Finds the first NaN, or else the first of the least items.
struct Argmin {
  static constexpr std::string_view primitive = "argmin";
  using Arguments = ArgminArguments;

  Type type{};  ///< What is compared: an integer or a real float.
  PRIMJIT_COMMON_MEMBERS;

  PRIMJIT_FIELDS(type, PRIMJIT_COMMON_FIELDS)
};

/// Finds the first NaN, or else the first of the greatest items.
struct Argmax {
  static constexpr std::string_view primitive = "argmax";
  using Arguments = ArgminArguments;

  Type type{};  ///< As for Argmin.
  PRIMJIT_COMMON_MEMBERS;

  PRIMJIT_FIELDS(type, PRIMJIT_COMMON_FIELDS)
};

}  // namespace primjit
