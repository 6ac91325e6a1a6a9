// Small helpers for what people type and read.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace primjit::detail {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
/// The trimmed parts that are not empty.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string_view> parts, std::string_view separator = ", ");
std::string join(std::span<const std::string> parts, std::string_view separator = ", ");

/// At most so many bytes of `text`, and then an ellipsis.
std::string abridged(std::string_view text, std::size_t most);
/// Line `number` of `text`, counted from 1, or else its last; and the number of the line given.
std::pair<std::int64_t, std::string_view> line_of(std::string_view text, std::int64_t number);

/// `text` in quotes, cut short if it is long.
std::string quote(std::string_view text);

/// "did you mean 'x'?" if one of `known` is close to `word`, else "expected one of: ...".
std::string suggest(std::string_view word, std::span<const std::string_view> known);

/// Nothing unless all of `text` is a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// Nothing unless all of `text` is a finite number.
std::optional<double> parse_number(std::string_view text);
/// A number of bytes such as `4096`, `512M` or `1.5 GiB`; the units are powers of 1024.
std::optional<std::uint64_t> parse_bytes(std::string_view text);
std::string format_bytes(std::uint64_t bytes);

}  // namespace primjit::detail
