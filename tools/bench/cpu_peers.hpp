// The standard library's algorithms, for `float` and `std::uint32_t`.
#pragma once

#include <cstdint>
#include <span>

namespace primjit::bench {

/// libstdc++ vectorises a sum of floats only if it is built with `-fopenmp-simd`, so it is built
/// both without that flag and with it.
template <class T, bool OpenMpSimd>
struct __attribute__((visibility("default"))) StandardAlgorithms {
  // These three use `std::execution::par_unseq`.
  static T reduce(std::span<const T> in);
  static void scan(std::span<const T> in, std::span<T> out);
  /// `out = 2 * in + 1`.
  static void transform(std::span<const T> in, std::span<T> out);

  /// `std::min_element`, likewise.
  static std::size_t argmin(std::span<const T> in);
  /// Even bins from 0 to `upper`, which for integers is a power of two, so that nothing is divided.
  /// Each oneTBB thread has 32-bit counters of its own, which are added up at the end.
  static void histogram(std::span<const T> in, T upper, std::span<std::int64_t> out);

  static void serial_scan(std::span<const T> in, std::span<T> out);
};

/// `std::stable_sort` or `std::sort`, with `std::execution::par`.
__attribute__((visibility("default"))) void parallel_sort(std::span<std::uint32_t> keys,
                                                          bool stable);

/// With `std::execution::par_unseq`; the predicate is "odd". Each returns the size of the first
/// part.
struct __attribute__((visibility("default"))) StandardSelections {
  using Items = std::span<const std::uint32_t>;
  using Room = std::span<std::uint32_t>;

  static std::int64_t copy_if(Items in, Room out);
  static std::int64_t partition_copy(Items in, Room out, Room rejected);
  static std::int64_t unique_copy(Items in, Room out);
};

}  // namespace primjit::bench
