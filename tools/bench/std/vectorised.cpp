#include "tools/bench/std/vectorised.hpp"

#include <algorithm>
#include <execution>
#include <numeric>

namespace primjit::bench {

using std::execution::par_unseq;

template <class T>
T Vectorised<T>::reduce(std::span<const T> in) {
  return std::reduce(par_unseq, in.begin(), in.end());
}

template <class T>
void Vectorised<T>::scan(std::span<const T> in, std::span<T> out) {
  std::inclusive_scan(par_unseq, in.begin(), in.end(), out.begin());
}

template <class T>
std::int64_t Vectorised<T>::argmin(std::span<const T> in) {
  return std::min_element(par_unseq, in.begin(), in.end()) - in.begin();
}

template struct Vectorised<float>;
template struct Vectorised<std::uint32_t>;

}  // namespace primjit::bench
