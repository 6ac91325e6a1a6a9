// A compiler, as a worker process holds it. Each folder beside this file implements one.
#pragma once

#include "runtime/codegen/recipe.hpp"
#include "runtime/launch/program.hpp"

namespace primjit::detail {

class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Throws `compile_failed` with the log as its message, or `unknown_target`.
  virtual CompiledCode compile(const Recipe& recipe) = 0;
};

/// `files` are a Toolchain's. These throw `compiler_missing`.
std::unique_ptr<Compiler> open_nvrtc(std::span<const std::string> files);
std::unique_ptr<Compiler> open_hiprtc(std::span<const std::string> files);

/// The entry point of the LLVM module. The caller owns the result.
extern "C" PRIMJIT_API Compiler* primjit_open_llvm();

}  // namespace primjit::detail
