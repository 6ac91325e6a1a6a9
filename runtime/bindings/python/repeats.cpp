#include "runtime/bindings/python/repeats.hpp"

#include <algorithm>
#include <unordered_map>

#include "runtime/types/types.hpp"

namespace primjit::python {
namespace {

constexpr std::size_t most_precedents = 256;
constexpr std::size_t most_key_bytes = 1 << 14;

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

auto& precedents() {
  static auto* const all = new std::unordered_map<std::string, std::shared_ptr<const Precedent>,
                                                  TextHash, std::equal_to<>>;
  return *all;
}

}  // namespace

CallKey::CallKey(std::string_view primitive, const Keywords& keywords) {
  add_text(primitive);
  const auto add_keyword = [&](const Keyword& keyword) {
    add_text(keyword.name);
    return add_value(keyword.name, keyword.value, 0);
  };
  is_complete_ = std::ranges::all_of(keywords, add_keyword) && text_.size() <= most_key_bytes;
}

template <class Number>
void CallKey::add_number(Number number) {
  const auto* const bytes = reinterpret_cast<const char*>(&number);
  text_.append(bytes, bytes + sizeof number);
}

void CallKey::add_text(std::string_view text) {
  add_number(static_cast<std::uint32_t>(text.size()));
  text_.append(text);
}

bool CallKey::add_value(std::string_view name, nb::handle value, int depth) {
  PyObject* const object = value.ptr();
  // Each kind starts with a letter of its own. A number of a subclass may have a type of its own.
  if (object == Py_None || PyBool_Check(object)) {
    text_.push_back(object == Py_None ? 'N' : object == Py_True ? 'T' : 'F');
  } else if (PyUnicode_Check(object)) {
    text_.push_back('s');
    add_text(text_of(value));
  } else if (PyFloat_CheckExact(object)) {
    text_.push_back('f');
    add_number(PyFloat_AsDouble(object));
  } else if (PyLong_CheckExact(object)) {
    int overflow = 0;
    text_.push_back('i');
    add_number(PyLong_AsLongLongAndOverflow(object, &overflow));
    return overflow == 0;
  } else if (PyDict_CheckExact(object) && depth == 0) {
    text_.push_back('{');
    for (const auto [key, entry] : nb::borrow<nb::dict>(value)) {
      if (!PyUnicode_CheckExact(key.ptr()) || !add_value(name, key, 1) ||
          !add_value(text_of(key), entry, 1))
        return false;
    }
    text_.push_back('}');
  } else if (PyTuple_CheckExact(object) && depth <= 1) {
    text_.push_back('(');
    for (const nb::handle part : nb::borrow<nb::tuple>(value)) {
      if (!add_value(name, part, 2)) return false;
    }
    text_.push_back(')');
  } else if (const Framework* const framework = Framework::of_class(value.type())) {
    return add_array(name, value, *framework);
  } else if (nb::isinstance<Type>(value)) {
    text_.push_back('t');
    add_text(nb::cast<Type>(value).json());
  } else {
    return false;
  }
  return true;
}

bool CallKey::add_array(std::string_view name, nb::handle value, const Framework& framework) {
  if (framework.immutable || framework.may_be_recording()) return false;
  const Operand& operand = arrays_.emplace_back(name, value);
  const Array& array = *operand.array;
  if (addresses_.empty()) addresses_.reserve(8);
  addresses_.push_back(&operand);
  if (array.abstract.is_valid() || array.irregularity != nullptr || !array.strides.empty() ||
      !detail::is_scalar(array.type))
    return false;
  text_.push_back(array.writable ? 'w' : 'r');
  add_number(reinterpret_cast<std::uintptr_t>(&framework));
  add_number(array.place.kind);
  add_number(array.place.gpu);
  add_text(array.type.name());
  add_number(array.shape.size());
  for (const std::int64_t extent : array.shape) add_number(extent);
  return true;
}

std::optional<nb::object> CallKey::repeat() {
  if (!is_complete_) return std::nullopt;
  const auto found = precedents().find(text());
  if (found == precedents().end()) return std::nullopt;
  // Other threads may clear the table during the run.
  const std::shared_ptr<const Precedent> precedent = found->second;
  if (!precedent->binding.is_aligned_for(arrays())) return std::nullopt;
  const Loaded loaded(precedent->request, precedent->device);
  return Invocation({loaded.place, *precedent->spec}, arrays_, precedent->binding).call(loaded);
}

bool CallKey::is_worth_recording() const {
  if (!is_complete_) return false;
  static std::array<std::size_t, 4 * most_precedents> seen{};
  const std::size_t hash = TextHash()(text());
  return std::exchange(seen[hash % seen.size()], hash) == hash;
}

void CallKey::record(Precedent precedent) const {
  if (precedents().size() >= most_precedents) precedents().clear();
  precedents().emplace(text(), std::make_shared<const Precedent>(std::move(precedent)));
}

Operand& CallKey::move_operand(Operands& operands, std::string_view name, nb::handle value) {
  const auto read = std::ranges::find_if(arrays_, [&](const Operand& operand) {
    return operand.value.is(value) && operand.name == name;
  });
  if (read == arrays_.end()) return operands.emplace_back(name, value);
  operands.splice(operands.end(), arrays_, read);
  return operands.back();
}

}  // namespace primjit::python
