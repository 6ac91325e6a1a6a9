// A file of distinct lines, which many processes append to at once.
#pragma once

#include <set>

#include "cache/digest.hpp"
#include "support/fork.hpp"

namespace primjit::detail {

/// Thread-safe.
class Recorder {
 public:
  explicit Recorder(std::filesystem::path file) : file_(std::move(file)) {}

  /// Appends `line` unless the file has it. Throws `io`.
  void add(std::string_view line);

 private:
  std::filesystem::path file_;
  /// The file's lines up to `read_bytes_`, so that each is read once.
  std::set<Digest> known_;
  std::size_t read_bytes_ = 0;
  ForkSafe<> mutex_;
};

}  // namespace primjit::detail
