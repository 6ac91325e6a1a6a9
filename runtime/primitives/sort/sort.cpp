// Sort and argsort. Numbers are sorted by radix, or on the CPU by a sample sort, and keys with a
// `compare` by merging. Either way the items go back and forth between two buffers, in passes that
// end at the output.
#include "primjit/sort.hpp"

#include <algorithm>
#include <bit>

#include "runtime/primitives/registry.hpp"
#include "runtime/primitives/sort/sample_sort.hpp"
#include "runtime/primitives/sort/sort_tuning.hpp"

namespace primjit::detail {
namespace sorting {
namespace {

using abi::sort_digit_bits;
using abi::sort_digits;
using abi::SortStep;

// Scratch.

/// One sweep can go straight from the inputs to the outputs.
bool sweeps_once(const Spec& spec) { return !compares(spec) && spec.type.size() == 1; }

/// The tiles of one launch of a sweep, each of which has a row of states. Where those are all of
/// the scratch, a pass takes a few launches to keep them within a byte per 12 items.
std::int64_t sweep_tiles(const Spec& spec, const Tuning& tuning, std::int64_t count) {
  const bool lean = spec.flag("overwrite_input") || sweeps_once(spec);
  const std::int64_t rows = std::max<std::int64_t>(count / 12 / (sort_digits * 4), 1024);
  const std::int64_t most =
      std::min<std::int64_t>(((1 << abi::digit_count_bits) - 1) / tuning.capacity(), 1 << 16);
  return std::min({tuning.tiles_for(count), lean ? rows : most, most});
}

/// The buffers that it leaves null are the caller's arrays.
struct Workspace {
  Buffers keys;
  Buffers payload;
  ScratchArray splits;
  /// A row for each pass, and a spare one.
  ScratchArray starts;
  ScratchArray states;
  SampleSortSpace rounds;

  Workspace(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning, std::int64_t count) {
    const auto buffer = [&](bool needed, std::size_t item_bytes) {
      return scratch.take(needed ? count : 0, item_bytes).data;
    };
    const bool argsort = is_argsort(spec);
    if (gathers(spec)) payload.last = buffer(true, payload_bytes(spec));
    const bool samples = has_sample_sort(tuning);
    const char* const first = samples          ? "sort_numbers"
                              : compares(spec) ? "sort_tiles"
                                               : "sort_block";
    if (count <= tuning.kernel(first).capacity()) return;

    const bool once = sweeps_once(spec);
    const bool direct = loads_directly(spec) && stores_directly(spec);
    keys.last = buffer(!once && (argsort || !stores_directly(spec)), spec.type.size());
    keys.other = buffer(!spec.flag("overwrite_input") && !(once && direct), spec.type.size());
    if (argsort) payload.last = buffer(!once && !stores_directly(spec), payload_bytes(spec));
    payload.other =
        buffer(!once && (!spec.flag("overwrite_input") || payload_of(spec) == Payload::indices),
               payload_bytes(spec));
    const std::int64_t tiles = tuning.tiles_for(count);
    if (samples) {
      rounds = SampleSortSpace(scratch, spec, count);
    } else if (compares(spec)) {
      splits =
          scratch.take(tuning.get<abi::SortTuning>().tile_items != 0 ? tiles : 0, sizeof(long));
    } else {
      starts =
          scratch.take(static_cast<std::int64_t>(spec.type.size()) + 1, sort_digits * sizeof(long));
      states = scratch.take(sweep_tiles(spec, tuning, count) + 1, sort_digits * sizeof(unsigned));
    }
  }
};

void measure_scratch(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                     Extent extent) {
  const Workspace workspace(scratch, spec, tuning, static_cast<std::int64_t>(extent.count));
}

// Launches.

class Run {
 public:
  Run(Launcher& launcher, const Tuning& tuning, const RunArguments& args)
      : launcher_(launcher),
        tuning_(tuning),
        args_(args),
        spec_(args.spec()),
        space_(launcher.scratch(), spec_, tuning, args.count()) {
    if (loads_directly(spec_) || spec_.flag("overwrite_input")) in_ = array(spec_.inputs[0].name);
    if (stores_directly(spec_)) out_ = array(spec_.outputs[0].name);
    if (space_.keys.other == nullptr) space_.keys.other = in_;
    if (is_argsort(spec_)) {
      if (out_ != nullptr) space_.payload.last = out_;
      return;
    }
    if (out_ != nullptr) space_.keys.last = out_;
    if (!args.has("values_out")) {
      space_.payload = {};
    } else if (!gathers(spec_)) {
      step_.payload = array("values");
      space_.payload.last = array("values_out");
      if (space_.payload.other == nullptr) space_.payload.other = array("values");
    }
  }

