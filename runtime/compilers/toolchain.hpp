// Finds the installed compilers without loading them.
#pragma once

#include <filesystem>
#include <vector>

#include "primjit/runtime.hpp"

namespace primjit::detail {

enum class CompilerKind { nvrtc, hiprtc, llvm };

CompilerKind compiler_for(const Target& target);
std::string_view name_of(CompilerKind kind);

struct Toolchain {
  CompilerKind kind;
  /// What the worker loads, and then the other files that make up the compiler. Empty if it is
  /// not installed.
  std::vector<std::filesystem::path> files{};
  /// Every path that was looked at, in order.
  std::vector<std::string> tried{};
  /// Those of them that are there.
  std::vector<std::filesystem::path> installed{};

  bool found() const { return !files.empty(); }
  /// What was tried and how to get it.
  std::string explain_missing() const;
  /// Which of a vendor's compilers this is, and how to take another.
  std::string explain_choice() const;
};

Toolchain locate(CompilerKind kind, const Config& config);

/// Where the worker program is expected.
std::filesystem::path worker_program();

}  // namespace primjit::detail
