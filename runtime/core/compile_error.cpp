// Turns a compiler's log into a message about the user's own text.
#include <algorithm>
#include <array>

#include "runtime/core/primitive.hpp"
#include "runtime/core/recipe.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

/// Line `number` of `text`, or its last: an unfinished expression is noticed after its end.
std::pair<std::int64_t, std::string_view> line_of(std::string_view text, std::int64_t number) {
  std::int64_t reached = 1;
  for (; reached < number && text.find('\n') != std::string_view::npos; ++reached) {
    text.remove_prefix(text.find('\n') + 1);
  }
  return {reached, text.substr(0, text.find('\n'))};
}

}  // namespace

std::string explain_compile_error(const Spec& spec, const Target& target, std::string_view log) {
  constexpr std::size_t most_log_bytes = 6000;
  const std::array<std::pair<std::string_view, std::string_view>, 4> fields{
      {{"op", spec.op}, {"load", spec.load}, {"store", spec.store}, {"preamble", spec.preamble}}};
  const std::string lead =
      fmt::format("{} does not compile for {}", spec.primitive->name, target.name());
  const std::string whole = fmt::format("{}{}", trim(log.substr(0, most_log_bytes)),
                                        log.size() > most_log_bytes ? "\n..." : "");

  // NVRTC writes `op(1): error: ...`, and Clang `op:1:5: error: ...`.
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t error = line.find(" error");
    const std::size_t end_of_name = line.find_first_of("(:");
    if (error == std::string_view::npos || end_of_name > error) continue;
    const auto* const field = std::ranges::find(fields, line.substr(0, end_of_name),
                                                [](const auto& pair) { return pair.first; });
    if (field == fields.end()) continue;

    const std::string_view place = line.substr(end_of_name + 1);
    const auto [number, text] = line_of(
        field->second, parse_integer(place.substr(0, place.find_first_of("):"))).value_or(1));
    return fmt::format("{}: error in '{}', line {}: {}\n    {}\nThe compiler's log:\n{}", lead,
                       field->first, number, trim(line.substr(line.find(':', error) + 1)), text,
                       whole);
  }
  return fmt::format("{}:\n{}", lead, whole);
}

}  // namespace primjit::detail
