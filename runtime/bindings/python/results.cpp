// The outputs that a call makes, and what it returns.
#include <algorithm>
#include <map>

#include "runtime/bindings/python/invocation.hpp"
#include "runtime/bindings/python/result_memory.hpp"
#include "support/fail.hpp"

namespace primjit::python {
namespace {

using detail::ArgumentSlot;

/// The class of named tuples for results with these names.
nb::handle results_class(const std::string& names) {
  static auto* const known = new std::map<std::string, nb::object>;
  if (const auto found = known->find(names); found != known->end()) return found->second;
  nb::object made = helper("primjit._results", "results_class")(to_str(names));
  return known->emplace(names, std::move(made)).first->second;
}

nb::object value_of(const Operand& output) {
  const Framework& owner = *output.array->framework;
  return owner.immutable ? owner.adapter.attr("result")(output.value, to_str(output.name))
                         : output.value;
}

}  // namespace

std::vector<const Operand*> Invocation::results() {
  std::vector<const Operand*> all;
  for (const ArgumentSlot& slot : spec_.arguments) {
    if (const Operand* const output = outputs_.is_result(slot) ? find(slot.name) : nullptr)
      all.push_back(output);
  }
  for (const Operand& operand : operands_) {
    if (operand.replaced && std::ranges::count(all, &operand) == 0) all.push_back(&operand);
  }
  return all;
}

nb::object Invocation::call(const Loaded& loaded, Binding* saved) {
  if (saved != nullptr) made_ = &saved->outputs;
  if (to_make_ == nullptr) {
    outputs_.make(arguments_);
  } else {
    outputs_.choose_results(arguments_);
    for (const auto& [slot, shape, zeroed] : *to_make_) make(*slot, shape, zeroed);
  }
  launch(loaded);
  outputs_.trim(arguments_);

  const std::vector<const Operand*> outputs = results();
  if (outputs.size() < 2) return outputs.empty() ? nb::none() : value_of(*outputs[0]);
  std::string names;
  nb::list values;
  for (const Operand* const output : outputs) {
    names.append(output->name) += ' ';
    values.append(value_of(*output));
  }
  static const nb::handle make = nb::getattr(nb::tuple().type(), "__new__").release();
  return make(results_class(names), values);
}

std::optional<View> Invocation::on_host(const ArgumentSlot& array, bool may_wait) {
  // A run on the host checks its inputs itself.
  if (loaded_.place.is_host() && !may_wait) return std::nullopt;
  if (loaded_.place.is_host()) return detail::NamedArguments(arguments_, {}).view(array.name);
  Operand& operand = *find(array.name);
  if (!operand.host_copy && may_wait) operand.host_copy = operand.array->on_host(array.name);
  return operand.host_copy ? std::optional(operand.host_copy->view(array.type)) : std::nullopt;
}

void Invocation::make(const ArgumentSlot& output, Shape shape, bool zeroed) {
  if (made_ != nullptr) made_->push_back({&output, shape, zeroed});
  if (loaded_.place.is_host() && shape.empty() && !outputs_.is_result(output)) {
    arguments_.push_back({output.name, View(&result_count_, 1)});
    return;
  }
  const Operand& made = operands_.emplace_back(
      output.name, new_array(output.name, std::move(shape), output.type, zeroed));
  arguments_.push_back({output.name, made.array->view(output.type)});
}

void Invocation::trim(const ArgumentSlot& output, std::size_t count) {
  Operand& operand = *find(output.name);
  const Array& array = *operand.array;
  if (array.shape_in(output.type).size() != 1) {
    detail::bad_argument("'{}' is returned cut to its {} results, so it must have one dimension",
                         output.name, count);
  }
  static const nb::handle head = interned("head");
  operand.value = array.framework->adapter.attr(head)(array.object, count);
  // A few results should not keep all the room alive.
  constexpr std::size_t tolerated_bytes = std::size_t{1} << 20;
  const std::size_t bytes = count * output.type.size();
  if (!operand.written && array.view(output.type).bytes() > 2 * bytes + tolerated_bytes &&
      !ResultMemory::shrink(array.data, bytes)) {
    operand.value = array.framework->adapter.attr("copy")(operand.value);
  }
}

}  // namespace primjit::python
