// Threads for work that mostly waits, such as compiles in worker processes.
#pragma once

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace primjit::detail {

/// Calls `work(0)` to `work(count - 1)`, starting them in order. `work` must not throw.
template <class Work>
void in_parallel(std::size_t count, int most_threads, Work work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(std::min(count, static_cast<std::size_t>(most_threads)));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t number = next++; number < count; number = next++) work(number);
    });
  }
}

}  // namespace primjit::detail
