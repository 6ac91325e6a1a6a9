// primjit check
#include "tools/check/check.hpp"

#include <algorithm>

#include "runtime/description/argument_list.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "tools/cli/invocation.hpp"

namespace primjit::cli {

using namespace detail;

namespace {

/// A primitive that is given none of its inputs gets enough items for a few tiles.
void invent_inputs(Task& task, std::uint64_t seed) {
  if (!task.lacks_items()) return;
  for (const ArgumentSlot& slot : task.spec->arguments) {
    const auto& [name, type, info] = slot;
    if (!info->is_input() || info->optional || task.given.contains(name)) continue;
    const std::size_t count = std::clamp<std::size_t>(60'000 / task.spec->type.size(), 300, 20'000);
    task.arrays[name] = check::invent_items(type, count, info->holds != Holds::extents, ++seed);
  }
}

void print_finding(const check::Finding& finding) {
  fmt::print("{}: {}\n", finding.kind, finding.message);
  for (const auto& [file, line, text, within, called_from, party] : finding.places) {
    fmt::print("  {}{}{}\n", line == 0 ? "" : fmt::format("{}:{}: ", file, line),
               party.threads.empty() ? text : fmt::format("{}: {}", party.who(), party.action),
               within.empty() ? "" : fmt::format(", in {}", within));
    if (!party.threads.empty() && !text.empty()) fmt::print("      {}\n", text);
    if (!called_from.empty()) fmt::print("    called from {}\n", called_from);
  }
  if (!finding.device.empty())
    fmt::print("  seen on {} with seed {}\n", finding.device, finding.seed);
  fmt::print("\n");
}

Json finding_json(const check::Finding& finding) {
  Json places = Json::array();
  for (const auto& [file, line, text, within, called_from, party] : finding.places) {
    Json& place = places.emplace_back(Json::object());
    if (line != 0) place.update({{"file", file}, {"line", line}, {"text", text}});
    if (!within.empty()) place["within"] = within;
    if (!called_from.empty()) place["called_from"] = called_from;
    if (!party.threads.empty()) {
      place.update({{"block", party.block}, {"threads", party.threads}, {"action", party.action}});
    }
  }
  Json json{{"kind", finding.kind}, {"message", finding.message}, {"places", places}};
  if (!finding.device.empty()) json.update({{"device", finding.device}, {"seed", finding.seed}});
  return json;
}

}  // namespace

int check_request(const Options& options) {
  const Runtime runtime;
  Task task = task_of(options.request, runtime, "sim32");
  invent_inputs(task, options.seed);
  const Invocation invocation(task, runtime.device("sim32"));

  Engine& engine = Engine::of(runtime);
  const check::Settings settings{options.schedules, options.seed,
                                 std::chrono::duration<double>(options.timeout)};
  std::vector<check::Finding> findings =
      check::Checker(engine, task.request, settings).runs(invocation.arguments());
  // A broken law goes first: it explains results that change.
  const std::vector<check::Finding> laws =
      check::check_laws(engine, task.spec, invocation.arguments(), settings);
  findings.insert(findings.begin(), laws.begin(), laws.end());

  if (options.json) {
    Json list = Json::array();
    for (const check::Finding& finding : findings) list.push_back(finding_json(finding));
    fmt::print("{}\n", to_text({{"findings", list}}));
  } else if (findings.empty()) {
    fmt::print("no findings in {} schedules each on sim32 and sim64\n", options.schedules);
  } else {
    std::ranges::for_each(findings, print_finding);
    fmt::print("{} finding{}\n", findings.size(), findings.size() == 1 ? "" : "s");
  }
  return findings.empty() ? 0 : 1;
}

}  // namespace primjit::cli
