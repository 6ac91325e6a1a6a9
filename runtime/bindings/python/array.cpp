#include "runtime/bindings/python/array.hpp"

#include <algorithm>
#include <bit>

#include "runtime/backends/registry.hpp"
#include "runtime/bindings/python/devices.hpp"
#include "runtime/bindings/python/items.hpp"
#include "runtime/types/targets.hpp"
#include "runtime/types/types.hpp"
#include "support/fail.hpp"

namespace primjit::python {
namespace {

using detail::bad_argument;

/// Takes the shape, and the strides unless they are those of C order. `unit` of them is an element.
template <class Extent>
void set_shape(Array& array, int axes, const Extent* shape, const Extent* strides, Extent unit) {
  array.shape.assign(shape, shape + axes);
  if (strides == nullptr || std::ranges::count(array.shape, 0) != 0) return;
  bool contiguous = true;
  Extent step = unit;
  for (int axis = axes - 1; axis >= 0; step *= shape[axis--])
    contiguous &= shape[axis] == 1 || strides[axis] == step;
  for (int axis = 0; !contiguous && axis < axes; ++axis) {
    array.strides.push_back(shape[axis] == 1 ? 0 : strides[axis] / unit);
    if (shape[axis] > 1 && strides[axis] % unit != 0)
      array.irregularity = "has strides that are not whole items";
  }
}

/// `source` is a NumPy array.
void read_buffer(Array& array, nb::handle source, std::string_view name) {
  static const nb::handle dtype = interned("dtype");
  const Element element = element_of(nb::getattr(source, dtype), name);
  array.type = element.type;
  // With no format asked for, NumPy exports any dtype, and quickly.
  Py_buffer buffer;
  if (PyObject_GetBuffer(source.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
  array.data = buffer.buf;
  array.writable = buffer.readonly == 0;
  set_shape(array, buffer.ndim, buffer.shape, buffer.strides, buffer.itemsize);
  if (!element.native) array.irregularity = "is not in this machine's byte order";
  if (element.packed) array.irregularity = Array::packed;
  if (array.irregularity != nullptr) {
    array.byte_strides.assign(buffer.strides, buffer.strides + buffer.ndim);
    array.byte_strides.push_back(buffer.itemsize);
  }
  PyBuffer_Release(&buffer);
}

/// The interface names no GPU, so the driver is asked. It may name a stream that is still writing
/// the array, which the host then waits for.
void read_cuda_interface(Array& array, std::string_view name) {
  const nb::object described = array.framework->adapter.attr("export")(array.object);
  read_buffer(array, nb::object(described[0]), name);
  // This starts the driver, and gives the thread's GPU to an array that has no items.
  array.place = Place::of(device_named(to_str("cuda")));
  if (detail::items_in(array.shape) == 0) {
    array.data = nullptr;
    return;
  }
  try {
    array.place.gpu = detail::cuda_backend.device_of(array.data);
  } catch (const Error& error) {
    bad_argument("the __cuda_array_interface__ of '{}' points to no memory of a GPU: {}", name,
                 error.what());
  }
  const Stream stream(std::bit_cast<void*>(nb::cast<std::uintptr_t>(described[1])));
  if (stream.handle != nullptr)
    without_gil([&, device = device_at(array.place)] { device.synchronize(stream); });
}

DLDataTypeCode code_of(Type scalar) {
  if (scalar == boolean) return kDLBool;
  if (detail::is_float8(scalar)) return scalar == f8e4m3 ? kDLFloat8_e4m3fn : kDLFloat8_e5m2;
  if (detail::is_integer(scalar)) return detail::is_signed(scalar) ? kDLInt : kDLUInt;
  return detail::is_complex(scalar) ? kDLComplex : scalar == bf16 ? kDLBfloat : kDLFloat;
}

Type type_of_code(DLDataType dtype, std::string_view name) {
  for (const Type type : detail::scalar_types) {
    if (dtype.code == code_of(type) && dtype.bits == 8 * type.size() && dtype.lanes == 1)
      return type;
  }
  bad_argument("'{}' has a dtype that primjit lacks: DLPack's code {}, with {} bits", name,
               dtype.code, dtype.bits * dtype.lanes);
}

Place place_of(DLDevice device, std::string_view name) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost:
    case kDLROCMHost:
      return {};
    case kDLCUDA:
    case kDLCUDAManaged:
      return {Place::Kind::cuda, device.device_id};
    case kDLROCM:
      return {Place::Kind::hip, device.device_id};
    default:
      bad_argument(
          "'{}' is on a device that is not a CPU or an NVIDIA or AMD GPU: DLPack's kind {}", name,
          static_cast<int>(device.device_type));
  }
}

void read_tensor(Array& array, const DLTensor& tensor, std::string_view name) {
  array.place = place_of(tensor.device, name);
  // DLPack gives managed memory no device, but the work that made it has one.
  if (tensor.device.device_type == kDLCUDAManaged)
    array.place.gpu = nb::cast<int>(array.framework->adapter.attr("owner")(array.object));
  array.type = type_of_code(tensor.dtype, name);
  if (tensor.data != nullptr) array.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  set_shape<std::int64_t>(array, tensor.ndim, tensor.shape, tensor.strides, 1);
  // A library that divides a negative stride by the unsigned size of an item gives a huge one.
  const auto size = static_cast<std::int64_t>(array.type.size());
  for (std::int64_t& stride : array.strides)
    stride =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(stride) * array.type.size()) / size;
}

/// The capsule stays unconsumed, so its own destructor lets go of the memory.
void read_capsule(Array& array, std::string_view name) {
  static const nb::handle method = interned("export");
  array.capsule = nb::getattr(array.framework->adapter, method)(array.object);
  PyObject* const capsule = array.capsule.ptr();
  if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
    const auto* const old =
        static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    return read_tensor(array, old->dl_tensor, name);
  }
  const auto* const managed =
      static_cast<DLManagedTensorVersioned*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (managed == nullptr || managed->version.major != DLPACK_MAJOR_VERSION) {
    PyErr_Clear();
    bad_argument("the __dlpack__ of '{}' gives no capsule of DLPack 0 or 1", name);
  }
  read_tensor(array, managed->dl_tensor, name);
  array.writable =
      (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) == 0;
}

