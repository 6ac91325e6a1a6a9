#include "primjit/histogram.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/primitives/histogram/histogram.hpp"
#include "runtime/primitives/registry.hpp"
#include "runtime/types/targets.hpp"
#include "runtime/types/values.hpp"
#include "support/cpp_text.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

using enum Target::Family;

/// In all channels together.
constexpr std::int64_t most_bins = std::int64_t{1} << 30;

/// Holds `upper` for all of a narrow type's range.
Type bound_type(const Spec& spec) {
  if (is_float(spec.type)) return spec.type == f64 ? f64 : f32;
  return spec.type == u64 ? u64 : i64;
}

std::int64_t bins_of(const RunArguments& args) {
  return args.size("bins", args.length("edges") - 1);
}

/// A count, or a sum of weights in the widest type of their kind.
Type total_type(const Spec& spec) {
  const Type weight = weight_type(spec);
  return is_complex(weight) ? c128 : is_float(weight) ? f64 : weight == u64 ? u64 : i64;
}

/// Each channel's own edges start afresh.
void require_ascending_edges(const RunArguments& args, std::int64_t /*count*/) {
  const View edges = args.view("edges");
  const auto each = static_cast<std::size_t>(bins_of(args)) + 1;
  const auto check = [&](auto edge) {
    for (std::size_t k = 0; k < edges.count(); ++k) {
      if (std::isnan(edge(k))) bad_argument("'edges' must ascend, but edges[{}] is NaN", k);
      if (k != 0 && edge(k) < edge(k - 1) && k % each != 0)
        bad_argument("'edges' must ascend, but edges[{}] is less than the one before it", k);
    }
  };
  // The usual types are read directly, which is several times as fast.
  const Type type = edges.type();
  const void* const data = edges.data();
  if (type == f32) return check([=](std::size_t k) { return static_cast<const float*>(data)[k]; });
  if (type == f64) return check([=](std::size_t k) { return static_cast<const double*>(data)[k]; });
  if (type == i64)
    return check([=](std::size_t k) { return static_cast<const std::int64_t*>(data)[k]; });
  check([=](std::size_t k) {
    return read_number(type, static_cast<const char*>(data) + k * type.size()).real;
  });
}

constexpr std::array histogram_arguments{
    in_argument,
    ArgumentInfo{.name = "bins", .role = Role::size, .optional = true},
    ArgumentInfo{.name = "lower",
                 .role = Role::scalar,
                 .type = bound_type,
                 .optional = true,
                 .host_only = true},
    ArgumentInfo{.name = "upper",
                 .role = Role::scalar,
                 .type = bound_type,
                 .optional = true,
                 .host_only = true},
    ArgumentInfo{.name = "edges",
                 .role = Role::input,
                 .type = edge_type,
                 .length = nullptr,
                 .optional = true,
                 .check_values = require_ascending_edges,
                 .holds = Holds::sorted,
                 .flat_unless = "bins"},
    ArgumentInfo{.name = "weights",
                 .role = Role::input,
                 .type = weight_type,
                 .only_with = "a 'weight_type'",
                 .strides = Strides::any},
    ArgumentInfo{.name = "out",
                 .role = Role::outputs,
                 .type = total_type,
                 .length = all_bins,
                 .rows = [](const Spec& spec) { return spec.number("channels"); }},
    count_argument};

void complete_histogram(Spec& spec) {
  const Type weight = weight_type(spec);
  if (weight == Type{}) return;
  if (!is_scalar(weight) || is_time(weight))
    bad_request("a histogram's weights are numbers, not {}", weight.name());
  spec.primitive = &weighted_histogram();
  spec.kind = spec.primitive->kind();
  // As in NumPy, the sums are stored in the weights' type.
  if (spec.outputs.empty() && (spec.code("store").empty() || mentions(spec.code("store"), "out")))
    spec.outputs = {{"out", weight}};
}

void validate_histogram(const Spec& spec) {
  if (!is_integer(spec.type) && !is_float(spec.type)) {
    bad_request(
        "a histogram's samples are integers or real floats, not {}; name that type in 'inputs', "
        "and take a number from it with 'load'",
        spec.type.name());
  }
  if (const Type edge = edge_type(spec); !is_integer(edge) && !is_float(edge))
    bad_request("a histogram's edges are integers or real floats, not {}", edge.name());
}

