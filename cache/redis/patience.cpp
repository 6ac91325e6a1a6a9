#include "cache/redis/patience.hpp"

#include <unistd.h>

#include <algorithm>

#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::detail {

double host_crowding() {
  std::string load;
  try {
    load = read_file("/proc/loadavg");
  } catch (const Error&) {
    return 1;
  }
  // Three averages, and then RUNNING/ALL.
  const std::vector<std::string_view> words = split(load, ' ');
  if (words.size() < 4) return 1;
  const double running = parse_number(words[3].substr(0, words[3].find('/'))).value_or(0);
  const auto cores = static_cast<double>(std::max(::sysconf(_SC_NPROCESSORS_ONLN), 1L));
  return std::clamp(running / (4 * cores), 1.0, 64.0);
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
