// Hits: a new process's first from the store, and one from memory.
#include "primjit/primjit.hpp"
#include "runtime/api/engine.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tools/bench/bench.hpp"

namespace primjit::bench {

using namespace detail;

void measure_cache(Report& report) {
  const TemporaryFolder folder;
  const Reduce request{.type = f32, .op = "max", .block_size = 256};
  std::string target = "sm_90";
  std::string key;
  {
    // Closed again before the probes, so that each is the store's only user.
    const Runtime runtime({.cache_dir = folder.path()});
    if (!Engine::of(runtime).toolchain(CompilerKind::nvrtc).found()) target = "cpu";
    key = runtime.compile(request, Target(target)).key();
  }

  double peak_bytes = 0;
  const auto probe = [&](std::vector<std::string> arguments) {
    const std::string output =
        run_program(std::move(arguments), {"PRIMJIT_CACHE_DIR=" + folder.path().string()});
    const std::vector<std::string_view> figures = split(output, ' ');
    peak_bytes = std::max(peak_bytes, parse_number(figures.at(1)).value_or(0));
    return parse_number(figures.at(0)).value_or(0);
  };
  const std::vector<double> first = medians(
      101,
      {[&] { return probe({"primjit-bench-probe", "primjit", target, Request(request).json()}); },
       [&] {
         return probe({"primjit-bench-probe", "sqlite", folder.path() / "store-1.sqlite", key});
       }});
  report.rows.push_back({"First binary in a new process, " + target + ", from the store", "us",
                         first[0], "SQLite open and read", first[1]});
  report.rows.push_back({"Peak memory of that process", "MB", peak_bytes / 1e6});

  const Device device = Runtime({.cache_dir = folder.path()}).device();
  device.plan(request);
  constexpr int calls = 200000;
  const auto plan_again = [&] {
    for (int call = 0; call < calls; ++call) device.plan(request);
  };
  report.rows.push_back({"Memory hit, request struct to plan, " + device.name(), "ns",
                         medians(11, {[&] { return seconds_of(plan_again); }})[0] * 1e9 / calls});
}

}  // namespace primjit::bench