/// What DLPack does not tell of a PyTorch tensor.
void read_lazy_bits(Array& array, std::string_view name) {
  static const nb::handle requires_grad = interned("requires_grad");
  static const nb::handle is_neg = interned("is_neg");
  static const nb::handle is_conj = interned("is_conj");
  const auto holds = [&](nb::handle method) {
    const nb::object answer =
        nb::steal(PyObject_CallMethodObjArgs(array.object.ptr(), method.ptr(), nullptr));
    if (!answer.is_valid()) throw nb::python_error();
    return answer.is(Py_True);
  };
  if (nb::getattr(array.object, requires_grad).is(Py_True) && array.read_if_traced()) return;
  // Without storage, a tensor's address is only its offset. Real ones are rarely so low.
  if (const auto address = reinterpret_cast<std::uintptr_t>(array.data); address >> 40 == 0) {
    if (array.read_if_traced()) return;
    array.framework->adapter.attr("require_storage")(array.object, address, to_str(name));
  }
  if (holds(is_neg)) array.irregularity = "has its negative bit set";
  if (detail::is_complex(array.type) && holds(is_conj))
    array.irregularity = "has its conjugate bit set";
}

}  // namespace

Place Place::of(const Device& device) {
  if (detail::uses_host_memory(device.target())) return {};
  const std::string& name = device.name();
  return {device.target().family() == Target::Family::cuda ? Kind::cuda : Kind::hip,
          std::stoi(name.substr(name.find(':') + 1))};
}

std::string Place::name() const {
  return is_host() ? "cpu" : fmt::format("{}:{}", kind == Kind::cuda ? "cuda" : "hip", gpu);
}

std::optional<Array> Array::from(nb::handle value, std::string_view name) {
  Framework* const framework = Framework::of(value);
  if (framework == nullptr) return std::nullopt;
  std::optional array = read(*framework, value, name);
  if (framework->protocol == Framework::Protocol::tensor && !array->abstract.is_valid())
    read_lazy_bits(*array, name);
  return array;
}

