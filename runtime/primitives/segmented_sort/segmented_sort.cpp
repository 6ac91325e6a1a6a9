// Segmented sort and argsort: their scratch and launches.
#include "primjit/segmented_sort.hpp"

#include <utility>

#include <primjit/primitives/select/layout.cuh>
#include "runtime/primitives/registry.hpp"
#include "runtime/primitives/segmented_sort/segmented_sort.hpp"
#include "runtime/primitives/segments.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace sorting {
namespace {

/// A tile that has so many adjacent columns uses whole sectors of memory.
constexpr std::int64_t fewest_columns = 8;
/// Long enough that most of a tile's items fail the first comparison, and are never moved.
constexpr std::int64_t streamed_tile_items = 1 << 19;

}  // namespace

SegmentBounds::SegmentBounds(const Spec& spec, const Tuning& tuning, Extent extent)
    : count(static_cast<std::int64_t>(extent.count)),
      segments(is_segmented(spec) ? static_cast<std::int64_t>(extent.segments) : 1),
      k(is_top_k(spec) ? static_cast<std::int64_t>(std::min(extent.k, extent.count)) : count),
      sorted(count) {
  const auto own = tuning.get<abi::SegmentSortTuning>();
  const bool few = extent.k > 0 && std::cmp_less_equal(extent.k, most_streamed(spec, tuning));
  streams = few && own.on_cpu == 0;
  tile_items = few && !streams ? streamed_tile_items : tuning.capacity();
  if (has_sample_sort(tuning) && !is_top_k(spec)) tile_items = sample_sort_tile(spec);
  long_segments = std::min(segments, count / (tile_items + 1));
  selects =
      can_select(spec) && !few && (tile_items >= small_tile || long_segments <= most_selected);
  if (long_segments == 0) return;

  if (streams) {
    sorted = 0;
    const std::int64_t spans = std::min(count / shortest_span(tuning), most_spans);
    items = (spans + count / longest_span + long_segments) * k;
    return;
  }
  merge_tiles = count / tile_items + long_segments;
  items = is_top_k(spec) ? merge_tiles * std::min(k, tuning.capacity()) : count;
  if (!selects) return;
  // A select's tiles need not start where the segment does.
  select_tiles = count / own.select_items + 2 * long_segments;
  const std::int64_t each = tuning.tiles_for(k);
  const std::int64_t spare = count / abi::items_per_spare_candidate / tile_items;
  sorted = (each + spare) * tile_items;
  if (each <= merge_tiles / long_segments)
    merge_tiles = std::min(merge_tiles, each * long_segments + spare);
  items = std::min(count, merge_tiles * tile_items);
}

