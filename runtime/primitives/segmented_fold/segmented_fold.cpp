// Segmented reduce, scan, argmin and argmax.
#include "primjit/segmented.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <primjit/collective/chunk_layout.cuh>
#include <primjit/primitives/segmented_fold/layout.cuh>
#include "runtime/description/shaped_arguments.hpp"
#include "runtime/primitives/reduce/argmin.hpp"
#include "runtime/primitives/registry.hpp"
#include "runtime/primitives/segmented_fold/axis.hpp"
#include "runtime/primitives/segmented_fold/segment_form.hpp"
#include "runtime/primitives/segmented_fold/shares.hpp"
#include "runtime/primitives/segments.hpp"
#include "runtime/types/targets.hpp"
#include "runtime/types/types.hpp"
#include "support/cpp_text.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

using enum Target::Family;

enum class SegmentGoal { reduce, scan, argmin, argmax };

constexpr auto segmented_reduce_arguments = with_segments(std::array{
    in_argument, ArgumentInfo{.name = "out", .role = Role::outputs, .length = one_per_segment},
    init_of_each, count_argument});

constexpr auto segmented_scan_arguments =
    with_segments(std::array{in_argument, out_in_place, init_of_each, count_argument});

constexpr auto segmented_argmin_arguments = with_segments(std::array{
    in_argument,
    ArgumentInfo{.name = "out", .role = Role::outputs, .length = one_per_segment, .optional = true},
    index_output(one_per_segment), count_argument});

bool names_segment(std::string_view text) {
  return mentions(text, "pj_segment") || mentions(text, "pj_position");
}

/// Whether an expression can tell segments apart, perhaps through a macro.
bool sees_segments(const Spec& spec) {
  return spec.may_mention("pj_segment") || spec.may_mention("pj_position");
}

void validate_segment_operator(const Spec& spec) {
  if (!names_segment(spec.code("op"))) return;
  bad_request(
      "'op' cannot use pj_segment or pj_position; 'load' and 'store' can, and 'load' can make them "
      "part of the item");
}

std::string_view empty_segments(const RunArguments& args) {
  return args.has("offsets") ? "a reduce by offsets, whose segments may be empty," : "";
}

// 48 bytes per thread are all in flight at once, and leave room for five or more resident blocks
// where a multiprocessor has the shared memory of sm_80.
constexpr std::array<TuningRow, 3> segmented_table{{
    {cuda, 75, 256, 48},
    {hip, 9, 256, 48},
    {hip, 10, 256, 48},
}};

// Four chunks of 16 bytes are in flight in each thread.
constexpr std::array<TuningRow, 3> axis_table{{
    {cuda, 75, 256, 64},
    {hip, 9, 256, 64},
    {hip, 10, 256, 64},
}};

/// For the tile of `sweep_segments`, in shared memory.
Tuning offsets_tuning(const Spec& spec, const Target& target) {
  const TuningRow& row = row_for(target, segmented_table);
  const auto bytes = static_cast<int>(spec.type.size());
  // A run of an odd number of chunks has no bank conflicts.
  const int chunk = bytes <= 4 ? 4 : bytes <= 8 ? 2 : 1;
  const int chunks = std::clamp(row.bytes_per_thread / (chunk * bytes), 1, 5);
  Tuning tuning{.threads = spec.block_size != 0 ? spec.block_size : row.threads,
                .items = spec.items_per_thread != 0 ? requested_items(spec) : (chunks | 1) * chunk};
  tuning.chunk_items = std::gcd(chunk, tuning.items);
  const abi::ItemLayout fold = segment_fold_layout(spec);
  return fit_shared_memory(spec, target, tuning, 2 * chunk, [&](abi::BlockShape block, int) {
    return abi::segmented_shared_bytes(block, bytes, fold, is_segmented_scan(spec));
  });
}

int widest_array(const Spec& spec) {
  std::size_t bytes = 1;
  for (const Variable& input : spec.inputs) bytes = std::max(bytes, input.type.size());
  if (is_segmented_scan(spec) && spec.code("store").empty())
    bytes = std::max(bytes, spec.outputs.front().type.size());
  return static_cast<int>(bytes);
}

