// Select, partition and unique, which differ only in how they sort items into parts.
#include "primjit/select.hpp"

#include <primjit/primitives/select/layout.cuh>
#include "runtime/primitives/registry.hpp"
#include "runtime/primitives/select/select.hpp"
#include "support/cpp_text.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

using enum Target::Family;

std::int64_t size_of_rest(const RunArguments& args) {
  return args.count() - size_of_part<0>(args) - (args.has("out2") ? size_of_part<1>(args) : 0);
}

constexpr ArgumentInfo kept_items{
    .name = "out", .role = Role::outputs, .in_place_of = "in", .filled = size_of_part<0>};
constexpr std::array select_arguments{in_argument, kept_items, selected_sizes, count_argument};
constexpr std::array unique_arguments{runs_of_items, kept_items, selected_sizes, count_argument};

constexpr std::array partition_arguments{
    in_argument,
    ArgumentInfo{.name = "out",
                 .role = Role::outputs,
                 .filled =
                     [](const RunArguments& args) {
                       return args.has("rejected") ? size_of_part<0>(args) : args.count();
                     }},
    ArgumentInfo{
        .name = "out2",
        .role = Role::output,
        .type =
            [](const Spec& spec) { return spec.code("predicate2").empty() ? Type{} : spec.type; },
        .optional = true,
        .only_with = "a 'predicate2'",
        .filled = size_of_part<1>,
        .takes_a_part = true},
    ArgumentInfo{.name = "rejected",
                 .role = Role::output,
                 .optional = true,
                 .filled = size_of_rest,
                 .takes_a_part = true},
    selected_sizes,
    count_argument};

/// A tile reads the item before its first, which its predecessor may then not rewrite.
void check_unique(const RunArguments& args) {
  const Spec& spec = args.spec();
  if (!args.in_place()) return;
  if (!spec.code("load").empty() || !spec.code("store").empty() ||
      spec.inputs[0].type != spec.type || spec.outputs[0].type != spec.type) {
    bad_argument(
        "an input and an output overlap; unique works in place only without 'load', 'store' and "
        "conversions");
  }
}

// A partition holds on to every item and its slot, so a longer run would cost resident blocks.
constexpr std::array<TuningRow, 6> partition_table{{
    {cuda, 75, 256, 48, 200},
    {cuda, 80, 256, 80, 200},
    {cuda, 86, 256, 48, 200},
    {cuda, 90, 256, 80, 250},
    {hip, 9, 256, 48, 64},
    {hip, 10, 256, 80, 64},
}};

/// A tile is large, since its start is not read ahead and its end waits for another thread. Its
/// parts must still stay in a core's second cache.
Tuning select_cpu_tuning(const Spec& spec) {
  Tuning tuning = cpu_tuning(spec, spec.primitive == &partition_primitive ? 65536 : 131072);
  tuning.set(abi::SelectCpuTuning{.ignores_items = spec.primitive == &select_primitive &&
                                                   !mentions(spec.code("predicate"), "v")});
  return tuning;
}

Tuning tune_select(const Spec& spec, const Target& target) {
  if (target.family() == cpu) return select_cpu_tuning(spec);
  const Tuning tuning = staged_tuning(spec, target, spec.primitive->tables[0]);
  return fit_shared_memory(
      spec, target, tuning, tuning.chunk_items, [&](abi::BlockShape block, int chunk_items) {
        return abi::select_shared_bytes(block, chunk_items, counted_parts(spec),
                                        layout_of(spec.type).size);
      });
}

Tuning tune_partition(const Spec& spec, const Target& target) {
  Tuning tuning = tune_select(spec, target);
  // Counting waits for nothing but memory, which two loads per thread keep busy.
  const int counted =
      target.family() == cpu ? tuning.items : std::min(tuning.items, 2 * tuning.chunk_items);
  tuning.kernels = {{"partition", tuning.threads, tuning.items},
                    {"count_parts", tuning.threads, counted}};
  return tuning;
}

/// A slot for each tile, and one more for the parts' totals.
ScratchArray take_part_counts(ScratchLayout& scratch, const Spec& spec, std::int64_t tiles) {
  return scratch.tile_states(tiles > 1 ? tiles + 1 : 0, abi::count_words(counted_parts(spec)));
}

void run_compaction(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  const bool partitions = args.spec().primitive == &partition_primitive;
  if (partitions && counted_parts(args.spec()) == 2 && args.has("out2") != args.has("rejected"))
    bad_argument("a three-way partition takes both 'out2' and 'rejected', or neither");
  // An empty input takes a block too, which writes `selected`.
  const std::int64_t tiles = std::max<std::int64_t>(tuning.tiles_for(args.count()), 1);
  abi::SelectStep step{.totals = nullptr, .in_place = args.in_place()};
  if (tiles > 1) {
    const ScratchArray words = take_part_counts(launcher.scratch(), args.spec(), tiles);
    launcher.use_tile_states(words);
    // If all parts go into `out`, their sizes must be known first.
    if (partitions && !args.has("rejected"))
      step.totals =
          words.as<std::uint64_t>() + 1 + tiles * abi::count_words(counted_parts(args.spec()));
  }
  launcher.set_step(step);
  if (step.totals != nullptr) {
    launcher.launch(std::min(tuning.kernel("count_parts").tiles_for(args.count()),
                             launcher.resident_blocks("count_parts")),
                    "count_parts");
  }
  launcher.launch_in_turns(tiles);
}

template <class R>
constexpr Primitive compaction(std::span<const ArgumentInfo> arguments,
                               std::span<const TuningRow> table) {
  constexpr bool unique = std::is_same_v<R, Unique>;
  return {.name = R::primitive,
          .templates = "select/select",
          .fields = fields_of<R>,
          .arguments = arguments,
          .step = step_of<abi::SelectStep>,
          .validate = unique ? require_equality : require_predicate,
          .check = unique ? check_unique : nullptr,
          .tables = {table},
          .tune = std::is_same_v<R, Partition> ? tune_partition : tune_select,
          .scratch = scratch_by_tiles<take_part_counts>,
          .run = run_compaction};
}

}  // namespace

void require_predicate(const Spec& spec) {
  if (!spec.code("predicate").empty()) return;
  bad_request("{} needs a 'predicate': C++ in v, such as v > 0", spec.primitive->name);
}

void require_equality(const Spec& spec) {
  const Type key = key_type(spec);
  // The user's own type may have an `==`.
  if (!spec.code("equal").empty() || is_scalar(key) || is_extern(key)) return;
  bad_request("{} has no ==, so {} needs an 'equal': C++ in a and b", key.name(),
              spec.primitive->name);
}

constinit const Primitive select_primitive = compaction<Select>(select_arguments, select_table);
constinit const Primitive partition_primitive =
    compaction<Partition>(partition_arguments, partition_table);
constinit const Primitive unique_primitive = compaction<Unique>(unique_arguments, select_table);

}  // namespace primjit::detail
