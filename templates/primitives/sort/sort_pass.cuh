// One pass of a sort over all items: where it reads, where it writes, and what the order is.
#pragma once

#include <primjit/primitives/sort/sort_order.cuh>
#include <primjit/primitives/sort/tiled_merge.cuh>

namespace primjit {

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

  /// How many of the `count` outputs from `first` on come from the left run. `before` and `through`
  /// are the splits at their two ends. Those fit each other unless the comparator has changed its
  /// answers, and even then the result keeps both pieces within their runs.
  PJ_INLINE int left_share(i64 first, int count, i64 before, i64 through) const {
    const i64 right_left = end - middle - (first - begin - before);
    const i64 least = count - lesser<i64>(count, right_left);
    const i64 most = lesser<i64>(count, middle - begin - before);
    return static_cast<int>(through - before < least ? least : lesser(through - before, most));
  }
};

template <class Job>
class SortPass : public SortOrder<Job> {
  using Base = SortOrder<Job>;
  using Base::job_;

 public:
  using Base::has_payload;
  using Base::indices;
  using typename Base::Key;
  using typename Base::Payload;

  PJ_INLINE explicit SortPass(const Job& job) : SortPass(job, job.step()) {}
  PJ_INLINE SortPass(const Job& job, const abi::SortStep& step) : Base(job), step_(step) {}

  /// Values are not moved if the caller gave no output for them.
  PJ_INLINE bool moves_payload() const {
    return has_payload && (Job::tuning.payload.argsort || step_.payload_out != nullptr);
  }

  /// The first pass loads its keys, and the others read an array.
  PJ_INLINE Key key(i64 i) const { return job_.load(i); }
  PJ_INLINE const Key* keys() const { return static_cast<const Key*>(step_.keys); }

  /// Null for indices that are still 0, 1, 2, ...
  PJ_INLINE const Payload* payloads() const { return static_cast<const Payload*>(step_.payload); }

  PJ_INLINE Payload payload(i64 i) const {
    if constexpr (indices) {
      if (payloads() == nullptr) return static_cast<Payload>(i);
    }
    return payloads()[i];
  }

  PJ_INLINE void put_key(i64 i, const Key& key) const {
    if ((Job::tuning.direct_store && !Job::tuning.payload.argsort) || step_.keys_out != nullptr) {
      static_cast<Key*>(step_.keys_out)[i] = key;
    } else if constexpr (!Job::tuning.payload.argsort) {
      job_.store(i, key);
    }
  }

  PJ_INLINE void put_payload(i64 i, const Payload& payload) const {
    if (Job::tuning.direct_store || !Job::tuning.payload.argsort || step_.payload_out != nullptr) {
      static_cast<Payload*>(step_.payload_out)[i] = payload;
    } else if constexpr (Job::tuning.payload.argsort) {
      job_.store(i, payload);
    }
  }

  /// Whether `a` goes before `b`.
  PJ_INLINE bool operator()(const Key& a, const Key& b) const { return KeyOrder<Job>{job_}(a, b); }

  /// The merge that a tile of this pass is a part of.
  PJ_INLINE TiledMerge<const Key*, SortPass> merge_of(i64 tile, i64 tile_items) const {
    const auto [begin, middle, end] = RunPair::of(tile, step_.run_tiles, tile_items, job_.size());
    return {keys() + begin, middle - begin, keys() + middle,
            end - middle,   *this,          tile & -(2 * step_.run_tiles),
            tile_items};
  }

  PJ_INLINE bool sets_aside() const {
    return step_.keys_out != nullptr || (has_payload && !indices && step_.payload_out != nullptr);
  }

  /// Before the first pass of a radix sort: copies item `i` to where that pass reads it, if that is
  /// not the input.
  PJ_INLINE void set_aside(i64 i, const Key& key) const {
    if (step_.keys_out != nullptr) static_cast<Key*>(step_.keys_out)[i] = key;
    if constexpr (has_payload && !indices) {
      if (step_.payload_out != nullptr) put_payload(i, payload(i));
    }
  }

 private:
  const abi::SortStep& step_;
};

}  // namespace primjit
