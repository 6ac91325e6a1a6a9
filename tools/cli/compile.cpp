// primjit compile
#include <unistd.h>

#include "runtime/engine/engine.hpp"
#include "runtime/launch/record_json.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/disassemble.hpp"
#include "tools/cli/kernel_threads.hpp"

namespace primjit::cli {
namespace {

using namespace detail;

void describe(const Options& options, const Binary& binary, const Target& wanted) {
  Json json{{"key", binary.key()},
            {"target", binary.target().name()},
            {"origin", name_of(binary.origin())},
            {"compiler", binary.compiler()},
            {"block_size", binary.block_size()},
            {"items_per_thread", binary.items_per_thread()},
            {"binary_bytes", binary.code().size()},
            {"kernels", binary.kernels()}};
  std::string text =
      fmt::format("{}  {}  {}  {} by {}", binary.key(), binary.target().name(),
                  name_of(binary.origin()), format_bytes(binary.code().size()), binary.compiler());
  if (binary.target().name() != wanted.name()) text += "\n  stands in for " + wanted.name();
  for (const KernelInfo& kernel : binary.kernels()) {
    std::vector<std::string> facts;
    // The tile is that of the first kernel, which does most of the work.
    if (binary.block_size() != 0 && &kernel == binary.kernels().data())
      facts.push_back(fmt::format("tile {} x {}", binary.block_size(), binary.items_per_thread()));
    if (kernel.registers != 0) facts.push_back(fmt::format("{} registers", kernel.registers));
    if (kernel.registers != 0 || binary.block_size() == 0)
      facts.push_back(fmt::format("{} B shared", kernel.shared_bytes));
    if (kernel.registers != 0) facts.push_back(fmt::format("{} B spilled", kernel.spill_bytes));
    text += fmt::format("\n  {}: {}", kernel.name, join(facts));
  }
  const std::string threads =
      report_threads(json, Engine::program_of(binary).artifact->compiled, binary.target());
  if (!threads.empty()) text += "\n  its threads " + threads;
  print_report(options, json, text);
}

}  // namespace

int compile(const Options& options) {
  const Request request = options.request.request_alone();
  const bool to_stdout = !options.emit.empty() && (options.output.empty() || options.output == "-");
  if (to_stdout && (options.json || (options.emit == "binary" && isatty(STDOUT_FILENO) != 0))) {
    throw UsageError("--emit needs -o FILE here");
  }
  const auto emit = [&](std::string_view bytes) {
    if (to_stdout) {
      fmt::print("{}", bytes);
    } else {
      write_file(options.output, bytes);
    }
  };

  const Runtime runtime;
  const Target target = targets_of(options, runtime).at(0);
  // Written before the compile, since it is most wanted when that fails.
  if (options.emit == "source")
    emit(Engine::of(runtime).job_for(request.json(), target).recipe.source);
  if (options.emit == "source" && to_stdout) return 0;

  const Binary binary = runtime.compile(request, target);
  const std::string_view code(reinterpret_cast<const char*>(binary.code().data()),
                              binary.code().size());
  if (options.emit == "binary") emit(code);
  if (options.emit == "asm") emit(disassemble(code, binary.target()));
  if (!to_stdout) describe(options, binary, target);
  return 0;
}

}  // namespace primjit::cli
