// Writes the source of a user's kernel: CUDA's dialect, the user's own text, and last lines that
// pick out the kernel and record its parameters and globals.
#include "runtime/codegen/source_writer.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

void describe_globals(SourceWriter& source, const std::vector<Variable>& globals) {
  std::vector<std::string> types, addresses;
  source.line("#line 1 \"globals\"");
  for (const Variable& global : globals) {
    source.line("PJ_GLOBAL({}, {})", types.emplace_back(fmt::format("pj_Global{}", types.size())),
                global.name);
    addresses.push_back('&' + global.name);
  }
  source.line("PJ_GLOBAL_TYPES({})\nPJ_GLOBAL_ADDRESSES({})", join(types), join(addresses));
}

}  // namespace

std::string kernel_source(const KernelSpec& spec, const Target& target,
                          const Translation& translation) {
  const Target::Family family = target.family();
  SourceWriter source(spec, translation);
  source.line("#define PJ_USER_KERNEL 1");
  // The CPU's compiler turns the simulator's code into loops, or leaves it to run on fibers.
  source.include_platform(family == Target::Family::cpu ? Target::Family::sim : family);
  source.line("#include <primjit/lang/kernel.cuh>");
  if (!spec.globals.empty()) source.line("#include <primjit/lang/globals.cuh>");
  source.include_language();
  // Ahead of the user's macros, since `T` or `N` would break them.
  for (const std::string& header : translation.library) {
    if (!header.starts_with("primjit/platform/")) source.line("#include <{}>", header);
  }
  source.plain_structs();
  source.users_declarations();
  source.line("#line 1 \"name\"\nPJ_ENTRY({})", translation.entry);
  if (family == Target::Family::cpu)
    source.line("#ifdef PRIMJIT_FIBERS\nPJ_EXPORT const bool pj_wants_fibers = true;\n#endif");
  if (!spec.globals.empty()) describe_globals(source, spec.globals);
  return source.take_text();
}

}  // namespace primjit::detail
