#include "runtime/primitives/segmented_fold/segment_form.hpp"

#include <algorithm>
#include <array>

#include "runtime/primitives/segments.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {

SegmentForms possible_forms(const Spec& spec) {
  const std::string& form = spec.word("segment_form");
  const auto may_be = [&](std::string_view one) { return form.empty() || form == one; };
  return {.rows = may_be("rows"),
          .columns = may_be("columns"),
          .offsets = may_be("offsets") || may_be("ends"),
          .ends = may_be("ends")};
}

void read_segment_form(Spec& spec) {
  constexpr std::array<std::string_view, 5> known{"any", "rows", "columns", "offsets", "ends"};
  std::string& form = spec.word("segment_form");
  form = lower_case(form);
  if (!form.empty() && std::ranges::count(known, form) == 0)
    bad_request("unknown segment_form {}; {}", quote(form), suggest(form, known));
  if (form == "any") form.clear();
}

void check_segment_form(const RunArguments& args) {
  check_segments(args);
  const std::string& promised = args.spec().word("segment_form");
  if (promised.empty()) return;
  const SegmentShape shape(args);
  const auto require = [&](std::string_view form, std::string_view given) {
    if (promised == form) return;
    bad_argument(
        "the request's 'segment_form' promises '{}', but this run gives {}; plan it with '{}' or "
        "'any'",
        promised, given, form);
  };
  if (shape.has_ends) {
    require("ends", "'offsets' and 'ends'");
  } else if (shape.size == 0) {
    require("offsets", "'offsets' without 'ends'");
  } else if (shape.stride > 1) {
    require("columns", "a 'segment_stride' above 1");
  } else if (promised != "columns") {
    // A matrix may have just one column.
    require("rows", "a 'segment_size'");
  }
}

}  // namespace primjit::detail
