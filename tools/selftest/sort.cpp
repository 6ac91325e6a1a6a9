// Sort and argsort against `std::stable_sort`.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/core/types.hpp"
#include "runtime/core/values.hpp"
#include "tools/selftest/harness.hpp"

namespace primjit::conformance {
namespace sorts {
namespace {

enum class Data { random, sorted, reversed, constant, skewed };

/// One run of a plan.
struct Trial {
  std::size_t count = 0;
  Data data = Data::random;
  /// `out` is `in`, and `values_out` is `values`.
  bool in_place = false;
  /// The count is on the device, and the arrays are longer by this.
  std::size_t spare = 0;
  /// For unsigned keys.
  std::optional<std::pair<int, int>> bits{};
  bool drop_values = false;
};

/// What the reference sorts a key by.
using Rank = std::function<long double(const char* key)>;

/// Runs one request, whose keys are its input `in`, on many inputs.
class Sorter {
 public:
  template <class R>
  Sorter(Context& context, const R& request, Rank rank = {}, std::vector<NamedArgument> params = {})
      : context_(context),
        plan_(context.device.plan(request)),
        argsort_(std::is_same_v<R, Argsort>),
        key_(request.type),
        value_(argsort_ && request.value_type == Type{} ? i64 : request.value_type),
        descending_(request.descending),
        overwrites_(request.overwrite_input),
        rank_(std::move(rank)),
        params_(std::move(params)) {}

  std::size_t tile() const {
    const Binary binary = plan_.binary();
    return static_cast<std::size_t>(binary.block_size()) *
           static_cast<std::size_t>(binary.items_per_thread());
  }

  /// Both sides of a tile, and numbers of tiles that make for odd and even numbers of merges.
  void check_sizes() {
    for (const std::size_t count :
         {std::size_t{0}, std::size_t{1}, std::size_t{77}, tile(), tile() + 1, 3 * tile() - 1}) {
      check({.count = count});
    }
    check({.count = 77, .spare = 2 * tile()});
    check({.count = 0, .spare = 5});
  }

  void check_data(std::size_t count) {
    for (const Data data : {Data::sorted, Data::reversed, Data::constant, Data::skewed}) {
      check({.count = count, .data = data});
    }
  }

  void check(const Trial& trial) {
    const std::string keys = make_keys(trial);
    const std::vector<std::size_t> order = order_of(keys, trial);
    const std::string values = has_values() ? noise(length(trial) * value_.size()) : "";
    const auto [out, values_out] = run(trial, keys, values);
    const auto expect_front = [&](const std::string& actual, const std::string& expected,
                                  Type type) {
      expect_same({actual.data(), trial.count, type}, {expected.data(), trial.count, type},
                  fmt::format("{} of {} items, data {}", type.name(), trial.count,
                              static_cast<int>(trial.data)));
    };
    if (argsort_) {
      std::string indices;
      for (const std::size_t& index : order) {
        indices.append(reinterpret_cast<const char*>(&index), value_.size());
      }
      expect_front(out, indices, value_);
      return;
    }
    expect_front(out, permuted(keys, key_, order), key_);
    if (has_values() && !trial.drop_values) {
      expect_front(values_out, permuted(values, value_, order), value_);
    }
  }

  /// Checks only that nothing else is written.
  void survive(const Trial& trial) {
    run(trial, make_keys(trial), has_values() ? noise(length(trial) * value_.size()) : "");
  }

  void set_params(std::vector<NamedArgument> params) { params_ = std::move(params); }

 private:
  bool has_values() const { return !argsort_ && value_ != Type{}; }
  static std::size_t length(const Trial& trial) { return trial.count + trial.spare; }

  std::string noise(std::size_t bytes) {
    std::string text(bytes + 8, '\0');
    for (std::size_t at = 0; at < bytes; at += 8) {
      const std::uint64_t word = context_.random();
      std::memcpy(&text[at], &word, sizeof word);
    }
    return text.substr(0, bytes);
  }

  static std::string permuted(const std::string& items, Type type,
                              std::span<const std::size_t> order) {
    std::string result;
    for (const std::size_t index : order) result.append(items, index * type.size(), type.size());
    return result;
  }

  /// Any bits at all, so floats include NaNs of both signs.
  std::string make_keys(const Trial& trial) {
    std::string keys = noise(length(trial) * key_.size());
    if (detail::is_float(key_)) {
      const std::array<long double, 6> special{0.0L, -0.0L, INFINITY, -INFINITY, NAN, -NAN};
      for (std::size_t at = 0; at < keys.size(); at += 5 * key_.size()) {
        static_cast<void>(detail::write_number({special[context_.random() % 6]}, key_, &keys[at]));
      }
    }
    if (trial.data == Data::random) return keys;
    std::vector<std::size_t> order = order_of(keys, trial);
    if (trial.data == Data::reversed) std::ranges::reverse(order);
    for (std::size_t& index : order) {
      if (trial.data == Data::constant) index = 0;
      // Half of the items are one key, a quarter another, and so on.
      if (trial.data == Data::skewed) {
        index = static_cast<std::size_t>(std::countr_zero(context_.random())) % trial.count;
      }
    }
    return permuted(keys, key_, order);
  }

