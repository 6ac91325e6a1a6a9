#include "support/json.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {

Json parse_json(std::string_view text) {
  std::vector<std::set<std::string>> open_objects;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > max_json_depth) bad_request("JSON nests deeper than {} levels", max_json_depth);
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key && !open_objects.back().insert(value).second) {
      bad_request("{} is given twice", quote(value.get_ref<const std::string&>()));
    }
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    bad_request("bad JSON: {}", message.substr(message.find(']') + 2, 300));
  }
}

void require_object(const Json& value, std::string_view what,
                    std::span<const std::string_view> known) {
  if (!value.is_object()) bad_request("{} must be an object, not {}", what, quote(to_text(value)));
  for (const auto& item : value.items()) {
    if (std::ranges::find(known, item.key()) == known.end()) {
      bad_request("{} has no field {}; {}", what, quote(item.key()), suggest(item.key(), known));
    }
  }
}

std::string as_text(const Json& value, std::string_view what) {
  if (!value.is_string()) bad_request("{} must be text, not {}", what, quote(to_text(value)));
  return value;
}

std::int64_t as_integer(const Json& value, std::string_view what, std::int64_t least,
                        std::int64_t most) {
  const std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
  const auto number = parse_number(text);
  if (!number || *number != std::floor(*number) || *number < static_cast<double>(least) ||
      *number > static_cast<double>(most)) {
    bad_request("{} must be a whole number from {} to {}, not {}", what, least, most, quote(text));
  }
  return static_cast<std::int64_t>(*number);
}

bool as_flag(const Json& value, std::string_view what) {
  const std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
  const std::string word = lower_case(trim(text));
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  bad_request("{} must be true or false, not {}", what, quote(text));
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace primjit::detail
