// scatter_reduce. A GPU sorts the rows by their places. The CPU divides the places among its
// blocks.
#include "primjit/scatter_reduce.hpp"

#include <algorithm>

#include "runtime/primitives/index_checks.hpp"
#include "runtime/primitives/registry.hpp"
#include "runtime/primitives/scatter/sorted_fold.hpp"
#include "runtime/primitives/sort/sort_tuning.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace scattering {
namespace {

/// The length of the first output; 0 if that is yet to be made.
std::int64_t given_results(const RunArguments& args) {
  const std::vector<Variable>& outputs = args.spec().outputs;
  return outputs.empty() ? 0 : args.length(outputs[0].name);
}

/// How many items there are, of which a `count` may take fewer.
std::int64_t given_items(const RunArguments& args) {
  const std::vector<Variable>& inputs = args.spec().inputs;
  return inputs.empty() || !args.has("count") ? args.count() : args.length(inputs[0].name);
}

std::int64_t width_of(const RunArguments& args) {
  if (args.has("width")) return args.size("width");
  const std::int64_t rows = args.length("index");
  if (rows > 0) return args.has("count") ? 1 : args.count() / rows;
  // No rows tell nothing of their width.
  const std::int64_t places = args.size("places");
  return places > 0 ? std::max<std::int64_t>(given_results(args) / places, 1) : 1;
}

std::int64_t rows_of(const RunArguments& args) {
  const std::int64_t width = width_of(args);
  if (width == 0) return 0;
  return args.count_on_device() ? std::min(args.count() / width, args.length("index"))
                                : args.count() / width;
}

std::int64_t items_of(const RunArguments& args) { return rows_of(args) * width_of(args); }

std::int64_t places_of(const RunArguments& args) {
  return args.size("places", given_results(args) / std::max<std::int64_t>(width_of(args), 1));
}

std::int64_t results_of(const RunArguments& args) { return places_of(args) * width_of(args); }

bool starts_afresh(const RunArguments& args) {
  return args.has("places") || args.has("init") || !args.spec().inits.empty();
}

template <class Index>
void require_places_of(const RunArguments& args, std::int64_t rows) {
  const std::span index(static_cast<const Index*>(args.view("index").data()),
                        static_cast<std::size_t>(rows));
  const std::int64_t places = places_of(args);
  const std::size_t stray = first_outside(index, places - 1);
  if (stray == index.size()) return;
  bad_argument("index[{}] is {}, which is not one of the {} places from 0 on", stray, +index[stray],
               places);
}

void require_places(const RunArguments& args, std::int64_t count) {
  const std::int64_t width = width_of(args);
  const std::int64_t rows = width == 0 ? 0 : std::min(count / width, args.length("index"));
  // In the order of `Type::Kind`.
  constexpr std::array by_type{require_places_of<std::int8_t>,   require_places_of<std::int16_t>,
                               require_places_of<std::int32_t>,  require_places_of<std::int64_t>,
                               require_places_of<std::uint8_t>,  require_places_of<std::uint16_t>,
                               require_places_of<std::uint32_t>, require_places_of<std::uint64_t>};
  const auto kind = static_cast<std::size_t>(place_type(args.spec()).kind());
  by_type.at(kind - static_cast<std::size_t>(Type::Kind::i8))(args, rows);
}

constexpr std::array arguments{
    in_argument,
    ArgumentInfo{.name = "index",
                 .role = Role::input,
                 .type = place_type,
                 .length = rows_of,
                 .check_values = require_places,
                 .holds = Holds::places},
    ArgumentInfo{.name = "out", .role = Role::outputs, .length = results_of, .accumulates = true},
    ArgumentInfo{.name = "places", .role = Role::size, .optional = true},
    ArgumentInfo{.name = "width", .role = Role::size, .optional = true},
    // It is read while results are written, so it cannot lie in an output.
    ArgumentInfo{.name = "init", .role = Role::scalar, .optional = true}, count_argument};

void validate(const Spec& spec) {
  if (const Type index = place_type(spec); !is_integer(index) || index == boolean)
    bad_request("'index' holds integers, not {}", index.name());
}

void check(const RunArguments& args) {
  const Spec& spec = args.spec();
  args.require("index", place_type(spec), "input");
  const std::int64_t rows = args.length("index");
  const std::int64_t width = width_of(args);
  if (!args.has("width") && given_items(args) != rows * width &&
      !(spec.inputs.empty() && args.count() <= rows) &&
      !(spec.inputs.empty() && args.count_on_device())) {
    bad_argument("there are {} items, and 'index' has {}; {}", given_items(args), rows,
                 args.has("count") ? "with a 'count', give the 'width' of a row"
                                   : "it needs one for each item, or for each row of items");
  }
  if (!args.count_on_device() && args.count() != rows_of(args) * width)
    bad_argument("{} items do not divide into rows with a 'width' of {}", args.count(), width);
  if (!args.has("count") && width != 0 && rows != rows_of(args))
    bad_argument("there are {} rows of {} items, and 'index' has {}", rows_of(args), width, rows);

  if (args.has("places")) {
    if (width != 0 && args.size("places") > max_count / width)
      bad_argument("{} 'places' of {} items are past the limit of {}", args.size("places"), width,
                   max_count);
  } else if (spec.outputs.empty() || !args.has(spec.outputs[0].name)) {
    bad_argument("scatter_reduce needs an 'out' to fold the items into, or the number of 'places'");
  } else if (width != 0 && given_results(args) % width != 0) {
    bad_argument("'{}' has {} items, which do not divide into rows of {}", spec.outputs[0].name,
                 given_results(args), width);
  } else if (!starts_afresh(args) && spec.output_parts.empty()) {
    bad_argument("the outputs cannot be read back as {}, so give an 'init' or 'places'",
                 spec.type.name());
  }
}

std::string_view needs_init(const RunArguments& args) {
  return args.has("places") ? "a scatter_reduce with 'places'" : "";
}

Tuning tune(const Spec& spec, const Target& target) {
  if (target.family() != Target::Family::cpu) return sorted_fold::tune(spec, target);
  Tuning tuning = cpu_tuning(spec, 1 << 17);
  const bool in_place = spec.code("store").empty() && spec.outputs[0].type == spec.type;
  // They stay in a core's second cache. Larger items cost more than their indices do.
  const std::size_t stack_places =
      in_place && spec.type.size() <= 16 ? 262144 / spec.type.size() : 0;
  tuning.set(
      abi::ScatterCpuTuning{.in_place = in_place, .stack_places = static_cast<int>(stack_places)});
  return tuning;
}

/// The CPU's, which is empty if it works in place.
struct Totals {
  ScratchArray values;
  ScratchArray begun;

