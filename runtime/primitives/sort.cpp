// Sort and argsort. Numbers are sorted by radix, and keys with a `compare` by merging. Either way
// the items go back and forth between two buffers, in passes that end at the output.
#include "primjit/sort.hpp"

#include <algorithm>
#include <bit>

#include "runtime/core/targets.hpp"
#include "runtime/primitives/registry.hpp"
#include "support/fail.hpp"
#include "templates/abi/sort.cuh"

namespace primjit::detail {
namespace sorting {
namespace {

using enum Target::Family;
using abi::Cargo;
using abi::sort_digit_bits;
using abi::sort_digits;
using abi::SortStep;

// A tile writes one run per digit, so a large tile makes for long runs and little look-back.
constexpr std::array<TuningRow, 4> radix_table{{
    {cuda, 75, 384, 76, 100},
    {cuda, 80, 384, 104, 100},
    {hip, 9, 512, 60, 64},
    {hip, 10, 256, 76, 64},
}};

constexpr std::array<TuningRow, 2> merge_table{{
    {cuda, 75, 256, 60},
    {hip, 9, 256, 60},
}};

/// A larger value stays put while its index goes through the passes, and then moves once.
constexpr std::size_t largest_cargo = 16;
/// Ranks and origins have 16 bits.
constexpr int largest_tile = 65535;
/// With `largest_tile`, this keeps the counts of `DigitStates` within their 30 bits.
constexpr std::int64_t most_sweep_tiles = 1 << 14;

// The request.

bool is_argsort(const Spec& spec) { return spec.primitive == &argsort_primitive; }
bool merges(const Spec& spec) { return !spec.compare.empty(); }
bool gathers(const Spec& spec) {
  return spec.value_type != Type{} && spec.value_type.size() > largest_cargo;
}

Cargo cargo_of(const Spec& spec) {
  if (is_argsort(spec) || gathers(spec)) return Cargo::indices;
  return spec.value_type == Type{} ? Cargo::none : Cargo::values;
}

Type position_type(const Spec& spec) { return spec.value_type == Type{} ? i64 : spec.value_type; }
Type bit_type(const Spec& spec) { return merges(spec) ? Type{} : i64; }

std::size_t cargo_bytes(const Spec& spec) {
  if (cargo_of(spec) == Cargo::none) return 0;
  return (gathers(spec) ? i64 : position_type(spec)).size();
}

/// Whether the input is an array of the keys.
bool loads_directly(const Spec& spec) {
  return spec.load.empty() && spec.inputs.size() == 1 && spec.inputs[0].type == spec.type;
}

/// Whether the output is an array of the results, which passes can then use as a buffer.
bool stores_directly(const Spec& spec) {
  return spec.store.empty() && spec.outputs[0].type == spec.result;
}

void validate_request(const Spec& spec) {
  if (!merges(spec) && !is_integer(spec.type) && !is_float(spec.type)) {
    bad_request("{} has no order of its own; give a 'compare', as C++ in a and b",
                spec.type.name());
  }
  if (spec.overwrite_input && (spec.inputs.size() != 1 || spec.inputs[0].type != spec.type)) {
    bad_request("'overwrite_input' needs exactly one input, of the keys' type {}",
                spec.type.name());
  }
  if (const Type index = spec.result;
      is_argsort(spec) && (!is_integer(index) || index.size() < 4)) {
    bad_request("an argsort's 'value_type' is that of its indices: i64, u64, i32 or u32, not {}",
                index.name());
  }
}

// The arguments.

constexpr ArgumentInfo keys_argument{.name = "in", .role = Role::inputs, .expendable = true};

constexpr ArgumentInfo bit_argument(std::string_view name) {
  return {.name = name,
          .role = Role::size,
          .type = bit_type,
          .optional = true,
          .only_with = "a request that has no 'compare'"};
}

constexpr std::array sort_arguments{
    keys_argument,
    ArgumentInfo{.name = "values",
                 .role = Role::input,
                 .type = payload_type,
                 .only_with = "a 'value_type'",
                 .expendable = true},
    ArgumentInfo{.name = "out", .role = Role::outputs, .in_place_of = "in"},
    ArgumentInfo{.name = "values_out",
                 .role = Role::output,
                 .type = payload_type,
                 .optional = true,
                 .only_with = "a 'value_type'",
                 .in_place_of = "values"},
    bit_argument("begin_bit"),
    bit_argument("end_bit"),
    count_argument};

constexpr std::array argsort_arguments{
    keys_argument, ArgumentInfo{.name = "out", .role = Role::outputs, .type = position_type},
    bit_argument("begin_bit"), bit_argument("end_bit"), count_argument};

struct BitRange {
  int begin;
  int end;
};

BitRange bits_of(const Given& given) {
  const Type key = given.spec().type;
  const auto width = static_cast<std::int64_t>(8 * key.size());
  const std::int64_t begin = given.size("begin_bit");
  const std::int64_t end = given.size("end_bit", width);
  if (end > width) bad_argument("'end_bit' is {}, but {} has {} bits", end, key.name(), width);
  if (begin > end) bad_argument("'begin_bit' is {}, which is past the end at {}", begin, end);
  return {static_cast<int>(begin), static_cast<int>(end)};
}

void check_arguments(const Given& given) {
  const Spec& spec = given.spec();
  if (!merges(spec)) bits_of(given);
  if (is_argsort(spec) && spec.result.size() == 4 &&
      given.count() > std::int64_t{1} << (is_signed(spec.result) ? 31 : 32)) {
    bad_argument("{} cannot hold the indices of {} items", spec.result.name(), given.count());
  }
  if (gathers(spec) && given.count() > 0 && given.has("values_out") &&
      given.view("values_out").data() == given.view("values").data()) {
    bad_argument(
        "'values' and 'values_out' overlap; values of more than {} bytes cannot be sorted "
        "in place",
        largest_cargo);
  }
}

// Tuning.

/// The largest tile up to the table's for which `bytes(threads, items)` of shared memory exist.
template <class Bytes>
Tile fitting_tile(const Spec& spec, const Target& target, const TuningRow& row, Bytes bytes) {
  const int key = std::max(static_cast<int>(spec.type.size()), 4);
  const int cargo = static_cast<int>(cargo_bytes(spec));
  // These keep a thread near 80 registers, with which two blocks are resident.
  const int most = cargo == 0 ? 19 : std::min(128 / (key + cargo), 15);
  const int items = std::max(std::min(row.bytes_per_thread / std::max(key, cargo), most), 1);
  Tile tile{.threads = spec.block_size != 0 ? spec.block_size : row.threads,
            .items = spec.items_per_thread != 0 ? spec.items_per_thread : items,
            .back_off_ns = row.back_off_ns};
  const std::size_t limit = shared_memory_limit(target);
  const auto fits = [&] { return bytes(tile.threads, tile.items) <= limit; };
  if (spec.items_per_thread == 0) {
    // A merge deals each thread a run, and runs of an odd length have no bank conflicts.
    while (tile.items > 1 && (!fits() || (merges(spec) && tile.items % 2 == 0))) --tile.items;
  }
  while (spec.block_size == 0 && tile.threads > 1 && !fits()) tile.threads /= 2;
  if (!fits()) {
    bad_request(
        "a block_size of {} with {} items_per_thread of {} ({} bytes) needs {} bytes of shared "
        "memory, and the limit on {} is {}",
        tile.threads, tile.items, spec.type.name(), spec.type.size(),
        bytes(tile.threads, tile.items), target.name(), limit);
  }
  if (tile.capacity() > largest_tile) {
    bad_request("a sort's block_size times its items_per_thread is {}; the limit is {}",
                tile.capacity(), largest_tile);
  }
  return tile;
}

Tile radix_tile(const Spec& spec, const Target& target) {
  Tile tile = fitting_tile(spec, target, row_for(target, radix_table), [&](int threads, int items) {
    // Beside the tile: a 16-bit counter per digit and warp, a shift per digit, and small change.
    const int warps = (threads + target.warp_size() - 1) / target.warp_size();
    return static_cast<std::size_t>(threads * items) *
               std::max(spec.type.size(), cargo_bytes(spec)) +
           static_cast<std::size_t>((2 * warps + 8) * sort_digits + 256);
  });
  // Loops over a thread's items are unrolled, so the lesser kernels keep them short.
  tile.kernels = {{"sort_sweep", tile.threads, tile.items},
                  {"sort_count", sort_digits, 4},
                  {"sort_block", std::min(tile.threads, 384), std::min(tile.items, 4)}};
  return tile;
}

Tile merge_tile(const Spec& spec, const Target& target) {
  Tile tile = fitting_tile(spec, target, row_for(target, merge_table), [&](int threads, int items) {
    const std::size_t origin = cargo_of(spec) == Cargo::none ? 0 : 2;
    return static_cast<std::size_t>(threads * items) * (spec.type.size() + origin) + 32;
  });
  tile.kernels = {{"sort_merge", tile.threads, tile.items},
                  {"sort_tiles", tile.threads, tile.items},
                  {"sort_split", 128, 1}};
  tile.constants["tile_items"] = static_cast<int>(tile.capacity());
  return tile;
}

/// A block's buffers take 128 KiB, of its stack and of its core's cache.
Tile native_tile(const Spec& spec) {
  const std::size_t item_bytes = std::max<std::size_t>(spec.type.size() + cargo_bytes(spec), 4);
  const int half = static_cast<int>(std::max<std::size_t>(65536 / item_bytes, 1));
  if (merges(spec)) {
    return {.items = half, .kernels = {{"sort_merge", 1, half}, {"sort_tiles", 1, half}}};
  }
  return {.items = 2 * half,
          .kernels = {
              {"sort_sweep", 1, 2 * half}, {"sort_count", 1, 4 * half}, {"sort_block", 1, half}}};
}

Tile tune(const Spec& spec, const Target& target) {
  const bool native = target.family() == cpu;
  Tile tile = native         ? native_tile(spec)
              : merges(spec) ? merge_tile(spec, target)
                             : radix_tile(spec, target);
  if (gathers(spec)) {
    tile.kernels.push_back(
        {"sort_gather", native ? 1 : 256, native ? cpu_tile(spec, 1024).items : 1});
  }
  tile.constants["cargo"] = static_cast<int>(cargo_of(spec));
  tile.constants["argsort"] = is_argsort(spec) ? 1 : 0;
  tile.constants["direct_store"] = stores_directly(spec) ? 1 : 0;
  return tile;
}

// Scratch.

/// The two buffers of the keys or of their cargo.
struct Buffers {
  /// The last pass writes this one, unless it has `store` to write to.
  void* last = nullptr;
  void* other = nullptr;

