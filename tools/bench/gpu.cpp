// Throughput on an NVIDIA GPU, which `gpu_peers.cu` measures in a program that nvcc builds.
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"
#include "tools/bench/bench.hpp"

namespace primjit::bench {

void measure_gpu(Report& report) {
  const Device device = Runtime().device();
  if (device.target().family() != Target::Family::cuda) {
    report.skipped.emplace_back("GPU throughput, which needs an NVIDIA GPU");
    return;
  }
  if (!std::filesystem::exists(detail::install_prefix() / "bin/primjit-bench-gpu")) {
    report.skipped.emplace_back(
        "GPU throughput: primjit-bench-gpu is built only where there is nvcc");
    return;
  }
  report.context.push_back(fmt::format("gpu: {}, {}", device.model(), device.target().name()));
  const std::string output = run_program({"primjit-bench-gpu"});
  for (const std::string_view line : detail::split(output, '\n')) {
    const detail::Json row = detail::parse_json(line);
    report.rows.push_back(
        {row.at("measure"), "G items/s", row.at("ours"), row.at("peer"), row.at("theirs")});
  }
}

}  // namespace primjit::bench
