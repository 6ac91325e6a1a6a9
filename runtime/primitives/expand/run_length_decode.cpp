#include "primjit/run_length_decode.hpp"

#include <algorithm>
#include <optional>

#include <primjit/primitives/expand/layout.cuh>
#include "runtime/primitives/expand/expansion.hpp"
#include "runtime/primitives/index_checks.hpp"
#include "runtime/primitives/registry.hpp"
#include "runtime/primitives/select/select.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

/// The sum, if all lengths are from 0 to 2^32 - 1 and it is below the limit, as is usual.
std::optional<std::int64_t> sum_of_usual(std::span<const std::int64_t> lengths) {
  std::uint64_t sum = 0;
  std::uint64_t bits = 0;
  std::size_t at = 0;
  const auto add = [&](std::size_t k) {
    sum += static_cast<std::uint64_t>(lengths[k]);
    bits |= static_cast<std::uint64_t>(lengths[k]);
  };
  for (; at + check_batch <= lengths.size(); at += check_batch) {
    for (std::size_t k = 0; k < check_batch; ++k) add(at + k);
  }
  while (at < lengths.size()) add(at++);
  if ((bits | lengths.size()) >> 32 != 0 || sum >= static_cast<std::uint64_t>(max_count)) return {};
  return static_cast<std::int64_t>(sum);
}

std::int64_t sum_of_lengths(const RunArguments& args, std::int64_t count) {
  const auto lengths = words_on_host(args, "lengths", count);
  if (const auto usual = sum_of_usual(lengths)) return *usual;
  std::int64_t sum = 0;
  for (const std::int64_t length : lengths) {
    sum += std::clamp<std::int64_t>(length, 0, max_count);
    if (sum >= max_count) bad_argument("the 'lengths' add up to {} items or more", max_count);
  }
  return sum;
}

void check_lengths(const RunArguments& args, std::int64_t count) {
  const std::optional<std::int64_t> usual = sum_of_usual(words_on_host(args, "lengths", count));
  if (!usual) require_lengths(args, "lengths", count);
  // A caller who takes `selected` can see that the result was cut short.
  if (args.has("selected")) return;
  for (const Variable& output : args.spec().outputs) {
    if (!args.has(output.name)) continue;
    const std::int64_t sum = usual ? *usual : sum_of_lengths(args, count);
    if (sum > args.length(output.name)) {
      bad_argument(
          "the 'lengths' add up to {}, but '{}' has only {} items; to have the result cut short, "
          "give 'selected'",
          sum, output.name, args.length(output.name));
    }
  }
}

constexpr std::array decode_arguments{
    in_argument, words_argument("lengths", check_lengths),
    ArgumentInfo{
        .name = "out",
        .role = Role::outputs,
        .length = nullptr,
        .room = [](const RunArguments& args) { return sum_of_lengths(args, args.count()); }},
    selected_sizes, count_argument};

Tuning tune_decode(const Spec& spec, const Target& target) {
  // The items of a wide store. Each has a search of its own inlined, so there are at most four.
  const std::size_t bytes = spec.stores_plainly() ? spec.outputs[0].type.size() : 0;
  return expansion_tuning(spec, target,
                          bytes == 1 || bytes == 2 || bytes == 4 ? 4
                          : bytes == 8                           ? 2
                                                                 : 1);
}

void run_decode(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  std::int64_t room = max_count;
  for (const Variable& output : args.spec().outputs)
    room = std::min(room, args.length(output.name));
  launcher.set_step(abi::DecodeStep{room});
  launch_expansion(launcher, tuning, args, room);
}

}  // namespace

constinit const Primitive run_length_decode_primitive{.name = RunLengthDecode::primitive,
                                                      .templates = "expand/run_length_decode",
                                                      .fields = fields_of<RunLengthDecode>,
                                                      .arguments = decode_arguments,
                                                      .step = step_of<abi::DecodeStep>,
                                                      .tables = {expansion_table},
                                                      .tune = tune_decode,
                                                      .scratch = scratch_by_tiles<take_tile_totals>,
                                                      .run = run_decode};

}  // namespace primjit::detail
