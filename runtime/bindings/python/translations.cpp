#include "runtime/bindings/python/translations.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <list>
#include <optional>

#include "runtime/bindings/python/function_call.hpp"
#include "runtime/bindings/python/kinds.hpp"
#include "runtime/bindings/python/request.hpp"
#include "support/fail.hpp"

namespace primjit::python {
namespace {

constexpr std::size_t most_kinds_of_calls = 4096;
/// Calls of one kind need several translations if what their functions capture differs in kind.
constexpr std::size_t most_translations_of_a_kind = 64;

/// Whether a call has a Python function in place of C++, or a tuple for its input.
bool needs_translation(const Keywords& keywords) {
  return std::ranges::any_of(keywords, [](const Keyword& keyword) {
    if (PyTuple_Check(keyword.value.ptr())) return keyword.name == "in";
    if (PyCallable_Check(keyword.value.ptr()) == 0) return false;
    const auto* const field =
        std::ranges::find(detail::field_table, keyword.name, &detail::FieldInfo::name);
    return field != detail::field_table.end() && field->kind == detail::FieldInfo::Kind::code;
  });
}

/// Copies the entries of a mapping. It may also be null, or an empty list.
void add_entries(const nb::dict& to, nb::handle mapping) {
  if (!mapping.is_valid() || PyList_Check(mapping.ptr())) return;
  if (PyDict_Update(to.ptr(), mapping.ptr()) != 0) throw nb::python_error();
}

/// The reads that a `_translate.captures.Captures` has noted.
class Captures {
 public:
  /// The keywords, and then what each step has found.
  using Slots = std::vector<nb::object>;

  explicit Captures(nb::handle noted)
      : steps_(nb::cast<std::vector<Step>>(noted.attr("steps"))),
        ranges_(nb::cast<std::vector<Range>>(nb::list(nb::getattr(noted, "ranges")))),
        params_(nb::cast<std::vector<Param>>(nb::list(noted.attr("params").attr("items")()))) {}

  /// Takes the steps again. It gives nothing if one fails, or finds another kind of object.
  std::optional<Slots> read(const Keywords& keywords) const {
    Slots slots;
    if (steps_.empty()) return slots;
    slots.reserve(steps_.size() + 1);
    slots.push_back(keywords.to_dict());
    try {
      for (const auto& [source, take, kind, label] : steps_) {
        if (!kind_of(slots.emplace_back(take(slots[source]))).equal(kind)) return std::nullopt;
      }
    } catch (const nb::python_error& error) {
      const std::array misses{PyExc_AttributeError, PyExc_LookupError, PyExc_TypeError,
                              PyExc_ValueError};
      if (std::ranges::none_of(misses, [&](PyObject* miss) { return error.matches(miss); })) throw;
      return std::nullopt;
    }
    return slots;
  }

  bool has_params() const { return !params_.empty(); }

  /// Throws if a number is outside the range that the C++ can take.
  void add_params(const nb::dict& to, const Slots& slots) const {
    for (const auto& [slot, low, high, fault] : ranges_) {
      if (low <= slots[slot] && slots[slot] <= high) continue;
      detail::bad_argument("the captured {} is {}, which {}", std::get<3>(steps_[slot - 1]),
                           text_of(nb::str(slots[slot])), fault);
    }
    for (const auto& [name, slot] : params_) to[name] = as_param(slots[slot]);
  }

 private:
  /// The slot that it starts from, what takes it, the kind that it found, and its name in messages.
  using Step = std::tuple<std::size_t, nb::object, nb::object, std::string>;
  /// A slot, its least and greatest value, and what any other would do.
  using Range = std::tuple<std::size_t, nb::object, nb::object, std::string>;
  using Param = std::tuple<nb::object, std::size_t>;

  /// Among `params`, a tuple would be a type and a value, and an `int` an `i64`.
  static nb::object as_param(const nb::object& value) {
    if (PyTuple_Check(value.ptr())) return nb::list(value);
    const bool is_large = PyLong_CheckExact(value.ptr()) && !kind_of(value).is(value.type());
    return is_large ? nb::make_tuple("u64", value) : value;
  }

  std::vector<Step> steps_;
  std::vector<Range> ranges_;
  std::vector<Param> params_;
};

/// A `_translate.requests.Translation`, in the form in which a call applies it.
class Translation {
 public:
  explicit Translation(nb::handle made)
      : captures_(nb::getattr(made, "captures")),
        owned_fields_(nb::cast<nb::dict>(made.attr("fields"))),
        inputs_(nb::getattr(made, "inputs")),
        outputs_(nb::getattr(made, "outputs")),
        regrouped_(made.attr("regrouped")) {
    for (const auto [key, value] : owned_fields_) {
      Keyword& field = fields_.emplace_back(Keyword{text_of(key), key, value});
      if (!PyUnicode_Check(value.ptr())) continue;
      write_field(json_.emplace_back(), field.name, detail::FieldInfo::Kind::code, value);
      field.json = json_.back();
    }
  }

