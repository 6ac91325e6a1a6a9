#include "runtime/core/cpp_text.hpp"

#include <algorithm>
#include <array>
#include <string>

namespace primjit::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

std::size_t length_through(std::string_view text, std::string_view end) {
  const std::size_t found = text.find(end, 2);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

std::size_t token_length(std::string_view text) {
  const char first = text[0];
  std::size_t length = 1;
  if (first == '"' || first == '\'') {
    while (length < text.size() && text[length] != first) length += text[length] == '\\' ? 2U : 1U;
    return std::min(length + 1, text.size());
  }
  if (!is_word_character(first)) return 1;
  const auto continues = [&](char c) {
    return is_word_character(c) || (is_digit(first) && (c == '.' || c == '\''));
  };
  while (length < text.size() && continues(text[length])) ++length;
  return length;
}

}  // namespace

std::vector<std::string_view> tokenize(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//")) {
      length = length_through(text, "\n");
    } else if (text.starts_with("/*")) {
      length = length_through(text, "*/");
    } else if (static_cast<unsigned char>(text[0]) > ' ') {
      length = token_length(text);
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_character);
}

bool is_keyword(std::string_view text) {
  constexpr std::string_view keywords =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t"
      " char16_t char32_t class co_await co_return co_yield compl concept const const_cast"
      " consteval constexpr constinit continue decltype default delete do double dynamic_cast else"
      " enum explicit export extern false float for friend goto if inline int long mutable"
      " namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
      " register reinterpret_cast requires return short signed sizeof static static_assert"
      " static_cast struct switch template this thread_local throw true try typedef typeid typename"
      " union unsigned using virtual void volatile wchar_t while xor xor_eq ";
  return keywords.find(std::string(" ").append(text).append(" ")) != std::string_view::npos;
}

bool mentions(std::string_view text, std::string_view name) {
  const std::vector<std::string_view> tokens = tokenize(text);
  return std::ranges::find(tokens, name) != tokens.end();
}

bool is_statements(std::string_view text) {
  const std::vector<std::string_view> tokens = tokenize(text);
  if (tokens.empty()) return false;
  constexpr std::array<std::string_view, 5> openers{"if", "for", "while", "do", "switch"};
  if (std::ranges::find(openers, tokens[0]) != openers.end()) return true;
  // Braces alone may be an initialiser.
  if (tokens[0] == "{" && mentions(text, "return")) return true;

  int depth = 0;
  for (const std::string_view& token : tokens) {
    if (token == "(" || token == "[" || token == "{") ++depth;
    if (token == ")" || token == "]" || token == "}") --depth;
    if (depth == 0 && (token == "return" || (token == ";" && &token != &tokens.back())))
      return true;
  }
  return false;
}

}  // namespace primjit::detail
