// What several commands read from their options.
#include <algorithm>

#include "runtime/description/spec.hpp"
#include "support/cpp_text.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/manifest.hpp"

namespace primjit::cli {

using namespace detail;

namespace {

bool names_primitive(const std::vector<std::string>& words) {
  return !words.empty() && words[0].find('=') == std::string::npos;
}

Json request_in(const std::string& file) {
  const std::vector<ManifestItem> items = read_manifest(file);
  for (const ManifestItem& item : items) {
    if (!item.error.empty()) bad_request("{}: {}", item.place, item.error);
  }
  if (items.size() != 1 || items[0].requests != 1) {
    bad_request("{} must hold exactly one request; only prewarm takes several", file);
  }
  return parse_json(items[0].request(0));
}

/// Adds one use of a flag that may be repeated to the field's value.
void append(Json& field, const std::string& name, const std::string& value) {
  if (field.is_null())
    field = field_named(name).kind == FieldInfo::Kind::named_texts ? Json::object() : Json::array();
  if (trim(value).starts_with(field.is_object() ? '{' : '[')) {
    const Json items = parse_json(value);
    if (field.is_object()) {
      field.update(items);
    } else {
      field.insert(field.end(), items.begin(), items.end());
    }
    return;
  }
  // A folder's name may have a comma.
  if (std::error_code absent;
      name == "include_dirs" && std::filesystem::is_directory(value, absent)) {
    field.push_back(value);
    return;
  }
  const bool spaced = name == "flags";
  for (const std::string_view item : split_outside_brackets(value, spaced ? ' ' : ',')) {
    const std::size_t equals = item.find('=');
    const bool named = equals != std::string_view::npos;
    if (name == "headers") {
      const std::filesystem::path file = named ? item.substr(equals + 1) : item;
      field[named ? std::string(item.substr(0, equals)) : file.filename().string()] =
          read_file(file, max_request_bytes);
    } else if (name == "defines") {
      field[std::string(trim(item.substr(0, equals)))] = named ? item.substr(equals + 1) : "1";
    } else {
      field.push_back(item);
    }
  }
}

}  // namespace

Json RequestOptions::request() const {
  if (file.empty() != names_primitive(words)) {
    throw UsageError("give either a primitive's name, such as reduce, or --request FILE");
  }
  Json request = file.empty() ? Json{{"primitive", words[0]}} : request_in(file);
  for (const auto& [name, values] : fields) {
    if (const FieldInfo& field = field_named(name); !field.is_collection()) {
      const bool list =
          field.kind == FieldInfo::Kind::variables && trim(values[0]).starts_with('[');
      request[name] = list ? parse_json(values[0]) : Json(values[0]);
      continue;
    }
    // The file's folders, among them that of its source, are still searched after these.
    const Json earlier = std::exchange(request[name], nullptr);
    for (const std::string& value : values) append(request[name], name, value);
    if (name == "include_dirs" && earlier.is_array())
      request[name].insert(request[name].end(), earlier.begin(), earlier.end());
  }
  resolve_files(request, {});
  return request;
}

std::span<const std::string> RequestOptions::arguments() const {
  return std::span(words).subspan(names_primitive(words) ? 1 : 0);
}

Request RequestOptions::request_alone() const {
  const Json json = request();
  if (!arguments().empty())
    throw UsageError("only run and check take arguments such as " + quote(arguments()[0]));
  return Request::from_json(to_text(json));
}

void print_report(const Options& options, const Json& json, std::string_view text) {
  fmt::print("{}\n", options.json ? to_text(json) : text);
}

std::vector<Target> given_targets(const Options& options) {
  std::vector<Target> targets;
  for (const std::string& name : options.targets) {
    if (Target target(name); std::ranges::count(targets, target) == 0)
      targets.push_back(std::move(target));
  }
  return targets;
}

std::vector<Target> targets_of(const Options& options, const Runtime& runtime) {
  return options.targets.empty() ? std::vector{runtime.device().target()} : given_targets(options);
}

}  // namespace primjit::cli
