// Scans with a built-in operator, eight items at a time. Compilers do not vectorise a scan.
#pragma once

#include <primjit/grid/job.cuh>

namespace primjit::cpu {

template <class T>
using Vector = T __attribute__((ext_vector_type(8)));

template <class Job, class T = typename Job::Value>
inline constexpr bool scans_by_vectors =
    Job::built_in != BuiltIn::none && (Integer<T> || is_float<T>) && !is_same<T, bool>;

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

/// Keeps the compiler from leaving unused lanes to whatever a register holds. If that register is
/// the carry's, the scan of every vector waits for the one before it.
template <class T>
PJ_INLINE Vector<T> with_all_lanes(Vector<T> x) {
#ifdef __AVX2__
  if constexpr (sizeof x == 32) __asm__("" : "+x"(x));
#endif
  return x;
}

template <BuiltIn Op, class T>
PJ_INLINE Vector<T> scan_eight(Vector<T> x) {
  constexpr auto op = apply<Op, T>;
  // Each step joins the last of a run's left half to all of its right half: runs of 2, 4, 8.
  x = __builtin_shufflevector(x, op(x.s00224466, x), 0, 9, 2, 11, 4, 13, 6, 15);
  x = __builtin_shufflevector(x, op(x.s11115555, x), 0, 1, 10, 11, 4, 5, 14, 15);
  x = __builtin_shufflevector(x, op(cpu::with_all_lanes<T>(x.s33333333), x), 0, 1, 2, 3, 12, 13, 14,
                              15);
  return x;
}

template <BuiltIn Op, class T>
class VectorScan {
 public:
  /// Scans eight items in place, going on from those before.
  PJ_INLINE void scan_next(T* items) {
    constexpr auto op = apply<Op, T>;
    Vector<T> x;
    PJ_MEMCPY(&x, items, sizeof x);
    x = cpu::scan_eight<Op, T>(x);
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

/// The same steps for a scan that starts afresh at each head.
template <BuiltIn Op, class T>
class RestartingScan {
 public:
  PJ_INLINE explicit RestartingScan(T before) : carry_(before) {}

  /// Scans 64 items in place, going on from those before. `heads` has a bit for each.
  PJ_INLINE void scan_next(T* items, u64 heads) {
    if (heads == 0) {
      for (int k = 0; k < 64; k += 8) scan_within_run(items + k);
    } else {
#pragma unroll 2
      for (int k = 0; k < 64; k += 8) scan_across_runs(items + k, static_cast<u8>(heads >> k));
    }
  }

 private:
  PJ_INLINE void scan_within_run(T* items) {
    Vector<T> x;
    PJ_MEMCPY(&x, items, sizeof x);
    x = cpu::scan_eight<Op, T>(x);
    const Vector<T> through = apply<Op, T>(carry_, x);
    carry_ = apply<Op, T>(carry_, x.s77777777);
    PJ_MEMCPY(items, &through, sizeof through);
  }

  PJ_INLINE void scan_across_runs(T* items, Bits<T> heads) {
    using Mask = Vector<Bits<T>>;
    Vector<T> x;
    PJ_MEMCPY(&x, items, sizeof x);
    const auto join = [](Vector<T> left, Vector<T> right, Mask unless) {
      const auto joined = bit_cast<Mask>(apply<Op, T>(left, right));
      return bit_cast<Vector<T>>((bit_cast<Mask>(right) & unless) | (joined & ~unless));
    };
    // A lane is closed once its fold reaches back to a head, which is one of these `bits`.
    const auto closed = [heads](Mask bits) { return bit_cast<Mask>((bits & heads) != 0); };
    x = __builtin_shufflevector(x, join(x.s00224466, x, closed(Mask{1, 2, 4, 8, 16, 32, 64, 128})),
                                0, 9, 2, 11, 4, 13, 6, 15);
    x = __builtin_shufflevector(x, join(x.s11115555, x, closed(Mask{1, 3, 4, 12, 16, 48, 64, 192})),
                                0, 1, 10, 11, 4, 5, 14, 15);
    x = __builtin_shufflevector(x,
                                join(x.s33333333, x, closed(Mask{1, 3, 7, 15, 16, 48, 112, 240})),
                                0, 1, 2, 3, 12, 13, 14, 15);
    const Vector<T> last = x.s77777777;
    const Mask all_closed = closed(Mask{1, 3, 7, 15, 31, 63, 127, 255});
    x = join(carry_, x, all_closed);
    carry_ = join(carry_, last, all_closed.s77777777);
    PJ_MEMCPY(items, &x, sizeof x);
  }

  Vector<T> carry_;
};

}  // namespace primjit::cpu
