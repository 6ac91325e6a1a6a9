// A progress bar on standard error, if that is a terminal.
#pragma once

#include <chrono>
#include <mutex>
#include <string_view>

namespace primjit::cli {

/// Thread-safe. The bar is erased at the end.
class Progress {
 public:
  explicit Progress(std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void advance();
  /// Prints a line above the bar.
  void say(std::string_view message);

 private:
  using Clock = std::chrono::steady_clock;

  void erase() const;
  void draw();

  std::mutex mutex_;
  bool visible_;
  std::size_t total_;
  std::size_t done_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace primjit::cli
