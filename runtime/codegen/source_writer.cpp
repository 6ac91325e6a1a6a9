#include "runtime/codegen/source_writer.hpp"

#include <algorithm>

#include "runtime/codegen/host_structs.hpp"
#include "runtime/types/types.hpp"
#include "runtime/user_code/casts.hpp"
#include "runtime/user_code/intrinsics.hpp"
#include "runtime/user_code/tokens.hpp"
#include "support/cpp_text.hpp"

namespace primjit::detail {
namespace {

/// The header under `lang/` that declares `token`, or nothing. A guess too many costs a few
/// milliseconds, so any call of an unknown name counts as a math function.
std::string_view header_for(std::string_view token, bool called) {
  if (!is_identifier(token) || is_keyword(token)) return {};
  if (token.ends_with("_t") || token.starts_with("INT") || token.starts_with("UINT") ||
      token == "NULL" || token == "CHAR_BIT" || token == "uint" || token == "ushort" ||
      token == "ulong" || token.ends_with("_MAX") || token.ends_with("_MIN") ||
      token.ends_with("_EPSILON")) {
    return "cstdint";
  }
  const std::string_view name = token.starts_with("make_") ? token.substr(5) : token;
  if (is_type_name(name)) {
    const Type type = find_built_in_type(name);
    if (type.kind() == Type::Kind::vector) return "vectors";
    if (type == f16 || type == bf16) return "half";
    if (is_float8(type)) return "float8";
    if (is_time(type)) return "time";
    if (is_complex(type)) return "complex";
    if (name == token) return {};
  }
  if (token.starts_with("atomic")) return "atomics";
  if (is_listed(token,
                "__shfl __shfl_up __shfl_down __shfl_xor __ballot __ballot64 __any __all "
                "__match_any __match_all __lane_id __lanemask_* hipThreadIdx_* hipBlockIdx_* "
                "hipBlockDim_* hipGridDim_* HIP_DYNAMIC_SHARED"))
    return "hip_lanes";
  if (token == "__trap") return "trap";
  const bool math = called || token == "std" || token == "NAN" || token == "INFINITY" ||
                    token.starts_with("M_") || token.starts_with("HUGE_VAL");
  return math ? "cmath" : "";
}

std::set<std::string_view> language_headers(const CommonSpec& spec,
                                            const Translation& translation) {
  std::set<std::string_view> headers(translation.language.begin(), translation.language.end());
  bool has_16_bits = false, has_float_vectors = false;
  const auto scan = [&](std::string_view text) {
    const std::vector<std::string_view> tokens = tokenize(text);
    for (std::size_t k = 0; k < tokens.size(); ++k) {
      has_16_bits |= tokens[k].find("16") != std::string_view::npos && is_identifier(tokens[k]);
      has_16_bits |= tokens[k].find("short") != std::string_view::npos;
      headers.insert(header_for(tokens[k], k + 1 < tokens.size() && tokens[k + 1] == "("));
      headers.insert(family_of(tokens, k, !spec.entry.empty()));
      has_float_vectors |= tokens[k] == "float2" || tokens[k] == "float4";
    }
  };
  for (const auto& [name, text] : spec.texts) scan(text);
  for (const auto& [name, text] : spec.headers) scan(text);
  scan(spec.entry);
  for (const auto& [name, text] : spec.defines) scan(text);
  for (const auto& [field, type] : spec.types()) scan(type.name());
  for (const ArgumentSlot& slot : spec.arguments) scan(slot.type.name());
  for (const Variable& param : spec.params) scan(param.type.name());
  for (const Type type : spec.structs) {
    for (const Field& field : type.fields()) scan(field.type.name());
    if (!host_struct_of(type).members.empty()) headers.insert("host_members");
  }
  if (has_16_bits && headers.contains("atomics")) headers.insert("atomics16");
  if (has_float_vectors && headers.contains("atomics")) headers.insert("vector_atomics");
  headers.erase("");
  return headers;
}

/// A struct's name in its parts: `geo` and `Particle`, or nothing and `Pair<float>`.
struct ScopedName {
  explicit ScopedName(Type type) : last(type.name()) {
    const std::size_t colons = last.substr(0, last.find('<')).rfind("::");
    if (colons == std::string_view::npos) return;
    scope = last.substr(0, colons);
    last.remove_prefix(colons + 2);
  }

  std::string_view scope;
  std::string_view last;
};

/// What a struct that we define is called outside all scopes.
std::string flat_name_of(Type type) {
  std::string name(type.name());
  std::ranges::replace(name, ':', '_');
  return is_identifier(type.name()) ? name : "pj_" + name;
}

/// Whether the text seems to define a type of this name, in any scope.
bool defines_type(std::string_view text, std::string_view name) {
  const Tokens tokens(text);
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    if (tokens[k] != name) continue;
    const std::size_t body = tokens.find_end(k, "{ ; ( =");
    if (is_one_of(tokens[k + 1], "{ : final") && tokens.is_within(body + 1, "struct class union"))
      return true;
    if (tokens[k - 1] == "using" || (tokens[k - 1] == "}" && tokens[k + 1] == ";")) return true;
  }
  return false;
}

}  // namespace

void SourceWriter::include_platform(Target::Family family) {
  constexpr std::array platforms{"cuda", "hip", "sim", "cpu"};
  if (!translation_.vendor.empty()) line("#define PJ_VENDOR_HEADERS 1");
  // The templates read these, and come before the request's other defines.
  for (const char* const name : {"NDEBUG", "PRIMJIT_SORT_LANES"}) {
    if (const auto given = common_.defines.find(name); given != common_.defines.end())
      line("#define {} {}", name, given->second);
  }
  line("#include <primjit/platform/{}.cuh>", platforms[static_cast<std::size_t>(family)]);
}

