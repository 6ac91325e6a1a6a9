// Binds calls to a shared library that a package carries. The loader is not asked to, because it
// would offer that library's symbols to the rest of the process, in place of the process's own.
#pragma once

#include <span>

namespace primjit::detail {

struct CarriedLibrary {
  /// It lies beside libprimjit or the Python extension.
  const char* file;
  /// Whether a copy that the program has linked is to serve instead.
  bool unless_loaded;
  std::span<const char* const> names;
  /// One for each name. The function of that name jumps there.
  std::span<void*> addresses;
};

/// Fills in the addresses. If the library cannot be loaded, its functions throw.
void bind(const CarriedLibrary& library) noexcept;

}  // namespace primjit::detail
