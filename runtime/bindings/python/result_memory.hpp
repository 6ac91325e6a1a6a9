// Memory for large NumPy results on the host.
//
// The C library returns each block of 32 MiB or more to the system when it is freed. The next call
// then waits longer for zeroed pages than for its kernel. So the latest few blocks are kept for
// reuse, marked so that the system can take their pages if it runs short.
#pragma once

#include <cstddef>

#include "runtime/bindings/python/interpreter.hpp"

namespace primjit::python {

/// While it lives, the large arrays that this thread makes with NumPy get such memory. They own it
/// as any array does. It does nothing unless one of `bytes` would be large, or if the program
/// has given NumPy an allocator of its own.
class ResultMemory {
 public:
  explicit ResultMemory(std::size_t bytes);
  ResultMemory(const ResultMemory&) = delete;
  ResultMemory& operator=(const ResultMemory&) = delete;
  ~ResultMemory();

  /// If `data` starts such a block, gives the system its pages after the first `bytes`, and returns
  /// true. It declines if `bytes` are so few that a copy of them is better.
  static bool shrink(void* data, std::size_t bytes);

 private:
  /// NumPy's allocator before.
  nb::object outer_;
};

}  // namespace primjit::python
