// One call of a primitive, written once for primjit and once for CUB.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stdexcept>

#include "primjit/primjit.hpp"
#include "tools/bench/gpu/peer/calls.hpp"

namespace primjit::bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// An address with 16 GiB to itself, which nothing may touch.
inline void* imaginary_memory() {
  static std::uintptr_t taken = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address that is only written down.
  return reinterpret_cast<void*>(++taken << 34);
}

using NamedArguments = std::vector<NamedArgument>;

/// What of the two sides' outputs is alike: both arrays, the first `selected` 4-byte items, or
/// nothing, since their forms differ.
enum class Compared { all, selected, nothing };

struct Contest {
  std::string name;
  Request request;
  std::function<NamedArguments(const Outputs&)> arguments;
  /// Empty if it has no such primitive.
  CubRun cub{};
  Compared compared = Compared::all;
  /// The emulator counts the work on 2 to the power of this many items.
  int counted_power = 22;

  std::size_t cub_scratch() const {
    std::size_t bytes = 0;
    if (cub) check(cub({{}, nullptr, bytes, nullptr}));
    return bytes;
  }
};

/// Gathers the contests, and makes their inputs.
class Arena {
 public:
  /// Without a device, all inputs are imaginary.
  Arena(std::optional<Device> device, std::size_t size)
      : items(size), count(static_cast<int>(size)), device_(std::move(device)) {}

  /// Item `i` is `load`, in which `mix(i)` gives 32 random bits.
  template <class T>
  const T* input(const std::string& load, std::size_t size = 0) {
    return static_cast<const T*>(input(type_of<T>(), load, size));
  }
  const void* input(const Type& type, const std::string& load, std::size_t size = 0) {
    if (!device_) return imaginary_memory();
    if (size == 0) size = items;
    const std::string name = load + std::string(type.name()) + std::to_string(size);
    if (!inputs_.contains(name)) {
      const Buffer& made = inputs_.emplace(name, device_->allocate(type, size)).first->second;
      device_->plan(Transform{.type = type, .inputs = no_inputs, .load = load, .preamble = mix})
          .run({.out = made, .count = size});
      device_->synchronize();
    }
    return inputs_.at(name).view().data();
  }

  const std::size_t items;
  /// The same, for CUB.
  const int count;
  std::vector<Contest> contests;

 private:
  static constexpr const char* mix = R"(
u32 mix(u64 i) {
  const u64 bits = (i + 1) * 0x9e3779b97f4a7c15;
  return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9 >> 32;
})";

  std::optional<Device> device_;
  std::map<std::string, Buffer> inputs_;
};

inline constexpr const char* random_bits = "mix(i)";
/// Sums of these are exact in any order.
inline constexpr const char* random_signs = "i32(mix(i) % 3) - 1";
/// Of about five items.
inline constexpr const char* random_runs = "mix(i / 4) % 4";

/// Each adds the contests of the file of its name.
void add_folds(Arena& arena);
void add_moves(Arena& arena);
void add_segments(Arena& arena);
void add_selections(Arena& arena);
void add_sorts(Arena& arena);

}  // namespace primjit::bench