Array Array::read(Framework& framework, nb::handle value, std::string_view name) {
  Array array{nb::borrow(value), &framework};
  if (framework.protocol == Framework::Protocol::abstract && array.read_if_traced()) return array;
  try {
    if (framework.protocol == Framework::Protocol::buffer) {
      read_buffer(array, value, name);
    } else if (framework.protocol == Framework::Protocol::cuda_interface) {
      read_cuda_interface(array, name);
    } else if (framework.table_ == nullptr) {
      read_capsule(array, name);
    } else if (DLTensor tensor{};
               framework.table_->dltensor_from_py_object_no_sync(value.ptr(), &tensor) == 0) {
      read_tensor(array, tensor, name);
    } else {
      throw nb::python_error();
    }
  } catch (const nb::python_error& error) {
    if (array.read_if_traced()) return array;
    helper("primjit._errors", "refuse_array")(to_str(name), error.value());
  }
  if (framework.immutable) array.writable = false;
  return array;
}

const char* Array::flaw(Type item, bool follows_strides) const {
  if (irregularity != nullptr) return irregularity;
  if (!strides.empty()) {
    if (!follows_strides) return "is not C-contiguous";
    const auto is_whole = [&](std::int64_t stride) { return stride % shape.back() == 0; };
    if (detail::spreads(type, shape, item) && shape.back() > 1 &&
        (strides.back() != 1 || !std::all_of(strides.begin(), strides.end() - 1, is_whole)))
      return "has strides that are not whole items";
    if (shape.size() > abi::most_map_axes && items(item).merged().shape.size() > abi::most_map_axes)
      return "has too many axes that cannot be merged";
  }
  const bool aligned = reinterpret_cast<std::uintptr_t>(data) % view(item).type().alignment() == 0;
  return aligned ? nullptr : "is not aligned for its type";
}

Array Array::dense_copy(std::string_view name) const {
  Array copy = from(framework->adapter.attr("copy")(object), name).value();
  if (const char* const flawed = copy.flaw(copy.type)) bad_argument("'{}' {}", name, flawed);
  copy.writable = true;
  return copy;
}

Array Array::on_host(std::string_view name) const {
  return place.is_host() ? *this : from(framework->adapter.attr("download")(object), name).value();
}

View Array::view(Type item) const {
  const auto count = static_cast<std::size_t>(detail::items_in(shape_in(item)));
  const bool holds = item == type || detail::spreads(type, shape, item) ||
                     (item != Type{} && detail::same_layout(type, item));
  if (writable) return {data, count, holds ? item : type};
  return {static_cast<const void*>(data), count, holds ? item : type};
}

detail::StridedArray Array::items(Type item) const {
  detail::StridedArray array = detail::StridedArray::counting(shape_in(item));
  array.memory = view(item);
  if (strides.empty()) return array;
  const std::int64_t unit = array.shape.size() < shape.size() ? shape.back() : 1;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis)
    array.strides[axis] = strides[axis] / unit;
  array.memory = array.hull();
  array.offset = (static_cast<char*>(data) - static_cast<char*>(array.memory.data())) /
                 static_cast<std::int64_t>(array.memory.type().size());
  return array;
}

bool Array::overlaps(const Array& other) const {
  const auto memory_of = [](const Array& array) {
    if (array.byte_strides.empty()) return array.items(array.type);
    // An item is then a row of bytes.
    Array bytes{.object = {},
                .data = array.data,
                .type = u8,
                .shape = array.shape,
                .strides = array.byte_strides};
    bytes.shape.push_back(std::exchange(bytes.strides.back(), 1));
    return bytes.items(u8);
  };
  return !abstract.is_valid() && !other.abstract.is_valid() &&
         share_memory(memory_of(*this), memory_of(other));
}

Array host_array(nb::handle value, std::string_view name, Type item, bool rounds_up) {
  const nb::object type = item == Type{} ? nb::none() : nb::cast(item);
  return Array::from(helper("primjit._dtypes", "host_array")(value, to_str(name), type, rounds_up),
                     name)
      .value();
}

}  // namespace primjit::python
