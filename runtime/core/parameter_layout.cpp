#include "runtime/core/parameter_layout.hpp"

#include <algorithm>

#include "runtime/core/primitive.hpp"
#include "runtime/core/types.hpp"
#include "support/fail.hpp"
#include "templates/abi/launch.cuh"

namespace primjit::detail {

ParameterLayout::ParameterLayout(const Spec& spec) : size(sizeof(abi::Launch)) {
  std::size_t alignment = alignof(abi::Launch);
  const auto place = [&](std::size_t bytes, std::size_t boundary) {
    alignment = std::max(alignment, boundary);
    size = align_up(size, boundary) + align_up(bytes, boundary);
    return size - align_up(bytes, boundary);
  };
  const auto place_pointers = [&](std::size_t count) {
    return place(count * sizeof(void*), alignof(void*));
  };
  const auto place_scalar = [&](Type type) {
    return place(value_offset(type) + type.size(), value_offset(type));
  };

  if (spec.is_kernel()) {
    size = 0;
    for (const auto& [name, type] : spec.params)
      params.push_back(place(type.size(), type.alignment()));
  } else {
    // C++ has no empty arrays.
    inputs = place_pointers(std::max<std::size_t>(spec.inputs.size(), 1));
    outputs = place_pointers(spec.outputs.size());
    for (const Variable& param : spec.params) {
      params.push_back(is_pointer(param.type) ? place_pointers(1) : place_scalar(param.type));
    }
  }
  if (spec.primitive->folds) init = place_scalar(spec.type);
  size = align_up(size, alignment);
  if (size > max_parameter_bytes) {
    bad_request("the request's params{} need {} bytes of kernel parameters; the limit is {}",
                spec.primitive->folds ? " and its `init` of " + std::string(spec.type.name()) : "",
                size, max_parameter_bytes);
  }
}

std::size_t ParameterLayout::value_offset(Type type) {
  return std::max(sizeof(void*), type.alignment());
}

}  // namespace primjit::detail
