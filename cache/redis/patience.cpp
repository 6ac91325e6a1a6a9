#include "cache/redis/patience.hpp"

#include <unistd.h>

#include <algorithm>

#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

/// The number that a word of a file in `/proc` starts with; 0 if there is none.
double number_in(const char* file, std::size_t word) {
  try {
    const std::string text = read_file(file);
    const std::vector<std::string_view> words = split(text, ' ');
    if (word >= words.size()) return 0;
    return parse_number(words[word].substr(0, words[word].find('/'))).value_or(0);
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace

double host_crowding() {
  const auto cores = static_cast<double>(std::max(::sysconf(_SC_NPROCESSORS_ONLN), 1L));
  const double threads_per_core = number_in("/proc/loadavg", 3) / cores;
  // That misses a container's quota, which shows in how long the main thread has waited for a core
  // against how long it has run. Both are in nanoseconds, and a short life says little.
  const double waited_per_run =
      number_in("/proc/self/schedstat", 1) / (number_in("/proc/self/schedstat", 0) + 50e6);
  return std::clamp(std::max(threads_per_core, waited_per_run) / 4, 1.0, 64.0);
}

std::optional<std::chrono::nanoseconds> wait_for_peer(
    std::chrono::nanoseconds limit,
    const std::function<bool(std::chrono::milliseconds)>& is_ready_within) {
  using namespace std::chrono;
  constexpr milliseconds longest_slice{100};
  for (nanoseconds spent{0}; spent < limit;) {
    const milliseconds slice = std::min(ceil<milliseconds>(limit - spent), longest_slice);
    const auto start = steady_clock::now();
    const bool is_ready = is_ready_within(slice);
    const nanoseconds waited = std::min<nanoseconds>(steady_clock::now() - start, slice);
    // A prompt reply is not worth a look at the load.
    spent += waited < milliseconds(10) ? waited : ceil<nanoseconds>(waited / host_crowding());
    if (is_ready) return std::min(spent, limit);
  }
  return std::nullopt;
}

}  // namespace primjit::detail