  std::vector<std::size_t> order_of(const std::string& keys, const Trial& trial) const {
    std::vector<long double> ranks(trial.count);
    for (std::size_t k = 0; k < trial.count; ++k) {
      const char* const key = &keys[k * key_.size()];
      ranks[k] = rank_ ? rank_(key) : detail::read_number(key_, key).real;
      if (trial.bits) {
        const auto low =
            static_cast<std::uint64_t>(ranks[k]) % (std::uint64_t{1} << trial.bits->second);
        ranks[k] = static_cast<long double>(low >> trial.bits->first);
      }
    }
    std::vector<std::size_t> order(trial.count);
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
      if (descending_) std::swap(a, b);
      return ranks[a] < ranks[b] || (std::isnan(ranks[b]) && !std::isnan(ranks[a]));
    });
    return order;
  }

  std::pair<std::string, std::string> run(const Trial& trial, const std::string& keys,
                                          const std::string& values) {
    const Device& device = context_.device;
    const std::size_t offset = context_.random() % 2;
    const std::size_t pairs = has_values() ? length(trial) : 0;
    Guarded in(device, key_, length(trial), offset);
    Guarded out(device, argsort_ ? value_ : key_, length(trial), offset);
    Guarded cargo(device, has_values() ? value_ : u8, pairs, offset);
    Guarded cargo_out(device, has_values() ? value_ : u8, pairs, offset);
    const Guarded scratch(device, u8, plan_.scratch_bytes({.count = length(trial)}), 1);
    const Buffer count = device.upload(std::vector<std::uint64_t>{trial.count});
    in.write(keys);
    cargo.write(values);
    const Guarded& result = trial.in_place ? in : out;
    const Guarded& cargo_result = trial.in_place ? cargo : cargo_out;
    const std::string beyond = result.read().substr(trial.count * result.view().type().size());

    std::vector<NamedArgument> arguments = params_;
    arguments.insert(arguments.end(), {{"in", in.view()}, {"out", result.view()}});
    if (has_values()) arguments.push_back({"values", cargo.view()});
    if (has_values() && !trial.drop_values)
      arguments.push_back({"values_out", cargo_result.view()});
    if (trial.spare != 0) arguments.push_back({"count", count});
    if (trial.bits) {
      arguments.insert(arguments.end(),
                       {{"begin_bit", trial.bits->first}, {"end_bit", trial.bits->second}});
    }
    plan_.run_named(arguments, {scratch.view().data(), scratch.view().count()});

    scratch.read();
    const bool kept = in.read() == keys && cargo.read() == values;
    expect(kept || overwrites_ || trial.in_place, "the inputs stay as they were");
    expect(result.read().ends_with(beyond), "nothing is written past the count");
    return {result.read(), cargo_result.read()};
  }

