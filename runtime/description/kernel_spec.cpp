#include "runtime/description/kernel_spec.hpp"

#include <algorithm>

#include "primjit/kernel.hpp"
#include "runtime/description/argument_list.hpp"
#include "runtime/user_code/compile_error.hpp"
#include "runtime/user_code/flags.hpp"
#include "runtime/user_code/includes.hpp"
#include "runtime/user_code/kernel_params.hpp"
#include "support/cpp_text.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

constexpr std::array launch_arguments{
    ArgumentInfo{.name = "grid", .role = Role::dimensions, .optional = true},
    ArgumentInfo{.name = "block", .role = Role::dimensions, .optional = true},
    ArgumentInfo{.name = "shared_bytes", .role = Role::size, .optional = true},
    ArgumentInfo{.name = "cooperative", .role = Role::scalar, .optional = true, .host_only = true}};

}  // namespace

constinit const RequestKind kernel_kind{Kernel::primitive, fields_of<Kernel>, launch_arguments,
                                        nullptr};

KernelSpec::KernelSpec(const nlohmann::json& request) {
  kind = kernel_kind;
  FieldList accepted = kind.fields();
  // Only JSON has this field. It is for languages whose numbers have no width.
  accepted.push_back(&field_named("untyped_params"));
  read(request, kind.name, accepted);
  entry = word("name");
  if (!list("template_args").empty()) entry += fmt::format("<{}>", join(list("template_args")));

  absorb_flags(*this);
  gather_headers(*this);
  validate();
  param_places = place_params(*this);
  list_arguments(
      [](const ArgumentInfo& info) { return info.role == Role::scalar ? boolean : i64; });
  identify({"inputs", "outputs"});
}

void KernelSpec::validate() {
  check_defines();
  if (code("source").empty()) bad_request("a kernel needs a 'source'");
  if (word("name").empty()) {
    bad_request("a kernel needs a 'name'; {}", describe_kernels(*this));
  }
  if (entry.find('\n') != std::string::npos) {
    bad_request("a kernel's 'name' and 'template_args' cannot have line breaks");
  }
  if (params.size() > max_kernel_params) {
    bad_request("the kernel has {} params; the limit is {}", params.size(), max_kernel_params);
  }
  // These names label arguments, and never reach the compiler.
  std::set<std::string_view> taken;
  for (const auto& [name, passed] : params) {
    if (!is_identifier(name)) {
      bad_request("a param cannot be named {}: that is not a C++ identifier", quote(name));
    }
    if (std::ranges::count(launch_arguments, name, &ArgumentInfo::name) != 0) {
      bad_request(
          "a param cannot be named {}: that name is reserved; it need not be the name in the "
          "source",
          quote(name));
    }
    if (!taken.insert(name).second) bad_request("duplicate name {} among the params", quote(name));
    if (passed == Type{}) bad_request("the param {} has no type", quote(name));
    collect_structs(passed);
  }
  for (const std::string& name : list("untyped_params")) {
    const auto param = std::ranges::find(params, name, &Variable::name);
    if (param == params.end() || (param->type != i64 && param->type != f64))
      bad_request("{} in 'untyped_params' is not a param of type i64 or f64", quote(name));
  }
}

}  // namespace primjit::detail
