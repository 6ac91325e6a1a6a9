#include "runtime/engine/load_probe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "primjit/kernel.hpp"
#include "runtime/types/promotion.hpp"
#include "runtime/user_code/tokens.hpp"
#include "support/cpp_text.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

using Words = std::set<std::string_view>;

/// Appends the scalars in a `type` that code with these words can reach.
void add_scalars(Type type, const Words& words, std::vector<Type>& scalars) {
  type = component_of(is_pointer(type) ? type.element() : type);
  if (is_scalar(type)) scalars.push_back(type);
  const std::vector<std::string> members = member_names(type);
  for (std::size_t k = 0; k < members.size(); ++k) {
    if (words.contains(members[k])) add_scalars(type.fields()[k].type, words, scalars);
  }
}

/// The float or complex type that a word of C++ names, or `Type{}`.
Type float_named(std::string_view word) {
  const Type named = word == "double"     ? f64
                     : word == "float"    ? f32
                     : is_type_name(word) ? find_built_in_type(word)
                                          : Type{};
  return is_float(named) || is_complex(named) ? named : Type{};
}

/// Appends the float types that `load` names, itself or through the macros, functions and constants
/// that it uses.
void add_named_floats(const Spec& spec, const Words& words, std::vector<Type>& scalars) {
  const auto add = [&](std::string_view word) {
    if (const Type named = float_named(word); named != Type{}) scalars.push_back(named);
  };
  const auto scan = [&](std::string_view text) {
    const std::vector<std::string_view> tokens = tokenize(text);
    for (std::size_t k = 1; k < tokens.size(); ++k) {
      const bool is_used = is_name(tokens[k]) && words.contains(tokens[k]) &&
                           std::ranges::count(spec.inputs, tokens[k], &Variable::name) == 0 &&
                           std::ranges::count(spec.params, tokens[k], &Variable::name) == 0;
      if (is_used) add(tokens[k - 1]);
    }
  };
  std::ranges::for_each(words, add);
  scan(spec.code("preamble"));
  for (const auto& [name, text] : spec.headers) scan(text);
  for (const auto& [name, text] : spec.defines) {
    if (words.contains(std::string_view(name).substr(0, name.find('('))))
      std::ranges::for_each(tokenize(text), add);
  }
}

}  // namespace

LoadProbe::LoadProbe(const Spec& spec, std::span<const Type> others) : spec_(spec) {
  for (const Type type : others) add_candidate(type);
  for (const Variable& input : spec.inputs) add_candidate(input.type);
  for (const Variable& param : spec.params) add_candidate(param.type);
  // Any other vector must be named somewhere.
  const auto scan = [&](std::string_view text) {
    for (const std::string_view token : tokenize(text)) {
      if (token.back() >= '2' && token.back() <= '4')
        add_candidate(find_built_in_type(token.starts_with("make_") ? token.substr(5) : token));
    }
  };
  scan(spec.code("load"));
  scan(spec.code("preamble"));
  for (const auto& [name, text] : spec.headers) scan(text);
  for (const auto& [name, text] : spec.defines) scan(text);
}

void LoadProbe::add_candidate(Type type) {
  if (is_pointer(type)) type = type.element();
  if (type == Type{} || is_scalar(type) || std::ranges::count(candidates_, type) != 0) return;
  candidates_.push_back(type);
  for (const Field& field : type.fields()) add_candidate(field.type);
}

bool LoadProbe::gives_braces() const {
  const std::vector<std::string_view> tokens = tokenize(spec_.code("load"));
  if (!is_statements(spec_.code("load"))) return !tokens.empty() && tokens[0] == "{";
  for (std::size_t k = 0; k + 2 < tokens.size(); ++k) {
    if (tokens[k] == "return" && tokens[k + 1] == "{" && tokens[k + 2] != "}") return true;
  }
  return false;
}