/// For what is read straight into registers: rows, columns and long segments.
Tuning chunks_tuning(const Spec& spec, const Target& target) {
  Tuning tuning = read_only_tuning(spec, target, axis_table);
  const bool chosen = spec.items_per_thread != 0;
  if (is_segmented_scan(spec)) {
    // A scan keeps its items, in at most 24 registers.
    const std::size_t fitting = std::max(96 / std::max(spec.type.size(), 4UL), 1UL);
    if (!chosen) tuning.items = std::min(tuning.items, static_cast<int>(fitting));
    // A user's `store` writes item by item, which is coalesced only if the chunks are single items.
    tuning.chunk_items =
        spec.code("store").empty() ? abi::chunk_items(widest_array(spec), tuning.items) : 1;
  }
  tuning.items = std::min(tuning.items, (chosen ? 16 : 8) * tuning.chunk_items);
  return tuning;
}

Tuning segmented_gpu_tuning(const Spec& spec, const Target& target, SegmentForms forms,
                            abi::SegmentFoldTuning& own) {
  const bool scans = is_segmented_scan(spec);
  const long fold = segment_fold_layout(spec).size;
  const Tuning chunks = chunks_tuning(spec, target);
  const auto axis_bytes = [&](abi::BlockShape block, int /*chunk_items*/) {
    return std::max(abi::row_shared_bytes(block, fold),
                    forms.columns ? abi::column_shared_bytes(block.threads, 1, fold, scans) : 0);
  };
  Tuning tuning = forms.offsets ? offsets_tuning(spec, target)
                                : fit_shared_memory(spec, target, chunks, 1, axis_bytes);
  own.run_chunk = tuning.chunk_items;
  if (forms.offsets) tuning.chunk_items = chunks.chunk_items;
  own.rounds = (forms.offsets ? chunks.items : tuning.items) / tuning.chunk_items;
  own.warp_size = target.warp_size();
  own.line_lanes = static_cast<int>(std::bit_floor(
      static_cast<unsigned>(std::max(128 / (tuning.chunk_items * widest_array(spec)), 1))));

  // Teams divide a block evenly.
  const auto threads = static_cast<int>(std::bit_floor(static_cast<unsigned>(tuning.threads)));
  own.column_chunk = tuning.chunk_items;
  while (own.column_chunk > 1 && (own.column_chunk * fold > 64 ||
                                  abi::column_shared_bytes(threads, own.column_chunk, fold, scans) >
                                      static_cast<long>(shared_memory_limit(target))))
    own.column_chunk /= 2;

  if (forms.offsets) {
    tuning.kernels = {{"sweep_segments", tuning.threads, tuning.items},
                      {"join_shares", std::min(tuning.threads, own.warp_size)}};
  } else {
    tuning.threads = threads;
  }
  if (forms.ends) tuning.kernels.push_back({"weigh_segments", tuning.threads});
  if (forms.rows) {
    tuning.kernels.push_back(
        {std::string(row_kernel(spec)), threads, own.rounds * tuning.chunk_items});
  }
  if (forms.columns) {
    tuning.kernels.push_back(
        {std::string(column_kernel(spec)), threads, own.rounds * own.column_chunk});
  }
  if (forms.offsets && forms.rows)
    tuning.compile_apart({"join_shares", "weigh_segments", row_kernel(spec), column_kernel(spec)});
  return tuning;
}

Tuning segmented_cpu_tuning(const Spec& spec, SegmentForms forms, abi::SegmentFoldTuning& own) {
  Tuning tuning = cpu_tuning(spec, 65536);
  tuning.kernels = {{"sweep_segments", 1, tuning.items}, {"join_shares", 1, tuning.items}};
  if (forms.ends) tuning.kernels.push_back({"weigh_segments", 1, tuning.items});
  own.sees_places = sees_index(spec) || spec.may_mention("pj_segment");
  own.by_size = forms.rows || forms.columns;
  own.by_rows = forms.rows;
  own.by_columns = forms.columns;
  // A `bool`, also one in a struct, is not read as it is stored.
  own.loads_plainly = spec.code("load").empty() && spec.inputs.size() == 1 &&
                      spec.inputs[0].type == spec.type && is_scalar(spec.type) &&
                      spec.type != boolean && !spec.is_strided(spec.inputs[0].name);
  // The processor's prefetcher needs long stretches of each row, and the columns' folds must stay
  // in its first cache. Those of an argmin are several times as large as its items.
  const int band_bytes = spec.primitive->folds ? 8192 : 2048;
  own.column_chunk = std::max(band_bytes / static_cast<int>(spec.type.size()), 1);
  return tuning;
}

