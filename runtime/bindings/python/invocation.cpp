// From Python's values to a run's arguments, and the run.
#include "runtime/bindings/python/invocation.hpp"

#include <algorithm>

#include "runtime/bindings/python/items.hpp"
#include "runtime/bindings/python/observer.hpp"
#include "runtime/bindings/python/tracing.hpp"
#include "runtime/description/inference.hpp"
#include "runtime/description/primitive.hpp"
#include "runtime/types/promotion.hpp"
#include "support/fail.hpp"

namespace primjit::python {
namespace {

using detail::ArgumentSlot;
using detail::bad_argument;

bool is_sorted_array(const Operand& operand) {
  PyObject* const value = operand.value.ptr();
  return operand.name == "sorted" && !PyList_Check(value) && !PyTuple_Check(value) &&
         !PyRange_Check(value);
}

/// Whether a value that is no array is one item of `type`, and not a list of them.
bool is_one_item(nb::handle value, Type type) {
  if (PySequence_Check(value.ptr()) == 0 || PyUnicode_Check(value.ptr())) return true;
  if (detail::is_scalar(type) || nb::len(value) == 0) return false;
  return PySequence_Check(nb::object(value[0]).ptr()) == 0;
}

}  // namespace

Place place_of(const Operands& operands) {
  for (const Operand& operand : operands) {
    if (operand.array && !operand.array->place.is_host()) return operand.array->place;
  }
  return {};
}

Invocation::Invocation(Placed request, Operands& operands, const Folding& folding)
    : loaded_(request), spec_(*request.spec), operands_(operands) {
  choose_lead();
  arguments_.reserve(operands_.size() + spec_.arguments.size());
  for (Operand& operand : operands_) bind(operand);
  // An axis refuses other segments, before their values can be found at fault.
  bind_layouts(folding);
  outputs_.check_inputs(arguments_);
  for (const Operand& operand : operands_) {
    if (!operand.written || operand.slot == nullptr || !operand.slot->info->is_output()) continue;
    outputs_.check_output(*operand.slot, operand.array->shape_in(operand.item), arguments_);
  }
}

void Invocation::choose_lead() {
  const auto weight = [&](const Operand& operand) {
    if (operand.array->abstract.is_valid()) return 3;
    if (std::ranges::count(spec_.inputs, operand.name, &Variable::name) != 0) return 2;
    return operand.array->shape.empty() ? 0 : 1;
  };
  for (const Operand& operand : operands_) {
    if (!operand.array || operand.array->place != loaded_.place) continue;
    if (lead_ == nullptr || weight(operand) > weight(*lead_)) lead_ = &operand;
  }
}

void Invocation::bind(Operand& operand) {
  const std::string& name = operand.name;
  if (const auto slot = std::ranges::find(spec_.arguments, name, &ArgumentSlot::name);
      slot != spec_.arguments.end()) {
    if (slot->info->is_global()) {
      bind_global(operand, *slot);
    } else if (!operand.value.is_none()) {
      bind_slot(operand, *slot);
    }
  } else if (const auto param = std::ranges::find(spec_.params, name, &Variable::name);
             param != spec_.params.end()) {
    bind_param(operand, *param);
  } else if (name == "scratch") {
    if (operand.value.is_none()) return;
    const View memory = bind_array(operand, Type{}, true);
    if (!memory.writable()) bad_argument("'scratch' is read-only");
    scratch_ = {memory.data(), memory.bytes()};
  } else {
    detail::require_argument_name(spec_, name);
  }
}

void Invocation::bind_slot(Operand& operand, const ArgumentSlot& slot) {
  const detail::ArgumentInfo& info = *slot.info;
  operand.slot = &slot;
  if (info.role == detail::Role::dimensions) {
    arguments_.push_back({slot.name, dimensions_of(slot.name, operand.value)});
    return;
  }
  const bool for_each_segment =
      &info == &detail::init_of_segments &&
      (operand.array ? operand.array->view(slot.type).count() != 1
                     : detail::is_scalar(slot.type) && PySequence_Check(operand.value.ptr()) != 0);
  if (!info.is_array() && !for_each_segment) {
    const bool on_host = info.host_only || info.role == detail::Role::size;
    arguments_.push_back({slot.name, bind_single(operand, slot.type, on_host)});
    return;
  }
  arguments_.push_back({slot.name, bind_array(operand, slot.type, info.is_output())});
  operand.written = info.is_written(spec_) && operand.array->object.is(operand.value);
  if (info.is_input()) outputs_.shapes().add_input(slot, operand.array->shape_in(slot.type));
}

void Invocation::bind_param(Operand& operand, const Variable& param) {
  const Type type = param.type;
  if (!detail::is_pointer(type)) {
    arguments_.push_back({param.name, bind_single(operand, type, spec_.kind.is_kernel())});
  } else if (operand.value.is_none()) {
    arguments_.push_back({param.name, nullptr});
  } else {
    arguments_.push_back(
        {param.name, bind_array(operand, item_for(operand, type.element()), type.writable())});
    operand.written = type.writable();
  }
}

void Invocation::bind_global(Operand& operand, const ArgumentSlot& slot) {
  if (detail::is_pointer(slot.type)) {
    bind_param(operand, *std::ranges::find(spec_.globals, slot.name, &Variable::name));
    return;
  }
  if (operand.value.is_none()) return;
  if (!operand.array && is_one_item(operand.value, slot.type)) {
    arguments_.push_back({slot.name, bind_single(operand, slot.type, true)});
    return;
  }
  operand.written = slot.info->role == detail::Role::variable && operand.array &&
                    (operand.array->writable || operand.array->framework->immutable);
  // A table of NumPy's goes to the GPU as a list does.
  if (operand.array && operand.array->framework == &Framework::numpy() && !operand.written &&
      !loaded_.place.is_host()) {
    const nb::object upload = maker(slot.name).adapter.attr("upload");
    operand.array = Array::from(
        upload(operand.array->dense_copy(slot.name).object, loaded_.place.gpu), slot.name);
  }
  const View view = bind_array(operand, item_for(operand, slot.type), operand.written);
  const View read_only(static_cast<const void*>(view.data()), view.count(), view.type());
  arguments_.push_back({slot.name, operand.written ? view : read_only});
}

Type Invocation::item_for(const Operand& operand, Type stated) const {
  if (!operand.array || detail::is_scalar(operand.array->type) || stated == Type{}) return stated;
  const detail::KernelSpec* const kernel = loaded_.spec.if_kernel();
  return kernel != nullptr && kernel->from_signature.contains(operand.name) ? operand.array->type
                                                                            : stated;
}

View Invocation::bind_array(Operand& operand, Type item, bool written) {
  const std::string& name = operand.name;
  operand.item = item;
  if (!operand.array) {
    if (written) {
      bad_argument("'{}' may be written, so it takes an array, not a {}", name,
                   class_name(operand.value));
    }
    // No sample lies between an edge and the next value of a type that holds all samples.
    const bool rounds_up = operand.slot != nullptr &&
                           operand.slot->info->type == detail::edge_type &&
                           detail::holds(item, spec_.type);
    if (operand.slot != nullptr && holds_float_needles(spec_, *operand.slot) &&
        is_literal(operand.value) && std::ranges::any_of(operands_, is_sorted_array)) {
      const Array exact = host_array(operand.value, name, f64);
      operand.array = Framework::numpy().allocate(exact.shape, item, nullptr, {}, false);
      round_needles(loaded_.spec.primitive(), name, exact.view(f64), operand.array->view(item));
    } else {
      operand.array = host_array(operand.value, name, item, rounds_up);
    }
    if (!loaded_.place.is_host() && is_literal(operand.value)) {
      operand.host_copy = std::move(operand.array);
      const nb::object upload = maker(name).adapter.attr("upload");
      operand.array =
          Array::from(upload(operand.host_copy->object, loaded_.place.gpu), name).value();
    }
  }
  require_here(operand);
  Array& array = *operand.array;
  // JAX may have no 64-bit integers, and then a result that was one comes back narrowed.
  if (array.framework->immutable && (item == i64 || item == u64) &&
      array.type == (item == i64 ? i32 : u32))
    array = Array::from(array.framework->adapter.attr("widened")(array.object, item), name).value();
  if (array.framework->immutable && name != "scratch" &&
      (written || (operand.slot != nullptr && operand.slot->info->is_written(spec_)))) {
    array = array.dense_copy(name);
    operand.value = array.object;
    operand.replaced = written;
  }
  // A framework that traces makes its own, contiguous copy of a constant.
  const bool follows_strides = operand.slot != nullptr &&
                               (lead_ == nullptr || !lead_->array->abstract.is_valid()) &&
                               (operand.slot->info == &detail::init_of_segments ||
                                operand.slot->info->may_be_strided(spec_));
  if (const char* const flaw = array.flaw(item, follows_strides)) {
    if (written) bad_argument("'{}' {}, so it cannot be written in place", name, flaw);
    // Code with a struct or offsets of its own would misread an aligned copy.
    if (flaw == Array::packed && (spec_.kind.is_kernel() || item == Type{}))
      bad_argument("'{}' {}; make its dtype with align=True, or view it as bytes", name, flaw);
    copy(operand);
  }
  if (written && !array.writable) bad_argument("'{}' may be written, but is read-only", name);
  const View view = array.view(item);
  if (!detail::is_scalar(array.type)) {
    if (view.type() != item && item != Type{}) {
      bad_argument("'{}' has items of type {}, but the request says {}", name, array.type.json(),
                   item.json());
    }
    if (written) helper("primjit._dtypes", "require_whole_items")(array.object, to_str(name));
  }
  return view;
}

Argument Invocation::bind_single(Operand& operand, Type type, bool on_host) {
  if (!operand.array) return value_argument(operand.name, operand.value, type, operand.bytes);
  Array& array = *operand.array;
  if (array.flaw(type) != nullptr) array = array.dense_copy(operand.name);
  if (array.abstract.is_valid()) return abstract_single(array, operand.name, type, on_host);
  const View view = array.view(type);
  if (!array.place.is_host()) {
    require_here(operand);
    return view;
  }
  // A view means on the CPU what it does on a GPU: a count, for one, is clamped.
  if (!on_host && loaded_.place.is_host() && view.type() == type) return view;
  if (view.count() != 1) bad_argument("'{}' takes one value, not {}", operand.name, view.count());
  return Argument::value(view.data(), view.type());
}

void Invocation::require_here(const Operand& operand) const {
  const Place place = operand.array->place;
  if (place == loaded_.place) return;
  bad_argument("'{}' is on {}, but {} is on {}", operand.name, place.name(),
               lead_ != nullptr ? '\'' + lead_->name + '\'' : "the plan", loaded_.place.name());
}

Framework& Invocation::maker(std::string_view name) {
  if (lead_ != nullptr) return *lead_->array->framework;
  if (loaded_.place.is_host()) return Framework::numpy();
  bad_argument("no argument is an array on {0}, so '{1}' cannot be made there; give it as one",
               loaded_.place.name(), name);
}

Operand* Invocation::find(std::string_view name) {
  const auto found = std::ranges::find_if(
      operands_, [&](const Operand& operand) { return operand.array && operand.name == name; });
  return found == operands_.end() ? nullptr : &*found;
}

Array Invocation::new_array(std::string_view name, Shape shape, Type item, bool zeroed) {
  const auto holds_such = [&](const Operand& operand) {
    return operand.item == item && operand.array->view(item).type() == item;
  };
  const auto like = std::ranges::find_if(operands_, holds_such);
  return maker(name).allocate(std::move(shape), item,
                              like != operands_.end() ? &*like->array : nullptr, loaded_.place,
                              zeroed);
}

void Invocation::run(const Loaded& loaded) {
  for (const Operand& operand : operands_) {
    if (!operand.replaced) continue;
    bad_argument("'{}' may be written, but is read-only; call the plan to get a new array",
                 operand.name);
  }
  launch(loaded);
}

void Invocation::launch(const Loaded& loaded) {
  const Place place = loaded_.place;
  Stream stream;
  // Another framework's work is not ordered with the run by a stream, so the host orders them.
  std::vector<Stream> others;
  bool waits = false;
  Allocator allocator;
  std::vector<Array> scratch;
  Scratch source = scratch_;
  const nb::object observed_by = nb::borrow(observer());
  std::optional<WithoutGil> released;
  if (!place.is_host() && lead_ != nullptr) {
    Framework& framework = *lead_->array->framework;
    stream = framework.stream(place);
    for (const Operand& operand : operands_) {
      if (!operand.array || operand.array->place != place) continue;
      const Framework& owner = *operand.array->framework;
      if (&owner != &framework) others.push_back(owner.stream(place));
    }
    waits = !framework.has_streams || !others.empty();
    if (framework.has_streams && source.data == nullptr) {
      allocator.allocate = [&](std::size_t bytes, const std::string& /*device*/, Stream /*on*/) {
        released->briefly_with([&] {
          scratch.push_back(
              framework.allocate({static_cast<std::int64_t>(bytes)}, u8, nullptr, place, false));
        });
        return scratch.back().data;
      };
      // The framework takes it back, in stream order, when `scratch` goes.
      allocator.release = [](void*, std::size_t, const std::string&, Stream) {};
      source = allocator;
    }
  }
  released.emplace();
  for (const Stream other : others) loaded.device.synchronize(other);
  bool done = false;
  if (observed_by.is_valid())
    released->briefly_with([&] { done = observe_run(observed_by, loaded, arguments_, stream); });
  if (!done) loaded.plan.run_named(arguments_, source, stream);
  if (waits) loaded.device.synchronize(stream);
  released.reset();
  for (const Operand& operand : operands_) {
    if (operand.written) operand.array->framework->mark_written(*operand.array);
  }
}

}  // namespace primjit::python
