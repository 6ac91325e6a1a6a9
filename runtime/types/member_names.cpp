// From the names of a struct's fields, which may be any text, to C++ identifiers.
#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "runtime/types/types.hpp"
#include "support/cpp_text.hpp"

namespace primjit::detail {
namespace {

/// Whether a character beyond ASCII is a Latin, Greek, Cyrillic, Japanese, Chinese or Korean
/// letter, which C++ takes in an identifier.
bool is_foreign_letter(char32_t code) {
  constexpr std::array<std::pair<char32_t, char32_t>, 10> letters{{{0xc0, 0xd6},
                                                                   {0xd8, 0xf6},
                                                                   {0xf8, 0x17e},
                                                                   {0x3a3, 0x3ce},
                                                                   {0x391, 0x3a1},
                                                                   {0x401, 0x45f},
                                                                   {0x3041, 0x3093},
                                                                   {0x30a1, 0x30f6},
                                                                   {0x4e00, 0x9fa5},
                                                                   {0xac00, 0xd7a3}}};
  return std::ranges::any_of(
      letters, [&](const auto& range) { return code >= range.first && code <= range.second; });
}

/// Whether the compilers or our own headers give the word a meaning that a member cannot have.
bool is_taken_by_compiler(std::string_view word) {
  constexpr std::string_view macros =
      "NULL NAN INFINITY HUGE_VAL HUGE_VALF CHAR_BIT M_E M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_LN2"
      " M_LN10 M_LOG2E M_LOG10E M_SQRT2 M_SQRT1_2 M_2_SQRTPI linux unix typeof PJ_*";
  const bool is_limit =
      (word.ends_with("_MAX") || word.ends_with("_MIN") || word.ends_with("_EPSILON")) &&
      (word.starts_with("INT") || word.starts_with("UINT") || word.starts_with("FLT_") ||
       word.starts_with("DBL_"));
  return is_keyword(word) || is_limit || is_listed(word, macros);
}

/// `name` is valid UTF-8, and not empty.
std::string identifier_for(std::string_view name) {
  std::string word = name[0] >= '0' && name[0] <= '9' ? "_" : "";
  for (std::string_view rest = name; !rest.empty();) {
    const auto lead = static_cast<unsigned char>(rest[0]);
    const auto bytes = static_cast<std::size_t>(std::max(std::countl_one(lead), 1));
    char32_t code = lead & (0x7fU >> bytes);
    for (const char next : rest.substr(1, bytes - 1))
      code = code << 6U | (static_cast<unsigned char>(next) & 0x3fU);
    const bool kept =
        bytes == 1 ? is_identifier(std::string{'_', rest[0]}) : is_foreign_letter(code);
    word += kept ? rest.substr(0, bytes) : "_";
    rest.remove_prefix(bytes);
  }
  return is_taken_by_compiler(word) ? word + '_' : word;
}

}  // namespace

std::vector<std::string> member_names(Type type) {
  std::set<std::string> taken;
  for (const Field& field : type.fields()) taken.insert(field.name);
  std::vector<std::string> members;
  for (const Field& field : type.fields()) {
    std::string member = identifier_for(field.name);
    // A field whose name is an identifier keeps it, and the others give way.
    while (member != field.name && !taken.insert(member).second) member += '_';
    members.push_back(std::move(member));
  }
  return members;
}

}  // namespace primjit::detail
