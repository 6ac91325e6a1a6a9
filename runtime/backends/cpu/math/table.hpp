// The math functions that CPU binaries call. Read `runtime/types/vector_math.hpp` first.
#pragma once

namespace primjit::detail {

/// Only a binary whose target has these functions may call them. On x86 they need AVX2.
extern const void* const vector_math_table[];

}  // namespace primjit::detail
