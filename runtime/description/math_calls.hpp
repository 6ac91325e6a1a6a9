// Guesses from a request's code whether its CPU kernel spends its time in math functions.
#pragma once

#include <algorithm>
#include <string_view>

#include "runtime/description/spec.hpp"
#include "runtime/types/vector_math.hpp"
#include "support/cpp_text.hpp"

namespace primjit::detail {

/// Whether the code names a function such as `exp`, `expf` or `__expf`.
inline bool calls_math(const Spec& spec) {
#define PRIMJIT_SPELLINGS(name, ...) " " #name " " #name "f __" #name "f"
  constexpr std::string_view names = PRIMJIT_VECTOR_MATH(PRIMJIT_SPELLINGS);
#undef PRIMJIT_SPELLINGS
  return std::ranges::any_of(spec.texts, [&](const auto& field) {
    return std::ranges::any_of(tokenize(field.second),
                               [&](std::string_view token) { return is_listed(token, names); });
  });
}

}  // namespace primjit::detail