  Context& context_;
  AnyPlan plan_;
  bool argsort_;
  Type key_;
  Type value_;
  bool descending_;
  bool overwrites_;
  Rank rank_;
  std::vector<NamedArgument> params_;
};

/// The first four bytes, under a mask.
Rank masked(std::uint32_t mask) {
  return [mask](const char* key) {
    std::uint32_t word = 0;
    std::memcpy(&word, key, sizeof word);
    return word & mask;
  };
}

void radix_keys(Context& context) {
  Sorter sorter(context, Sort{.type = u32});
  sorter.check_sizes();
  const std::size_t count = sorter.tile() + 300;
  sorter.check_data(count);
  // One to four passes, which start from different buffers.
  for (const std::pair<int, int>& bits : {std::pair{9, 9}, {3, 14}, {10, 31}, {0, 32}}) {
    sorter.check({.count = count, .in_place = true, .bits = bits});
    sorter.check({.count = 300, .in_place = true, .bits = bits});
  }
  sorter.check({.count = count, .bits = std::pair{27, 32}});
}

void float_order(Context& context) {
  const Buffer zeros = context.device.upload(std::vector{0.0F, -0.0F, 0.0F, -1.0F});
  const Buffer order = context.device.allocate(i64, 4);
  context.device.plan(Argsort{.type = f32}).run({.in = zeros, .out = order});
  expect_items<std::int64_t>(order, {3, 0, 1, 2}, "the two zeros are equal");

  Sorter sorter(context, Argsort{.type = f32});
  sorter.check_sizes();
  sorter.check({.count = sorter.tile() + 5, .data = Data::skewed});
}

void radix_pairs(Context& context) {
  Sorter sorter(context, Sort{.type = f64,
                              .block_size = 48,
                              .items_per_thread = 3,
                              .descending = true,
                              .value_type = u32,
                              .overwrite_input = true});
  sorter.check_sizes();
  sorter.check_data(2 * sorter.tile() + 9);
  sorter.check({.count = sorter.tile() + 1, .drop_values = true});
}

void large_values(Context& context) {
  const Type page = Type::structure("Page", {{"words", u32, 1024}});
  const Sort request{.type = f16, .block_size = 33, .items_per_thread = 2, .value_type = page};
  Sorter sorter(context, request);
  for (const std::size_t count : {std::size_t{40}, sorter.tile() + 70})
    sorter.check({.count = count});
  sorter.check({.count = 70, .spare = 9});
  sorter.check({.count = 70, .drop_values = true});
  expect_refusal([&] { sorter.check({.count = 2, .in_place = true}); },
                 "cannot be sorted in place");
}

/// `store` undoes what `load` does, which turns the order round.
void fused(Context& context) {
  Sorter sorter(context,
                Sort{.type = i8,
                     .block_size = 64,
                     .items_per_thread = 2,
                     .params = {{"flip", i8}},
                     .load = "in ^ flip",
                     .store = "out[i] = v ^ flip",
                     .value_type = Type("double2")},
                [](const char* key) { return -static_cast<signed char>(*key); }, {{"flip", -1}});
  sorter.check_sizes();
  sorter.check({.count = 3 * sorter.tile(), .in_place = true});
}

/// With `mask` 0, the comparator answers at random.
constexpr const char* masked_compare =
    "mask != 0 ? (a & mask) < (b & mask) : (a * 2654435761U + b * 40503U) >> 13 & 1";

void merged_pairs(Context& context) {
  Sorter sorter(
      context,
      Sort{.type = u32, .params = {{"mask", u32}}, .compare = masked_compare, .value_type = u64},
      masked(0xff0), {{"mask", 0xff0}});
  sorter.check_sizes();
  sorter.check_data(2 * sorter.tile() + 9);
  for (const std::size_t tiles : {1U, 2U, 3U}) {
    sorter.check({.count = tiles * sorter.tile() - 1, .in_place = true});
  }
  sorter.check({.count = sorter.tile() + 1, .drop_values = true});
  sorter.set_params({{"mask", 0}});
  sorter.survive({.count = 7 * sorter.tile() + 3});
}

void merged_structs(Context& context) {
  Sorter sorter(context,
                Argsort{.type = type_of<Affine>(),
                        .block_size = 48,
                        .items_per_thread = 2,
                        .store = "out[i] = v",
                        .compare = "a.m % 64 < b.m % 64",
                        .descending = true,
                        .value_type = i32,
                        .overwrite_input = true},
                masked(63));
  sorter.check_sizes();
  sorter.check({.count = 9 * sorter.tile() + 5});
}

/// The simulator's grids have at most 4,096 blocks.
void several_launches(Context& context) {
  Sorter(context, Sort{.type = u8, .block_size = 1, .items_per_thread = 1}).check({.count = 4200});
  Sorter merging(context,
                 Sort{.type = u32,
                      .block_size = 1,
                      .items_per_thread = 2,
                      .params = {{"mask", u32}},
                      .compare = masked_compare},
                 masked(0xfff), {{"mask", 0xfff}});
  merging.check({.count = 8201});
  merging.set_params({{"mask", 0}});
  merging.survive({.count = 999});
}

void largest_blocks(Context& context) {
  Sorter radix(context,
               Sort{.type = i64, .block_size = 1024, .items_per_thread = 1, .value_type = u16});
  radix.check({.count = 2049, .in_place = true});
  const Type wide = Type::structure("Wide", {{"words", u32, 75}});
  Sorter merging(
      context, Sort{.type = wide, .compare = "a.words[0] % 8 < b.words[0] % 8", .value_type = wide},
      masked(7));
  merging.check({.count = 2 * merging.tile() + 1});
}

}  // namespace
}  // namespace sorts

void add_sorts(Cases& cases, const Target& target) {
  cases.insert(cases.end(), {{"sort: u32 keys and bit ranges", sorts::radix_keys},
                             {"sort: the order of floats", sorts::float_order},
                             {"sort: descending f64 pairs", sorts::radix_pairs},
                             {"sort: values of 4,096 bytes", sorts::large_values},
                             {"sort: load and store", sorts::fused},
                             {"sort: pairs by a comparator", sorts::merged_pairs},
                             {"sort: structs by a comparator", sorts::merged_structs}});
  // The CPU ignores a request's tile shape.
  if (target.family() == Target::Family::cpu) return;
  cases.insert(cases.end(), {{"sort: more tiles than a grid has", sorts::several_launches},
                             {"sort: large blocks and keys", sorts::largest_blocks}});
}

}  // namespace primjit::conformance