SegmentWorkspace::SegmentWorkspace(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                                   Extent extent)
    : most(spec, tuning, extent) {
  if (!is_segmented(spec) && most.long_segments == 0) return;
  groups = scratch.take(most.segments, sizeof(std::uint64_t));
  merging = scratch.take(most.long_segments, sizeof(abi::LongSegment), 8);
  if (most.streams || most.selects)
    selecting = scratch.take(most.long_segments, sizeof(abi::LongSegment), 8);
  if (tuning.get<abi::SegmentSortTuning>().on_cpu == 0) {
    splits = scratch.take(most.merge_tiles, sizeof(abi::TileSplit), 8);
    // No warp has fewer than 32 lanes.
    least_codes = scratch.take(most.select_tiles * parts_of(tuning.threads, 32), spec.type.size());
  }

  if (has_sample_sort(tuning) && (most.selects || !is_top_k(spec)))
    rounds = SampleSortSpace(scratch, spec, most.items);

  const auto buffer = [&](bool needed, std::size_t item_bytes) {
    return scratch.take(needed ? most.items : 0, item_bytes).data;
  };
  if (is_top_k(spec)) {
    const bool merges = !most.streams && (!most.selects || most.sorted > most.tile_items);
    keys = {buffer(merges, spec.type.size()), buffer(true, spec.type.size())};
    payload = {buffer(merges, payload_bytes(spec)), buffer(true, payload_bytes(spec))};
  } else {
    const bool argsort = is_argsort(spec);
    keys = {buffer(argsort || !stores_directly(spec), spec.type.size()),
            buffer(!spec.flag("overwrite_input"), spec.type.size())};
    payload = {buffer(argsort ? !stores_directly(spec) : gathers(spec), payload_bytes(spec)),
               buffer(!spec.flag("overwrite_input") || payload_of(spec) == Payload::indices,
                      payload_bytes(spec))};
  }

  // A select's tile counts its keys below the threshold, and its ties.
  const ScratchArray states = scratch.tile_states(most.select_tiles, abi::count_words(2));
  const std::int64_t selected = most.selects ? most.long_segments : 0;
  selections = scratch.take(selected, sizeof(abi::Selection), 8);
  histograms = scratch.take(selected * (abi::select_digits(spec.type.size()) + 1), sizeof(long), 8);
  counters = scratch.take(1, sizeof(abi::SortCounters), 8);
  zeroed = {selected > 0 ? states.data : counters.data,
            states.bytes + selections.bytes + histograms.bytes + counters.bytes};
}

SegmentedRun::SegmentedRun(Launcher& launcher, const Tuning& tuning, const RunArguments& args)
    : launcher_(launcher),
      tuning_(tuning),
      own_(tuning.get<abi::SegmentSortTuning>()),
      args_(args),
      spec_(args.spec()),
      space_(launcher.scratch(), spec_, tuning, launcher.extent()),
      size_(is_segmented(spec_)      ? SegmentShape(args).size
            : args.count_on_device() ? 0
                                     : args.count()),
      stride_(is_segmented(spec_) ? SegmentShape(args).stride : 1),
      longest_(size_ > 0 ? size_ : args.count()) {
  const SegmentBounds& most = space_.most;
  if (std::max(most.merge_tiles, most.select_tiles) >> 32 != 0) {
    bad_argument("{} items are too many for tiles of {}; the limit is 2^32 tiles", most.count,
                 tuning.capacity());
  }
  const auto [begin, end] = bits_of(args);
  step_.segments = most.segments;
  step_.k = static_cast<std::int64_t>(launcher.extent().k);
  step_.tile_items = static_cast<int>(most.tile_items);
  // With enough items to keep all threads busy, each takes whole segments as long as it can.
  if (has_sample_sort(tuning) && !is_top_k(spec_) &&
      most.count >= 2 * abi::cached_tiles * most.tile_items * launcher.concurrent_blocks())
    step_.tile_items *= abi::cached_tiles;
  step_.room = tuning.tiles_for(most.k) * most.tile_items;
  step_.selects = most.selects;
  step_.begin_bit = begin;
  step_.end_bit = end;
  step_.bit_mask = begin == end ? 0 : ~std::uint64_t{0} >> (64 - (end - begin)) << begin;
  step_.moves_payload =
      is_argsort(spec_) || args.has("values_out") || (is_top_k(spec_) && args.has("index"));

  // Segments of one size need no list of groups, and nor does a single one.
  if (has_equal_segments() && (most.streams || !may_have_long_segments())) {
    const std::int64_t granules = parts_of(std::max<std::int64_t>(longest_, 1), own_.granule_items);
    step_.group_segments =
        std::max<std::int64_t>(tuning.capacity() / own_.granule_items / granules, 1);
    step_.equal_groups = parts_of(most.segments, step_.group_segments);
    if (stride_ > 1) step_.column_threads = static_cast<int>(granules);
  } else {
    list_long_segments();
  }
  step_.transposed = !is_top_k(spec_) && stride_ > 1 && most.long_segments > 0 &&
                     step_.group_segments < std::min(stride_, fewest_columns);
  if (step_.transposed) step_.column_threads = 0;
  lend_arrays();
}

