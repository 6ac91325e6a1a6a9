// How the LLVM module was linked: to a system's LLVM, with LLVM inside it, or not at all.
#pragma once

#include <string>
#include <vector>

namespace primjit::detail {

struct LlvmBuild {
  /// The shared libraries that the module needs, each ahead of those that it needs in turn.
  std::vector<std::string> libraries;
  /// What to do if the module or one of those is missing.
  const char* remedy;
};

LlvmBuild llvm_build();

}  // namespace primjit::detail
