/// @file
/// What the request structs have in common, and their conversion to JSON.
///
/// The conversion is inline, so the structs never cross the library's boundary and can grow.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "primjit/arguments.hpp"

namespace primjit {

/// An input, output or param: a name that expressions can use, and its type.
struct Variable {
  std::string name{};
  Type type{};
};

/// A list of inputs or outputs. Left unset, it stands for the primitive's default.
class Arrays {
 public:
  Arrays() = default;
  Arrays(std::initializer_list<Variable> list) : list_(list) {}
  Arrays(std::vector<Variable> list) : list_(std::move(list)) {}

  struct None {};
  Arrays(None) : list_(std::in_place) {}

  const std::optional<std::vector<Variable>>& list() const { return list_; }

 private:
  std::optional<std::vector<Variable>> list_;
};

/// `.inputs = no_inputs`: the items come from `load` alone, and `count` says how many there are.
inline constexpr Arrays::None no_inputs;

/// The text of each header, by the name under which it is included.
using Headers = std::map<std::string, std::string>;
/// What each macro stands for, by its name.
using Defines = std::map<std::string, std::string>;

/// Whether a result's bits may vary.
enum class Determinism {
  run_to_run,  ///< The same bits for the same binary, device model and data.
  none,        ///< Rounding may vary between runs, and products may be fused into sums.
  portable,    ///< A reduce's sum of floats has the same bits on every target and block size.
};

namespace detail {

template <class Visit, class... Field>
void visit_named(Visit& visit, const std::array<std::string_view, sizeof...(Field)>& names,
                 const Field&... fields) {
  std::size_t k = 0;
  (visit(names[k++], fields), ...);
}

/// Appends the fields that differ from their defaults.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& json) : json_(json) {}

  void operator()(std::string_view name, Type type) {
    if (type != Type{}) key(name) += type.json();
  }
  void operator()(std::string_view name, const std::string& text) {
    if (text.empty()) return;
    key(name);
    quote(text);
  }
  void operator()(std::string_view name, int number) {
    if (number != 0) key(name) += std::to_string(number);
  }
  void operator()(std::string_view name, bool flag) {
    if (flag) key(name) += "true";
  }
  void operator()(std::string_view name, Determinism determinism) {
    if (determinism == Determinism::none) key(name) += "\"none\"";
    if (determinism == Determinism::portable) key(name) += "\"portable\"";
  }
  void operator()(std::string_view name, const Arrays& arrays) {
    if (const auto& variables = arrays.list()) list(name, *variables);
  }
  void operator()(std::string_view name, const std::vector<Variable>& variables) {
    if (!variables.empty()) list(name, variables);
  }
  void operator()(std::string_view name, const std::vector<std::string>& texts) {
    if (texts.empty()) return;
    key(name) += '[';
    for (const std::string& text : texts) {
      quote(text);
      json_ += ',';
    }
    json_.back() = ']';
  }
  void operator()(std::string_view name, const std::map<std::string, std::string>& texts) {
    if (texts.empty()) return;
    key(name) += '{';
    for (const auto& [label, text] : texts) {
      quote(label);
      json_ += ':';
      quote(text);
      json_ += ',';
    }
    json_.back() = '}';
  }

 private:
  std::string& key(std::string_view name) { return json_.append(",\"").append(name).append("\":"); }

  void quote(std::string_view text) {
    json_ += '"';
    for (const char c : text) {
      if (c == '"' || c == '\\' || c == '\n') {
        json_.append(1, '\\') += c == '\n' ? 'n' : c;
      } else if (static_cast<unsigned char>(c) < 0x20) {
        constexpr std::string_view hex = "0123456789abcdef";
        const auto code = static_cast<unsigned char>(c);
        json_.append("\\u00").append(1, hex[code / 16U]).append(1, hex[code % 16U]);
      } else {
        json_ += c;
      }
    }
    json_ += '"';
  }

  void list(std::string_view name, const std::vector<Variable>& variables) {
    key(name) += '[';
    for (const Variable& variable : variables) {
      json_ += &variable == variables.data() ? "{\"name\":" : ",{\"name\":";
      quote(variable.name);
      (*this)("type", variable.type);
      json_ += '}';
    }
    json_ += ']';
  }

  std::string& json_;
};

}  // namespace detail

/// The members that shape a request's tiles, and give its arrays and expressions.
#define PRIMJIT_EXPRESSION_MEMBERS                              \
  /** Threads per block, 1 to 1024; 0 takes the tuned value. */ \
  int block_size = 0;                                           \
  /** 0 takes the tuned value. */                               \
  int items_per_thread = 0;                                     \
  /** Arrays read in step; by default one, `in`, of `type`. */  \
  Arrays inputs{};                                              \
  /** Arrays that `store` writes; by default one, `out`. */     \
  Arrays outputs{};                                             \
  /** Run-time values that every expression can see. */         \
  std::vector<Variable> params{};                               \
  /** C++ for item `i` of `n`; by default the one input. */     \
  std::string load{};                                           \
  /** C++ that takes result `v` for index `i`. */               \
  std::string store{};                                          \
  /** C++ helpers for the expressions. */                       \
  std::string preamble {}
/// The members that give its headers and macros.
#define PRIMJIT_HEADER_MEMBERS                           \
  /** Headers in memory, for the preamble to include. */ \
  Headers headers{};                                     \
  /** Where other headers are looked for, in order. */   \
  std::vector<std::string> include_dirs{};               \
  /** Macros. */                                         \
  Defines defines {}
/// The members that most requests have after `type` and `op`.
#define PRIMJIT_COMMON_MEMBERS \
  PRIMJIT_EXPRESSION_MEMBERS;  \
  PRIMJIT_HEADER_MEMBERS
/// Their names, for a field list.
#define PRIMJIT_COMMON_FIELDS                                                            \
  block_size, items_per_thread, inputs, outputs, params, load, store, preamble, headers, \
      include_dirs, defines

/// A request's field list, from which the JSON form and the command line follow.
#define PRIMJIT_FIELDS(...)                                                            \
  template <class Visit>                                                               \
  void for_each_field(Visit visit) const {                                             \
    ::primjit::detail::visit_named(visit, PRIMJIT_NAMES_OF(__VA_ARGS__), __VA_ARGS__); \
  }

/// A request of any primitive, held as JSON. It is checked when it is compiled or planned.
class Request {
 public:
  using Arguments = primjit::Arguments;

  /// From the request struct of any primitive.
  template <class R>
    requires requires { R::primitive; }
  Request(const R& request) {
    json_.reserve(128);
    json_.append(R"({"primitive":")").append(R::primitive) += '"';
    request.for_each_field(detail::JsonWriter(json_));
    json_ += '}';
  }

  /// From the JSON form, which has the structs' field names and `primitive`.
  static Request from_json(std::string json) { return Request(std::move(json)); }

  const std::string& json() const { return json_; }

 private:
  explicit Request(std::string json) : json_(std::move(json)) {}

  std::string json_;
};

}  // namespace primjit
