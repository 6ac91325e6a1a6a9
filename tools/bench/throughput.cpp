// Throughput, which programs of their own measure: their peers need other flags or compilers.
#include <oneapi/tbb/info.h>

#include <cmath>
#include <numeric>

#include "runtime/engine/engine.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/posix.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "tools/bench/bench.hpp"

namespace primjit::bench {
namespace {

/// The program prints a JSON object per row, "NOTE ..." for a condition of the measurement, and a
/// plain line for what it could not measure.
void take_rows(Report& report, std::vector<std::string> command,
               std::vector<std::string> environment = {}) {
  command.push_back(report.filter);
  command[0] = detail::install_prefix() / "bin" / command[0];
  detail::Finished finished =
      detail::run_to_end({command, without_deployment(std::move(environment))});
  if (finished.status != 0) {
    // The rows that it completed stand.
    finished.output.resize(finished.output.rfind('\n') + 1);
    report.failed.push_back(
        fmt::format("FAILED {}, with status {}: {}", command[0], finished.status, finished.errors));
  }
  for (const std::string_view line : detail::split(finished.output, '\n')) {
    if (line.starts_with("NOTE ")) {
      report.note(std::string(line.substr(5)));
      continue;
    }
    if (!line.starts_with('{')) {
      (line.starts_with("FAILED") ? report.failed : report.skipped).emplace_back(line);
      continue;
    }
    const detail::Json row = detail::parse_json(line);
    report.rows.push_back({row.at("measure"), row.at("unit"), row.at("ours"), row.at("peer"),
                           row.at("theirs"), row.at("further"), row.at("items")});
  }
}

std::string processor_name() {
  const std::string processors = detail::read_file("/proc/cpuinfo");
  for (const std::string_view line : detail::split(processors, '\n')) {
    if (line.starts_with("model name"))
      return std::string(detail::trim(line.substr(line.find(':') + 1)));
  }
  return "unnamed processor";
}

void note_processor(Report& report) {
  report.note(fmt::format("cpu: {}, {}, {} threads", processor_name(), Target("cpu").name(),
                          tbb::info::default_concurrency()));
}

void take_rows_from_python(Report& report, std::string_view part, std::vector<std::string> words) {
  if (std::string_view(PRIMJIT_PYTHON).empty() || !std::filesystem::exists(PRIMJIT_PYTHON)) {
    report.skipped.push_back(fmt::format("{}, which needs a build with PRIMJIT_WITH_PYTHON", part));
    return;
  }
  words.insert(words.begin(), {PRIMJIT_PYTHON, "-B"});
  const std::string package = detail::install_prefix() / "python";
  take_rows(report, std::move(words), {"PYTHONPATH=" + package + ":" PRIMJIT_TOOLS});
}

bool have_cub(Report& report, std::string_view what) {
  if (std::filesystem::exists(detail::install_prefix() / "bin/primjit-bench-gpu")) return true;
  report.skipped.push_back(
      fmt::format("{}: primjit-bench-gpu needs nvcc, and tools/dev kit builds it", what));
  return false;
}

void measure_on_gpu(Report& report, const char* mode, const std::string& what) {
  const Device device = detail::Engine::make_runtime({}, detail::ignore_deployment).device();
  if (device.target().family() != Target::Family::cuda) {
    report.skipped.push_back(what + ", which needs an NVIDIA GPU");
  } else if (have_cub(report, what)) {
    report.note(fmt::format("gpu: {}, {}", device.model(), device.target().name()));
    take_rows(report, {"primjit-bench-gpu", mode});
  }
}

}  // namespace

void measure_cpu(Report& report) {
  note_processor(report);
  take_rows_from_python(report, "cpu", {"-m", "bench.cpu"});
}

void measure_std(Report& report) {
  if (Target("cpu").name() == "x86-64-v2") {
    report.skipped.emplace_back("std: the peers are built for AVX2, which this processor lacks");
    return;
  }
  note_processor(report);
  report.note("std: built by GCC " __VERSION__);
  take_rows(report, {"primjit-bench-std"});
}

void measure_python(Report& report) {
  take_rows_from_python(report, "python", {"-m", "bench.python_peers"});
}

void measure_ranks(Report& report) {
  take_rows_from_python(report, "ranks", {"-m", "bench.ranks"});
}

void measure_gpu(Report& report) {
  const std::size_t first = report.rows.size();
  measure_on_gpu(report, "throughput", "GPU throughput");
  std::vector<double> logarithms;
  for (const Row& row : std::span(report.rows).subspan(first)) {
    if (row.peer == "CUB" && row.items == 1 << 28) logarithms.push_back(std::log(row.advantage()));
  }
  if (logarithms.empty()) return;
  const double mean =
      std::reduce(logarithms.begin(), logarithms.end()) / static_cast<double>(logarithms.size());
  report.note(
      fmt::format("gpu: against CUB at 2^28, the geometric mean is {:.3f} and the least {:.3f}",
                  std::exp(mean), std::exp(std::ranges::min(logarithms))));
}

void measure_host_cost(Report& report) { measure_on_gpu(report, "host", "the host cost of a run"); }

void measure_scratch(Report& report) {
  if (have_cub(report, "scratch")) take_rows(report, {"primjit-bench-gpu", "scratch"});
}

void measure_operations(Report& report) {
  if (have_cub(report, "operations")) take_rows(report, {"primjit-bench-gpu", "operations"});
}

void measure_counts(Report& report) {
  if (!have_cub(report, "counts")) return;
  const std::filesystem::path programs = detail::install_prefix() / "bin";
  if (!std::filesystem::exists(programs / "primjit-emulate")) {
    report.skipped.emplace_back("counts, which needs primjit-emulate");
    return;
  }
  report.note("counts: warp instructions of PTX, and sectors, are for every 32 items");
  const detail::TemporaryFolder folder;
  const std::string file = folder.path() / "counts.jsonl";
  take_rows(report, {"primjit-emulate", "--counts", file, "sm_90", programs / "primjit-bench-gpu",
                     "counts", "--counts=" + file});
}

}  // namespace primjit::bench
