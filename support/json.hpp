// JSON, read with the limits and checks that text from users needs.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string_view>

namespace primjit::detail {

using Json = nlohmann::json;

inline constexpr int max_json_depth = 64;

/// Allows comments. Throws `invalid_request` for bad syntax, a repeated key or too much nesting.
Json parse_json(std::string_view text);

/// Throws unless `value` is an object whose keys are all `known`. `what` names it in messages.
void require_object(const Json& value, std::string_view what,
                    std::span<const std::string_view> known);

// These take a value in quotes too, and throw `invalid_request` for anything else.
std::string as_text(const Json& value, std::string_view what);
std::int64_t as_integer(const Json& value, std::string_view what, std::int64_t least,
                        std::int64_t most);
bool as_flag(const Json& value, std::string_view what);

/// Like `dump`, but bytes that are not UTF-8 are replaced and not an error.
std::string to_text(const Json& value, int indent = -1);

}  // namespace primjit::detail
