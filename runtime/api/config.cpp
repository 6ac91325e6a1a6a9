#include "runtime/api/config.hpp"

#include <sched.h>

#include <array>
#include <cmath>
#include <cstdio>

#include "support/fail.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

std::string default_cache_dir() {
  if (std::string chosen = environment("PRIMJIT_CACHE_DIR"); !chosen.empty()) return chosen;
  // The XDG specification has relative paths ignored.
  if (const std::string cache = environment("XDG_CACHE_HOME"); cache.starts_with('/')) {
    return cache + "/primjit";
  }
  const std::string home = environment("HOME");
  return home.starts_with('/') ? home + "/.cache/primjit" : "";
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::chrono::milliseconds default_timeout() {
  const std::string text = environment("PRIMJIT_COMPILE_TIMEOUT");
  const double seconds = text.empty() ? 120 : parse_number(text).value_or(0);
  if (seconds <= 0 || seconds > 1e6) {
    bad_argument("PRIMJIT_COMPILE_TIMEOUT must be a positive number of seconds, not {}",
                 quote(text));
  }
  return std::chrono::milliseconds(std::llround(std::ceil(seconds * 1000)));
}

std::uint64_t size_from(const char* variable, std::uint64_t otherwise) {
  const std::string text = environment(variable);
  const std::uint64_t bytes = text.empty() ? otherwise : parse_bytes(text).value_or(0);
  if (bytes == 0)
    bad_argument("{} must be a size such as 512M or 4G, not {}", variable, quote(text));
  return bytes;
}

std::function<void(LogLevel, std::string_view)> default_log() {
  const std::string level = lower_case(trim(environment("PRIMJIT_LOG")));
  const bool off = level == "off" || level == "0";
  const bool info = level == "info" || level == "debug" || level == "1";
  if (!off && !info && !level.empty() && level != "warning") {
    bad_argument("PRIMJIT_LOG must be off, warning or info, not {}", quote(level));
  }
  return [off, info](LogLevel severity, std::string_view message) {
    if (off || (severity == LogLevel::info && !info)) return;
    const std::string line =
        fmt::format("primjit: {}{}\n", severity == LogLevel::warning ? "warning: " : "", message);
    static_cast<void>(std::fputs(line.c_str(), stderr));
  };
}

}  // namespace

Config resolve(Config config) {
  if (config.max_workers < 0 || config.compile_timeout.count() < 0) {
    bad_argument("max_workers and compile_timeout cannot be negative");
  }
  if (config.cache_dir.empty()) config.cache_dir = default_cache_dir();
  // The application may change its working directory later.
  if (!config.cache_dir.empty()) config.cache_dir = std::filesystem::absolute(config.cache_dir);
  if (config.nvrtc.empty()) config.nvrtc = environment("PRIMJIT_NVRTC");
  if (config.hiprtc.empty()) config.hiprtc = environment("PRIMJIT_HIPRTC");
  if (config.max_workers == 0) config.max_workers = usable_cores();
  if (config.compile_timeout.count() == 0) config.compile_timeout = default_timeout();
  if (config.compile_memory == 0) {
    config.compile_memory = size_from("PRIMJIT_COMPILE_MEMORY", std::uint64_t{4} << 30);
  }
  if (!config.log) config.log = default_log();
  return config;
}

}  // namespace primjit::detail
