// libstdc++ vectorises a sum of floats only if it is built with `-fopenmp-simd`. These are.
#pragma once

#include <cstdint>
#include <span>

namespace primjit::bench {

/// For `float` and `std::uint32_t`, with `std::execution::par_unseq`.
template <class T>
struct __attribute__((visibility("default"))) Vectorised {
  static T reduce(std::span<const T> in);
  static void scan(std::span<const T> in, std::span<T> out);
  static std::int64_t argmin(std::span<const T> in);
};

inline constexpr const char* vectorised = "the same, -fopenmp-simd";

}  // namespace primjit::bench
