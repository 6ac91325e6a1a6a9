#include "runtime/tuner/closeness.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/types/promotion.hpp"
#include "runtime/types/types.hpp"
#include "runtime/types/values.hpp"

namespace primjit::detail {
namespace {

bool floats_close(Type type, const char* a, const char* b, Tolerance tolerance) {
  const long double x = read_number(type, a).real;
  const long double y = read_number(type, b).real;
  if (!std::isfinite(x) || !std::isfinite(y)) {
    return tolerance.overflow || std::isfinite(x) == std::isfinite(y);
  }
  // A short format would be left with no digit at all, and long sums are rarely kept in one.
  const long double relative = std::min(std::ldexp(tolerance.units, 1 - digits_of(type)), 0x1p-5L);
  return std::abs(x - y) <= relative * (std::max(std::abs(x), std::abs(y)) + tolerance.scale);
}

/// Without types, words that differ pass if they look like floats that are close. Small integers
/// look like subnormal ones.
bool words_close(const char* a, const char* b, std::size_t bytes, Tolerance tolerance) {
  const auto close_as = [&](Type type, std::size_t at) {
    at -= at % type.size();
    return at + type.size() <= bytes && std::abs(read_number(type, a + at).real) > 0x1p-100L &&
           floats_close(type, a + at, b + at, tolerance);
  };
  for (std::size_t at = 0; at < bytes; ++at) {
    if (a[at] != b[at] && !close_as(f32, at) && !close_as(f64, at)) return false;
  }
  return true;
}

}  // namespace

void Magnitudes::add(std::span<const Leaf> leaves, std::size_t item_bytes, std::string_view items) {
  for (const Leaf& leaf : leaves) {
    for (std::size_t at = leaf.offset; is_float(leaf.type) && at < items.size(); at += item_bytes) {
      const long double value = read_number(leaf.type, &items[at]).real;
      all_finite = all_finite && std::isfinite(value);
      if (!std::isfinite(value)) continue;
      largest = std::max(largest, std::abs(value));
      squares += value * value;
    }
  }
}

std::optional<std::size_t> first_difference(std::span<const Leaf> leaves, const char* a,
                                            const char* b, Tolerance tolerance) {
  for (const auto& [type, offset, bytes] : leaves) {
    if (std::memcmp(a + offset, b + offset, bytes) == 0) continue;
    const bool close =
        tolerance.units != 0 &&
        (type == Type{} ? words_close(a + offset, b + offset, bytes, tolerance)
                        : is_float(type) && floats_close(type, a + offset, b + offset, tolerance));
    if (!close) return offset;
  }
  return std::nullopt;
}

}  // namespace primjit::detail