  /// Nothing if the call needs another translation. Unless `run` is None, it takes the place of
  /// `run_function`.
  std::optional<nb::object> apply(nb::handle primitive, Keywords& keywords, nb::handle run) const {
    static const nb::handle inputs = interned("inputs");
    static const nb::handle params = interned("params");
    static const nb::handle outputs = interned("outputs");
    const std::optional<Captures::Slots> slots = captures_.read(keywords);
    if (!slots) return std::nullopt;

    std::optional<nb::dict> all_inputs;
    std::optional<nb::dict> all_params;
    std::optional<nb::dict> all_outputs;
    if (!inputs_.empty()) {
      add_entries(all_inputs.emplace(named(inputs_, keywords.pop("in"))), keywords["inputs"]);
      keywords.set({"inputs", inputs, *all_inputs});
    }
    for (const Keyword& field : fields_) keywords.set(field);
    if (captures_.has_params()) {
      add_entries(all_params.emplace(), keywords["params"]);
      captures_.add_params(*all_params, *slots);
      keywords.set({"params", params, *all_params});
    }
    if (const nb::handle out = outputs_.empty() ? nb::handle() : keywords.pop("out")) {
      if (!PyTuple_Check(out.ptr()) || nb::len(out) != outputs_.size())
        detail::bad_argument("'out' must be a tuple of {} arrays", outputs_.size());
      keywords.set({"outputs", outputs, all_outputs.emplace(named(outputs_, out))});
    }
    const nb::object results = run_with(run, primitive, keywords);
    return outputs_.empty() ? results : regrouped_(results);
  }

  static nb::object run_with(nb::handle run, nb::handle primitive, const Keywords& keywords) {
    return run.is_none() ? run_function(text_of(primitive), keywords)
                         : run(primitive, keywords.to_dict());
  }

 private:
  /// `arrays` is a tuple with one for each name.
  static nb::dict named(const nb::tuple& names, nb::handle arrays) {
    nb::dict all;
    for (Py_ssize_t k = 0; k < NB_TUPLE_GET_SIZE(names.ptr()); ++k)
      all[nb::handle(NB_TUPLE_GET_ITEM(names.ptr(), k))] =
          nb::handle(NB_TUPLE_GET_ITEM(arrays.ptr(), k));
    return all;
  }

  Captures captures_;
  nb::dict owned_fields_;
  std::vector<Keyword> fields_;
  std::list<std::string> json_;
  /// If the input or the results are a tuple of arrays, the names of those.
  nb::tuple inputs_;
  nb::tuple outputs_;
  nb::object regrouped_;
};

/// For each kind of call, a tuple of capsules with its translations, the latest first. A call holds
/// on to the tuple, so other threads may replace or drop it meanwhile.
nb::dict translations() {
  static PyObject* const all = PyDict_New();
  return nb::borrow<nb::dict>(all);
}

const Translation& translation_in(nb::handle capsule) {
  return *static_cast<const Translation*>(nb::borrow<nb::capsule>(capsule).data());
}

nb::object call_function(nb::handle primitive, const nb::dict& given, nb::handle run) {
  Keywords keywords(given);
  if (!needs_translation(keywords)) return Translation::run_with(run, primitive, keywords);

  const nb::object kind = kind_of_call(primitive, keywords);
  const nb::dict all = translations();
  const nb::object known = nb::borrow(PyDict_GetItemWithError(all.ptr(), kind.ptr()));
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  const Py_ssize_t count = known.is_valid() ? NB_TUPLE_GET_SIZE(known.ptr()) : 0;
  for (Py_ssize_t k = 0; k < count; ++k) {
    const Translation& translation = translation_in(NB_TUPLE_GET_ITEM(known.ptr(), k));
    if (auto results = translation.apply(primitive, keywords, run)) return *std::move(results);
  }

  const nb::object made =
      helper("primjit._translate", "Translation")(primitive, keywords.to_dict());
  const nb::capsule fresh(new Translation(made),
                          [](void* old) noexcept { delete static_cast<Translation*>(old); });
  std::vector<nb::object> kept{fresh};
  for (Py_ssize_t k = 0; k < count && kept.size() < most_translations_of_a_kind; ++k)
    kept.push_back(nb::borrow(NB_TUPLE_GET_ITEM(known.ptr(), k)));
  if (all.size() >= most_kinds_of_calls) PyDict_Clear(all.ptr());
  all[kind] = tuple_of(kept);
  if (auto results = translation_in(fresh).apply(primitive, keywords, run))
    return *std::move(results);
  detail::bad_request("what a function captures changes its type from one read to the next");
}

}  // namespace

void define_translations(nb::module_& module) {
  module.def("call", [](nb::handle primitive, const nb::dict& keywords) {
    return call_function(primitive, keywords, nb::none());
  });
  module.def("call_with", call_function);
  module.def("kind", kind_of, nb::arg().none());
  module.def("keyword_kind", kind_of_keyword);
  module.def("forget_translations", [] { PyDict_Clear(translations().ptr()); });
}

}  // namespace primjit::python
