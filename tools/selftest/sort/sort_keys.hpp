// Keys for the cases of the sorts, and their order by `std::stable_sort`.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "runtime/types/types.hpp"
#include "runtime/types/values.hpp"
#include "tools/selftest/harness.hpp"

namespace primjit::conformance::sorts {

/// As floats, `finite` keys are below 2 in size, and `tiny` ones are zeros and the next few
/// numbers.
enum class Data { random, sorted, reversed, constant, skewed, finite, tiny };

/// `begin_bit` and `end_bit`, for unsigned keys.
using BitRange = std::optional<std::pair<int, int>>;

/// What the reference sorts a key by.
using Rank = std::function<long double(const char* key)>;

/// The first four bytes, under a mask.
inline Rank masked(std::uint32_t mask) {
  return [mask](const char* key) {
    std::uint32_t word = 0;
    std::memcpy(&word, key, sizeof word);
    return word & mask;
  };
}

/// With `mask` 0, the comparator answers at random.
inline constexpr const char* masked_compare =
    "mask != 0 ? (a & mask) < (b & mask) : (a * 2654435761U + b * 40503U) >> 13 & 1";

inline std::string noise(Random& random, std::size_t bytes) {
  std::string text(bytes + 8, '\0');
  for (std::size_t at = 0; at < bytes; at += 8) {
    const std::uint64_t word = random();
    std::memcpy(&text[at], &word, sizeof word);
  }
  text.resize(bytes);
  return text;
}

inline std::string permuted(const std::string& items, Type type,
                            std::span<const std::size_t> order) {
  std::string result;
  for (const std::size_t index : order) result.append(items, index * type.size(), type.size());
  return result;
}

struct Keys {
  Type type;
  bool descending;
  /// By default the key's value.
  Rank rank;

  /// Any bits at all, so floats include NaNs of both signs.
  std::string make(Random& random, std::size_t count, Data data) const {
    std::string keys = noise(random, count * type.size());
    if (data == Data::finite || data == Data::tiny) {
      for (std::size_t at = 0; at < keys.size(); ++at) {
        const int sign = (at + 1) % type.size() == 0 ? 0x80 : 0;
        const int tiny = sign | (at % type.size() == 0 ? 3 : 0);
        keys[at] = static_cast<char>(keys[at] & (data == Data::tiny ? tiny : ~(sign >> 1)));
      }
      return keys;
    }
    if (detail::is_float(type)) {
      const std::array<long double, 6> special{0.0L, -0.0L, INFINITY, -INFINITY, NAN, -NAN};
      for (std::size_t at = 0; at < keys.size(); at += 5 * type.size()) {
        static_cast<void>(detail::write_number({special[random() % 6]}, type, &keys[at]));
      }
    }
    if (data == Data::random) return keys;
    std::vector<std::size_t> picks(count);
    if (data == Data::sorted || data == Data::reversed) picks = order_of(keys, count);
    if (data == Data::reversed) std::ranges::reverse(picks);
    if (data == Data::skewed) {
      // Half of the items are one key, a quarter another, and so on.
      for (std::size_t& pick : picks)
        pick = static_cast<std::size_t>(std::countr_zero(random())) % count;
    }
    return permuted(keys, type, picks);
  }

  /// Of the first `count` keys.
  std::vector<std::size_t> order_of(const std::string& keys, std::size_t count,
                                    BitRange bits = {}) const {
    std::vector<long double> ranks(count);
    for (std::size_t k = 0; k < count; ++k) {
      const char* const key = &keys[k * type.size()];
      ranks[k] = rank ? rank(key) : detail::read_number(type, key).real;
      if (bits) {
        const auto low = static_cast<std::uint64_t>(ranks[k]) % (std::uint64_t{1} << bits->second);
        ranks[k] = static_cast<long double>(low >> bits->first);
      }
    }
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
      if (descending) std::swap(a, b);
      return ranks[a] < ranks[b] || (std::isnan(ranks[b]) && !std::isnan(ranks[a]));
    });
    return order;
  }
};

}  // namespace primjit::conformance::sorts
