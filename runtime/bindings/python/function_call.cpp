#include "runtime/bindings/python/function_call.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/bindings/python/items.hpp"
#include "runtime/bindings/python/observer.hpp"
#include "runtime/bindings/python/repeats.hpp"
#include "runtime/bindings/python/request.hpp"
#include "runtime/bindings/python/tracing.hpp"
#include "runtime/bindings/python/variant.hpp"
#include "runtime/description/inference.hpp"
#include "runtime/engine/engine.hpp"
#include "runtime/engine/load_types.hpp"
#include "runtime/types/types.hpp"
#include "support/fail.hpp"

namespace primjit::python {
namespace {

using detail::bad_request;
using detail::FieldInfo;
using detail::JsonWriter;

/// NumPy's `float64` is a `float` too, but it has a width of its own.
bool is_python_number(nb::handle value) {
  return PyFloat_CheckExact(value.ptr()) ||
         (PyLong_Check(value.ptr()) && !PyBool_Check(value.ptr()));
}

/// Sorts a function's keywords into a draft of a request and operands, and describes the operands
/// to inference.
class FunctionCall final : private detail::OperandTypes {
 public:
  /// Only a call that is run has a `key`.
  FunctionCall(std::string_view primitive, const Keywords& keywords, CallKey* key = nullptr)
      : keywords_(keywords), key_(key), signature_(&Signature::of(primitive).form_for(keywords)) {
    draft_.primitive = signature_->kind.primitive;
    draft_.json = open_request(signature_->kind.name);
    if (const nb::handle type = keywords_["type"]) draft_.type = element_of(type, "type").type;
    for (const Keyword& given : keywords_) take(given);
    add_parts_of_init(operands_);
    if (signature_->field("inputs") != nullptr) {
      if (!draft_.inputs) draft_.inputs.emplace();
      if (keywords_["in"]) draft_.inputs->insert(draft_.inputs->begin(), {"in", Type{}});
    }
  }

  /// Returns the request. It can be called once.
  std::string complete() { return complete_request(std::move(draft_), *this); }

  nb::object run(std::string_view primitive) {
    if (const nb::object detour = detour_for(operands_, has_call_options_))
      return detour(primitive, keywords_.to_dict());
    const Request request = Request::from_json(complete());
    const auto spec = spec_of(request);
    const Variant variant(request.json(), *spec, operands_);
    Device on = device();
    Invocation invocation({Place::of(on), variant.spec()}, operands_, folding());
    const std::optional<Request> changed = variant.request_for(invocation);
    const Loaded loaded(changed ? *changed : request, std::move(on));
    // An included file may have changed by the next call, and with it the type of a `load`.
    std::optional<Binding> binding;
    if (!changed && !(*spec)->reads_files && key_->is_worth_recording())
      binding = invocation.binding(key_->arrays());
    nb::object results = invocation.call(loaded, binding ? &*binding : nullptr);
    if (binding) key_->record({request, loaded.device, spec, *std::move(binding)});
    return results;
  }

  /// With a `device`, it also loads the request there.
  nb::dict evaluate(nb::handle device) {
    const Request plain = Request::from_json(complete());
    const auto spec = spec_of(plain);
    const Variant variant(plain.json(), *spec, operands_);
    Invocation invocation({Place{}, variant.spec()}, operands_, folding());
    const Request request = variant.request_for(invocation).value_or(plain);
    std::optional<Binary> binary;
    if (!device.is_none()) binary = Loaded(request, device_named(device)).plan.binary();
    nb::dict found = invocation.evaluate(binary ? &detail::Engine::program_of(*binary) : nullptr);
    found["request"] = request.json();
    return found;
  }

 private:
  Folding folding() const { return {keywords_["axis"], keywords_["keepdims"]}; }

  std::shared_ptr<const detail::AnySpec> spec_of(const Request& request) const {
    auto spec = parsed(request.json());
    if (spec->needs_signature()) spec = with_signature(request, device());
    return spec;
  }

  Device device() const {
    if (const nb::handle name = keywords_["device"]) return device_named(name);
    for (const Operand& given : operands_) {
      if (given.array && given.array->abstract.is_valid())
        return device_named(given.array->abstract.attr("device"));
    }
    return device_at(place_of(operands_));
  }

  Form form(std::string_view name) override {
    const Operand* const given = operand(name);
    if (given == nullptr) return Form::absent;
    return given->array || !is_literal(given->value) ? Form::array : Form::list;
  }

  Description describe(std::string_view name) override {
    const Operand& given = *operand(name);
    const Array& array = as_array(given);
    // What is no array is converted again, perhaps to another order.
    return {array.type, array.shape, given.array ? array.strides : detail::PerAxis()};
  }

  std::optional<std::int64_t> integer(std::string_view name) override {
    const nb::handle value = keywords_[name];
    std::int64_t number = 0;
    if (!value || !nb::try_cast(value, number)) return {};
    return number;
  }

  std::optional<Shape> axes() override {
    const nb::handle value = keywords_["axis"];
    if (!value || !(PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())))
      return OperandTypes::axes();
    Shape numbers;
    for (const nb::handle number : value) {
      if (!nb::try_cast(number, numbers.push_back(0))) return {};
    }
    return numbers;
  }

  Type type_of_load(const std::string& request) override {
    static auto* const types = new detail::LoadTypes;
    observe_load(request);
    const Device on = device();
    if (const auto known = types->remembered(request, on.target())) return *known;
    const Runtime& all = runtime();
    const WithoutGil released;
    return types->find(all, request, on.target());
  }

