// This is the only file that includes the others of its folder, and on x86 it is compiled for AVX2.
// So it must not use an inline function that other files do, or the linker could give them its
// copy.
#include "runtime/backends/cpu/math/table.hpp"

// Only with its early scheduling does GCC interleave the work on two registers.
#ifndef __clang__
#pragma GCC optimize("schedule-insns", "sched-pressure", "fp-contract=off")
#endif

#include <cmath>

#include "runtime/backends/cpu/math/exponential.hpp"
#include "runtime/backends/cpu/math/logarithm.hpp"
#include "runtime/backends/cpu/math/sleef.hpp"
#include "runtime/backends/cpu/math/trigonometry.hpp"
#include "runtime/types/vector_math.hpp"

namespace primjit::detail {
namespace math {

using sleef::acos, sleef::asin, sleef::atanh, sleef::cbrt, sleef::exp2;

template <class V>
V hypot(V x, V y) {
  return sleef::hypot(x, y);
}

/// SLEEF's inverse hyperbolic functions square their operand, which overflows from about here on.
template <class V>
constexpr Lane<V> square_overflows = static_cast<Lane<V>>(is_f32<V> ? 1e19 : 1e154);

template <class V>
V asinh(V x) {
  const V result = abs(x) < all<V>(0x1p-60) ? x : sleef::asinh(x);
  return by_lane(result, abs(x) > square_overflows<V>, ::asinh, x);
}

template <class V>
V acosh(V x) {
  return by_lane(sleef::acosh(x), abs(x) > square_overflows<V>, ::acosh, x);
}

/// What a binary calls. `Second` is empty, or the type of a second operand.
template <auto Function, class V, class... Second>
struct Entries {
  static V on_one_register(V x, Second... y) { return finish(Function(x, y...)); }

  /// Most of a function is one long chain of operations. Two chains keep the processor busier.
  static void on_two_registers(V* results, V x0, Second... y0, V x1, Second... y1) {
    const auto first = Function(x0, y0...), second = Function(x1, y1...);
    results[0] = finish(first);
    results[1] = finish(second);
  }
};

/// The vector of a function's operands, if its list says `f32` or `f64`.
template <class Like>
using f32 = Like;
template <class Like>
using f64 = Doubles;

}  // namespace math

#define PRIMJIT_OPERANDS_1(V) V
#define PRIMJIT_OPERANDS_2(V) V, V
#define PRIMJIT_ENTRY(on_registers, name, operands, V, Like) \
  reinterpret_cast<const void*>(                             \
      &math::Entries<math::name<math::Like>,                 \
                     PRIMJIT_OPERANDS_##operands(math::V<math::Like>)>::on_registers),
#define PRIMJIT_ENTRIES(...)                           \
  PRIMJIT_ENTRY(on_one_register, __VA_ARGS__, Floats)  \
  PRIMJIT_ENTRY(on_two_registers, __VA_ARGS__, Floats) \
  PRIMJIT_ENTRY(on_one_register, __VA_ARGS__, Doubles) \
  PRIMJIT_ENTRY(on_two_registers, __VA_ARGS__, Doubles)

const void* const vector_math_table[]{PRIMJIT_VECTOR_MATH(PRIMJIT_ENTRIES)};

}  // namespace primjit::detail