void SourceWriter::include_language() {
  if (!translation_.vendor.empty()) line("#include <primjit/lang/vendor.cuh>");
  for (const std::string_view header : language_headers(common_, translation_))
    line("#include <primjit/lang/{}.cuh>", header);
}

void SourceWriter::plain_structs() {
  for (const Type type : common_.structs) {
    if (is_identifier(type.name()) || is_users(type)) continue;
    const auto [scope, last] = ScopedName(type);
    line("struct {};", flat_name_of(type));
    if (std::ranges::count(common_.structs, scope, &Type::name) == 0)
      line("namespace {} {{ using {} = ::{}; }}", scope, last, flat_name_of(type));
    short_name(type, flat_name_of(type));
  }
  for (const Type type : common_.structs) {
    if (!needs_users_text(type)) structure(type);
  }
}

void SourceWriter::users_declarations() {
  text_ += translation_.fields.at("defines");
  text_ += translation_.fields.at("implied");
  for (const std::string_view field : {"preamble", "source"}) {
    if (!common_.texts.at(field).empty()) users_text(field, "");
  }
  for (const Type type : common_.structs) {
    if (needs_users_text(type)) structure(type);
    if (is_users(type) && !is_extern(type)) short_name(type, type.name());
  }
}

void SourceWriter::short_name(Type type, std::string_view meaning) {
  const auto [scope, last] = ScopedName(type);
  if (scope.empty() || !is_identifier(last) || is_type_name(last) ||
      translation_.types.contains(last))
    return;
  const auto is_namesake = [name = last](Type other) { return ScopedName(other).last == name; };
  const auto uses_it = [name = last](const auto& field) { return mentions(field.second, name); };
  if (std::ranges::count_if(common_.structs, is_namesake) == 1 &&
      std::ranges::any_of(common_.texts, uses_it))
    line("using {} = ::{};", last, meaning);
}

void SourceWriter::users_text(std::string_view field, std::string_view closing,
                              std::string_view integer) {
  const std::string& text = translation_.fields.find(field)->second;
  line("#line 1 \"{}\"\n{}\n{}", field,
       integer.empty() ? text : with_saturating_results(text, integer), closing);
  resume_lines();
}

void SourceWriter::resume_lines() {
  line("#line {} \"{}\"", std::ranges::count(text_, '\n') + 2, source_name);
}

void SourceWriter::assert_offset(std::string_view type, std::string_view member,
                                 std::size_t offset) {
  line("static_assert(PJ_OFFSET_OF({}, {}) == {});", type, member, offset);
}

bool SourceWriter::is_users(Type type) const {
  if (translation_.types.contains(type.name())) return true;
  // We cannot define an instance of a template.
  if (is_extern(type) || type.name().find('<') != std::string_view::npos) return true;
  const auto defines_it = [&](const auto& named) {
    return defines_type(named.second, ScopedName(type).last);
  };
  return !is_identifier(type.name()) && (std::ranges::any_of(common_.headers, defines_it) ||
                                         std::ranges::any_of(common_.texts, defines_it));
}

bool SourceWriter::needs_users_text(Type type) const {
  return type.kind() == Type::Kind::structure &&
         (is_users(type) || std::ranges::any_of(type.fields(), [&](const Field& field) {
            return needs_users_text(field.type);
          }));
}

void SourceWriter::structure(Type type) {
  const std::string_view name = type.name();
  const std::vector<std::string> members = member_names(type);
  const auto member = [&](const Field& field) -> const std::string& {
    return members[static_cast<std::size_t>(&field - type.fields().data())];
  };
  if (is_users(type)) {
    // A failed assertion is then an error in the field `type`, with a message of ours.
    line("#line 1 \"type\"");
    line(
        R"(static_assert(sizeof({0}) == {1}, "the request gives {0} a size of {1} bytes, and its definition has another");)",
        name, type.size());
    line(
        R"(static_assert(alignof({0}) == {1}, "the request gives {0} an alignment of {1}, and its definition has another");)",
        name, type.alignment());
    for (const Field& field : type.fields()) {
      line(
          R"(static_assert(PJ_OFFSET_OF({0}, {1}) == {2} && sizeof({0}::{1}) == {3}, "the request gives {0} a field {1} of {3} bytes at offset {2}, and its definition differs");)",
          name, member(field), field.offset.value_or(0),
          field.type.size() * std::max<std::size_t>(field.count, 1));
    }
    resume_lines();
    return;
  }
  line("\nstruct alignas({}) {} {{", type.alignment(), flat_name_of(type));
  for (const Type inner : common_.structs) {
    if (const auto [scope, last] = ScopedName(inner); scope == name)
      line("  using {} = ::{};", last, flat_name_of(inner));
  }
  for (const Field& field : type.fields()) {
    // A member may be named like a type, as in `f32 f16;`, and would then hide that.
    const bool hidden = std::ranges::count(members, field.type.name()) != 0;
    const std::string item =
        (hidden ? "::" : "") +
        (is_users(field.type) ? std::string(field.type.name()) : flat_name_of(field.type));
    if (const std::string whole = host_member_type(type, field, item); !whole.empty()) {
      line("  {} {};", whole, member(field));
    } else {
      line("  {} {}{};", item, member(field),
           field.count == 0 ? "" : fmt::format("[{}]", field.count));
    }
  }
  text_ += host_constructors(common_, type, flat_name_of(type));
  line("}};\nstatic_assert(sizeof({}) == {});", flat_name_of(type), type.size());
  for (const Field& field : type.fields()) {
    assert_offset(flat_name_of(type), member(field), field.offset.value_or(0));
  }
}

}  // namespace primjit::detail
