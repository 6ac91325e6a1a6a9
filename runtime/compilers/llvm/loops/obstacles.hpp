// Finds what keeps a kernel on fibers. Each function returns the reason as users read it, after
// "because", or null if it finds none. In doubt, there is a reason.
#pragma once

#include "runtime/compilers/llvm/loops/flow.hpp"

namespace primjit::detail::loops {

/// `with_hooks` is from `functions_with_hooks`.
const char* obstacle_in_calls(Module& module, const SmallPtrSetImpl<Function*>& with_hooks);

/// For a kernel that has been flattened.
const char* obstacle_in_body(Function& kernel);

}  // namespace primjit::detail::loops
