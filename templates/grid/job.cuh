// One run of one request, as the algorithms see it: a size, and `load`, `op` and `store`.
#pragma once

#include <primjit/grid/conversions.cuh>
#include <primjit/grid/launch.cuh>
#include <primjit/platform/base.cuh>

namespace primjit {

enum class BuiltIn { none, sum, prod, min, max, bit_and, bit_or, bit_xor };

/// A run-time value, given by the host or read from device memory. Code sees it as a `Seen`.
template <class T, class Seen = T>
struct Scalar {
  const Stored<T>* at;
  Stored<T> value;

  PJ_INLINE Seen get() const {
    Stored<T> result = value;
    if (at != nullptr) result = *at;
    return primjit::canonical<T>(result);
  }
};

/// An array of the primitive's own. It is null if it is optional and was not given. The items of
/// an input are `Stored` ones.
template <class T>
struct Array {
  T* data;
  i64 size;

  PJ_INLINE T& operator[](i64 i) const { return data[i]; }
};

/// The `PairValue` of a request without a `value_type`.
struct Nothing {};

PJ_INLINE i64 item_count(const abi::Launch& launch) {
  if (launch.count_at == nullptr) return launch.count;
  const i64 count = *launch.count_at;
  return count < 0 ? 0 : lesser(count, launch.count);
}

/// A `StridedArray`, from strided.cuh.
template <class From>
concept Mapped = requires(const From& array) { array.map; };

/// Reads the calling thread's items of the full tile at `first`, from a pointer or any array.
template <class Arrangement, bool Wide, class From, class T, int N>
PJ_INLINE void read_tile(const From& array, i64 first, T (&items)[N]) {
  if constexpr (Mapped<From>) {
    array.template read<Arrangement, Wide>(first, items);
  } else {
    Arrangement::template read<Wide>(&array[first], items);
  }
}

/// The same for a tile of `count` items, at least one, at any alignment.
template <class Arrangement, class From, class T, int N>
PJ_INLINE void read_clamped_tile(const From& array, i64 first, T (&items)[N], int count) {
  if constexpr (Mapped<From>) {
    array.template read_clamped<Arrangement>(first, items, count);
  } else {
    Arrangement::read_clamped(&array[first], items, count);
  }
}

/// The request's input number `Index`.
template <int Index, class T>
struct Input {
  using Type = T;
  static constexpr int index = Index;

  template <class Job>
  PJ_INLINE static const Stored<T>* array(const Job& job) {
    return static_cast<const Stored<T>*>(job.inputs[Index]);
  }

  template <int N>
  struct Column {
    Stored<T> item[N];
  };

  template <int N>
  PJ_INLINE static decltype(auto) item(const Column<N>& column, int k) {
    return primjit::canonical<T>(column.item[k]);
  }
};

/// The defaults of the fields that shared code reads even for a primitive that lacks them.
struct SharedFields {
  static constexpr bool commutative = false, exclusive = false, reverse = false, descending = false;
  /// Whether any array is strided, whether one of `inputs` is, and whether the run may walk the
  /// items in another order than the caller counts them.
  static constexpr bool strided = false, has_strided_inputs = false, reorders = false;
  /// On the CPU, whether the code names a function such as `exp`.
  static constexpr bool calls_math = false;
};

// Tests such as this are concepts, since NVRTC 12.0 gets a `requires` on a data member wrong.
template <class Code>
concept HasStridedOutput = requires(const Code& code) { code.pj_strided_output(); };

/// `Policy` holds the types, the flags and the kernel's tuned constants, `Code` the user's
/// expressions with the values that they can see. Both are generated.
template <class Policy, class Code, class... In>
struct Job : Policy {
  using Value = typename Policy::Value;

  using Result = typename Policy::Result;
  using Key = typename Policy::Key;

  /// Has a member for each of the primitive's own arguments.
  const typename Policy::Arguments& arguments;
  const abi::Launch& launch;
  const void* const* inputs;
  Code code;

  static constexpr int input_count = sizeof...(In);
  /// Whether the result goes to one array unchanged, so that it can be written in chunks.
  static constexpr bool plain_store = requires(const Code& code) { code.pj_output(); };

  static constexpr bool has_compare = requires { &Code::pj_compare; };
  static constexpr bool has_predicate2 = requires { &Code::pj_predicate2; };

  /// The items of all inputs at `N` indices.
  template <int N>
  struct Rows : In::template Column<N>... {};

  PJ_INLINE i64 size() const { return code.n; }
  PJ_INLINE Value op(const Value& a, const Value& b) const { return code.pj_op(a, b); }
  /// What the host has set for this launch.
  PJ_INLINE const auto& step() const { return arguments.pj_step; }