/// An integer may be one past the highest of its type, so that a range can take that in.
long double bound_of(const RunArguments& args, std::string_view name) {
  const Type type = bound_type(args.spec());
  const Argument* const argument = args.find(name);
  if (argument == nullptr) {
    bad_argument("'{}' is missing: a histogram takes 'bins', 'lower' and 'upper', or 'edges'",
                 name);
  }
  if (argument->kind() != Argument::Kind::value)
    bad_argument("'{}' takes a number on the host; 'edges' can be on the device", name);
  if (const View value = argument->view();
      is_integer(type) && is_scalar(value.type()) && !is_complex(value.type()) &&
      value.count() == 1 && read_number(value.type(), value.data()).real == highest_of(type) + 1) {
    return highest_of(type) + 1;
  }
  std::uint64_t bits = 0;
  RunArguments::convert(name, *argument, type, &bits);
  const long double bound = read_number(type, &bits).real;
  if (!std::isfinite(bound)) bad_argument("'{}' must be finite, not {}", name, bound);
  return bound;
}

void check_edges(const RunArguments& args) {
  if (args.has("lower") || args.has("upper"))
    bad_argument("a histogram takes 'lower' and 'upper', or 'edges', but not both");
  if (args.find("edges")->kind() != Argument::Kind::view)
    bad_argument("the input 'edges' must be a view: a pointer and a count");
  const std::int64_t edges = args.length("edges");
  if (edges < 2)
    bad_argument("there are no bins: 'edges' needs at least 2 items, and has {}", edges);
  const std::int64_t bins = bins_of(args);
  const int channels = args.spec().number("channels");
  if (edges != bins + 1 && edges != (bins + 1) * channels) {
    bad_argument("'edges' has {} items, but {} 'bins' need {}{}", edges, bins, bins + 1,
                 channels > 1 ? ", or so many for each channel" : "");
  }
}

void check_histogram(const RunArguments& args) {
  if (args.size("bins", 1) == 0) bad_argument("there are no bins: 'bins' must be at least 1");
  if (args.has("edges")) {
    check_edges(args);
  } else if (!args.has("bins")) {
    bad_argument("there are no bins: a histogram takes 'bins', 'lower' and 'upper', or 'edges'");
  } else if (const long double lower = bound_of(args, "lower"), upper = bound_of(args, "upper");
             lower >= upper) {
    bad_argument("'lower' must be less than 'upper', but as {} they are {} and {}",
                 bound_type(args.spec()).name(), lower, upper);
  }
  if (all_bins(args) > most_bins)
    bad_argument("there are {} 'bins' in all; the limit is {}", all_bins(args), most_bins);
  if (const int channels = args.spec().number("channels");
      !args.count_on_device() && args.count() % channels != 0) {
    bad_argument("{} samples do not divide into {} 'channels'", args.count(), channels);
  }
}

abi::IntegerBins integer_bins(Type type, unsigned bins, long double lower, long double upper) {
  __extension__ using Wide = unsigned __int128;
  const auto span = static_cast<Wide>(upper - lower);
  const bool narrow =
      std::max(upper, highest_of(type) + 1) - std::min(lower, lowest_of(type)) <= 0x1p32L;
  const auto width = static_cast<std::uint64_t>(span / bins);
  const bool shifts =
      span % bins == 0 && bins > 1 && std::has_single_bit(width) && (narrow || type.size() == 8);
  const Wide first = bins % span << 64;
  const Wide second = first % span << 64;
  const auto rounded_up = [&](Wide a) { return static_cast<std::uint64_t>((a + span - 1) / span); };
  return {.lower = static_cast<std::uint64_t>(lower < 0 ? lower + 0x1p64L : lower),
          .last = static_cast<std::uint64_t>(span - 1),
          .high = narrow ? rounded_up(first) : static_cast<std::uint64_t>(first / span),
          .low = narrow ? 0 : rounded_up(second),
          .whole = static_cast<unsigned>(bins / span),
          .narrow = narrow ? 1U : 0U,
          .shift = shifts ? std::countr_zero(width) : -1};
}

abi::RealBins real_bins(unsigned bins, double lower, double upper) {
  const double reach = std::max(-lower, upper);
  const double unit = reach > 0x1p900 ? 0x1p-64 : reach < 0x1p-800 ? 0x1p256 : 1;
  const double origin = std::clamp(0.0, lower, upper) * unit;
  const double start = lower * unit - origin;
  const double end = upper * unit - origin;
  const double scale = bins / (end - start);
  // Scaling by a power of two rounds nothing.
  const bool exact =
      lower == 0 && scale == std::ldexp(1, std::ilogb(scale)) && upper * scale == bins;
  const double margin = exact ? 0 : 0x1p-22;
  // With more bins, most warps would have a sample too near an edge.
  const bool estimates = (exact || bins <= 4096) && reach > 0x1p-60 && reach < 0x1p100;
  return {.lower = lower,
          .upper = upper,
          .unit = unit,
          .origin = origin,
          .start = start,
          .end = end,
          .scale = scale,
          .scale_below = estimates ? static_cast<float>(scale * (1 - margin)) : 0,
          .scale_above = estimates ? static_cast<float>(scale * (1 + margin)) : 0};
}