template <SegmentGoal Goal>
Tuning tune_segmented(const Spec& spec, const Target& target) {
  const SegmentForms forms = possible_forms(spec);
  abi::SegmentFoldTuning own{};
  own.scans = Goal == SegmentGoal::scan;
  own.locates = !spec.primitive->folds;
  own.greatest = Goal == SegmentGoal::argmax;
  own.sees_segments = sees_segments(spec);
  own.on_cpu = target.family() == cpu;
  own.by_offsets = forms.offsets;
  own.with_ends = forms.ends;
  Tuning tuning = own.on_cpu != 0 ? segmented_cpu_tuning(spec, forms, own)
                                  : segmented_gpu_tuning(spec, target, forms, own);
  tuning.set(own);
  return tuning;
}

/// A run gives its segments in one form, so it takes the scratch of only one.
void segment_fold_scratch(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                          Extent extent) {
  if (extent.segments == 0) return;
  const SegmentForms forms = possible_forms(spec);
  const bool on_cpu = tuning.get<abi::SegmentFoldTuning>().on_cpu != 0;
  std::size_t most = 0;
  const auto measure = [&](decltype(Primitive::scratch) take) {
    ScratchLayout measured;
    take(measured, spec, tuning, extent);
    most = std::max(most, measured.used());
  };
  if (on_cpu || forms.offsets) measure(take_share_scratch);
  if (!on_cpu && forms.rows) measure(take_row_scratch);
  if (!on_cpu && forms.columns) measure(take_column_scratch);
  scratch.take(1, most, 16);
}

void run_segment_fold(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  const SegmentShape shape(args);
  if (shape.count == 0) return;
  if (shape.size == 0 || tuning.get<abi::SegmentFoldTuning>().on_cpu != 0) {
    run_in_shares(launcher, tuning, args);
  } else if (shape.stride == 1 && possible_forms(args.spec()).rows) {
    run_rows(launcher, tuning, args);
  } else {
    run_columns(launcher, tuning, args);
  }
}

void run_segmented_argmin(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  require_extremum_output(args);
  run_segment_fold(launcher, tuning, args);
}

template <class R, SegmentGoal Goal>
constexpr Primitive segmented_fold(std::span<const ArgumentInfo> arguments) {
  constexpr bool folds = Goal == SegmentGoal::reduce || Goal == SegmentGoal::scan;
  return {.name = R::primitive,
          .templates = "segmented_fold/segmented_fold",
          .fields = fields_of<R>,
          .arguments = arguments,
          .folds = folds,
          .store_sees_inputs = Goal == SegmentGoal::scan,
          .takes_segment_form = true,
          .step = step_of<abi::SegmentStep>,
          .complete = read_segment_form,
          .validate = folds ? validate_segment_operator : validate_argmin,
          .check = check_segment_form,
          .needs_init = Goal == SegmentGoal::scan ? nullptr : empty_segments,
          .segments = one_per_segment,
          .tables = {segmented_table, axis_table},
          .tune = tune_segmented<Goal>,
          .scratch = segment_fold_scratch,
          .run = folds ? run_segment_fold : run_segmented_argmin};
}

}  // namespace

constinit const Primitive segmented_reduce_primitive =
    segmented_fold<SegmentedReduce, SegmentGoal::reduce>(segmented_reduce_arguments);
constinit const Primitive segmented_scan_primitive =
    segmented_fold<SegmentedScan, SegmentGoal::scan>(segmented_scan_arguments);
constinit const Primitive segmented_argmin_primitive =
    segmented_fold<SegmentedArgmin, SegmentGoal::argmin>(segmented_argmin_arguments);
constinit const Primitive segmented_argmax_primitive =
    segmented_fold<SegmentedArgmax, SegmentGoal::argmax>(segmented_argmin_arguments);

}  // namespace primjit::detail