  /// What a pass writes that has so many more after it.
  void* before(int passes_left) const { return passes_left % 2 == 0 ? last : other; }
};

/// The buffers that it leaves null are the caller's arrays.
struct Workspace {
  Buffers keys;
  Buffers cargo;
  Piece splits;
  /// A row for each pass, and a spare one.
  Piece starts;
  Piece states;

  Workspace(Carver& carver, const Spec& spec, const Tile& tile, std::int64_t count) {
    const auto buffer = [&](bool needed, std::size_t item_bytes) {
      return carver.take(needed ? count : 0, item_bytes).data;
    };
    const bool argsort = is_argsort(spec);
    if (gathers(spec)) cargo.last = buffer(true, cargo_bytes(spec));
    if (count <= tile.kernel(merges(spec) ? "sort_tiles" : "sort_block").capacity()) return;

    keys.last = buffer(argsort || !stores_directly(spec), spec.type.size());
    keys.other = buffer(!spec.overwrite_input, spec.type.size());
    if (argsort) cargo.last = buffer(!stores_directly(spec), cargo_bytes(spec));
    cargo.other =
        buffer(!spec.overwrite_input || cargo_of(spec) == Cargo::indices, cargo_bytes(spec));
    const std::int64_t tiles = tile.tiles_for(count);
    if (merges(spec)) {
      splits = carver.take(tile.constants.contains("tile_items") ? tiles : 0, sizeof(long));
    } else {
      starts =
          carver.take(static_cast<std::int64_t>(spec.type.size()) + 1, sort_digits * sizeof(long));
      states = carver.take(std::min(tiles, most_sweep_tiles) + 1, sort_digits * sizeof(unsigned));
    }
  }
};

void measure_scratch(Carver& carver, const Spec& spec, const Tile& tile, Extent extent) {
  const Workspace workspace(carver, spec, tile, static_cast<std::int64_t>(extent.count));
}

// Launches.

class Run {
 public:
  Run(Launcher& launcher, const Tile& tile, const Given& given)
      : launcher_(launcher),
        tile_(tile),
        given_(given),
        spec_(given.spec()),
        space_(launcher.scratch(), spec_, tile, given.count()) {
    if (loads_directly(spec_) || spec_.overwrite_input) in_ = array(spec_.inputs[0].name);
    if (stores_directly(spec_)) out_ = array(spec_.outputs[0].name);
    if (space_.keys.other == nullptr) space_.keys.other = in_;
    if (is_argsort(spec_)) {
      if (out_ != nullptr) space_.cargo.last = out_;
      return;
    }
    if (out_ != nullptr) space_.keys.last = out_;
    if (!given.has("values_out")) {
      space_.cargo = {};
    } else if (!gathers(spec_)) {
      step_.cargo = array("values");
      space_.cargo.last = array("values_out");
      if (space_.cargo.other == nullptr) space_.cargo.other = array("values");
    }
  }