void SegmentedRun::list_long_segments() {
  const SegmentBounds& most = space_.most;
  auto* const counters = space_.counters.as<abi::SortCounters>();
  step_.merging.totals = &counters->merging;
  step_.merging.entries = space_.merging.as<abi::LongSegment>();
  step_.selecting.totals = &counters->selecting;
  step_.selecting.entries = space_.selecting.as<abi::LongSegment>();
  step_.merges = &counters->merges;
  step_.splits = space_.splits.as<abi::TileSplit>();
  if (size_ == 0) {
    step_.groups = space_.groups.as<unsigned long>();
    step_.group_count = &counters->groups;
  } else if (most.selects) {
    const bool skewed = stride_ == 1 && size_ % tuning_.chunk_items != 0;
    step_.selecting.tiles_each = static_cast<unsigned>(
        parts_of(size_ + (skewed ? tuning_.chunk_items - 1 : 0), own_.select_items));
  } else {
    const std::int64_t tiles = parts_of(size_, most.tile_items);
    step_.merging.tiles_each = static_cast<unsigned>(tiles);
    step_.merging.items_each = is_top_k(spec_) ? tiles * std::min(most.k, most.tile_items) : size_;
  }
}

/// Completes the pairs of buffers with the caller's arrays.
void SegmentedRun::lend_arrays() {
  Buffers keys = space_.keys;
  Buffers payload = step_.moves_payload ? space_.payload : Buffers{};
  const auto lend = [&](void*& buffer, std::string_view name) {
    if (buffer == nullptr) buffer = args_.view(name).data();
  };
  if (!is_top_k(spec_)) {
    if (stores_directly(spec_))
      lend(is_argsort(spec_) ? payload.last : keys.last, spec_.outputs[0].name);
    if (spec_.flag("overwrite_input")) lend(keys.other, spec_.inputs[0].name);
    if (step_.moves_payload && payload_of(spec_) == Payload::values) {
      lend(payload.last, "values_out");
      lend(payload.other, "values");
    }
  }
  step_.even = {keys.last, payload.last};
  step_.odd = {keys.other, payload.other};
  if (!step_.transposed) return;
  // A transposition cannot work in place. So the rows start in a buffer that is not the input, and
  // end in one that is not the output.
  step_.source = spec_.flag("overwrite_input") ? step_.even : step_.odd;
  if (payload_of(spec_) != Payload::values) step_.source.payload = nullptr;
  std::swap(step_.even, step_.odd);
}

void SegmentedRun::plan() {
  if (space_.most.selects && may_have_long_segments()) {
    launcher_.use_tile_states(space_.zeroed);
  } else if (step_.groups != nullptr) {
    launcher_.zero(space_.counters);
  }
  if (step_.groups == nullptr && step_.unset_indices == 0) return;
  launch("sort_plan",
         tuning_.kernel("sort_plan").tiles_for(std::max(step_.segments, step_.unset_indices / 8)));
}

void SegmentedRun::sort() {
  const SegmentBounds& most = space_.most;
  if (step_.transposed) transpose({}, step_.source);
  // About as many groups as half-full tiles.
  const std::int64_t groups = std::min(
      most.segments, tuning_.tiles_for(2 * (most.count + most.segments * own_.granule_items)));
  const std::int64_t tasks = (step_.groups == nullptr ? step_.equal_groups : groups) +
                             (may_have_long_segments() ? most.merge_tiles : 0);
  if (has_sample_sort(tuning_)) {
    sample_sort(tasks);
    // A top-k with a small k has left the best of each long tile.
    if (is_top_k(spec_) && !most.selects) merge_runs();
  } else {
    launch("sort_pieces", tasks);
    merge_runs();
  }
  if (step_.transposed) transpose(step_.even, {});
}

