// Built twice, with -O3 and AVX2; see the header.
#include "tools/bench/cpu_peers.hpp"

#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <execution>
#include <numeric>

namespace primjit::bench {

using std::execution::par_unseq;

template <class T, bool OpenMpSimd>
T StandardAlgorithms<T, OpenMpSimd>::reduce(std::span<const T> in) {
  return std::reduce(par_unseq, in.begin(), in.end());
}

template <class T, bool OpenMpSimd>
void StandardAlgorithms<T, OpenMpSimd>::scan(std::span<const T> in, std::span<T> out) {
  std::inclusive_scan(par_unseq, in.begin(), in.end(), out.begin());
}

template <class T, bool OpenMpSimd>
void StandardAlgorithms<T, OpenMpSimd>::transform(std::span<const T> in, std::span<T> out) {
  std::transform(par_unseq, in.begin(), in.end(), out.begin(), [](T item) { return 2 * item + 1; });
}

template <class T, bool OpenMpSimd>
std::size_t StandardAlgorithms<T, OpenMpSimd>::argmin(std::span<const T> in) {
  return static_cast<std::size_t>(std::min_element(par_unseq, in.begin(), in.end()) - in.begin());
}

template <class T, bool OpenMpSimd>
void StandardAlgorithms<T, OpenMpSimd>::histogram(std::span<const T> in, T upper,
                                                  std::span<std::int64_t> out) {
  tbb::enumerable_thread_specific<std::vector<std::uint32_t>> own(out.size());
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, in.size()), [&](const auto& range) {
    std::uint32_t* const counts = own.local().data();
    const T end = upper;
    const std::size_t bins = out.size();
    [[maybe_unused]] const float scale = static_cast<float>(bins) / static_cast<float>(end);
    [[maybe_unused]] const int shift = std::countr_zero(static_cast<std::uint32_t>(end));
    for (const T x : in.subspan(range.begin(), range.size())) {
      if constexpr (std::is_integral_v<T>) {
        if (x < end) ++counts[x * bins >> shift];
      } else {
        if (x >= 0 && x < end) ++counts[static_cast<int>(x * scale)];
      }
    }
  });
  std::ranges::fill(out, 0);
  for (const std::vector<std::uint32_t>& counts : own)
    std::ranges::transform(out, counts, out.begin(), std::plus<>());
}

template <class T, bool OpenMpSimd>
void StandardAlgorithms<T, OpenMpSimd>::serial_scan(std::span<const T> in, std::span<T> out) {
  std::inclusive_scan(in.begin(), in.end(), out.begin());
}

#if !PRIMJIT_OPENMP_SIMD
void parallel_sort(std::span<std::uint32_t> keys, bool stable) {
  if (stable) {
    std::stable_sort(std::execution::par, keys.begin(), keys.end());
  } else {
    std::sort(std::execution::par, keys.begin(), keys.end());
  }
}

constexpr auto odd = [](std::uint32_t item) { return item % 2 != 0; };

std::int64_t StandardSelections::copy_if(Items in, Room out) {
  return std::copy_if(par_unseq, in.begin(), in.end(), out.begin(), odd) - out.begin();
}

std::int64_t StandardSelections::partition_copy(Items in, Room out, Room rejected) {
  return std::partition_copy(par_unseq, in.begin(), in.end(), out.begin(), rejected.begin(), odd)
             .first -
         out.begin();
}

std::int64_t StandardSelections::unique_copy(Items in, Room out) {
  return std::unique_copy(par_unseq, in.begin(), in.end(), out.begin()) - out.begin();
}
#endif

template struct StandardAlgorithms<float, PRIMJIT_OPENMP_SIMD>;
template struct StandardAlgorithms<std::uint32_t, PRIMJIT_OPENMP_SIMD>;

}  // namespace primjit::bench
