// Most of a small call's time goes to inferring its request and binding its operands. Both depend
// only on the call's keywords, and on its arrays' types and shapes. So a call that repeats an
// earlier one in all of those takes the earlier one's request and arguments, with new addresses.
#pragma once

#include <fmt/format.h>

#include "runtime/bindings/python/invocation.hpp"
#include "runtime/bindings/python/keywords.hpp"

namespace primjit::python {

/// What a call has worked out, for those that repeat it.
struct Precedent {
  Request request;
  Device device;
  std::shared_ptr<const detail::AnySpec> spec;
  Binding binding;
};

/// Everything about a call except where its arrays are in memory, and what they hold.
class CallKey {
 public:
  CallKey(std::string_view primitive, const Keywords& keywords);

  /// Runs the call and returns its results, if it has a precedent.
  std::optional<nb::object> repeat();
  /// Whether the call has been seen before. One whose numbers keep changing is not worth recording.
  bool is_worth_recording() const;
  void record(Precedent precedent) const;

  /// Adds an operand to `operands`, without reading an array that was read for the key again.
  Operand& move_operand(Operands& operands, std::string_view name, nb::handle value);
  /// The call's arrays, wherever they have been moved.
  std::span<const Operand* const> arrays() const { return addresses_; }

 private:
  /// Each returns false if the value is of a kind that no key can stand for.
  bool add_value(std::string_view name, nb::handle value, int depth);
  bool add_array(std::string_view name, nb::handle value, const Framework& framework);
  void add_text(std::string_view text);
  template <class Number>
  void add_number(Number number);

  std::string_view text() const { return {text_.data(), text_.size()}; }

  fmt::memory_buffer text_;
  Operands arrays_;
  std::vector<const Operand*> addresses_;
  bool is_complete_ = false;
};

}  // namespace primjit::python
