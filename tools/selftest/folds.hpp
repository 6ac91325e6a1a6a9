// Compares reduce and scan with a serial fold, over the sizes and placements that matter.
#pragma once

#include "tools/selftest/harness.hpp"

namespace primjit::conformance {

/// A type with an operator that is exactly associative on the items that `make` gives.
struct Monoid {
  Type type;
  std::string op;
  std::function<void(Random&, void* item)> make;
  /// `a = a op b`.
  std::function<void(void* a, const void* b)> combine;
};

template <class T, class Make, class Combine>
Monoid monoid_of(Type type, std::string op, Make make, Combine combine) {
  return {type, std::move(op),
          [make](Random& random, void* item) {
            const T value = make(random);
            std::memcpy(item, &value, sizeof value);
          },
          [combine](void* a, const void* b) {
            std::array<T, 2> operands{};
            std::memcpy(&operands[0], a, sizeof(T));
            std::memcpy(&operands[1], b, sizeof(T));
            const auto result = static_cast<T>(combine(operands[0], operands[1]));
            std::memcpy(a, &result, sizeof result);
          }};
}

/// 0, 1, and the neighbours of a warp, a block, one tile and several; then `extra` unless it is 0.
std::vector<std::size_t> sizes_for(const Binary& binary, std::size_t extra = 0);

// These fill in the request's `type` and `op`.
void check_reduce(Context& context, const Monoid& monoid, Reduce request = {},
                  std::size_t extra_size = 0);
void check_scan(Context& context, const Monoid& monoid, Scan request = {},
                std::size_t extra_size = 0);

}  // namespace primjit::conformance
