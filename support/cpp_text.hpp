// As much of C++'s lexical rules as it takes to place users' text in generated source.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace primjit::detail {

/// Identifiers, numbers and literals whole, any other character on its own; no comments.
std::vector<std::string_view> tokenize(std::string_view text);

/// Without a byte order mark, carriage returns and blanks at the end. Throws if it is not text;
/// `what` names it in the message.
std::string clean_code(std::string_view text, std::string_view what);

/// The trimmed parts that are not empty. A separator in brackets or quotes does not count.
std::vector<std::string_view> split_outside_brackets(std::string_view text, char separator);

bool is_identifier(std::string_view text);
bool is_keyword(std::string_view text);

/// Whether `name` is in `list`, where a word that ends in `*` stands for all that start with it.
bool is_listed(std::string_view name, std::string_view list);

/// Whether `name` is one of the tokens of `text`.
bool mentions(std::string_view text, std::string_view name);

}  // namespace primjit::detail
