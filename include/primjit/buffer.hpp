/// @file
/// Device memory that is owned, so that a program needs no vendor SDK.
#pragma once

#include <utility>
#include <vector>

#include "primjit/view.hpp"

namespace primjit {

namespace detail {
class Executor;
}

/// An array on a device, from Device::allocate or Device::upload. Copies wait for the device.
class PRIMJIT_API Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept
      : executor_(other.executor_), view_(std::exchange(other.view_, {})) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(executor_, other.executor_);
    std::swap(view_, other.view_);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  View view() const { return view_; }
  operator View() const { return view_; }

  /// Copies host items of the buffer's type into it, from item `first` on.
  void write(View host, std::size_t first = 0);
  /// Fills `host` with the buffer's items from `first` on.
  void read(View host, std::size_t first = 0) const;

  /// All items.
  template <class T>
  std::vector<T> read() const {
    std::vector<T> items(view_.count());
    read(items);
    return items;
  }

 private:
  friend class Device;
  Buffer(detail::Executor* executor, View view) : executor_(executor), view_(view) {}

  detail::Executor* executor_ = nullptr;
  View view_;
};

}  // namespace primjit
