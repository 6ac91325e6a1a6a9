// The calls of CUB that the contests make. nvcc takes minutes for them, so they are in files of
// their own, which include nothing of primjit and are seldom rebuilt.
//
// A count is an `int` wherever CUB allows that, since it has its fastest kernels for those.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace primjit::bench {

/// Where one side of a contest puts its results. Each array has 8 bytes for each item, all zero.
struct Outputs {
  void* arrays[2] = {};
  /// Never compared.
  void* spare = nullptr;
  /// Has two entries.
  std::int64_t* selected = nullptr;

  template <class T>
  T* out() const {
    return static_cast<T*>(arrays[0]);
  }
  template <class T>
  T* second() const {
    return static_cast<T*>(arrays[1]);
  }
};

struct CubCall : Outputs {
  /// Null asks only for `bytes`.
  void* scratch;
  std::size_t& bytes;
  cudaStream_t stream;
};

using CubRun = std::function<cudaError_t(const CubCall&)>;

namespace peer {

// folds.cu has these for `int`, `float` and `double`.
template <class T>
CubRun sum(const T* in, int n);
template <class T>
CubRun scan(const T* in, int n);
template <class T>
CubRun twice_plus_one(const T* in, int n);

/// It gives the same bits from run to run.
CubRun deterministic_scan(const float* in, int n);
/// Of the maps `x -> m * x + c` of 32-bit words, each held as `m << 32 | c`.
CubRun scan_of_affine_maps(const std::uint64_t* in, int n);
CubRun scan_by_key(const unsigned* keys, const unsigned* in, int n);
CubRun argmin(const float* in, int n);
CubRun argmax(const float* in, int n);
CubRun histogram(const float* in, int n, int bins, float upper);

// sort.cu has the first for `std::uint8_t`, `unsigned` and `double`.
template <class T>
CubRun radix_sort(const T* in, int n);
CubRun sort_pairs(const unsigned* in, const unsigned* values, int n);
CubRun argsort(const unsigned* in, const unsigned* indices, int n);
CubRun merge_sort(const unsigned* in, int n);
/// The `k` least, in any order.
CubRun top_k(const unsigned* in, int n, int k);

// select.cu
CubRun select_odd(const unsigned* in, int n);
/// The even items follow in reverse.
CubRun partition_odd(const unsigned* in, int n);
/// By the remainder of a division by 3, into `out`, `second` and `spare`.
CubRun partition_in_three(const unsigned* in, int n);
CubRun unique(const unsigned* in, int n);
CubRun unique_by_key(const unsigned* keys, const unsigned* in, int n);
CubRun reduce_by_key(const unsigned* keys, const unsigned* in, int n);
CubRun run_length_encode(const unsigned* in, int n);

// segments.cu
struct Segments {
  const std::int64_t* offsets;
  std::int64_t count;
  int items;
};
CubRun segmented_sum(const float* in, Segments segments);
CubRun segmented_scan(const float* in, Segments segments);
/// These two give pairs of an `int` position and the item.
CubRun segmented_argmin(const unsigned* in, Segments segments);
CubRun segmented_argmax(const unsigned* in, Segments segments);
CubRun segmented_sort(const unsigned* in, Segments segments);
CubRun segmented_argsort(const unsigned* in, const unsigned* positions, Segments segments);
CubRun row_sums(const float* in, int rows, int length);
/// The sums are `float`s.
CubRun row_sums_of_bf16(const void* in, int rows, int length);
/// CUB's kernel is built for a bound on a row's length.
inline constexpr int top_k_row_length = 1024;
inline constexpr int top_k_of_row = 8;
/// The least of each row, in any order.
CubRun row_top_k(const unsigned* in, int rows);

// moves.cu
CubRun merge(const unsigned* left, const unsigned* right, int each);
CubRun lower_bound(const unsigned* sorted, int size, const unsigned* in, int n);
CubRun upper_bound(const unsigned* sorted, int size, const unsigned* in, int n);
CubRun find_odd(const unsigned* in, int n);
CubRun adjacent_difference(const unsigned* in, int n);
CubRun store_squares(const unsigned* in, int n);
/// Each piece goes to the index that it comes from.
CubRun batched_copy(const unsigned* in, const std::int64_t* starts, const std::int64_t* bytes,
                    int pieces);

}  // namespace peer
}  // namespace primjit::bench
