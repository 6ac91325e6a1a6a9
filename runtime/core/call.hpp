// Checks the arguments of one run against its request, and packs them for the kernel.
#pragma once

#include "runtime/core/program.hpp"

namespace primjit::detail {

/// Far beyond any memory, and small enough that no product of it with a size overflows.
inline constexpr std::int64_t max_count = std::int64_t{1} << 46;

/// Throws `invalid_argument` unless the request has an argument of this name.
void require_argument_name(const Spec& spec, std::string_view name);

/// What the calls of all primitives share. They allocate nothing unless they throw.
class CallBase {
 protected:
  /// Checks the names.
  CallBase(const Program& program, std::span<const NamedArgument> own,
           std::span<const NamedArgument> with);

  const Argument* find(std::string_view name) const;
  const Argument& require(const Variable& variable, std::string_view role) const;
  /// Writes a host value as a `type`.
  static void convert(std::string_view name, const Argument& argument, Type type, void* to);
  void bind_pointer(std::size_t offset, const Variable& param);

  template <class T>
  void put(std::size_t offset, const T& value) {
    std::memcpy(&bytes_[offset], static_cast<const void*>(&value), sizeof value);
  }

  const Program& program_;
  const Spec& spec_;
  std::array<std::span<const NamedArgument>, 2> lists_;
  alignas(16) std::array<std::byte, max_parameter_bytes> bytes_;
};

/// A call of one of our own primitives.
class Call : CallBase {
 public:
  Call(const Program& program, std::span<const NamedArgument> own,
       std::span<const NamedArgument> with, Scratch scratch);

  /// The number of items; their upper limit if the count is read on the device.
  std::int64_t count() const { return count_; }
  void set_scratch(void* words);
  void* parameters() { return bytes_.data(); }

 private:
  View array(const Variable& variable, std::string_view role) const;

  void bind_count();
  void bind_arrays();
  void bind_params();
  void bind_init();
  void bind_scalar(std::size_t offset, std::string_view name, Type type, const Argument& argument);
  void check_memory(Scratch scratch) const;

  std::int64_t count_ = 0;
  bool count_on_device_ = false;
};

}  // namespace primjit::detail
