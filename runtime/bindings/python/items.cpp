#include "runtime/bindings/python/items.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include "runtime/description/argument_list.hpp"
#include "runtime/types/packing.hpp"
#include "support/fail.hpp"

namespace primjit::python {
namespace {

using detail::bad_argument;
using detail::RunArguments;

Argument integer_argument(std::string_view name, nb::handle integer) {
  int overflow = 0;
  const std::int64_t small = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return small;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  const double rounded = PyLong_AsDouble(integer.ptr());
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    bad_argument("'{}' is an integer that no type can hold", name);
  }
  // Rounding must not bring it into the range of `i64`.
  return std::min(rounded, rounded < 0 ? std::nextafter(-0x1p63, -INFINITY) : rounded);
}

/// A `detail::WrittenValue`.
struct PythonValue {
  std::optional<std::string_view> bytes() const {
    if (!PyBytes_Check(object.ptr())) return std::nullopt;
    return std::string_view(PyBytes_AsString(object.ptr()), nb::len(object));
  }
  std::optional<std::vector<std::pair<std::string, PythonValue>>> members() const {
    const nb::object dict = as_dict(object);
    if (!dict.is_valid()) return std::nullopt;
    std::vector<std::pair<std::string, PythonValue>> all;
    all.reserve(nb::len(dict));
    for (const auto [key, value] : nb::borrow<nb::dict>(dict))
      all.emplace_back(text_of(nb::str(key)), PythonValue{nb::borrow(value)});
    return all;
  }
  std::optional<std::vector<PythonValue>> items() const {
    if (PySequence_Check(object.ptr()) == 0) return std::nullopt;
    std::vector<PythonValue> all;
    all.reserve(nb::len(object));
    for (const nb::handle item : nb::tuple(object)) all.push_back({nb::borrow(item)});
    return all;
  }
  void write_scalar(const detail::ValuePath& path, Type type, char* to) const {
    if (!detail::is_time(type))
      return RunArguments::convert(path.argument, number_argument(path.argument, object), type, to);
    const auto count = nb::cast<std::int64_t>(
        helper("primjit._dtypes", "time_count")(object, to_str(path.argument), type));
    std::memcpy(to, &count, sizeof count);
  }

  nb::object object;
};

}  // namespace

Element element_of(nb::handle spelling, std::string_view name) {
  if (nb::isinstance<Type>(spelling)) return {nb::cast<Type>(spelling), true};
  static PyObject* const known = PyDict_New();
  nb::object entry = nb::borrow(PyDict_GetItemWithError(known, spelling.ptr()));
  if (!entry.is_valid()) {
    const bool hashable = PyErr_Occurred() == nullptr;
    PyErr_Clear();
    entry = helper("primjit._dtypes", "describe")(spelling, to_str(name));
    if (hashable) nb::borrow<nb::dict>(known)[spelling] = entry;
  }
  return {*nb::inst_ptr<Type>(NB_TUPLE_GET_ITEM(entry.ptr(), 0)),
          NB_TUPLE_GET_ITEM(entry.ptr(), 1) == Py_True,
          NB_TUPLE_GET_ITEM(entry.ptr(), 2) == Py_True};
}

Argument number_argument(std::string_view name, nb::handle value) {
  PyObject* const object = value.ptr();
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyIndex_Check(object) != 0) {
    const nb::object integer = nb::steal(PyNumber_Index(object));
    if (integer.is_valid()) return integer_argument(name, integer);
    PyErr_Clear();
  }
  // `complex` would parse a text.
  auto* const complex = reinterpret_cast<PyObject*>(&PyComplex_Type);
  const nb::object number = nb::steal(
      PyUnicode_Check(object) ? nullptr : PyObject_CallFunctionObjArgs(complex, object, nullptr));
  if (!number.is_valid()) {
    PyErr_Clear();
    bad_argument("'{}' takes a number, not a {}", name, class_name(value));
  }
  return std::complex<double>(PyComplex_RealAsDouble(number.ptr()),
                              PyComplex_ImagAsDouble(number.ptr()));
}

Argument value_argument(std::string_view name, nb::handle value, Type type, std::string& storage) {
  if (detail::is_scalar(type) && !detail::is_time(type)) return number_argument(name, value);
  storage.assign(type.size(), '\0');
  detail::pack({name}, PythonValue{nb::borrow(value)}, type, storage.data());
  return Argument::value(storage.data(), type);
}

Dimensions dimensions_of(std::string_view name, nb::handle value) {
  const bool several = PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
  const nb::tuple parts = several ? nb::tuple(value) : nb::make_tuple(value);
  std::vector<std::int64_t> numbers(parts.size());
  for (std::size_t k = 0; k < parts.size(); ++k)
    RunArguments::convert(name, number_argument(name, parts[k]), i64, &numbers[k]);
  return detail::dimensions_from(name, numbers);
}

}  // namespace primjit::python
