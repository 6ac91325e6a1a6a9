// Requests from keyword arguments.
#pragma once

#include "runtime/bindings/python/invocation.hpp"

namespace primjit::python {

/// Whether it is an input that is always read. Those can be given by position.
inline bool is_positional(const detail::ArgumentInfo& info) {
  return info.is_input() && !info.optional;
}

/// Adds `call`, `request`, `registry` and `positional`.
void define_functions(nb::module_& module);

}  // namespace primjit::python
