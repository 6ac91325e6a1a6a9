// Sort and argsort against `std::stable_sort`.
#include "tools/selftest/arrays.hpp"
#include "tools/selftest/sort/sort_keys.hpp"

namespace primjit::conformance {
namespace sorts {
namespace {

/// One run of a plan.
struct Trial {
  std::size_t count = 0;
  Data data = Data::random;
  /// `out` is `in`, and `values_out` is `values`.
  bool in_place = false;
  /// The count is on the device, and the arrays are longer by this.
  std::size_t spare = 0;
  BitRange bits{};
  bool drop_values = false;
};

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
        keys_{request.type, request.descending, std::move(rank)},
        overwrites_(request.overwrite_input),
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
    const std::vector<std::size_t> order = keys_.order_of(keys, trial.count, trial.bits);
    const std::string values = make_values(trial);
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
  void survive(const Trial& trial) { run(trial, make_keys(trial), make_values(trial)); }

  void set_params(std::vector<NamedArgument> params) { params_ = std::move(params); }

 private:
  bool has_values() const { return !argsort_ && value_ != Type{}; }
  static std::size_t length(const Trial& trial) { return trial.count + trial.spare; }

  std::string make_keys(const Trial& trial) {
    return keys_.make(context_.random, length(trial), trial.data);
  }
  std::string make_values(const Trial& trial) {
    return has_values() ? noise(context_.random, length(trial) * value_.size()) : "";
  }

  std::pair<std::string, std::string> run(const Trial& trial, const std::string& keys,
                                          const std::string& values) {
    const Device& device = context_.device;
    const std::size_t offset = context_.random() % 2;
    const std::size_t pairs = has_values() ? length(trial) : 0;
    Guarded in(device, key_, length(trial), offset);
    Guarded out(device, argsort_ ? value_ : key_, length(trial), offset);
    Guarded payload(device, has_values() ? value_ : u8, pairs, offset);
    Guarded payload_out(device, has_values() ? value_ : u8, pairs, offset);
    const Guarded scratch(device, u8, plan_.scratch_bytes({.count = length(trial)}), 1);
    const Buffer count = device.upload(std::vector<std::uint64_t>{trial.count});
    in.write(keys);
    payload.write(values);
    const Guarded& result = trial.in_place ? in : out;
    const Guarded& payload_result = trial.in_place ? payload : payload_out;
    const std::string beyond = result.read().substr(trial.count * result.view().type().size());

    std::vector<NamedArgument> arguments = params_;
    arguments.insert(arguments.end(), {{"in", in.view()}, {"out", result.view()}});
    if (has_values()) arguments.push_back({"values", payload.view()});
    if (has_values() && !trial.drop_values)
      arguments.push_back({"values_out", payload_result.view()});
    if (trial.spare != 0) arguments.push_back({"count", count});
    if (trial.bits) {
      arguments.insert(arguments.end(),
                       {{"begin_bit", trial.bits->first}, {"end_bit", trial.bits->second}});
    }
    plan_.run_named(arguments, {scratch.view().data(), scratch.view().count()});

    scratch.read();
    const bool kept = in.read() == keys && payload.read() == values;
    expect(kept || overwrites_ || trial.in_place, "the inputs stay as they were");
    expect(result.read().ends_with(beyond), "nothing is written past the count");
    return {result.read(), payload_result.read()};
  }