  Totals(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning, Extent extent) {
    if (tuning.get<abi::ScatterCpuTuning>().in_place != 0) return;
    values = scratch.take(static_cast<std::int64_t>(extent.segments), spec.type.size());
    begun = scratch.take(static_cast<std::int64_t>(extent.segments), sizeof(bool));
  }
};

void measure(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning, Extent extent) {
  if (sorted_fold::is_own(tuning)) {
    sorted_fold::measure(scratch, tuning,
                         static_cast<std::int64_t>(std::min(extent.k, extent.count)),
                         static_cast<std::int64_t>(extent.count), spec.type);
  } else {
    const Totals totals(scratch, spec, tuning, extent);
  }
}

void run_on_cpu(Launcher& launcher, const Tuning& tuning, const Spec& spec, abi::ScatterStep step) {
  const Totals totals(launcher.scratch(), spec, tuning, launcher.extent());
  step.totals = totals.values.data;
  step.begun = totals.begun.as<bool>();
  const std::int64_t blocks =
      std::clamp<std::int64_t>(tuning.tiles_for(std::max(step.rows, step.places) * step.width), 1,
                               launcher.concurrent_blocks());
  // Columns divide the work evenly, whatever the index is, but a part should be some cache lines.
  const auto row_bytes = step.width * static_cast<std::int64_t>(spec.type.size());
  step.column_parts = std::clamp<std::int64_t>(std::min(row_bytes / 1024, step.width), 1, blocks);
  // Each owner of places reads the whole index, which a few narrow places do not repay.
  const std::int64_t owners = row_bytes >= 64 ? step.places : step.places * row_bytes / 65536;
  // Nor do a few owners of single items, unless they wait for memory or for a `load`.
  const bool alone = step.width == 1 && blocks <= 4 && step.places * row_bytes <= 8 << 20 &&
                     spec.code("load").empty() && tuning.get<abi::ScatterCpuTuning>().in_place != 0;
  launcher.set_step(step);
  launcher.launch(step.column_parts *
                  std::clamp<std::int64_t>(alone ? 1 : owners, 1, blocks / step.column_parts));
}

/// Copying the places there and back must not take longer than the rows do.
bool folds_on_stack(const Tuning& tuning, const abi::ScatterStep& step) {
  return !sorted_fold::is_own(tuning) && step.width == 1 && step.places > 0 &&
         step.places <= std::min<std::int64_t>(tuning.get<abi::ScatterCpuTuning>().stack_places,
                                               8 * step.rows);
}

void run(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  const Spec& spec = args.spec();
  abi::ScatterStep step{};
  step.rows = rows_of(args);
  step.width = width_of(args);
  step.places = places_of(args);
  step.writes_all = starts_afresh(args) || !spec.code("store").empty();
  if (folds_on_stack(tuning, step)) {
    bool has_stray = false;
    step.has_stray = &has_stray;
    launcher.set_step(step);
    launcher.launch(1);
    if (has_stray) args.check_values(true);
    return;
  }
  if (launcher.has_host_memory()) args.check_values(true);
  if (step.places == 0 || step.width == 0) return;
  if (!sorted_fold::is_own(tuning)) return run_on_cpu(launcher, tuning, spec, step);
  sorted_fold::run(launcher, tuning, step, spec.type);
}

}  // namespace
}  // namespace scattering

constinit const Primitive scatter_reduce_primitive{.name = ScatterReduce::primitive,
                                                   .templates = "scatter/scatter_reduce",
                                                   .fields = fields_of<ScatterReduce>,
                                                   .arguments = scattering::arguments,
                                                   .folds = true,
                                                   .run_checks_values = true,
                                                   .step = step_of<abi::ScatterStep>,
                                                   .validate = scattering::validate,
                                                   .check = scattering::check,
                                                   .needs_init = scattering::needs_init,
                                                   .extent_count = scattering::items_of,
                                                   .extent_k = scattering::rows_of,
                                                   .segments = scattering::results_of,
                                                   .tables = {sorting::radix_table},
                                                   .tune = scattering::tune,
                                                   .scratch = scattering::measure,
                                                   .run = scattering::run};

}  // namespace primjit::detail
