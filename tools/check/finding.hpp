// What `primjit check` reports.
#pragma once

#include "runtime/backends/sim/hazard.hpp"

namespace primjit::check {

/// Threads at a line of the request's text.
struct Place {
  /// A field such as `source` or `op`, or a header's name; empty if they are at no line.
  std::string file{};
  int line = 0;
  std::string text{};
  /// The line of the device library that it has called, if it has.
  std::string within{};
  /// The line of the kernel that has led here, if this is in a function of the user's.
  std::string called_from{};
  /// Without threads for a finding about an operator.
  detail::sim::Party party{};
};

struct Finding {
  std::string kind;
  std::string message;
  std::vector<Place> places{};
  /// Where it was first seen; empty for a finding about an operator.
  std::string device{};
  std::uint64_t seed = 0;
};

}  // namespace primjit::check
