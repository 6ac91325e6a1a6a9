#include "runtime/compilers/llvm_build.hpp"

namespace primjit::detail {

LlvmBuild llvm_build() {
  return {.libraries = {PRIMJIT_CLANG_LIBRARY, PRIMJIT_LLVM_LIBRARY},
          .remedy = sizeof PRIMJIT_LLVM_LIBRARY == 1
                        ? "this primjit was built without it; configure with -DPRIMJIT_WITH_LLVM=ON"
                        : "it needs primjit's LLVM module and the Clang that it was built with, on "
                          "Debian libclang-cpp" PRIMJIT_LLVM_VERSION};
}

}  // namespace primjit::detail
