// The work of a run, from the file that `primjit-emulate --counts` appends a line to per launch.
#pragma once

#include <cstddef>
#include <string>

namespace primjit::bench {

struct Counts {
  double instructions = 0;
  /// Those read and those written.
  double sectors = 0;
  /// Launches and fills.
  int operations = 0;
  /// The kernel that read the most sectors over all of its launches, and its block size.
  std::string main_kernel{};
  int main_threads = 0;

  void add_fill(std::size_t bytes);
};

class LaunchLog {
 public:
  /// Throws if there is no such file.
  explicit LaunchLog(std::string file);

  /// Ignores the launches so far.
  void skip();
  /// Adds up the launches since the last call of either function. Throws if there are none.
  Counts take();

 private:
  std::string file_;
  std::size_t bytes_read_ = 0;
};

}  // namespace primjit::bench
