/// @file
/// Typed views of device memory.
#pragma once

#include <cstddef>
#include <iterator>
#include <type_traits>

#include "primjit/type.hpp"

namespace primjit {

namespace detail {

template <class Range>
concept Contiguous = !std::is_array_v<std::remove_reference_t<Range>> && requires(Range& range) {
  { std::data(range) + std::size(range) };
};

}  // namespace detail

/// A pointer, a count and an element type. It owns nothing. The memory must be the device's: for
/// `cpu` and the simulators, that is any host memory.
class PRIMJIT_API View {
 public:
  constexpr View() = default;

  template <class T>
    requires(!std::is_void_v<T>)
  View(T* data, std::size_t count)
      : View(data, count, detail::checked_type_of<std::remove_const_t<T>>()) {}

  /// For memory whose C++ type is not at hand, such as `f16`.
  constexpr View(void* data, std::size_t count, Type type)
      : data_(data), count_(count), type_(type), writable_(true) {}
  constexpr View(const void* data, std::size_t count, Type type)
      : data_(const_cast<void*>(data)), count_(count), type_(type) {}

  /// A whole `std::vector`, `std::span` or `std::array`.
  template <detail::Contiguous Range>
  View(Range&& range) : View(std::data(range), std::size(range)) {}

  constexpr void* data() const { return data_; }
  constexpr std::size_t count() const { return count_; }
  constexpr Type type() const { return type_; }
  /// False for a view of `const` memory, which cannot be an output.
  constexpr bool writable() const { return writable_; }
  std::size_t bytes() const { return count_ * type_.size(); }

  /// The `count` items from `first` on. Throws if they are not all within this view.
  View slice(std::size_t first, std::size_t count) const;

 private:
  void* data_ = nullptr;
  std::size_t count_ = 0;
  Type type_;
  bool writable_ = false;
};

}  // namespace primjit
