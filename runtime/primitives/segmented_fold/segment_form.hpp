// The field `segment_form`, by which a request promises how its runs will give their segments.
#pragma once

#include "runtime/description/primitive.hpp"

namespace primjit::detail {

/// The forms that a binary has kernels for. `ends` comes only with `offsets`.
struct SegmentForms {
  bool rows = false;
  bool columns = false;
  bool offsets = false;
  bool ends = false;
};

SegmentForms possible_forms(const Spec& spec);

/// For `Primitive::complete`: checks the field, and gives it its canonical spelling.
void read_segment_form(Spec& spec);

/// For `Primitive::check`: as `check_segments`, and throws if the run breaks the promise.
void check_segment_form(const RunArguments& args);

}  // namespace primjit::detail
