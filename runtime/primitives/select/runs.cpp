// Unique by key, run-length encoding, and reduce and scan by key.
#include "primjit/runs.hpp"

#include <primjit/primitives/select/layout.cuh>
#include "runtime/primitives/registry.hpp"
#include "runtime/primitives/segments.hpp"
#include "runtime/primitives/select/select.hpp"

namespace primjit::detail {
namespace {

using enum Target::Family;

constexpr ArgumentInfo runs_of_keys{.name = "keys",
                                    .role = Role::input,
                                    .type = key_type,
                                    .holds = Holds::runs,
                                    .strides = Strides::any};
constexpr ArgumentInfo result_of_each_run{
    .name = "out", .role = Role::outputs, .filled = size_of_part<0>};

constexpr ArgumentInfo one_per_run(std::string_view name, Type (*type)(const Spec&)) {
  return {.name = name,
          .role = Role::output,
          .type = type,
          .optional = true,
          .filled = size_of_part<0>,
          .strides = Strides::any};
}

constexpr std::array run_key_arguments{
    runs_of_keys,       in_argument,    one_per_run("keys_out", key_type),
    result_of_each_run, selected_sizes, count_argument};

constexpr std::array run_encoding_arguments{runs_of_items, result_of_each_run,
                                            one_per_run("lengths", index_type), selected_sizes,
                                            count_argument};

constexpr std::array key_scan_arguments{runs_of_keys, in_argument, out_in_place, init_of_each,
                                        count_argument};

// The bytes are those of the keys and the items together.
constexpr std::array<TuningRow, 6> runs_table{{
    {cuda, 75, 256, 96, 200},
    {cuda, 80, 256, 160, 200},
    {cuda, 86, 256, 96, 200},
    {cuda, 90, 256, 160, 250},
    {hip, 9, 256, 96, 64},
    {hip, 10, 256, 96, 64},
}};

long run_shared_bytes(const Spec& spec, abi::BlockShape block, int chunk_items) {
  if (!spec.primitive->folds) return abi::runs_shared_bytes(block, chunk_items);
  // A flag for each item, or a list of positions.
  const long heads = spec.primitive == &scan_by_key_primitive
                         ? block.capacity()
                         : abi::heads_bytes(block, chunk_items);
  return abi::keyed_fold_shared_bytes(block, layout_of(spec.type), heads);
}

Tuning tune_runs(const Spec& spec, const Target& target) {
  if (target.family() == cpu) {
    const std::size_t item_bytes = spec.type.size() + spec.type_of("key_type").size();
    return {.items = static_cast<int>(std::clamp<std::size_t>(131072 / item_bytes, 1, 16384))};
  }
  // The keys take registers and wide loads as an input does.
  Spec with_keys = spec;
  if (spec.primitive == &unique_by_key_primitive) {
    // Its items are no part of a tile.
    with_keys.type = spec.type_of("key_type");
    with_keys.inputs.clear();
    with_keys.outputs.clear();
  }
  with_keys.inputs.push_back({"keys", spec.type_of("key_type")});
  const Tuning tuning = staged_tuning(with_keys, target, spec.primitive->tables[0]);
  return fit_shared_memory(spec, target, tuning, tuning.chunk_items,
                           std::bind_front(run_shared_bytes, std::cref(spec)));
}

/// A tile of unique by key posts one count, of run-length encoding two, and of a fold a `Carry`.
ScratchArray take_run_states(ScratchLayout& scratch, const Spec& spec, std::int64_t tiles) {
  const long words = spec.primitive->folds
                         ? abi::carry_words(layout_of(spec.type))
                         : abi::count_words(spec.primitive == &unique_by_key_primitive ? 1 : 2);
  return scratch.tile_states(tiles > 1 ? tiles : 0, words);
}

void launch_runs(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  // An empty input takes a block too, which writes `selected`.
  const std::int64_t tiles = std::max<std::int64_t>(tuning.tiles_for(args.count()), 1);
  if (tiles > 1) launcher.use_tile_states(take_run_states(launcher.scratch(), args.spec(), tiles));
  launcher.launch_in_turns(tiles);
}

template <class R>
constexpr Primitive primitive_over_runs(std::span<const ArgumentInfo> arguments,
                                        std::span<const TuningRow> table) {
  constexpr bool scans = std::is_same_v<R, ScanByKey>;
  return {.name = R::primitive,
          .templates = scans ? "select/scan_by_key" : "select/runs",
          .fields = fields_of<R>,
          .arguments = arguments,
          .folds = scans || std::is_same_v<R, ReduceByKey>,
          .store_sees_inputs = scans,
          .validate = require_equality,
          .tables = {table},
          .tune = tune_runs,
          .scratch = scratch_by_tiles<take_run_states>,
          .run = launch_runs};
}

}  // namespace

constinit const Primitive reduce_by_key_primitive =
    primitive_over_runs<ReduceByKey>(run_key_arguments, runs_table);
constinit const Primitive scan_by_key_primitive =
    primitive_over_runs<ScanByKey>(key_scan_arguments, runs_table);
constinit const Primitive unique_by_key_primitive =
    primitive_over_runs<UniqueByKey>(run_key_arguments, select_table);
constinit const Primitive run_length_encode_primitive =
    primitive_over_runs<RunLengthEncode>(run_encoding_arguments, runs_table);

}  // namespace primjit::detail