  void merge_sort() {
    const std::int64_t tiles = tuning_.tiles_for(args_.count());
    int passes_left = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(tiles - 1)));
    set_outputs(passes_left);
    launch_all("sort_tiles", tiles);
    step_.splits = space_.splits.as<long>();
    for (step_.run_tiles = 1; passes_left > 0; step_.run_tiles *= 2) {
      advance();
      set_outputs(--passes_left);
      if (step_.splits != nullptr)
        launch_all("sort_split", tuning_.kernel("sort_split").tiles_for(2 * tiles));
      launch_all("sort_merge", tiles);
    }
  }

  void radix_sort() {
    const auto [begin, end] = bits_of(args_);
    step_.begin_bit = begin;
    step_.end_bit = end;
    if (space_.starts.data == nullptr) {
      set_outputs(0);
      launch_all("sort_block", 1);
      return;
    }
    const int passes = std::max((end - begin + sort_digit_bits - 1) / sort_digit_bits, 1);
    if (sweeps_once(spec_) && !spec_.flag("overwrite_input")) borrow_for_in_place();
    count_digits(passes);
    for (int pass = 0; pass < passes; ++pass) {
      if (pass > 0) advance();
      set_outputs(passes - 1 - pass);
      step_.begin_bit = begin + pass * sort_digit_bits;
      sweep(starts(pass), starts(passes));
    }
  }

  void sample_sort() {
    const auto [begin, end] = bits_of(args_);
    step_.begin_bit = begin;
    step_.end_bit = end;
    set_outputs(0);
    SampleSortRun rounds(spec_, space_.rounds, space_.keys, space_.payload, out_ != nullptr);
    step_.sample_sort = rounds.state();
    launch_all("sort_numbers", 1);
    rounds.finish(launcher_);
    step_.sample_sort = nullptr;
  }

  void gather() {
    if (step_.payload_out == nullptr) return;
    advance();
    launcher_.set_step(step_);
    launcher_.launch(std::min(args_.count(), 4 * launcher_.resident_blocks("sort_gather")),
                     "sort_gather");
  }

 private:
  void* array(std::string_view name) const { return args_.view(name).data(); }
  unsigned long* starts(std::ptrdiff_t row) const {
    return space_.starts.as<unsigned long>() + row * sort_digits;
  }

  /// Sets where the next pass writes.
  void set_outputs(int passes_left) {
    step_.keys_out = space_.keys.before(passes_left);
    step_.payload_out = space_.payload.before(passes_left);
    if (passes_left > 0) return;
    step_.keys_out = is_argsort(spec_) ? nullptr : out_;
    if (is_argsort(spec_)) step_.payload_out = out_;
  }

  /// The next pass reads what the last one wrote.
  void advance() {
    step_.keys = step_.keys_out;
    step_.payload = step_.payload_out;
  }

  void launch_all(std::string_view kernel, std::int64_t blocks) {
    launcher_.launch_all(step_, &SortStep::first_tile, blocks, kernel);
  }