  Context& context_;
  AnyPlan plan_;
  bool argsort_;
  Type key_;
  Type value_;
  Keys keys_;
  bool overwrites_;
  std::vector<NamedArgument> params_;
};

void radix_keys(Context& context) {
  Sorter sorter(context, Sort{.type = u32});
  const std::size_t count = sorter.tile() + 300;
  sorter.check({.count = count});
  // One to four passes, which start from different buffers. A GPU's single block takes 1,536 items.
  for (const std::pair<int, int>& bits : {std::pair{9, 9}, {3, 14}, {10, 31}, {0, 32}}) {
    sorter.check({.count = context.device.target().family() == Target::Family::cpu ? count : 1537,
                  .in_place = true,
                  .bits = bits});
    sorter.check({.count = 300, .in_place = true, .bits = bits});
  }
  sorter.check({.count = count, .data = Data::skewed, .bits = std::pair{27, 32}});
}

/// The sizes at which the CPU changes its method, and buckets that take a second round.
void cpu_methods(Context& context) {
  Sorter keys(context, Sort{.type = u32});
  Sorter indices(context, Argsort{.type = f32});
  for (Sorter* const sorter : {&keys, &indices}) {
    for (const std::size_t count : {16U, 17U, 129U, 1024U, 1025U, 4096U, 4097U})
      sorter->check({.count = count});
    for (const Data data : {Data::finite, Data::skewed})
      sorter->check({.count = 9 * sorter->tile() + 3, .data = data, .spare = 7});
  }
}

void float_order(Context& context) {
  const Buffer zeros = context.device.upload(std::vector{0.0F, -0.0F, 0.0F, -1.0F});
  const Buffer order = context.device.allocate(i64, 4);
  context.device.plan(Argsort{.type = f32}).run({.in = zeros, .out = order});
  expect_items<std::int64_t>(order, {3, 0, 1, 2}, "the two zeros are equal");

  Sorter sorter(context, Argsort{.type = f32});
  for (const std::size_t count : {std::size_t{77}, sorter.tile() + 5})
    sorter.check({.count = count});
}

/// `store` undoes what `load` does, which turns the order round.
void fused_pairs(Context& context) {
  Sorter sorter(
      context,
      Sort{.type = f64,
           .block_size = 48,
           .items_per_thread = 3,
           .params = {{"sign", u64}},
           .load = "flipped(in, sign)",
           .store = "out[i] = flipped(v, sign)",
           .preamble =
               "f64 flipped(f64 x, u64 bits) {"
               "  u64 word; memcpy(&word, &x, 8); word ^= bits; memcpy(&x, &word, 8); return x; }",
           .descending = true,
           .value_type = Type("double2"),
           .overwrite_input = true},
      [](const char* key) { return -detail::read_number(f64, key).real; },
      {{"sign", std::uint64_t{1} << 63}});
  sorter.check_sizes();
  sorter.check_data(sorter.tile() + 9);
  sorter.check({.count = sorter.tile() + 1, .drop_values = true});
}

void large_values(Context& context) {
  const Type page = Type::structure("Page", {{"words", u32, 1024}});
  Sorter sorter(context,
                Sort{.type = i16, .block_size = 1024, .items_per_thread = 1, .value_type = page});
  sorter.check({.count = sorter.tile() + 70});
  sorter.check({.count = 70, .spare = 9});
  sorter.check({.count = 70, .drop_values = true});
  expect_refusal([&] { sorter.check({.count = 2, .in_place = true}); },
                 "cannot be sorted in place");
}

/// Past 1,024 tiles, their one pass takes several launches.
void byte_keys(Context& context) {
  const Sort request{.type = i8, .block_size = 1, .items_per_thread = 1, .value_type = u16};
  Sorter sorter(context, request);
  sorter.check({.count = sorter.tile() + 1030});
  sorter.check({.count = sorter.tile() + 40, .in_place = true});
  expect(context.device.plan(request).scratch_bytes({.count = 1 << 28}) < std::size_t{1} << 25,
         "one pass needs no second buffer");
}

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

/// The keys are so large that the block shrinks.
void merged_structs(Context& context) {
  Sorter sorter(context,
                Argsort{.type = Type::structure("Wide", {{"words", u32, 75}}),
                        .store = "out[i] = v",
                        .compare = "a.words[0] % 64 < b.words[0] % 64",
                        .descending = true,
                        .value_type = i32,
                        .overwrite_input = true},
                masked(63));
  sorter.check_sizes();
  sorter.check({.count = 9 * sorter.tile() + 5});
}

/// The simulator's grids have at most 4,096 blocks.
void several_merge_launches(Context& context) {
  Sorter sorter(context,
                Sort{.type = u32,
                     .block_size = 3,
                     .items_per_thread = 1,
                     .params = {{"mask", u32}},
                     .compare = masked_compare},
                masked(0xfff), {{"mask", 0xfff}});
  sorter.check({.count = 12'301});
  sorter.set_params({{"mask", 0}});
  sorter.survive({.count = 999});
}

/// Checks that results are their inputs in some order, whatever the comparator does.
class Permutations {
 public:
  /// The comparators, by the param `rule`. The first sees NaNs, if there are any, and the last
  /// never looks at the order.
  static constexpr const char* compare =
      "rule == 0 ? a.x < b.x : rule == 1 ? a.x <= b.x"
      " : (u32(a.y) * 40503U ^ u32(b.y)) * 2654435761U >> 31 != 0";

  template <class R>
  static AnyPlan plan(const Context& context, int block_size, int items) {
    return context.device.plan(R{.type = Type("float2"),
                                 .block_size = block_size,
                                 .items_per_thread = items,
                                 .params = {{"rule", i32}},
                                 .compare = compare,
                                 .value_type = u32});
  }

  /// A key's `y` and its value are its index. There are NaNs from index `sound` on.
  Permutations(Context& context, std::size_t count, int rule, std::size_t sound = 0)
      : context_(context),
        rule_(rule),
        keys_(generate<Key>(count,
                            [&](std::size_t k) {
                              const bool nan = rule == 0 && k >= sound && context.random() % 9 == 0;
                              return Key{nan ? NAN : static_cast<float>(context.random() % 999),
                                         static_cast<float>(k)};
                            })),
        in_(context.device, Type("float2"), count, 0),
        values_(guarded_copy(context.device, generate<std::uint32_t>(count, std::identity()))) {
    in_.write({reinterpret_cast<const char*>(keys_.data()), count * sizeof(Key)});
  }

  View in() const { return in_.view(); }
  View values() const { return values_.view(); }

  /// Returns the index that each result came from.
  std::vector<std::uint32_t> run(const AnyPlan& plan, std::vector<NamedArgument> arguments,
                                 std::size_t results, bool unsorted = false) const {
    const Guarded out(context_.device, Type("float2"), results, 0);
    const Guarded values_out(context_.device, u32, results, 0);
    arguments.insert(arguments.end(),
                     {{"rule", rule_}, {"out", out.view()}, {"values_out", values_out.view()}});
    if (unsorted) {
      // The error comes after the results are written.
      expect_refusal_on_host(context_.device, [&] { plan.run_named(arguments); }, "not sorted");
    } else {
      plan.run_named(arguments);
    }
    const std::vector<std::uint32_t> origins = items_in<std::uint32_t>(values_out);
    const std::vector<Key> keys = items_in<Key>(out);
    std::vector<int> seen(keys_.size());
    for (std::size_t p = 0; p < results; ++p) {
      expect(origins[p] < seen.size() && seen[origins[p]]++ == 0, "no item is repeated");
      expect(keys[p][1] == keys_[origins[p]][1], "a value goes with its key");
    }
    return origins;
  }

  void expect_sorted(std::span<const std::uint32_t> origins) const {
    expect(std::ranges::is_sorted(origins, {}, [&](std::uint32_t k) { return keys_[k][0]; }),
           "the keys ascend");
  }

 private:
  using Key = std::array<float, 2>;

  Context& context_;
  int rule_;
  std::vector<Key> keys_;
  Guarded in_;
  Guarded values_;
};

/// On a GPU, enough tiles for several blocks of the kernels that find splits.
std::size_t many_tiles(const AnyPlan& plan) {
  return (tile_items(plan) < 1000 ? 133 : 11) * tile_items(plan) + 5;
}

void unordered_sort(Context& context) {
  const AnyPlan plan = Permutations::plan<Sort>(context, 70, 2);
  for (int rule = 0; rule < 3; ++rule) {
    const std::size_t count = rule == 2 ? many_tiles(plan) : 5 * tile_items(plan) + 3;
    const Permutations data(context, count, rule);
    const auto origins = data.run(plan, {{"in", data.in()}, {"values", data.values()}}, count);
    if (rule == 1) data.expect_sorted(origins);
  }
}

void unordered_merge(Context& context) {
  const AnyPlan plan = Permutations::plan<Merge>(context, 34, 3);
  const std::size_t count = many_tiles(plan);
  for (int rule = 0; rule < 3; ++rule) {
    const Permutations data(context, count, rule);
    const std::size_t left = count / static_cast<std::size_t>(2 + rule);
    data.run(plan,
             {{"in", data.in().slice(0, left)},
              {"in2", data.in().slice(left, count - left)},
              {"values", data.values().slice(0, left)},
              {"values2", data.values().slice(left, count - left)}},
             count, true);
  }
}

/// The NaNs of one segment must not disturb another, even in the same tile.
void unordered_segments(Context& context) {
  const AnyPlan plan = Permutations::plan<SegmentedSort>(context, 16, 3);
  const std::size_t tile = tile_items(plan);
  const std::size_t sound = 2 * tile + 21;
  const std::size_t count = many_tiles(plan);
  const std::vector<std::size_t> offsets{0, 2 * tile + 1, sound, sound + 20, 6 * tile, count};
  const Buffer on_device = context.device.upload(
      generate<std::int64_t>(offsets.size(), [&](std::size_t s) { return offsets[s]; }));
  for (int rule = 0; rule < 3; ++rule) {
    const Permutations data(context, count, rule, sound);
    const auto origins = data.run(
        plan, {{"in", data.in()}, {"values", data.values()}, {"offsets", on_device}}, count);
    for (std::size_t s = 0; s + 1 < offsets.size(); ++s) {
      const auto segment = std::span(origins).subspan(offsets[s], offsets[s + 1] - offsets[s]);
      expect(std::ranges::min(segment) == offsets[s], "items stay in their segment");
      if (rule == 1 || (rule == 0 && offsets[s] < sound)) data.expect_sorted(segment);
    }
  }
}

void unordered_top(Context& context) {
  const AnyPlan plan = Permutations::plan<TopK>(context, 16, 3);
  const std::size_t tile = tile_items(plan);
  for (int rule = 0; rule < 3; ++rule) {
    const Permutations data(context, 11 * tile + 5, rule);
    for (const std::size_t k : {std::size_t{9}, 3 * tile + 7}) {
      const auto origins =
          data.run(plan, {{"in", data.in()}, {"values", data.values()}, {"k", k}}, k);
      if (rule == 1) data.expect_sorted(origins);
    }
  }
}

}  // namespace
}  // namespace sorts

void add_sorts(Cases& cases, const Target& target) {
  cases.insert(cases.end(),
               {{"sort: u32 keys and bit ranges", sorts::radix_keys},
                {"sort: the order of floats", sorts::float_order},
                {"sort: descending f64 pairs, with load and store", sorts::fused_pairs},
                {"sort: values of 4,096 bytes", sorts::large_values},
                {"sort: one-byte keys", sorts::byte_keys},
                {"sort: pairs by a comparator", sorts::merged_pairs},
                {"sort: structs by a comparator", sorts::merged_structs},
                {"sort: a faulty comparator loses no item", sorts::unordered_sort},
                {"merge: a faulty comparator loses no item", sorts::unordered_merge},
                {"segmented_sort: a faulty comparator loses no item", sorts::unordered_segments},
                {"top_k: a faulty comparator repeats no item", sorts::unordered_top}});
  // The CPU ignores a request's tile shape.
  if (target.family() == Target::Family::cpu) {
    cases.push_back({"sort: each method of the CPU", sorts::cpu_methods});
  } else {
    cases.push_back({"sort: more tiles than a grid has", sorts::several_merge_launches});
  }
}

}  // namespace primjit::conformance