  void merge_sort() {
    const std::int64_t tiles = tile_.tiles_for(given_.count());
    int passes_left = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(tiles - 1)));
    aim(passes_left);
    launch_all("sort_tiles", tiles);
    step_.splits = space_.splits.as<long>();
    for (step_.run_tiles = 1; passes_left > 0; step_.run_tiles *= 2) {
      advance();
      aim(--passes_left);
      if (step_.splits != nullptr)
        launch_all("sort_split", tile_.kernel("sort_split").tiles_for(tiles));
      launch_all("sort_merge", tiles);
    }
  }

  void radix_sort() {
    const auto [begin, end] = bits_of(given_);
    step_.begin_bit = begin;
    step_.end_bit = end;
    if (space_.starts.data == nullptr) {
      aim(0);
      launch_all("sort_block", 1);
      return;
    }
    const int passes = std::max((end - begin + sort_digit_bits - 1) / sort_digit_bits, 1);
    count_digits(passes);
    for (int pass = 0; pass < passes; ++pass) {
      if (pass > 0) advance();
      aim(passes - 1 - pass);
      step_.begin_bit = begin + pass * sort_digit_bits;
      sweep(starts(pass), starts(passes));
    }
  }

  void gather() {
    if (step_.cargo_out == nullptr) return;
    advance();
    launcher_.set_step(step_);
    launcher_.launch(std::min(given_.count(), 4 * launcher_.resident_blocks("sort_gather")),
                     "sort_gather");
  }