// A block has 32 KiB of counters. At 512 threads, these do not limit how many are resident on
// NVIDIA.
constexpr std::array<TuningRow, 2> histogram_table{{
    {cuda, 75, 512, 32},
    {hip, 9, 512, 32},
}};

/// Whether the blocks can add their counts straight to the output.
bool counts_in_place(const Spec& spec) {
  return spec.stores_plainly() && is_integer(spec.outputs[0].type) &&
         spec.outputs[0].type.size() >= 4;
}

/// The counters that it takes to count bytes by value.
std::int64_t value_slots(const Spec& spec) {
  return std::int64_t{abi::byte_values} * spec.number("channels");
}

/// Three blocks of the default shape leave a thread 40 registers. That is enough for one channel of
/// samples as they are stored, unless they have 2 bytes: a thread then bins 16 at once. Any other
/// request gets at least 64.
int histogram_residents(const Spec& spec, const Target& gpu, int threads) {
  const bool plain = spec.code("load").empty() && spec.inputs[0].type == spec.type &&
                     edge_type(spec) == spec.type && spec.type.size() != 2 &&
                     !is_float8(spec.type) && spec.number("channels") == 1 &&
                     spec.block_size == 0 && spec.items_per_thread == 0;
  if (plain && gpu.family() == cuda && generation_of(gpu) >= 80) return 3;
  return threads <= 512 ? 2 : 1;
}

Tuning tune_histogram(const Spec& spec, const Target& target) {
  const bool on_cpu = target.family() == cpu;
  Tuning tuning =
      on_cpu ? cpu_tuning(spec, 65536) : read_only_tuning(spec, target, histogram_table);
  const int counters = on_cpu ? 65536 : 8192;
  const int most_copies = on_cpu ? 4 : 32;
  const bool by_value =
      spec.type.size() == 1 && is_integer(spec.type) && value_slots(spec) <= counters;
  const Target gpu = modelled_by(target);
  tuning.set(abi::HistogramTuning{
      .counters = counters,
      // A processor gains from copies only while they stay in its first cache.
      .copied_counters = on_cpu ? 4096 : counters,
      .most_copies = most_copies,
      .samples_per_counter = on_cpu ? 8 : 2,
      .scratch_blocks = on_cpu ? 64 : 0,
      .by_value = by_value,
      .total_bytes = counts_in_place(spec) ? static_cast<int>(spec.outputs[0].type.size()) : 8,
      // On AMD, two blocks' counters already fill the shared memory of a multiprocessor.
      .spare_counters = gpu.family() == cuda && !by_value ? most_copies : 0,
      .resident_blocks = histogram_residents(spec, gpu, tuning.threads)});
  tuning.kernels = {{"histogram", tuning.threads, tuning.items}};
  if (on_cpu && !by_value) tuning.kernels.push_back({"add_byte_counters", 1, tuning.items});
  if (!counts_in_place(spec))
    tuning.kernels.push_back({"histogram_store", tuning.threads, on_cpu ? 16384 : 4});
  return tuning;
}

/// Copies of the counters spread the atomics of equal samples, and take time to clear and add up.
template <int Most>
bool limit_copies(const Spec& /*spec*/, const Target& /*target*/, Tuning& tuning) {
  auto own = tuning.get<abi::HistogramTuning>();
  own.most_copies = Most;
  tuning.set(own);
  return true;
}

constexpr std::array histogram_variants{Variant{"one copy", limit_copies<1>},
                                        Variant{"eight copies", limit_copies<8>}};

ScratchArray take_totals(ScratchLayout& scratch, Extent extent) {
  return scratch.take(static_cast<std::int64_t>(extent.segments), sizeof(std::int64_t), 8);
}

/// Room for the CPU's byte counters. A block is worth its while if it has a sample for each.
ScratchArray take_counters(ScratchLayout& scratch, const Tuning& tuning, Extent extent) {
  const auto own = tuning.get<abi::HistogramTuning>();
  const auto slots = static_cast<std::int64_t>(extent.segments);
  if (slots <= own.counters || own.by_value != 0) return {};
  const std::int64_t padding = abi::byte_counters(0) * own.scratch_blocks;
  return scratch.take(std::min(abi::byte_counters(slots) * own.scratch_blocks,
                               static_cast<std::int64_t>(extent.count) + padding),
                      1);
}

