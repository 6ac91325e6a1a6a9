// One pass of a sort over all items: where it reads, where it writes, and what the order is.
#pragma once

#include <primjit/abi/sort.cuh>
#include <primjit/job/job.cuh>
#include <primjit/thread/radix_key.cuh>

namespace primjit {

template <class Job>
class SortPass {
  static constexpr auto cargo_kind = static_cast<abi::Cargo>(Job::cargo);
  static constexpr bool indices = cargo_kind == abi::Cargo::indices;

 public:
  using Key = typename Job::Value;
  using Cargo =
      Choose<indices, Choose<Job::argsort != 0, typename Job::Result, i64>, typename Job::Payload>;
  static constexpr bool has_cargo = cargo_kind != abi::Cargo::none;

  PJ_INLINE explicit SortPass(const Job& job) : job_(job), step_(job.step()) {}

  /// Values whose output was not given stay behind.
  PJ_INLINE bool moves_cargo() const {
    return has_cargo && (Job::argsort || step_.cargo_out != nullptr);
  }

  PJ_INLINE const Key* keys() const { return static_cast<const Key*>(step_.keys); }

  PJ_INLINE Cargo cargo(i64 i) const {
    if constexpr (indices) {
      if (step_.cargo == nullptr) return static_cast<Cargo>(i);
    }
    return static_cast<const Cargo*>(step_.cargo)[i];
  }

  PJ_INLINE void put_key(i64 i, const Key& key) const {
    if ((Job::direct_store && !Job::argsort) || step_.keys_out != nullptr) {
      static_cast<Key*>(step_.keys_out)[i] = key;
    } else if constexpr (!Job::argsort) {
      job_.store(i, key);
    }
  }

  PJ_INLINE void put_cargo(i64 i, const Cargo& cargo) const {
    if (Job::direct_store || !Job::argsort || step_.cargo_out != nullptr) {
      static_cast<Cargo*>(step_.cargo_out)[i] = cargo;
    } else if constexpr (Job::argsort) {
      job_.store(i, cargo);
    }
  }

  /// Whether `a` goes before `b`.
  PJ_INLINE bool operator()(const Key& a, const Key& b) const {
    return Job::descending ? job_.code.pj_compare(b, a) : job_.code.pj_compare(a, b);
  }

  PJ_INLINE RadixOrder order() const { return {Job::descending, step_.begin_bit, step_.end_bit}; }

  /// How many digits the bit range has. An empty one has one, the same for all keys.
  PJ_INLINE int digit_count() const {
    const int bits = step_.end_bit - step_.begin_bit;
    return bits == 0 ? 1 : divide_up(bits, abi::sort_digit_bits);
  }

  /// Counted from the range's lowest.
  PJ_INLINE u32 digit(const Key& key, int place = 0) const {
    return detail::radix_digit<abi::sort_digit_bits>(
        key, order(), step_.begin_bit + place * abi::sort_digit_bits);
  }

  /// Before the first pass of a radix sort: copies item `i` to where that pass reads it, if that is
  /// not the input.
  PJ_INLINE void set_aside(i64 i, const Key& key) const {
    if (step_.keys_out != nullptr) static_cast<Key*>(step_.keys_out)[i] = key;
    if constexpr (cargo_kind == abi::Cargo::values) {
      if (step_.cargo_out != nullptr) put_cargo(i, cargo(i));
    }
  }

 private:
  const Job& job_;
  const abi::SortStep& step_;
};

/// The two runs from which a tile of a merge pass is filled.
struct RunPair {
  i64 begin;
  i64 middle;
  i64 end;

  PJ_INLINE static RunPair of(i64 tile, i64 run_tiles, i64 capacity, i64 size) {
    const i64 begin = (tile & -(2 * run_tiles)) * capacity;
    const i64 run = run_tiles * capacity;
    return {begin, lesser(begin + run, size), lesser(begin + 2 * run, size)};
  }

  /// How many of the `count` items from `first` on come from the left run, if `before` of its items
  /// precede them and `through` precede their end. A comparator that is no ordering can make those
  /// two disagree; the result then still keeps both pieces within their runs.
  PJ_INLINE int left_share(i64 first, int count, i64 before, i64 through) const {
    const i64 right_left = end - middle - (first - begin - before);
    const i64 least = count - lesser<i64>(count, right_left);
    const i64 most = lesser<i64>(count, middle - begin - before);
    return static_cast<int>(through - before < least ? least : lesser(through - before, most));
  }
};

}  // namespace primjit
