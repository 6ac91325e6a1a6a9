#include "tools/cli/manifest.hpp"

#include <algorithm>

#include "runtime/description/spec.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::cli {
namespace {

using namespace detail;

/// 1, or the length of the string that `text` starts with, which ends with its line at the latest.
std::size_t piece_length(std::string_view text) {
  if (text[0] != '"') return 1;
  std::size_t length = 1;
  while (length < text.size() && text[length] != '"' && text[length] != '\n')
    length += text[length] == '\\' ? 2U : 1U;
  return length + 1;
}

/// Blanks the comments, so that lines and columns stay.
std::string without_comments(std::string text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const std::size_t last_closer = text.rfind("*/");
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = std::string_view(text).substr(at);
    std::size_t length = 0;
    if (rest.starts_with('#') || rest.starts_with("//")) length = rest.find_first_of("\r\n");
    // One that is never closed is left in place, to be reported.
    if (rest.starts_with("/*") && last_closer != text.npos && last_closer >= at + 2)
      length = rest.find("*/", 2) + 2;
    // Files that were joined have one each.
    if (rest.starts_with(byte_order_mark)) length = byte_order_mark.size();
    if (length == 0) at += piece_length(rest);
    for (const char c : rest.substr(0, length)) text[at++] = c == '\n' ? '\n' : ' ';
  }
  return text;
}

/// The item that `text` starts with. A broken one ends where a line starts another, so that it does
/// not swallow the rest.
std::string_view first_item(std::string_view text) {
  if (text[0] != '{') return text.substr(0, text.find('\n'));
  std::size_t end = 1;
  char previous = '{';
  for (int depth = 1; depth > 0 && end < text.size(); end += piece_length(text.substr(end))) {
    const char c = text[end];
    if (c == '{' && text[end - 1] == '\n' && depth == 1 && previous != ':') break;
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    if (static_cast<unsigned char>(c) > ' ') previous = c;
  }
  return text.substr(0, end);
}

/// Checks the item's text. With a `matrix`, it counts the requests and moves that out of the text.
void read_item(ManifestItem& item) {
  const std::string& text = item.text;
  if (text.size() > max_request_bytes) {
    bad_request("the request has {} bytes; the limit is {}", text.size(), max_request_bytes);
  }
  if (!text.starts_with('{'))
    bad_request("expected a request, which is a JSON object, not {}", quote(trim(text)));
  Json request = parse_json(text);
  const auto matrix = request.find("matrix");
  if (matrix == request.end()) return;
  if (!matrix->is_object()) bad_request("'matrix' must be an object of lists");
  std::size_t requests = 1;
  for (const auto& [field, values] : matrix->items()) {
    if (!values.is_array() || values.empty()) {
      bad_request("{} in 'matrix' must be a list of at least one value", quote(field));
    }
    if (request.contains(field))
      bad_request("{} is given both as a field and in 'matrix'", quote(field));
    requests *= values.size();
    if (requests > max_matrix_requests) {
      bad_request("'matrix' stands for more than the limit of {} requests", max_matrix_requests);
    }
  }
  item.requests = requests;
  item.matrix = std::make_shared<const Json>(std::move(*matrix));
  request.erase(matrix);
  item.text = to_text(request);
}

}  // namespace

void resolve_files(Json& request, const std::filesystem::path& folder) {
  if (const auto folders = request.find("include_dirs"); folders != request.end()) {
    if (folders->is_string()) *folders = Json(split(folders->get_ref<const std::string&>(), ','));
    for (Json& item : *folders) {
      if (item.is_string()) item = (folder / item.get<std::string>()).string();
    }
  }

  const auto source = request.find("source");
  if (source == request.end() || !source->is_string()) return;
  const std::string name = *source;
  const std::filesystem::path file = folder / name;
  constexpr std::array endings{".cu", ".cuh", ".hip", ".cpp", ".cc", ".cxx", ".h", ".hpp"};
  const bool named = std::ranges::count(endings, lower_case(file.extension().string())) != 0;
  if (name.find_first_of("\n{;#") != std::string::npos || !(named || name.starts_with("/dev/")))
    return;
  *source = read_file(file, max_bare_request_bytes);
  Json& folders = request["include_dirs"];
  if (folders.is_null()) folders = Json::array();
  if (named && folders.is_array())
    folders.insert(folders.begin(), std::filesystem::absolute(file).parent_path().string());
}

std::string ManifestItem::request(std::size_t index) const {
  if (!error.empty()) throw Error(ErrorCode::invalid_request, error);
  Json request = parse_json(text);
  if (matrix != nullptr) {
    for (const auto& [field, values] : matrix->items()) {
      request[field] = values[index % values.size()];
      index /= values.size();
    }
  }
  resolve_files(request, folder);
  return to_text(request);
}

std::vector<ManifestItem> parse_manifest(std::string_view text, std::string_view name) {
  if (text.find('\0') != std::string_view::npos) bad_request("{} is not UTF-8 text", name);
  std::vector<ManifestItem> items;
  const std::string plain = without_comments(std::string(text));
  std::ptrdiff_t line = 1;
  int open_lists = 0;
  const auto here = [&] { return fmt::format("{}:{}", name, line); };
  for (std::string_view rest = plain; !rest.empty();) {
    const bool is_item = rest.substr(0, 1).find_first_of(" \t\r\n,[]") != 0;
    const std::string_view taken = is_item ? first_item(rest) : rest.substr(0, 1);
    if (is_item) items.push_back({here(), std::string(taken)});
    if (taken == "[" || taken == "]") open_lists += taken == "[" ? 1 : -1;
    line += std::ranges::count(taken, '\n');
    rest.remove_prefix(taken.size());
  }
  bool reported = false;
  for (ManifestItem& item : items) {
    try {
      read_item(item);
    } catch (const Error& error) {
      item.error = error.what();
      reported = true;
    }
  }
  if (open_lists != 0 && !reported) {
    items.push_back(
        {here(), "", 1, "the brackets of the list do not match; is the file cut short?"});
  }
  return items;
}

std::vector<ManifestItem> read_manifest(const std::string& path) {
  std::vector<ManifestItem> items =
      parse_manifest(read_file(path == "-" ? "/dev/stdin" : path, max_manifest_bytes), path);
  // A pipe has no folder, so its paths are relative to the working one.
  if (path != "-" && !path.starts_with("/dev/") && !path.starts_with("/proc/")) {
    for (ManifestItem& item : items) item.folder = std::filesystem::path(path).parent_path();
  }
  return items;
}

}  // namespace primjit::cli
