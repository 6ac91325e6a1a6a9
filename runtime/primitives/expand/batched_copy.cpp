#include "primjit/batched_copy.hpp"

#include <algorithm>

#include <primjit/primitives/expand/layout.cuh>
#include "runtime/primitives/expand/expansion.hpp"
#include "runtime/primitives/registry.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

std::int64_t end_of_destinations(const RunArguments& args) {
  const auto destinations = words_on_host(args, "destinations", args.count());
  const auto sizes = words_on_host(args, "sizes", args.count());
  std::int64_t end = 0;
  for (std::size_t k = 0; k < std::min(destinations.size(), sizes.size()); ++k) {
    if (sizes[k] <= 0) continue;
    if (destinations[k] < 0 && !args.count_on_device())
      bad_argument("destinations[{}] is {}, but cannot be negative", k, destinations[k]);
    if (destinations[k] < 0) continue;
    if (sizes[k] > max_count - destinations[k]) {
      bad_argument("copy {} ends past the limit of {} items", k, max_count);
    }
    end = std::max(end, destinations[k] + sizes[k]);
  }
  return end;
}

/// Without the `array`, the `places` are addresses, of which nothing is known.
void require_within(const RunArguments& args, std::int64_t count, std::string_view places,
                    std::string_view array) {
  if (!args.has(array)) return;
  const auto starts = words_on_host(args, places, count);
  const auto sizes = words_on_host(args, "sizes", count);
  const std::int64_t length = args.length(array);
  for (std::size_t k = 0; k < std::min(starts.size(), sizes.size()); ++k) {
    if (sizes[k] <= 0 || (starts[k] >= 0 && sizes[k] <= length - starts[k])) continue;
    bad_argument(
        "copy {0} lies outside the {1} items of '{2}': {3}[{0}] is {4}, and sizes[{0}] is {5}", k,
        length, array, places, starts[k], sizes[k]);
  }
}

constexpr std::array copy_arguments{
    words_argument("sources",
                   [](const RunArguments& args, std::int64_t count) {
                     require_within(args, count, "sources", "in");
                   }),
    words_argument("destinations",
                   [](const RunArguments& args, std::int64_t count) {
                     require_within(args, count, "destinations", "out");
                   }),
    words_argument("sizes", [](const RunArguments& args,
                               std::int64_t count) { require_lengths(args, "sizes", count); }),
    ArgumentInfo{.name = "in", .role = Role::input, .length = nullptr, .optional = true},
    ArgumentInfo{.name = "out",
                 .role = Role::output,
                 .length = nullptr,
                 .optional = true,
                 .in_place_of = "in",
                 .room = end_of_destinations,
                 .may_have_gaps = true,
                 .addresses_unless = "in"},
    count_argument};

void copy_bytes_by_default(Spec& spec) {
  if (spec.type == Type{}) spec.type = u8;
}

Tuning tune_copy(const Spec& spec, const Target& target) {
  Tuning tuning = expansion_tuning(spec, target, 1);
  tuning.compile_apart({"measure_runs"});
  // A CPU makes small copies tile by tile, and shares out the others in far larger units.
  if (target.family() == Target::Family::cpu) {
    tuning.items = tuning.kernels[0].items = tuning.kernels[1].items = 512;
    tuning.set(abi::ExpansionTuning{.least_share = 256, .store_items = 1, .on_cpu = 1});
  }
  return tuning;
}

/// About how many there can be, which sizes the second launch.
std::int64_t outputs_of_search(const Tuning& tuning, const RunArguments& args) {
  if (!args.has("out")) return max_count;
  const auto item_bytes = static_cast<std::int64_t>(args.spec().type.size());
  if (tuning.get<abi::ExpansionTuning>().on_cpu != 0)
    return args.length("out") * item_bytes / abi::copy_page_bytes;
  // There is one for each word that a copy touches.
  return std::min(args.length("out") * (item_bytes / abi::copy_word_bytes + 2), max_count);
}

void run_copy(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  if (args.count() == 0) return;
  launcher.set_step(abi::CopyStep{args.has("in"), args.has("out")});
  launch_expansion(launcher, tuning, args, outputs_of_search(tuning, args));
}

}  // namespace

constinit const Primitive batched_copy_primitive{.name = BatchedCopy::primitive,
                                                 .templates = "expand/batched_copy",
                                                 .fields = fields_of<BatchedCopy>,
                                                 .arguments = copy_arguments,
                                                 .step = step_of<abi::CopyStep>,
                                                 .complete = copy_bytes_by_default,
                                                 .tables = {expansion_table},
                                                 .tune = tune_copy,
                                                 .scratch = scratch_by_tiles<take_tile_totals>,
                                                 .run = run_copy};

}  // namespace primjit::detail
