// As much of C++'s lexical rules as it takes to place users' text in generated source.
#pragma once

#include <string_view>
#include <vector>

namespace primjit::detail {

/// Identifiers, numbers and literals whole, any other character on its own; no comments.
std::vector<std::string_view> tokenize(std::string_view text);

bool is_identifier(std::string_view text);
bool is_keyword(std::string_view text);

/// Whether `name` is one of the tokens of `text`.
bool mentions(std::string_view text, std::string_view name);

/// Whether `text` is a function body and not one expression, which may hold a lambda that returns.
bool is_statements(std::string_view text);

}  // namespace primjit::detail
