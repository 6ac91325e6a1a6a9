#include "runtime/user_code/translation.hpp"

#include <algorithm>

#include "runtime/user_code/bool_reads.hpp"
#include "runtime/user_code/casts.hpp"
#include "runtime/user_code/directives.hpp"
#include "runtime/user_code/includes.hpp"
#include "support/cpp_text.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

/// Our global names that CUDA sources like to declare themselves, and not always as the same type.
constexpr std::string_view contested_names =
    "i8 i64 u64 f16 bf16 c64 c128 int8_t int64_t uint64_t intptr_t uintptr_t ptrdiff_t ulong";

/// Rewrites the reads of `bool`s and the conversions of floats, in the bodies of macros too.
std::string with_defined_values(Declarations& names, std::string_view text, Target::Family family) {
  const bool saturates = family != Target::Family::cuda;
  const std::string opening = fmt::format("{0}{{{0} ", unknown_text);
  const std::string closing = fmt::format("\n{}}}", unknown_text);
  std::string rewritten;
  const char* copied = text.data();
  const Tokens tokens(text);
  for (const Macro& macro : tokens.macros()) {
    if (macro.body.find('#') != std::string_view::npos) continue;
    std::string body = with_loose_bools(names, opening + std::string(macro.body) + closing);
    // Like a macro, a parameter may stand for anything.
    std::vector<std::string> added;
    for (const std::string_view name : tokenize(macro.parameters)) {
      if (is_name(name) && names.macros.emplace(name).second) added.emplace_back(name);
    }
    if (!saturates) body = with_saturating_casts(names, body);
    for (const std::string& name : added) names.macros.erase(name);
    rewritten.append(copied, macro.body.data())
        .append(body, opening.size(), body.size() - opening.size() - closing.size());
    copied = macro.body.data() + macro.body.size();
  }
  rewritten = with_loose_bools(names, rewritten.append(copied, text.data() + text.size()));
  return saturates ? rewritten : with_saturating_casts(names, rewritten);
}

class Translator {
 public:
  Translator(Translation& result, const UserCode& code, const Target& target,
             std::span<const Header> templates)
      : result_(result), code_(code), target_(target), templates_(templates) {
    // Users' names may be anything, and hiprtc makes files of them.
    for (const auto& [name, text] : code.headers)
      paths_[name] = fmt::format("pj_header_{}.h", paths_.size());
  }

  const std::string& path_of(const std::string& header) const { return paths_.at(header); }

  /// `field` is empty for a header, which may itself be included only under a condition.
  std::string translate(std::string_view text, std::string_view field) {
    const auto line_at = [&](std::size_t offset) {
      return std::ranges::count(text.substr(0, offset), '\n') + 1;
    };
    std::vector<Edit> edits;
    for (const Directive& directive : directives_in(text)) {
      using enum Directive::Kind;
      if (directive.kind == define || directive.kind == undefine) continue;
      const auto [replacement, obstacle] = resolve(directive);
      if (directive.kind == probe) {
        const bool unknown = directive.header().empty();
        edits.push_back({directive.begin, directive.end,
                         unknown             ? "pj_has_include_needs_a_literal_name()"
                         : !obstacle.empty() ? "0"
                         : replacement == directive.header() ? directive.naming(replacement)
                                                             : "1"});
      } else if (obstacle.empty()) {
        edits.push_back({directive.begin, directive.end,
                         replacement.empty() ? "" : directive.naming(replacement)});
      } else {
        std::string message = fmt::format(
            "cannot include {}: {}",
            quote(directive.header().empty() ? directive.operand : directive.header()), obstacle);
        if (!field.empty() && !directive.conditional) {
          bad_request("error in '{}', line {}: {}{}", field, line_at(directive.begin), message,
                      obstacle == header_not_found ? describe_search(code_) : "");
        }
        std::ranges::replace_if(message, [](char c) { return c == '"' || c == '\\'; }, '/');
        edits.push_back({directive.begin, directive.end, fmt::format("#error \"{}\"", message)});
      }
    }
    // From its declaration on, and only if that is compiled, such a name means the user's type.
    for (const std::string_view name : global_types_in(text)) {
      result_.types.emplace(name);
      if (!is_listed(name, contested_names)) continue;
      result_.renamed.emplace(name);
      const auto at = static_cast<std::size_t>(name.data() - text.data());
      edits.push_back(
          {at, at, fmt::format("\n#define {0} pj_own_{0}\n#line {1}\n", name, line_at(at))});
    }
    std::string translated = apply_edits(text, std::move(edits));
    const Target::Family family = target_.family();
    if (family != Target::Family::cuda && family != Target::Family::hip) return translated;
    if (!names_) names_.emplace(code_);
    return with_defined_values(*names_, translated, family);
  }

