// Scans with a built-in operator, eight items at a time. No compiler finds this by itself.
#pragma once

#include <primjit/job/job.cuh>

namespace primjit::cpu {

template <class T>
using Vector = T __attribute__((ext_vector_type(8)));

/// As `operators::`, lane by lane.
template <BuiltIn Op, class T>
PJ_INLINE Vector<T> apply(Vector<T> a, Vector<T> b) {
  if constexpr (Op == BuiltIn::sum) {
    return a + b;
  } else if constexpr (Op == BuiltIn::prod) {
    return a * b;
  } else if constexpr (Op == BuiltIn::bit_and) {
    return a & b;
  } else if constexpr (Op == BuiltIn::bit_or) {
    return a | b;
  } else if constexpr (Op == BuiltIn::bit_xor) {
    return a ^ b;
  } else {
    const auto x = bit_cast<Vector<Bits<T>>>(a);
    const auto y = bit_cast<Vector<Bits<T>>>(b);
    const auto tie = bit_cast<Vector<T>>(Op == BuiltIn::min ? x | y : x & y);
    const Vector<T> strict = ((Op == BuiltIn::min ? a < b : a > b) | (a != a)) ? a : b;
    return is_float<T> ? (a == b ? tie : strict) : strict;
  }
}

template <BuiltIn Op, class T>
class VectorScan {
 public:
  /// Scans eight items in place, going on from those before.
  PJ_INLINE void scan_next(T* items) {
    constexpr auto op = apply<Op, T>;
    Vector<T> x;
    PJ_MEMCPY(&x, items, sizeof x);
    // Each step joins the last of a run's left half to all of its right half: runs of 2, 4, 8.
    x = __builtin_shufflevector(x, op(x.s00224466, x), 0, 9, 2, 11, 4, 13, 6, 15);
    x = __builtin_shufflevector(x, op(x.s11115555, x), 0, 1, 10, 11, 4, 5, 14, 15);
    x = __builtin_shufflevector(x, op(x.s33333333, x), 0, 1, 2, 3, 12, 13, 14, 15);
    // The carry is advanced apart from the items, so that one `op` is all that is serial.
    const Vector<T> last = x.s77777777;
    if (started_) x = op(carry_, x);
    carry_ = started_ ? op(carry_, last) : last;
    started_ = true;
    PJ_MEMCPY(items, &x, sizeof x);
  }

 private:
  Vector<T> carry_{};
  bool started_ = false;
};

}  // namespace primjit::cpu