  /// The scratch of a single sweep has no buffers, so in place it borrows those that it reads.
  void borrow_for_in_place() {
    const bool keys = space_.keys.other == in_ && in_ == out_;
    const bool values = step_.payload != nullptr && step_.payload == space_.payload.last;
    const auto count = static_cast<std::size_t>(args_.count());
    const std::size_t value_bytes = values ? count * payload_bytes(spec_) : 0;
    if (!keys && !values) return;
    auto* const memory =
        static_cast<std::byte*>(launcher_.borrow(value_bytes + (keys ? count : 0)));
    if (values) space_.payload.other = memory;
    if (keys) space_.keys.other = memory + value_bytes;
  }

  /// A sweep reads an array, and not one that it writes. Where the input will not do, this kernel
  /// also copies it to the buffer that the first pass leaves alone.
  void count_digits(int passes) {
    const bool keys_stay = loads_directly(spec_) && space_.keys.before(passes - 1) != in_ &&
                           (passes > 1 || out_ != nullptr);
    const bool payload_stays =
        space_.payload.before(passes - 1) != step_.payload || step_.payload == nullptr;
    step_.keys_out = keys_stay ? nullptr : space_.keys.before(passes);
    step_.payload_out = payload_stays ? nullptr : space_.payload.before(passes);
    step_.starts = starts(0);
    launcher_.zero(space_.starts);
    launcher_.set_step(step_);
    const std::int64_t blocks = std::min(tuning_.kernel("sort_count").tiles_for(args_.count()),
                                         launcher_.resident_blocks("sort_count"));
    // A block's counters have 32 bits.
    launcher_.launch(std::max(blocks, (args_.count() >> 31) + 1), "sort_count");
    step_.keys = keys_stay ? in_ : step_.keys_out;
    if (!payload_stays) step_.payload = step_.payload_out;
  }

  void sweep(unsigned long* first_starts, unsigned long* spare) {
    const std::int64_t tiles = tuning_.tiles_for(args_.count());
    const std::int64_t most =
        std::min(launcher_.max_blocks("sort_sweep"), sweep_tiles(spec_, tuning_, args_.count()));
    step_.starts = first_starts;
    step_.next_starts = spare;
    step_.states = space_.states.as<unsigned>();
    for (step_.first_tile = 0; step_.first_tile < tiles; step_.first_tile += most) {
      step_.tiles = std::min(tiles - step_.first_tile, most);
      launcher_.zero({step_.states,
                      static_cast<std::size_t>(step_.tiles + 1) * sort_digits * sizeof(unsigned)});
      launcher_.set_step(step_);
      launcher_.launch(step_.tiles, "sort_sweep");
      std::swap(step_.starts, step_.next_starts);
    }
  }

  Launcher& launcher_;
  const Tuning& tuning_;
  const RunArguments& args_;
  const Spec& spec_;
  Workspace space_;
  /// The caller's arrays, if passes can use them as they are.
  void* in_ = nullptr;
  void* out_ = nullptr;
  SortStep step_{};
};

void run(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  if (args.count() == 0) return;
  Run sort(launcher, tuning, args);
  if (compares(args.spec())) {
    sort.merge_sort();
  } else if (has_sample_sort(tuning)) {
    sort.sample_sort();
  } else {
    sort.radix_sort();
  }
  if (gathers(args.spec())) sort.gather();
}

template <class Request>
constexpr Primitive describe(std::span<const ArgumentInfo> arguments) noexcept {
  return {.name = Request::primitive,
          .templates = "sort/sort",
          .fields = fields_of<Request>,
          .arguments = arguments,
          .step = step_of<abi::SortStep>,
          .validate = validate_request,
          .check = [](const RunArguments& args) { check_arguments(args, args.count()); },
          .tables = {radix_table, merge_table},
          .tune = sort_tuning,
          .scratch = measure_scratch,
          .run = run};
}

}  // namespace
}  // namespace sorting

constinit const Primitive sort_primitive = sorting::describe<Sort>(sorting::sort_arguments);
constinit const Primitive argsort_primitive =
    sorting::describe<Argsort>(sorting::argsort_arguments);

}  // namespace primjit::detail
