#include "runtime/core/signature.hpp"

#include "runtime/core/types.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

std::string in_words(const Parameter& parameter) {
  constexpr std::array kinds{"a struct", "an integer", "a floating-point number"};
  if (parameter.kind < Parameter::Kind::pointer) {
    return fmt::format("{} of size {}", kinds[static_cast<std::size_t>(parameter.kind)],
                       parameter.bytes);
  }
  if (parameter.element_bytes == 0) return "a pointer";
  return fmt::format("a pointer to items of size {}", parameter.element_bytes);
}

Parameter parameter_for(Type type) {
  using enum Parameter::Kind;
  return {static_cast<std::uint32_t>(type.size()),
          is_pointer(type)   ? pointer
          : is_integer(type) ? integer
          : is_float(type)   ? floating
                             : other,
          static_cast<std::uint32_t>(type.element().size())};
}

bool suits(const Parameter& given, const Parameter& wanted) {
  using enum Parameter::Kind;
  if (given.bytes != wanted.bytes) return false;
  // `void*` and `char*` take any memory.
  if (wanted.kind == pointer) {
    return given.kind == pointer && (wanted.element_bytes <= 1 || given.element_bytes == 0 ||
                                     given.element_bytes == wanted.element_bytes);
  }
  // A struct may wrap a number, as `__half` does.
  return given.kind == wanted.kind || (wanted.kind == other && given.kind != pointer);
}

}  // namespace

void check_parameter_count(const Spec& spec, const CompiledCode& compiled) {
  if (!compiled.has_users_kernel() || compiled.signature[0] == spec.params.size()) return;
  std::vector<std::string> wanted;
  for (const Parameter& parameter : compiled.parameters()) wanted.push_back(in_words(parameter));
  bad_request("kernel {} takes {} parameter{}, but 'params' lists {}{}{}", quote(spec.entry()),
              wanted.size(), wanted.size() == 1 ? "" : "s", spec.params.size(),
              wanted.empty() ? "" : "; it takes ", join(wanted));
}

void check_signature(const Spec& spec, const CompiledCode& compiled) {
  if (spec.params.empty()) return;
  check_parameter_count(spec, compiled);
  const std::vector<Parameter> wanted = compiled.parameters();
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    const auto& [name, type] = spec.params[k];
    if (suits(parameter_for(type), wanted[k])) continue;
    bad_request("parameter {} of kernel {} is {}, but the param {} is {}, {}", k + 1,
                quote(spec.entry()), in_words(wanted[k]), quote(name), type.name(),
                in_words(parameter_for(type)));
  }
}

}  // namespace primjit::detail