 private:
  void* array(std::string_view name) const { return given_.view(name).data(); }
  unsigned long* starts(std::ptrdiff_t row) const {
    return space_.starts.as<unsigned long>() + row * sort_digits;
  }

  /// Sets where the next pass writes.
  void aim(int passes_left) {
    step_.keys_out = space_.keys.before(passes_left);
    step_.cargo_out = space_.cargo.before(passes_left);
    if (passes_left > 0) return;
    step_.keys_out = is_argsort(spec_) ? nullptr : out_;
    if (is_argsort(spec_)) step_.cargo_out = out_;
  }

  /// The next pass reads what the last one wrote.
  void advance() {
    step_.keys = step_.keys_out;
    step_.cargo = step_.cargo_out;
  }

  void launch_all(std::string_view kernel, std::int64_t blocks) {
    const std::int64_t most = launcher_.max_blocks(kernel);
    for (step_.first_tile = 0; step_.first_tile < blocks; step_.first_tile += most) {
      launcher_.set_step(step_);
      launcher_.launch(std::min(blocks - step_.first_tile, most), kernel);
    }
  }

  /// A sweep reads an array, and not one that it writes. Where the input will not do, this kernel
  /// also copies it to the buffer that the first pass leaves alone.
  void count_digits(int passes) {
    const bool keys_stay = loads_directly(spec_) && space_.keys.before(passes - 1) != in_ &&
                           (passes > 1 || out_ != nullptr);
    const bool cargo_stays =
        space_.cargo.before(passes - 1) != step_.cargo || step_.cargo == nullptr;
    step_.keys_out = keys_stay ? nullptr : space_.keys.before(passes);
    step_.cargo_out = cargo_stays ? nullptr : space_.cargo.before(passes);
    step_.starts = starts(0);
    launcher_.zero(space_.starts);
    launcher_.set_step(step_);
    const std::int64_t blocks = std::min(tile_.kernel("sort_count").tiles_for(given_.count()),
                                         launcher_.resident_blocks("sort_count"));
    // A block's counters have 32 bits.
    launcher_.launch(std::max(blocks, (given_.count() >> 31) + 1), "sort_count");
    step_.keys = keys_stay ? in_ : step_.keys_out;
    if (!cargo_stays) step_.cargo = step_.cargo_out;
  }

  void sweep(unsigned long* first_starts, unsigned long* spare) {
    const std::int64_t tiles = tile_.tiles_for(given_.count());
    const std::int64_t most = std::min(launcher_.max_blocks("sort_sweep"), most_sweep_tiles);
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
  const Tile& tile_;
  const Given& given_;
  const Spec& spec_;
  Workspace space_;
  /// The caller's arrays, if passes can use them as they are.
  void* in_ = nullptr;
  void* out_ = nullptr;
  SortStep step_{};
};

void run(Launcher& launcher, const Tile& tile, const Given& given) {
  if (given.count() == 0) return;
  Run sort(launcher, tile, given);
  if (merges(given.spec())) {
    sort.merge_sort();
  } else {
    sort.radix_sort();
  }
  if (gathers(given.spec())) sort.gather();
}

template <class Request>
constexpr Primitive describe(std::span<const ArgumentInfo> arguments) noexcept {
  return {.name = Request::primitive,
          .templates = "sort",
          .fields = fields_of<Request>,
          .arguments = arguments,
          .step = {"SortStep", sizeof(SortStep)},
          .validate = validate_request,
          .check = check_arguments,
          .tables = {radix_table, merge_table},
          .tune = tune,
          .scratch = measure_scratch,
          .run = run};
}

}  // namespace
}  // namespace sorting

constinit const Primitive sort_primitive = sorting::describe<Sort>(sorting::sort_arguments);
constinit const Primitive argsort_primitive =
    sorting::describe<Argsort>(sorting::argsort_arguments);

}  // namespace primjit::detail
