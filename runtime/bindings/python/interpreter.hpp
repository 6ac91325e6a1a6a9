// Small things that every file of the extension needs of Python. Unless it says otherwise, all
// code in this folder holds the GIL, which also guards its caches. Those are never destroyed, since
// the interpreter is gone by then. The extension keeps to Python's limited API, so that one wheel
// serves 3.12 and later.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>
#include <string_view>

#include "support/interrupt.hpp"

namespace primjit::python {

namespace nb = nanobind;

/// Takes the GIL. Once the interpreter is ending, that makes a daemon thread exit on the spot, by
/// an unwinding that destructors would turn into an abort. So the thread waits for the end instead.
inline void resume(PyThreadState* thread) noexcept {
  try {
    PyEval_RestoreThread(thread);
  } catch (const __cxxabiv1::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Lets other threads run for as long as it lives. A long call still runs Python's signal handlers,
/// and ends if one of them raises, as the one for Ctrl-C does.
class WithoutGil final : private detail::InterruptSource {
 public:
  ~WithoutGil() { resume(thread_); }

  /// Calls `work` with the GIL.
  template <class Work>
  void briefly_with(Work work) const {
    resume(thread_);
    const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> held(
        thread_, [](PyThreadState*) { PyEval_SaveThread(); });
    work();
  }

 private:
  /// The handler's exception stays set while `Interrupted` unwinds the call.
  bool wants_to_stop() override {
    bool raised = false;
    // Handlers run on the main thread only.
    if (gettid() == getpid()) briefly_with([&] { raised = PyErr_CheckSignals() != 0; });
    return raised;
  }

  PyThreadState* const thread_ = PyEval_SaveThread();
};

/// Returns what `work` does, which must not touch Python.
template <class Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

/// What is converted to an array of the request's type, and goes where the other arrays are.
inline bool is_literal(nb::handle value) {
  PyObject* const object = value.ptr();
  return PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object) ||
         PyNumber_Check(object) != 0;
}

/// The text of a `str`, which lives as long as that does.
inline std::string_view text_of(nb::handle text) {
  Py_ssize_t size = 0;
  const char* const data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (data == nullptr) throw nb::python_error();
  return {data, static_cast<std::size_t>(size)};
}

inline nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

inline std::string class_name(nb::handle value) { return nb::inst_name(value).c_str(); }

/// For the name of an attribute that every call looks up.
inline nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

/// A function of the package's Python half.
inline nb::object helper(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

/// The same for one that warm calls need. It is found at its first use, and not by a static's
/// initialiser, since an import lets other threads run.
struct Helper {
  nb::handle operator()() {
    if (found == nullptr) found = helper(module, name).release().ptr();
    return found;
  }

  const char* module;
  const char* name;
  PyObject* found = nullptr;
};

/// Turns endless recursion through Python's containers into a `RecursionError`.
class RecursionGuard {
 public:
  explicit RecursionGuard(const char* where) {
    if (Py_EnterRecursiveCall(where) != 0) throw nb::python_error();
  }
  RecursionGuard(const RecursionGuard&) = delete;
  RecursionGuard& operator=(const RecursionGuard&) = delete;
  ~RecursionGuard() { Py_LeaveRecursiveCall(); }
};

/// Of objects or numbers.
template <class Items>
nb::object tuple_of(const Items& items) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(items)));
  if (!tuple.is_valid()) throw nb::python_error();
  Py_ssize_t k = 0;
  for (const auto& item : items)
    NB_TUPLE_SET_ITEM(tuple.ptr(), k++, nb::cast(item).release().ptr());
  return tuple;
}

/// Null unless `value` is a mapping.
inline nb::object as_dict(nb::handle value) {
  if (PyDict_Check(value.ptr())) return nb::borrow(value);
  if (!nb::hasattr(value, "keys")) return {};
  return nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(value);
}

}  // namespace primjit::python