  PJ_INLINE bool equal(const Key& a, const Key& b) const {
    if constexpr (requires { &Code::pj_equal; }) {
      return code.pj_equal(a, b);
    } else {
      return a == b;
    }
  }

  /// The caller's index for the item that this run counts as `i`.
  PJ_INLINE i64 callers_index(i64 i) const {
    if constexpr (Policy::reorders) i = offset_of(arguments.pj_walk.index, i);
    return i;
  }
  /// Likewise for a segment's number.
  PJ_INLINE i64 callers_segment(i64 segment) const {
    if constexpr (Policy::reorders) segment = offset_of(arguments.pj_walk.segment, segment);
    return segment;
  }

  /// Whether the caller has left out an optional `out`.
  PJ_INLINE bool lacks_output() const {
    if constexpr (plain_store) {
      return code.pj_output() == nullptr;
    } else if constexpr (HasStridedOutput<Code>) {
      return code.pj_strided_output() == nullptr;
    } else {
      return false;
    }
  }

  /// The job whose expressions see this `pj_segment` and `pj_position`.
  PJ_INLINE Job at(i64 segment, i64 position) const {
    Job placed = *this;
    placed.code.pj_segment = callers_segment(segment);
    placed.code.pj_position = position;
    return placed;
  }

  /// Reads the calling thread's items of the full tile at `first`.
  template <class Arrangement, bool Wide, int N>
  PJ_INLINE void read(Rows<N>& rows, [[maybe_unused]] i64 first) const {
    (primjit::read_tile<Arrangement, Wide>(
         In::array(*this), first, static_cast<typename In::template Column<N>&>(rows).item),
     ...);
  }

  /// The same for a tile of `count` items, at least one, at any alignment.
  template <class Arrangement, int N>
  PJ_INLINE void read_clamped(Rows<N>& rows, [[maybe_unused]] i64 first,
                              [[maybe_unused]] int count) const {
    (primjit::read_clamped_tile<Arrangement>(
         In::array(*this), first, static_cast<typename In::template Column<N>&>(rows).item, count),
     ...);
  }

  /// The item at index `i`, whose inputs are row `k` of `rows`.
  template <int N>
  PJ_INLINE Value load(const Rows<N>& rows, [[maybe_unused]] int k, i64 i) const {
    return code.pj_load(callers_index(i), In::template item<N>(rows, k)...);
  }

  PJ_INLINE Value load(i64 i) const { return code.pj_load(callers_index(i), item<In>(i)...); }

  /// What a request's one input holds at index `i`.
  PJ_INLINE const auto& stored(i64 i) const { return (In::array(*this)[i], ...); }

  /// The item at index `i` of a request with one input, whose value comes from another array.
  PJ_INLINE Value load_from(i64 i, const Stored<typename In::Type>&... stored) const {
    return code.pj_load(i, primjit::canonical<typename In::Type>(stored)...);
  }

  /// `predicate` or, if `Which` is 2, `predicate2` for the item that `load` gave for the same row.
  template <int Which = 1, int N>
  PJ_INLINE bool predicate(const Rows<N>& rows, [[maybe_unused]] int k, i64 i,
                           const Value& value) const {
    return test<Which>(i, value, In::template item<N>(rows, k)...);
  }

  /// `store` for a result that belongs to that row.
  template <int N>
  PJ_INLINE void store(const Rows<N>& rows, [[maybe_unused]] int k, i64 i,
                       const Result& result) const {
    code.pj_store(callers_index(i), result, In::template item<N>(rows, k)...);
  }

  // These two read the inputs again for the user's code; the compiler drops those it does not use.

  template <int Which = 1>
  PJ_INLINE bool predicate(i64 i, const Value& value) const {
    return test<Which>(i, value, item<In>(i)...);
  }

  PJ_INLINE void store(i64 i, const Result& result) const {
    if constexpr (Policy::store_sees_inputs) {
      code.pj_store(callers_index(i), result, item<In>(i)...);
    } else {
      code.pj_store(i, result);
    }
  }

  /// Stores a reduction's result, which `init` leads if the caller gave one. With no items, the
  /// result is `init`.
  PJ_INLINE void store_total(const auto& init, Value total) const {
    if (size() == 0 || launch.init_use == abi::InitUse::always) {
      const Value lead = init.get();
      total = size() == 0 ? lead : op(lead, total);
    }
    code.pj_store(0, total);
  }

 private:
  template <class One>
  PJ_INLINE decltype(auto) item(i64 i) const {
    return primjit::canonical<typename One::Type>(One::array(*this)[i]);
  }

  template <int Which, class... Row>
  PJ_INLINE bool test(const Row&... row) const {
    if constexpr (Which == 1) {
      return code.pj_predicate(row...);
    } else {
      return code.pj_predicate2(row...);
    }
  }
};

}  // namespace primjit
