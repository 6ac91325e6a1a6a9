#include <algorithm>
#include <cstring>
#include <list>
#include <unordered_map>

#include "runtime/bindings/python/array.hpp"
#include "runtime/bindings/python/huge_pages.hpp"
#include "runtime/bindings/python/result_memory.hpp"
#include "runtime/types/types.hpp"

namespace primjit::python {
namespace {

Framework::Protocol protocol_of(nb::handle adapter) {
  using enum Framework::Protocol;
  const nb::object name = adapter.attr("protocol");
  if (text_of(name) == "abstract") return abstract;
  if (text_of(name) == "cuda_interface") return cuda_interface;
  return text_of(name) == "buffer" ? buffer : text_of(name) == "tensor" ? tensor : dlpack;
}

/// Above this, a library may get its zeros for free, as fresh pages.
constexpr std::size_t most_bytes_zeroed_here = 1 << 14;

}  // namespace

Framework::Framework(nb::object python_half)
    : adapter(std::move(python_half)),
      protocol(protocol_of(adapter)),
      has_streams(nb::cast<bool>(adapter.attr("has_streams"))),
      immutable(nb::cast<bool>(adapter.attr("immutable"))),
      allocate_(adapter.attr("allocate")),
      empty_on_host_(adapter.attr("empty_on_host")),
      stream_(adapter.attr("stream")),
      mark_written_(adapter.attr("mark_written")),
      may_be_recording_(adapter.attr("may_be_recording")) {
  const nb::object capsule = adapter.attr("exchange_table");
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return;
  const auto* const table =
      static_cast<DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (table->header.version.major == DLPACK_MAJOR_VERSION &&
      table->dltensor_from_py_object_no_sync != nullptr)
    table_ = table;
}

Framework& Framework::behind(nb::handle python_half) {
  static auto* const all = new std::list<Framework>;
  for (Framework& framework : *all) {
    if (framework.adapter.is(python_half)) return framework;
  }
  return all->emplace_back(Framework(nb::borrow(python_half)));
}

Framework* Framework::of(nb::handle value) {
  if (Framework* const framework = of_class(value.type())) return framework;
  // An instance may have this where its class does not, and the other way round.
  static const nb::handle attribute = interned("__cuda_array_interface__");
  if (!nb::hasattr(value, attribute)) return nullptr;
  const nb::object python_half = helper("primjit._frameworks", "framework_for")(value);
  return python_half.is_none() ? nullptr : &behind(python_half);
}

Framework* Framework::of_class(nb::handle type) {
  static auto* const by_class = new std::unordered_map<PyObject*, Framework*>;
  if (const auto found = by_class->find(type.ptr()); found != by_class->end()) return found->second;
  const nb::object python_half = helper("primjit._frameworks", "framework_of")(type);
  Framework* const framework = python_half.is_none() ? nullptr : &behind(python_half);
  // No other class may get its address.
  if (by_class->emplace(type.ptr(), framework).second) type.inc_ref();
  return framework;
}

Framework& Framework::numpy() {
  return behind(helper("primjit._frameworks", "adapter_named")("numpy"));
}

nb::handle Framework::dtype_of(Type type) {
  for (const auto& [known, dtype] : dtypes_) {
    if (known == type) return dtype;
  }
  nb::object dtype = adapter.attr("dtype")(type);
  return dtypes_.emplace_back(type, std::move(dtype)).second;
}

nb::object Framework::empty_on_host(const Shape& shape, nb::handle dtype) const {
  if (protocol != Protocol::tensor) return empty_on_host_(tuple_of(shape), dtype);
  // In PyTorch's own strides, an empty axis counts as 1.
  Shape sizes = shape;
  std::ranges::replace(sizes, 0, 1);
  return empty_on_host_(tuple_of(shape), tuple_of(detail::contiguous_strides(sizes)), dtype);
}

Array Framework::allocate(Shape shape, Type item, const Array* like, Place place, bool zeroed) {
  const bool has_structs = protocol == Protocol::buffer;
  const bool is_struct = item.kind() == Type::Kind::structure && !detail::is_extern(item);
  Type element = has_structs && is_struct ? item : detail::scalar_of(item);
  const bool follows = like != nullptr && like->framework == this;
  if (follows) element = like->type;
  if (detail::is_scalar(element) && !detail::is_scalar(item)) {
    shape.push_back(static_cast<std::int64_t>(item.size() / element.size()));
  }
  const bool copies_dtype = follows && !detail::is_scalar(element);
  const nb::object dtype =
      copies_dtype ? nb::getattr(like->object, "dtype") : nb::borrow(dtype_of(element));

  const std::size_t bytes = static_cast<std::size_t>(detail::items_in(shape)) * element.size();
  // A dispatch mode, such as one that counts memory, would not see this shortcut.
  if (place.is_host() && !empty_on_host_.is_none() &&
      bytes < (zeroed ? most_bytes_zeroed_here : huge_page_bytes) && !may_be_recording()) {
    Array array = Array::read(*this, empty_on_host(shape, dtype), "out");
    if (zeroed && bytes != 0) std::memset(array.data, 0, bytes);
    return array;
  }
  const bool advises =
      protocol == Protocol::tensor && place.is_host() && bytes >= 2 * huge_page_bytes;
  // Fresh pages are zeros for free.
  const ResultMemory recycled(protocol == Protocol::buffer && !zeroed ? bytes : 0);
  Array array =
      Array::from(allocate_(tuple_of(shape), dtype, place.gpu, zeroed && !advises), "out").value();
  if (advises && !array.abstract.is_valid()) ask_for_huge_pages(array.data, bytes);
  if (advises && zeroed) array.object.attr("zero_")();
  array.writable = true;
  return array;
}

Stream Framework::stream(Place place) const {
  void* const handle = PyLong_AsVoidPtr(stream_(place.gpu).ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return handle;
}

bool Framework::may_be_recording() const {
  return !may_be_recording_.is_none() && PyObject_IsTrue(may_be_recording_().ptr()) != 0;
}

void Framework::mark_written(const Array& array) const {
  if (!mark_written_.is_none()) mark_written_(nb::make_tuple(array.object));
}

}  // namespace primjit::python
