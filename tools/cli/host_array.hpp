// Arrays of any type in host memory, and their text form.
#pragma once

#include "primjit/view.hpp"

namespace primjit::cli {

struct HostArray {
  Type type;
  std::string bytes{};
  /// As in NumPy; empty for one item of no dimensions, or for a flat array of any other length.
  std::vector<std::int64_t> shape{};

  std::size_t count() const { return bytes.size() / type.size(); }
  View view() { return {bytes.data(), count(), type}; }
};

/// Reads `1,2,3`, a JSON list, or JSON objects. `name` is for messages.
HostArray parse_items(std::string_view name, std::string_view text, Type type);
/// Reads one item; here `1,2,3` can be a vector and `[1,2]` a complex number.
HostArray parse_item(std::string_view name, std::string_view text, Type type);

/// At most `count` items from `first` on, with commas between them. JSON has no NaN or infinity, so
/// there those are the strings "nan", "inf" and "-inf".
std::string format_items(const HostArray& array, bool as_json = false, std::size_t first = 0,
                         std::size_t count = SIZE_MAX);
inline std::string item_text(const HostArray& array, std::size_t index) {
  return format_items(array, false, index, 1);
}

}  // namespace primjit::cli
