// primjit tune
#include <random>

#include "runtime/description/primitive.hpp"
#include "runtime/types/targets.hpp"
#include "runtime/types/types.hpp"
#include "runtime/types/values.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tools/cli/invocation.hpp"

namespace primjit::cli {
namespace {

using namespace detail;

/// Any bits for an integer, and from -1 to 1 for a float.
HostArray random_items(Type type, std::size_t count, std::mt19937_64& random) {
  HostArray array{type, std::string(count * type.size(), '\0')};
  for (const Leaf& leaf : leaves_of(type)) {
    for (std::size_t at = leaf.offset; at < array.bytes.size(); at += type.size()) {
      const std::uint64_t bits = leaf.type == boolean ? random() % 2 : random();
      if (is_float(leaf.type)) {
        static_cast<void>(
            write_number({static_cast<double>(bits) * 0x1p-63 - 1}, leaf.type, &array.bytes[at]));
      } else {
        std::memcpy(&array.bytes[at], &bits, leaf.bytes);
      }
    }
  }
  return array;
}

/// Makes runs of four equal items, on average.
void repeat_items(HostArray& array, std::mt19937_64& random) {
  const std::size_t size = array.type.size();
  for (std::size_t at = size; at < array.bytes.size(); at += size) {
    if (random() % 4 != 0) std::memcpy(&array.bytes[at], &array.bytes[at - size], size);
  }
}

/// A request that is given none of its items gets `count` random ones.
void invent_items(Task& task, const Target& target) {
  if (!task.lacks_items()) return;
  // Past a GPU's last cache, or as many as a simulator does in a moment.
  const std::size_t bytes = target.family() == Target::Family::sim ? 1 << 18 : 1 << 28;
  const std::string& text =
      task.given.try_emplace("count", std::to_string(bytes / task.spec->type.size())).first->second;
  const std::int64_t count = parse_integer(trim(text)).value_or(-1);
  if (count < 1 || count > std::int64_t{1} << 32)
    bad_argument("'count' is {}; tune makes from 1 to 2^32 items", quote(text));

  std::mt19937_64 random(1);
  for (const ArgumentSlot& slot : task.spec->arguments) {
    if (!holds_items(slot)) continue;
    // Random lengths, addresses and members of unknown meaning could lead anywhere, and random
    // items are not sorted.
    const Holds holds = slot.info->holds;
    if (holds == Holds::extents || holds == Holds::sorted ||
        std::ranges::count(leaves_of(slot.type), Type{}, &Leaf::type) != 0)
      bad_argument("tune cannot make up '{0}'; give {0}=FILE.npy, and the other inputs too",
                   slot.name);
    HostArray items = random_items(slot.type, static_cast<std::size_t>(count), random);
    if (holds == Holds::runs) repeat_items(items, random);
    task.arrays.emplace(slot.name, std::move(items));
  }
}

std::string shape_of(const TuneCandidate& candidate) {
  return fmt::format("{} x {}{}{}", candidate.block_size, candidate.items_per_thread,
                     candidate.variant.empty() ? "" : ", ", candidate.variant);
}

/// How many of a tuning row's bytes per thread go to each of the thread's items.
std::size_t row_bytes_per_item(const Spec& spec) {
  std::size_t input_bytes = 0;
  for (const ArgumentSlot& slot : spec.arguments) {
    if (!slot.info->is_input() || !slot.info->is_per_item()) continue;
    // A tile of runs or copies holds only where each of them ends.
    if (slot.info->holds == Holds::extents) return sizeof(std::int64_t);
    if (slot.info->type != pair_value_type) input_bytes += slot.type.size();
  }
  return std::max(input_bytes, spec.type.size());
}

/// As the tables in runtime/primitives have it.
std::string table_row(const Spec& spec, const Target& target, const TuneCandidate& winner) {
  const Tuning tuning = tuning_for(
      with_choice(spec, {winner.block_size, winner.items_per_thread, winner.variant}), target);
  const Target gpu = modelled_by(target);
  return fmt::format(
      "{{{}, {}, {}, {}, {}}}", gpu.family() == Target::Family::cuda ? "cuda" : "hip",
      generation_of(gpu), tuning.threads,
      static_cast<std::size_t>(tuning.items) * row_bytes_per_item(spec), tuning.back_off_ns);
}

constexpr std::array outcome_names{"unbeaten", "stored", "unstored", "to_pin"};

Json tune_json(const TuneReport& report) {
  Json candidates = Json::array();
  for (const TuneCandidate& each : report.candidates) {
    candidates.push_back({{"block_size", each.block_size},
                          {"items_per_thread", each.items_per_thread},
                          {"variant", each.variant}});
    candidates.back().update(each.dropped.empty() ? Json{{"seconds", each.seconds}}
                                                  : Json{{"dropped", each.dropped}});
  }
  return {{"outcome", outcome_names.at(static_cast<std::size_t>(report.outcome))},
          {"winner", candidates[report.winner]},
          {"speedup", report.speedup},
          {"candidates", candidates},
          {"untried", report.untried}};
}

void print_tuning(const TuneReport& report, const Device& device, const std::string& row) {
  for (const TuneCandidate& each : report.candidates) {
    const std::string result = each.dropped.empty() ? fmt::format("{:10.1f} us", 1e6 * each.seconds)
                                                    : "dropped: " + each.dropped;
    fmt::print("{:<24} {}{}\n", shape_of(each), result,
               &each == report.candidates.data() ? "  (default)" : "");
  }
  if (report.untried != 0) fmt::print("{} more did not fit the budget\n", report.untried);
  if (report.winner == 0) {
    fmt::print("\nNothing beats the default by more than the noise.\n");
    return;
  }
  const TuneCandidate& winner = report.candidates[report.winner];
  fmt::print("\n{} is {:.2f} times as fast. As a row of a tuning table: {}\n", shape_of(winner),
             report.speedup, row);
  if (report.outcome == TuneReport::Outcome::to_pin) {
    fmt::print(
        "It would change the bits of the results, so it is not applied. To have it, add to the "
        "request:\n  \"block_size\": {}, \"items_per_thread\": {}\n",
        winner.block_size, winner.items_per_thread);
  } else if (report.outcome == TuneReport::Outcome::stored) {
    fmt::print("Later plans on this model ({}) use it.\n", device.model());
  }
}

}  // namespace

int tune(const Options& options) {
  const Runtime runtime;
  Task task = task_of(options.request, runtime, options.device);
  const Device device = runtime.device(options.device);
  std::optional<Invocation> invocation;
  // Otherwise `tune` has a better message than any about the arguments.
  if (is_tunable(task.spec, device.target())) {
    invent_items(task, device.target());
    invocation.emplace(task, device);
  }
  const std::chrono::duration<double> budget(options.budget);
  const TuneReport report =
      device.tune_named(Request::from_json(task.request),
                        invocation ? invocation->arguments() : std::span<const NamedArgument>(),
                        {.budget = std::chrono::ceil<std::chrono::milliseconds>(budget)});

  const std::string row =
      table_row(task.spec.primitive(), device.target(), report.candidates[report.winner]);
  if (options.json) {
    Json json = tune_json(report);
    json.update({{"model", device.model()}, {"row", row}});
    fmt::print("{}\n", to_text(json));
  } else {
    print_tuning(report, device, row);
  }
  if (report.outcome == TuneReport::Outcome::unstored)
    fail(ErrorCode::io, "the store could not take the winner");
  return 0;
}

}  // namespace primjit::cli
