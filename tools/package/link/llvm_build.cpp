// Takes the place of runtime/compilers/llvm_build.cpp: here the module has LLVM inside it.
#include "runtime/compilers/llvm_build.hpp"

namespace primjit::detail {

LlvmBuild llvm_build() {
  return {.libraries = {}, .remedy = "a file of primjit's package is gone, so install it again"};
}

}  // namespace primjit::detail
