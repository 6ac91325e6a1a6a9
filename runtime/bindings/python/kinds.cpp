#include "runtime/bindings/python/kinds.hpp"

#include <array>

#include "runtime/bindings/python/array.hpp"

namespace primjit::python {
namespace {

/// As `_translate.values.LONGEST_GROUP`. A longer list is an array, and not a group of values.
constexpr Py_ssize_t longest_group = 32;

constinit Helper other_kind{"primjit._translate.captures", "other_kind"};
constinit Helper other_keyword_kind{"primjit._translate.captures", "other_keyword_kind"};
constinit Helper function_class{"types", "FunctionType"};

/// It does not import NumPy, without which there is no ufunc.
bool is_ufunc(nb::handle value) {
  static const nb::handle numpy = interned("numpy");
  static constinit Helper ufunc_class{"numpy", "ufunc"};
  if (ufunc_class.found == nullptr) {
    PyObject* const module = PyDict_GetItem(PyImport_GetModuleDict(), numpy.ptr());
    if (module == nullptr || module == Py_None) return false;
  }
  return value.type().is(ufunc_class());
}

/// The kind of a function, a module or a Python number. It is null for anything else.
nb::handle simple_kind(nb::handle value) {
  PyObject* const object = value.ptr();
  if (value.type().is(function_class())) {
    static const nb::handle code = interned("__code__");
    return nb::getattr(value, code).ptr();  // The function keeps it alive.
  }
  if (PyFloat_CheckExact(object) || PyBool_Check(object)) return value.type();
  if (PyLong_CheckExact(object)) {
    static const nb::handle large = interned("u64");
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow > 0 ? large : value.type();
  }
  const bool is_known_by_value = PyUnicode_CheckExact(object) || PyModule_CheckExact(object) ||
                                 PyCFunction_CheckExact(object) || is_ufunc(value);
  return is_known_by_value ? value : nb::handle();
}

/// Whether its class, `dtype` and `ndim` tell all, as for the arrays of NumPy and PyTorch.
bool is_plain_array(nb::handle value) {
  const Framework* const framework = Framework::of_class(value.type());
  return framework != nullptr && (framework->protocol == Framework::Protocol::buffer ||
                                  framework->protocol == Framework::Protocol::tensor);
}

std::array<nb::object, 2> dtype_and_rank(nb::handle array) {
  static const nb::handle dtype = interned("dtype");
  static const nb::handle ndim = interned("ndim");
  return {nb::getattr(array, dtype), nb::getattr(array, ndim)};
}

/// The parts are flat, so a container gives its length before its items.
void add_kind(std::vector<nb::object>& parts, nb::handle value) {
  PyObject* const object = value.ptr();
  const auto add = [&](nb::handle part) { parts.push_back(nb::borrow(part)); };
  if (const nb::handle simple = PyBool_Check(object) ? value : simple_kind(value))
    return add(simple);
  if (nb::isinstance<Type>(value)) return add(value);
  if (is_plain_array(value)) {
    add(value.type());
    for (nb::object& part : dtype_and_rank(value)) parts.push_back(std::move(part));
    return;
  }
  const bool is_group =
      (PyTuple_Check(object) || PyList_Check(object)) && Py_SIZE(object) <= longest_group;
  if (!is_group && !PyDict_CheckExact(object)) return add(other_keyword_kind()(value));

  const RecursionGuard guard(" in the arguments of a call");
  add(value.type());
  add(nb::int_(nb::len(value)));
  if (is_group) {
    for (const nb::handle item : value) add_kind(parts, item);
    return;
  }
  for (const auto [key, item] : nb::borrow<nb::dict>(value)) {
    add(key);
    add_kind(parts, item);
  }
}

}  // namespace

nb::object kind_of(nb::handle value) {
  if (const nb::handle simple = simple_kind(value)) return nb::borrow(simple);
  if (!is_plain_array(value)) return other_kind()(value);
  const auto [dtype, rank] = dtype_and_rank(value);
  return nb::make_tuple(value.type(), dtype, rank);
}

nb::object kind_of_keyword(nb::handle value) {
  std::vector<nb::object> parts;
  add_kind(parts, value);
  return tuple_of(parts);
}

nb::object kind_of_call(nb::handle primitive, const Keywords& keywords) {
  std::vector<nb::object> parts;
  parts.reserve(32);
  parts.push_back(nb::borrow(primitive));
  for (const Keyword& keyword : keywords) {
    parts.push_back(nb::borrow(keyword.key));
    add_kind(parts, keyword.value);
  }
  return tuple_of(parts);
}

}  // namespace primjit::python
