// Saves how an invocation has bound its operands, and binds those of a later one alike.
#include <algorithm>

#include "runtime/bindings/python/invocation.hpp"
#include "runtime/types/types.hpp"

namespace primjit::python {

bool Binding::is_aligned_for(std::span<const Operand* const> operands) const {
  return std::ranges::all_of(arguments, [&](const Bound& bound) {
    if (!bound.array) return true;
    const auto address = reinterpret_cast<std::uintptr_t>(operands[*bound.array]->array->data);
    return address % bound.value.view().type().alignment() == 0;
  });
}

std::optional<Binding> Invocation::binding(std::span<const Operand* const> arrays) const {
  if (has_shapes_ || scratch_.data != nullptr || lead_ == nullptr) return std::nullopt;
  Binding saved;
  saved.arrays.resize(arrays.size());
  std::size_t bound_arrays = 0;
  for (const auto& [name, argument] : arguments_) {
    Binding::Bound& bound = saved.arguments.emplace_back(std::string(name), argument);
    const View view = argument.view();
    if (argument.kind() == Argument::Kind::value) {
      // A time can be given as "now".
      if (std::ranges::any_of(detail::leaves_of(view.type()), detail::is_time, &detail::Leaf::type))
        return std::nullopt;
      bound.bytes.assign(static_cast<const char*>(view.data()), view.bytes());
    } else if (argument.kind() != Argument::Kind::pointer || view.data() != nullptr) {
      const auto found = std::ranges::find(arrays, name, &Operand::name);
      // It may be a list that was converted, or an array that was copied or made.
      if (found == arrays.end() || !(*found)->array->object.is((*found)->value) ||
          (*found)->array->data != view.data())
        return std::nullopt;
      bound.array = static_cast<std::size_t>(found - arrays.begin());
      saved.arrays[*bound.array] = {(*found)->slot, (*found)->item, (*found)->written};
      ++bound_arrays;
    }
  }
  // Any other array was read on the host, so what it holds matters.
  if (bound_arrays != arrays.size()) return std::nullopt;
  // So it does if it decides how large an output is.
  const auto has_room = [](const detail::ArgumentSlot& slot) { return slot.info->room != nullptr; };
  if (std::ranges::any_of(spec_.arguments, has_room)) return std::nullopt;
  return saved;
}

Invocation::Invocation(Placed request, Operands& arrays, const Binding& binding)
    : loaded_(request), spec_(*request.spec), operands_(arrays), to_make_(&binding.outputs) {
  auto role = binding.arrays.begin();
  for (Operand& operand : operands_) {
    operand.slot = role->slot;
    operand.item = role->item;
    operand.written = role->written;
    ++role;
  }
  choose_lead();
  arguments_.reserve(binding.arguments.size() + binding.outputs.size());
  for (const auto& [name, value, bytes, array] : binding.arguments) {
    const View view = value.view();
    if (array) {
      void* const data =
          std::next(operands_.begin(), static_cast<std::ptrdiff_t>(*array))->array->data;
      const View read_only(static_cast<const void*>(data), view.count(), view.type());
      arguments_.push_back(
          {name, view.writable() ? View(data, view.count(), view.type()) : read_only});
    } else if (value.kind() == Argument::Kind::value) {
      arguments_.push_back({name, Argument::value(bytes.data(), view.type(), view.count())});
    } else {
      arguments_.push_back({name, value});
    }
  }
}

}  // namespace primjit::python