void histogram_scratch(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                       Extent extent) {
  if (!counts_in_place(spec)) take_totals(scratch, extent);
  take_counters(scratch, tuning, extent);
}

/// Chooses how many blocks count, and where.
std::int64_t distribute_samples(Launcher& launcher, const Tuning& tuning, std::int64_t count,
                                std::int64_t slots, abi::HistogramStep& step) {
  const auto own = tuning.get<abi::HistogramTuning>();
  // A block's counters have 32 bits.
  const std::int64_t fewest = (count >> 31) + 1;
  const std::int64_t most = std::min(tuning.tiles_for(count), launcher.concurrent_blocks());
  if (own.scratch_blocks != 0 && own.by_value == 0 && most == 1 && count < 2 * slots) {
    step.counting = abi::Counting::in_totals;
    return 1;
  }
  if (slots <= own.counters)
    return std::max(fewest, std::min(most, count / (slots * own.samples_per_counter)));

  const ScratchArray room = take_counters(launcher.scratch(), tuning, launcher.extent());
  const std::int64_t fitting = std::min<std::int64_t>(
      static_cast<std::int64_t>(room.bytes) / abi::byte_counters(slots), own.scratch_blocks);
  // A thread counts about four times as fast in private as with atomics.
  if (4 * fitting < std::max<std::int64_t>(most, 1)) {
    step.counting = abi::Counting::cached;
    return std::max(fewest, most);
  }
  step.counting = abi::Counting::in_bytes;
  step.counters = room.as<unsigned char>();
  step.counting_blocks = static_cast<unsigned>(std::clamp<std::int64_t>(most, 1, fitting));
  return step.counting_blocks;
}

void run_histogram(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  const Spec& spec = args.spec();
  const auto own = tuning.get<abi::HistogramTuning>();
  const bool in_place = counts_in_place(spec);
  const ScratchArray totals =
      in_place
          ? ScratchArray{args.view(spec.outputs[0].name).data(),
                         static_cast<std::size_t>(all_bins(args)) * spec.outputs[0].type.size()}
          : take_totals(launcher.scratch(), launcher.extent());
  const std::int64_t slots = own.by_value != 0 ? value_slots(spec) : all_bins(args);
  const std::int64_t copies =
      std::clamp<std::int64_t>(own.copied_counters / slots, 1, own.most_copies);

  abi::HistogramStep step = bins_step(args);
  step.totals = totals.data;
  step.copy_bits = std::countr_zero(std::bit_floor(static_cast<unsigned>(copies)));
  const std::int64_t blocks = distribute_samples(launcher, tuning, args.count(), slots, step);
  launcher.set_step(step);
  launcher.zero(totals);
  if (args.count() > 0) launcher.launch(blocks);
  if (step.counting == abi::Counting::in_bytes)
    launcher.launch(tuning.tiles_for(slots), "add_byte_counters");
  if (!in_place) {
    constexpr std::string_view store = "histogram_store";
    launcher.launch(
        std::min(tuning.kernel(store).tiles_for(all_bins(args)), launcher.max_blocks(store)),
        store);
  }
}

}  // namespace

std::int64_t all_bins(const RunArguments& args) {
  return bins_of(args) * args.spec().number("channels");
}

abi::HistogramStep bins_step(const RunArguments& args) {
  const Spec& spec = args.spec();
  const auto bins = static_cast<unsigned>(bins_of(args));
  abi::HistogramStep step{};
  step.bins = bins;
  if (args.has("edges")) {
    step.edge_stride = args.length("edges") == bins + 1 ? 0 : bins + 1;
  } else if (const long double lower = bound_of(args, "lower"), upper = bound_of(args, "upper");
             is_integer(spec.type)) {
    step.integers = integer_bins(spec.type, bins, lower, upper);
  } else {
    step.reals = real_bins(bins, static_cast<double>(lower), static_cast<double>(upper));
  }
  return step;
}

constinit const Primitive histogram_primitive{.name = Histogram::primitive,
                                              .templates = "histogram/histogram",
                                              .fields = fields_of<Histogram>,
                                              .arguments = histogram_arguments,
                                              .step = step_of<abi::HistogramStep>,
                                              .complete = complete_histogram,
                                              .validate = validate_histogram,
                                              .check = check_histogram,
                                              .segments = all_bins,
                                              .tables = {histogram_table},
                                              .tune = tune_histogram,
                                              .variants = histogram_variants,
                                              .scratch = histogram_scratch,
                                              .run = run_histogram};

}  // namespace primjit::detail
