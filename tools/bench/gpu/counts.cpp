#include "tools/bench/gpu/counts.hpp"

#include <cmath>
#include <filesystem>
#include <map>

#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::bench {

void Counts::add_fill(std::size_t bytes) {
  sectors += std::ceil(static_cast<double>(bytes) / 32);
  ++operations;
}

LaunchLog::LaunchLog(std::string file) : file_(std::move(file)) {
  if (!std::filesystem::exists(file_))
    detail::bad_argument("--counts must name the file that primjit-emulate --counts writes to");
}

void LaunchLog::skip() { bytes_read_ = std::filesystem::file_size(file_); }

Counts LaunchLog::take() {
  const std::string lines = detail::read_file(file_).substr(bytes_read_);
  if (lines.empty()) detail::bad_argument("the emulator has counted no launch in {}", file_);
  bytes_read_ += lines.size();

  Counts counts;
  std::map<std::string, double> sectors_read;
  for (const std::string_view line : detail::split(detail::trim(lines), '\n')) {
    const detail::Json launch = detail::parse_json(line);
    const std::string kernel = launch.at("kernel");
    const double read = launch.at("sectors_read");
    counts.instructions += launch.at("instructions").get<double>();
    counts.sectors += read + launch.at("sectors_written").get<double>();
    ++counts.operations;
    sectors_read[kernel] += read;
    if (sectors_read[kernel] < sectors_read[counts.main_kernel]) continue;
    counts.main_kernel = kernel;
    counts.main_threads = launch.at("block").at(0);
  }
  return counts;
}

}  // namespace primjit::bench
