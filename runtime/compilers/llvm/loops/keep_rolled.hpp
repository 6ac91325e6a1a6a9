// Keeps LLVM from unrolling a loop in which threads wait. Each copy of the wait would start a
// region of its own, and so multiply the time to compile, while a rolled loop's counter is kept
// only once.
#pragma once

#include <llvm/Passes/PassBuilder.h>

namespace primjit::detail::loops {

void keep_waits_rolled(llvm::PassBuilder& builder);

}  // namespace primjit::detail::loops