  bool has_signed_sums() override {
    return std::ranges::any_of(operands_, [](const Operand& given) {
      if (given.array && given.array->abstract.is_valid())
        return nb::cast<bool>(given.array->abstract.attr("has_signed_sums"));
      return given.array && given.array->framework->protocol == Framework::Protocol::tensor;
    });
  }

  const Operand* operand(std::string_view name) const {
    const auto found = std::ranges::find(operands_, name, &Operand::name);
    return found == operands_.end() ? nullptr : &*found;
  }

  Operand& add_operand(std::string_view name, nb::handle value) {
    return key_ != nullptr ? key_->move_operand(operands_, name, value)
                           : operands_.emplace_back(name, value);
  }

  void take(const Keyword& given) {
    const auto& [name, key, value, json] = given;
    if (signature_->has_argument(name)) {
      add_operand(name, value);
    } else if (const FieldInfo* const field = signature_->field(name); field == nullptr) {
      const bool is_axis = name == "axis" && signature_->has_argument("segment_size");
      if (is_call_option(name)) {
        has_call_options_ = true;
      } else if (name != "device" && name != "keepdims" && !is_axis) {
        signature_->refuse(name);
      }
    } else if (name == "inputs") {
      draft_.inputs = variables(name, value);
    } else if (name == "outputs") {
      draft_.outputs = variables(name, value);
    } else if (name == "params" || name == "inits" || name == "globals") {
      JsonWriter{draft_.json}(name, Arrays(variables(name, value)));
    } else if (name != "type") {
      if (json.empty()) write_field(draft_.json, name, field->kind, value);
      draft_.json += json;
      draft_.note(name, PyUnicode_Check(value.ptr()) ? text_of(value) : "(not text)");
    }
  }

  /// An operand that is no array is as NumPy reads it.
  const Array& as_array(const Operand& given) {
    if (given.array) return *given.array;
    if (!converted_.contains(&given))
      converted_.emplace(&given, host_array(given.value, given.name, {}));
    return converted_.at(&given);
  }

  /// A struct gets its name from `type`, if it is laid out like that.
  Type element_type(const Operand& given) {
    const Type type = as_array(given).type;
    return draft_.type != Type{} && detail::same_layout(type, draft_.type) ? draft_.type : type;
  }

  Type param_type(const Operand& param) {
    PyObject* const value = param.value.ptr();
    if (PyBool_Check(value)) return boolean;
    if (PyLong_Check(value)) return i64;
    if (PyFloat_Check(value)) return f64;
    if (value == Py_None) bad_request("the param '{}' is None; give (TYPE, None)", param.name);
    const bool single = as_array(param).shape.empty();
    const Type type = element_type(param);
    // Only the kernel's source tells whether it writes, and a write to a copy would be lost.
    if (signature_->kind.is_kernel() && (param.array || !single)) return Type::pointer_to(type);
    return single ? type : Type::pointer_to_const(type);
  }

  /// Each value is an operand, a pair of a type and one, or for an output only a type.
  std::vector<Variable> variables(std::string_view field, nb::handle mapping) {
    const nb::object entries = as_dict(mapping);
    if (!entries.is_valid()) {
      if (PyList_Check(mapping.ptr()) && nb::len(mapping) == 0) return {};
      bad_request(
          "a function's '{}' maps names to values, and is not a {}; a plan's has only types", field,
          class_name(mapping));
    }
    std::vector<Variable> list;
    for (const auto [key, value] : nb::borrow<nb::dict>(entries)) {
      const std::string name(text_of(key));
      if (PyTuple_Check(value.ptr())) {
        if (nb::len(value) != 2) bad_request("'{}' is a tuple, but not (TYPE, VALUE)", name);
        list.push_back({name, element_of(NB_TUPLE_GET_ITEM(value.ptr(), 0), name).type});
        add_operand(name, NB_TUPLE_GET_ITEM(value.ptr(), 1));
      } else if (field == "outputs" && Framework::of(value) == nullptr) {
        list.push_back({name, element_of(value, name).type});
      } else if (field == "globals") {
        // Numbers and lists take the variable's own type.
        const Operand& given = add_operand(name, value);
        list.push_back({name, given.array ? element_type(given) : Type{}});
      } else {
        const Operand& given = add_operand(name, value);
        list.push_back({name, field == "params" ? param_type(given) : element_type(given)});
        if (field == "params" && is_python_number(value)) draft_.untyped_params.push_back(name);
      }
    }
    return list;
  }

  const Keywords& keywords_;
  CallKey* key_;
  const Signature* signature_;
  detail::DraftRequest draft_;
  std::map<const Operand*, Array> converted_;
  Operands operands_;
  bool has_call_options_ = false;
};

}  // namespace

nb::object run_function(std::string_view primitive, const Keywords& keywords) {
  CallKey key(primitive, keywords);
  // `prewarm` must see the compile that finds the type of a `load` too.
  if (auto results = observer() ? std::nullopt : key.repeat()) return *std::move(results);
  return FunctionCall(primitive, keywords, &key).run(primitive);
}

void define_function_calls(nb::module_& module) {
  module.def("run", [](std::string_view primitive, const nb::dict& keywords) {
    return run_function(primitive, Keywords(keywords));
  });
  module.def("complete", [](std::string_view primitive, const nb::dict& keywords) {
    return FunctionCall(primitive, Keywords(keywords)).complete();
  });
  module.def(
      "evaluate",
      [](std::string_view primitive, const nb::dict& keywords, nb::handle device) {
        return FunctionCall(primitive, Keywords(keywords)).evaluate(device);
      },
      nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace primjit::python
