// The values of one request's fields, and their way from and to JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>
#include <span>

#include "runtime/request/field_table.hpp"

namespace primjit::detail {

/// The name of a field of this kind that is not one of the `CommonFields`. Any other text does not
/// compile.
template <FieldInfo::Kind Wanted>
struct FieldName {
  consteval FieldName(const char* name)
      : index(static_cast<std::size_t>(&field_named(name) - field_table.data())) {
    if (field_table[index].kind != Wanted || field_table[index].member.index() != 0)
      throw std::logic_error("the field is of another kind");
  }

  std::size_t index;
};

class Fields : public CommonFields {
  using Kind = FieldInfo::Kind;
  using List = std::vector<std::string>;

 public:
  /// Each field has its default.
  Fields();

  bool flag(FieldName<Kind::flag> name) const { return std::get<bool>(values_[name.index]); }
  bool& flag(FieldName<Kind::flag> name) { return std::get<bool>(values_[name.index]); }
  int number(FieldName<Kind::number> name) const { return std::get<int>(values_[name.index]); }
  Type type_of(FieldName<Kind::type> name) const { return std::get<Type>(values_[name.index]); }
  const std::string& word(FieldName<Kind::word> name) const {
    return std::get<std::string>(values_[name.index]);
  }
  std::string& word(FieldName<Kind::word> name) {
    return std::get<std::string>(values_[name.index]);
  }
  const List& list(FieldName<Kind::list> name) const { return std::get<List>(values_[name.index]); }
  const std::string& code(FieldName<Kind::code> name) const {
    return texts.at(field_table[name.index].name);
  }
  std::string& code(FieldName<Kind::code> name) { return texts.at(field_table[name.index].name); }

  /// Calls `visit` with a reference to the field's value.
  template <class Visit>
  void visit(const FieldInfo& field, Visit visit) {
    visit_in(*this, field, visit);
  }
  template <class Visit>
  void visit(const FieldInfo& field, Visit visit) const {
    visit_in(*this, field, visit);
  }

  /// The value of each field that is a type, by the field's name.
  std::vector<std::pair<std::string_view, Type>> types() const;
  /// Gives `type` to the fields that have that as their default.
  void default_to_type();

  /// Sets the fields that `request` has. It throws `invalid_request` for a bad value, and for a
  /// field that is not among those `accepted`.
  void read(const nlohmann::json& request, std::string_view primitive, const FieldList& accepted);
  /// JSON that is the same for every spelling of the request. It leaves out the fields that have
  /// their defaults, and those that are `implied` by the others.
  std::string canonical_json(std::string_view primitive,
                             const std::set<std::string_view>& implied) const;

 private:
  template <class Self, class Visit>
  static void visit_in(Self& self, const FieldInfo& field, Visit& visit) {
    const auto in_member = [&]<class Member>(Member member) {
      if constexpr (std::is_member_pointer_v<Member>) visit(self.*member);
    };
    if (field.member.index() != 0) {
      std::visit(in_member, field.member);
    } else if (field.kind == Kind::code) {
      visit(self.texts.at(field.name));
    } else {
      std::visit(visit, self.values_[static_cast<std::size_t>(&field - field_table.data())]);
    }
  }

  /// By the field's place in the table. Members and code are not kept here.
  std::array<std::variant<bool, int, Type, std::string, List>, field_table.size()> values_;
};

/// Parses a request's JSON. Throws `invalid_request` if it is past a limit.
nlohmann::json parse_within_limits(std::string_view json);

/// Whether the JSON gives the field a value. A null stands for none.
bool is_given(const nlohmann::json& request, std::string_view name);

}  // namespace primjit::detail
