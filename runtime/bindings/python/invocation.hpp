// One run of a plan on Python's values.
#pragma once

#include <list>

#include "runtime/bindings/python/devices.hpp"
#include "runtime/description/outputs.hpp"
#include "runtime/launch/program.hpp"

namespace primjit::python {

/// A value that a call was given, or an output that it made.
struct Operand {
  Operand(std::string_view label, nb::handle given)
      : name(label), value(nb::borrow(given)), array(Array::from(given, label)) {}
  Operand(std::string_view label, Array made)
      : name(label), value(made.object), array(std::move(made)) {}

  std::string name;
  nb::object value;
  /// What the run uses: the value's own memory, or a copy.
  std::optional<Array> array;
  /// The same items in host memory, if `array` is on a GPU and they have been there.
  std::optional<Array> host_copy{};
  /// Null for a param.
  const detail::ArgumentSlot* slot = nullptr;
  /// The type that the request gives its items.
  Type item{};
  /// Whether the run may change the caller's array.
  bool written = false;
  /// Whether it changes a copy instead, because the caller's array is immutable.
  bool replaced = false;
  bool is_part_of_init = false;
  std::string bytes{};
  /// What its argument refers to, in a run whose arrays have shapes.
  std::optional<detail::StridedArray> layout{};
};

using Operands = std::list<Operand>;

/// Where the arrays are. One on a GPU decides, since single values may stay on the host.
Place place_of(const Operands& operands);

/// The keywords that say which axes are folded. Each may be null.
struct Folding {
  nb::handle axis;
  nb::handle keepdims;
};

/// How an invocation's operands became arguments, and which outputs it made.
struct Binding {
  /// As in `Operand`.
  struct Role {
    const detail::ArgumentSlot* slot = nullptr;
    Type item{};
    bool written = false;
  };
  struct Bound {
    std::string name;
    /// Its address is out of date.
    Argument value;
    /// Those of a host value.
    std::string bytes{};
    /// The position among the call's arrays, for a view.
    std::optional<std::size_t> array{};
  };
  struct Made {
    const detail::ArgumentSlot* slot;
    Shape shape;
    bool zeroed;
  };

  /// Whether these arrays can take the place of the earlier ones without being copied.
  bool is_aligned_for(std::span<const Operand* const> operands) const;

  std::vector<Role> arrays;
  std::vector<Bound> arguments;
  std::vector<Made> outputs;
};

class Invocation final : private detail::ArrayStore {
 public:
  /// Checks and converts the operands.
  Invocation(Placed request, Operands& operands, const Folding& folding);
  /// Binds arrays that have the types and shapes of those that `binding` was saved from.
  Invocation(Placed request, Operands& arrays, const Binding& binding);

  /// Before a call: how it has bound `arrays`, which are all that it was given. Nothing if that
  /// might not hold for other arrays of the same types and shapes.
  std::optional<Binding> binding(std::span<const Operand* const> arrays) const;

  /// What the request that is run must list in `strided`, beside being the one that was given.
  std::vector<std::string> arrays_to_stride() const;

  /// As in C++.
  void run(const Loaded& loaded);
  /// Makes the outputs that were not given, runs, and returns the results. It adds the outputs
  /// to `saved`, unless that is null.
  nb::object call(const Loaded& loaded, Binding* saved = nullptr);
  /// For abstract arrays, in place of a run: describes its arguments, as `_core.pyi` says. It
  /// checks them against `program` too, unless that is null.
  nb::dict evaluate(const detail::Program* program);

 private:
  void launch(const Loaded& loaded);

  // In invocation.cpp.
  void choose_lead();
  void bind(Operand& operand);
  void bind_slot(Operand& operand, const detail::ArgumentSlot& slot);
  void bind_param(Operand& operand, const Variable& param);
  void bind_global(Operand& operand, const detail::ArgumentSlot& slot);
  /// `stated`, unless that is a binary's account of a struct, which the array's own replaces.
  Type item_for(const Operand& operand, Type stated) const;
  View bind_array(Operand& operand, Type item, bool written);
  Argument bind_single(Operand& operand, Type type, bool on_host);
  void require_here(const Operand& operand) const;
  /// The framework that makes new arrays.
  Framework& maker(std::string_view name);
  Operand* find(std::string_view name);
  /// The outputs, and then the copies that were written in place of other immutable arrays.
  std::vector<const Operand*> results();
  Array new_array(std::string_view name, Shape shape, Type item, bool zeroed);

  // In layouts.cpp.
  void bind_layouts(const Folding& folding);
  void bind_axes(nb::handle axis);
  /// Whether the run could change an item of the input before it has read that.
  bool is_overwritten(const Operand& input) const;
  void copy(Operand& operand);

  // In results.cpp.
  std::optional<View> on_host(const detail::ArgumentSlot& array, bool may_wait) override;
  void make(const detail::ArgumentSlot& output, Shape shape, bool zeroed) override;
  void trim(const detail::ArgumentSlot& output, std::size_t count) override;

  const Placed loaded_;
  const detail::CommonSpec& spec_;
  Operands& operands_;
  /// Has room for all that is added, so spans of it stay valid.
  std::vector<NamedArgument> arguments_;
  /// The first input on the device, or else array, whose framework gives the stream, the outputs
  /// and the scratch.
  const Operand* lead_ = nullptr;
  detail::Outputs outputs_{loaded_.spec, *this, detail::Outputs::Use::returned};
  /// The outputs that an earlier invocation made, and the list of them that this one keeps.
  const std::vector<Binding::Made>* to_make_ = nullptr;
  std::vector<Binding::Made>* made_ = nullptr;
  Scratch scratch_;
  Shape axes_;
  /// Whether the arrays' arguments have shapes. Plain views cost a small call less.
  bool has_shapes_ = false;
  /// Whether a contiguous copy stands in for a strided array.
  bool has_copies_ = false;
  /// On the host, it spares an array for a count that only trimming reads.
  std::int64_t result_count_ = 0;
};

}  // namespace primjit::python
