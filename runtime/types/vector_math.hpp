// What the compiler and the CPU's executor agree on about the math functions that a binary calls.
//
// The runtime has each function for whole vector registers only. A binary pads or splits its
// operands to those, so an item gets the same bits wherever it stands in a loop.
#pragma once

#include <string_view>

// A function's name in <cmath>, its number of operands, and the type in which its `f32` form takes
// and returns them. Binaries know a function by its place in this list, so any change to the list
// must raise `PJ_PASSES_VERSION`.
// clang-format off
#define PRIMJIT_VECTOR_MATH(X)                                                        \
  X(exp, 1, f32)   X(exp2, 1, f32)  X(expm1, 1, f32) X(erf, 1, f32)   X(pow, 2, f64)  \
  X(log, 1, f32)   X(log2, 1, f32)  X(log10, 1, f32) X(log1p, 1, f32) X(cbrt, 1, f32) \
  X(sin, 1, f64)   X(cos, 1, f64)   X(tan, 1, f64)   X(hypot, 2, f32)                 \
  X(asin, 1, f32)  X(acos, 1, f32)  X(atan, 1, f64)  X(atan2, 2, f64)                 \
  X(sinh, 1, f32)  X(cosh, 1, f32)  X(tanh, 1, f32)                                   \
  X(asinh, 1, f32) X(acosh, 1, f32) X(atanh, 1, f32)
// clang-format on

namespace primjit::detail {

/// The variable of a binary that the host sets to its table of functions. For each entry of the
/// list, the table has the `f32` form and then the `f64` form, and for each form two addresses:
///
///     V on_one_register(V x, [V y]);
///     void on_two_registers(V* results, V x0, [V y0,] V x1, [V y1]);
inline constexpr const char* math_symbol = "pj_math";

/// The size of the functions' vectors. They need a fused multiply-add, so for the other targets it
/// is 0, and binaries call the C library.
constexpr unsigned math_vector_bytes(std::string_view target) {
  if (target == "x86-64-v3" || target == "x86-64-v4") return 32;
  return target == "aarch64" ? 16 : 0;
}

}  // namespace primjit::detail