 private:
  struct Resolution {
    /// What to include in its place, if anything.
    std::string replacement;
    /// Why it cannot be included.
    std::string obstacle{};
  };

  Resolution resolve(const Directive& directive) {
    const std::string name(directive.header());
    if (directive.kind == Directive::Kind::unsupported)
      return {"", "that directive is not supported"};
    if (name.empty()) {
      return {"",
              "a macro can name a header only if 'defines' or a single #define before it spells "
              "the name out"};
    }
    if (const auto path = paths_.find(name); path != paths_.end()) return {path->second};
    if (std::ranges::count(templates_, name, &Header::name) != 0) {
      if (directive.kind == Directive::Kind::include) result_.library.insert(name);
      return {directive.kind == Directive::Kind::include ? name : ""};
    }
    if (const auto stand_in = stand_in_for(name)) {
      if (!stand_in->empty()) result_.language.emplace(*stand_in);
      return {""};
    }
    if (name.starts_with("primjit/")) {
      std::vector<std::string_view> names;
      for (const Header& header : templates_) names.push_back(header.name);
      return {"", "the device library has no such header; " + suggest(name, names)};
    }
    const std::optional<Target::Family> family = vendor_of(name);
    if (!family) return {"", std::string(header_not_found)};
    if (*family != target_.family()) {
      return {"", fmt::format("it is {0}'s header, which serves only {0}'s targets and not {1}",
                              *family == Target::Family::cuda ? "NVIDIA" : "AMD", target_.name())};
    }
    result_.vendor.insert(name);
    return {is_built_into_hiprtc(name) ? "" : name};
  }

  Translation& result_;
  const UserCode& code_;
  const Target& target_;
  std::span<const Header> templates_;
  std::map<std::string, std::string> paths_;
  std::optional<Declarations> names_;
};

}  // namespace

std::optional<std::string_view> stand_in_for(std::string_view header) {
  if (is_listed(header, "cmath math.h")) return "cmath";
  if (is_listed(header,
                "cstdint stdint.h cinttypes inttypes.h cstddef stddef.h climits limits.h cfloat "
                "float.h cstdlib stdlib.h"))
    return "cstdint";
  if (is_listed(header,
                "cassert assert.h cstdio stdio.h cstring string.h stdbool.h cuda.h cuda_runtime.h "
                "cuda_runtime_api.h device_launch_parameters.h device_functions.h vector_types.h "
                "vector_functions.h"))
    return "";
  return std::nullopt;
}

std::optional<Target::Family> vendor_of(std::string_view header) {
  if (header.find("..") != std::string_view::npos) return std::nullopt;
  if (is_listed(header,
                "cuda/* cub/* thrust/* nv/* crt/* cooperative_groups* cuda_fp* cuda_bf16.h "
                "cuda_pipeline* cuda_awbarrier* curand* cuComplex.h mma.h math_constants.h "
                "builtin_types.h driver_types.h library_types.h"))
    return Target::Family::cuda;
  if (is_listed(header, "hip/* hipcub/* hiprand/* rocprim/* rocrand/* rocwmma/*"))
    return Target::Family::hip;
  return std::nullopt;
}

bool is_built_into_hiprtc(std::string_view header) {
  return is_listed(
      header,
      "hip/hip_runtime.h hip/hip_runtime_api.h hip/hip_common.h hip/hip_fp16.h hip/hip_bfloat16.h "
      "hip/hip_complex.h hip/hip_cooperative_groups.h hip/hip_math_constants.h "
      "hip/hip_vector_types.h hip/device_functions.h hip/math_functions.h");
}

Translation::Translation(const UserCode& code, const Target& target,
                         std::span<const Header> templates) {
  Translator translator(*this, code, target, templates);
  for (const auto& [field, text] : code.texts)
    fields.emplace(field, translator.translate(text, field));
  std::string& implied = fields["implied"];
  for (const std::string& name : code.implied_headers)
    implied += fmt::format("#include <{}>\n", translator.path_of(name));
  for (const auto& [name, text] : code.headers) {
    headers[translator.path_of(name)] =
        fmt::format("#line 1 \"{}\"\n{}\n\n", name, translator.translate(text, ""));
  }
}

}  // namespace primjit::detail