std::string LoadProbe::request() const {
  Kernel kernel;
  kernel.name = "pj_type_of_load";
  kernel.headers = spec_.headers;
  kernel.include_dirs = spec_.include_dirs;
  kernel.defines = spec_.defines;
  // A kernel sees only the headers that it includes.
  for (const std::string& name : spec_.implied_headers)
    kernel.preamble += fmt::format("#include \"{}\"\n#line 1 \"preamble\"\n", name);
  kernel.preamble += spec_.code("preamble");

  // A struct is declared to a kernel's source by being among the params.
  kernel.params = {{"pj_scalars", untyped_pointer(true)}, {"pj_other", untyped_pointer(true)}};
  std::vector<std::string_view> names;
  std::string parameters;
  for (const Type type : candidates_) {
    names.push_back(type.name());
    if (type.kind() != Type::Kind::structure) continue;
    kernel.params.push_back({fmt::format("pj_struct{}", names.size()), Type::pointer_to(type)});
    parameters += fmt::format(", void* {}", kernel.params.back().name);
  }

  std::string members;
  for (const auto& [name, type] : spec_.params)
    members += fmt::format(" {} {};", type.name(), name);
  std::string row;
  for (const auto& [name, type] : spec_.inputs) row += fmt::format(", {} {}", type.name(), name);
  kernel.source = fmt::format(
      "#include <primjit/lang/probe.cuh>\n"
      "struct pj_Code {{ i64 n, pj_segment, pj_position;{}\n"
      "PJ_INLINE pj_AnyValue<{}> pj_load(i64 i{}) const {{{}\n#line 1 \"load\"\n{}\n;}} }};\n"
      "#line 1 \"source\"\n"
      "__global__ void pj_type_of_load(pj_Answer<pj_seen_scalars<>()>* pj_scalars, "
      "pj_Answer<pj_seen_other<{}>()>* pj_other{}) {{}}",
      members, join(names), row, is_statements(spec_.code("load")) ? "" : " return",
      spec_.code("load"), names.size(), parameters);
  return Request(kernel).json();
}

Type LoadProbe::answer(const CompiledCode& compiled, std::span<const std::string> untyped) const {
  // Bit `k` stands for `Type::Kind` number `k`, and so bit 0 for a type that we do not know.
  const std::uint32_t scalars = compiled.parameter(0).element_bytes - 1;
  if (const std::uint32_t other = compiled.parameter(1).element_bytes - 1; other != 0)
    return candidates_.at(other - 1);
  if ((scalars & 1U) != 0) return {};
  Type value;
  for (unsigned kind = 1; scalars >> kind != 0; ++kind) {
    if ((scalars >> kind & 1U) == 0) continue;
    const Type type(static_cast<Type::Kind>(kind));
    value = value == Type{} ? type : promote(value, type);
  }
  return is_float(value) || is_complex(value) ? in_precision_of_operands(value, untyped) : value;
}

/// C++ makes `in * 0.5` a `double` and NumPy does not. So as in NumPy, literals and Python's
/// numbers do not decide the precision, and all else does.
Type LoadProbe::in_precision_of_operands(Type value, std::span<const std::string> untyped) const {
  const Words words = words_of_value(Tokens(spec_.code("load")));
  std::vector<Type> scalars;
  for (const auto* variables : {&spec_.inputs, &spec_.params}) {
    for (const auto& [name, type] : *variables) {
      if (words.contains(name) && std::ranges::count(untyped, name) == 0)
        add_scalars(type, words, scalars);
    }
  }
  if (std::ranges::all_of(scalars, is_integer)) return value;
  for (const std::string_view index : {"i", "n", "pj_segment", "pj_position"}) {
    if (words.contains(index)) scalars.push_back(i64);
  }
  add_named_floats(spec_, words, scalars);

  Type precision = *std::ranges::find_if_not(scalars, is_integer);
  for (const Type scalar : scalars) precision = promote(precision, scalar);
  precision = real_part(precision);
  if (precision.size() >= real_part(value).size()) return value;
  return is_complex(value) ? c64 : precision;
}

}  // namespace primjit::detail