void SegmentedRun::merge_runs() {
  const SegmentBounds& most = space_.most;
  const std::int64_t tiles = parts_of(std::min(longest_, most.sorted), most.tile_items);
  for (step_.run_tiles = 1; step_.run_tiles < tiles; step_.run_tiles *= 2) {
    launch("sort_merges", most.merge_tiles);
    // On a GPU, that launch has made all passes.
    if (own_.on_cpu == 0) break;
  }
}

void SegmentedRun::sample_sort(std::int64_t tasks) {
  // Small keys alone need no positions, and so a network for each row pays sooner.
  const bool plain = spec_.type.size() <= 4 && payload_of(spec_) == Payload::none;
  step_.joins_rows = size_ >= 2 && size_ <= (plain ? 48 : abi::longest_lane_row) && stride_ == 1 &&
                     spec_.code("load").empty() && spec_.code("store").empty();
  // A select leaves its candidates in `odd`.
  const bool top_k = is_top_k(spec_);
  const abi::SortArrays last = top_k ? step_.odd : step_.even;
  const abi::SortArrays other = top_k ? step_.even : step_.odd;
  SampleSortRun rounds(spec_, space_.rounds, {last.keys, other.keys}, {last.payload, other.payload},
                       step_.transposed || (!top_k && stores_directly(spec_) && !gathers(spec_)));
  step_.sample_sort = rounds.state();
  launch("sort_numbers", tasks);
  rounds.finish(launcher_);
  step_.sample_sort = nullptr;
}

void SegmentedRun::launch(std::string_view kernel, std::int64_t tasks) {
  launcher_.set_step(step_);
  launcher_.launch(std::clamp<std::int64_t>(tasks, 1, launcher_.resident_blocks(kernel)), kernel);
}

void SegmentedRun::transpose(abi::SortArrays source, abi::SortArrays target) {
  const abi::SortArrays first = std::exchange(step_.source, source);
  step_.target = target;
  const int room = own_.transpose_items;
  abi::TransposeShape& shape = step_.transpose;
  shape.columns = static_cast<int>(std::min<std::int64_t>({stride_, 32, (room + 1) / 2}));
  shape.rows = room / (shape.columns | 1);
  shape.across = parts_of(stride_, shape.columns);
  shape.down = parts_of(size_, shape.rows);
  shape.count = step_.segments / stride_ * shape.across * shape.down;
  launch("sort_transpose", shape.count);
  step_.source = first;
}

namespace {

constexpr auto segmented_sort_arguments = with_segments(sort_arguments);
constexpr auto segmented_argsort_arguments = with_segments(argsort_arguments);

void check_segmented(const RunArguments& args) {
  check_segments(args);
  check_arguments(args, args.size("segment_size", args.count()));
}

void measure_segmented(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                       Extent extent) {
  const SegmentWorkspace workspace(scratch, spec, tuning, extent);
}

void run_segmented(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  if (args.count() == 0 || launcher.extent().segments == 0) return;
  SegmentedRun run(launcher, tuning, args);
  run.plan();
  run.sort();
}

template <class Request>
constexpr Primitive describe_segmented(std::span<const ArgumentInfo> arguments) noexcept {
  return {.name = Request::primitive,
          .templates = "segmented_sort/segmented_sort",
          .fields = fields_of<Request>,
          .arguments = arguments,
          .step = step_of<abi::SegmentSortStep>,
          .validate = validate_request,
          .check = check_segmented,
          .segments = one_per_segment,
          .tables = {segment_table},
          .tune = segment_tuning,
          .scratch = measure_segmented,
          .run = run_segmented};
}

}  // namespace
}  // namespace sorting

constinit const Primitive segmented_sort_primitive =
    sorting::describe_segmented<SegmentedSort>(sorting::segmented_sort_arguments);
constinit const Primitive segmented_argsort_primitive =
    sorting::describe_segmented<SegmentedArgsort>(sorting::segmented_argsort_arguments);

}  // namespace primjit::detail
