// merge, against std::merge.
#include <algorithm>
#include <numeric>

#include "tools/selftest/arrays.hpp"

namespace primjit::conformance {
namespace merges {
namespace {

/// Runs one request on sorted halves. Values are noise, so that a tie that goes wrong shows.
template <class Key>
class Merger {
 public:
  using Keys = std::vector<Key>;
  using Less = std::function<bool(const Key&, const Key&)>;

  Merger(Context& context, const Merge& request, Less less)
      : context_(context),
        plan_(context.device.plan(request)),
        value_(request.value_type),
        less_(std::move(less)) {}

  std::size_t tile() const { return tile_items(plan_); }

  /// With a `count`, it is on the device.
  void check(Keys first, Keys second, std::optional<std::size_t> count = {}) {
    std::ranges::stable_sort(first, less_);
    std::ranges::stable_sort(second, less_);
    Keys both = first;
    both.insert(both.end(), second.begin(), second.end());
    std::vector<std::size_t> items(both.size());
    std::iota(items.begin(), items.end(), 0);
    std::vector<std::size_t> order;
    std::ranges::merge(std::span(items).first(count.value_or(first.size())),
                       std::span(items).last(second.size()), std::back_inserter(order),
                       [&](std::size_t a, std::size_t b) { return less_(both[a], both[b]); });

    const Results results = run(first, second, count);
    const std::string label = fmt::format("a merge of {} and {}", first.size(), second.size());
    expect_start(results.out,
                 generate<Key>(order.size(), [&](std::size_t k) { return both[order[k]]; }), label);
    std::string moved;
    for (const std::size_t item : order)
      moved.append(results.values, item * value_bytes(), value_bytes());
    expect(results.values_out.starts_with(moved), label + ": the values go with their keys");
  }

  void check_sizes(const std::function<Key()>& any) {
    const auto some = [&](std::size_t count) {
      return generate<Key>(count, [&](std::size_t) { return any(); });
    };
    const std::size_t full = tile();
    for (const auto& [first, second] : std::vector<std::pair<std::size_t, std::size_t>>{
             {0, 0}, {0, 5}, {1, 0}, {full - 1, 1}, {1, full}, {2 * full + 3, full - 3}}) {
      check(some(first), some(second));
    }
    check(Keys(full + 1, any()), some(9));
    const Keys constant(full + 1, any());
    check(constant, constant);
    for (const std::size_t count : {std::size_t{0}, std::size_t{3}, full})
      check(some(2 * full), some(7), count);

    // All of either input goes before the other.
    Keys all = some(2 * full + 2);
    std::ranges::stable_sort(all, less_);
    const auto middle = all.begin() + std::ssize(all) / 2;
    check({all.begin(), middle}, {middle, all.end()});
    check({middle, all.end()}, {all.begin(), middle});
    // One item out of order is found wherever it is. A GPU must leave the margins alone.
    for (const std::size_t at : {std::size_t{1}, full, full + 1, all.size() - 1}) {
      Keys rotated = all;
      std::ranges::rotate(rotated, rotated.end() - static_cast<std::ptrdiff_t>(at));
      if (!less_(rotated[at], rotated[at - 1])) continue;
      const bool second = at == full + 1;
      expect_refusal_on_host(
          context_.device,
          [&] { run(second ? all : rotated, second ? rotated : Keys(), {}).out.read(); },
          fmt::format("in{}[{}] goes before", second ? "2" : "", at));
    }
  }

 private:
  struct Results {
    Guarded out;
    std::string values;
    std::string values_out;
  };

  std::size_t value_bytes() const { return value_ == Type{} ? 0 : value_.size(); }

  Results run(const Keys& first, const Keys& second, std::optional<std::size_t> count) {
    const Device& device = context_.device;
    const std::size_t total = first.size() + second.size();
    const Guarded in = guarded_copy(device, first, context_.random() % 2);
    const Guarded in2 = guarded_copy(device, second, context_.random() % 2);
    Results results{
        {device, type_of<Key>(), total, 1}, std::string(total * value_bytes(), '\0'), {}};
    std::ranges::generate(results.values, [&] { return static_cast<char>(context_.random()); });
    const GuardedScratch scratch(device, plan_, total);
    const Buffer on_device = device.upload(std::vector{count.value_or(0)});
    MergeArguments arguments{.in = in.view(),
                             .in2 = in2.view(),
                             .out = results.out.view(),
                             .scratch = scratch.scratch()};
    if (count) arguments.count = on_device;

    if (value_ == Type{}) {
      plan_.run(arguments);
    } else {
      // Moved by a few bytes, large values are too far off for wide accesses.
      const std::size_t shift = context_.random() % 2 * value_.alignment();
      Guarded bytes(device, u8, results.values.size(), shift);
      bytes.write(results.values);
      const View values(bytes.view().data(), total, value_);
      const Guarded values_out(device, value_, total, 0);
      arguments.values = values.slice(0, first.size());
      arguments.values2 = values.slice(first.size(), second.size());
      arguments.values_out = values_out.view();
      plan_.run(arguments);
      results.values_out = values_out.read();
    }
    scratch.read();
    return results;
  }

  Context& context_;
  Plan<Merge> plan_;
  Type value_;
  Less less_;
};

void floats(Context& context) {
  Merger<float>(context, {.type = f32}, nans_last).check_sizes([&] {
    return awkward_float(context.random);
  });
}

void descending_pairs(Context& context) {
  Merger<float> merger(
      context,
      {.type = f32, .block_size = 3, .items_per_thread = 2, .descending = true, .value_type = u64},
      [](float a, float b) { return nans_last(b, a); });
  const auto any = [&](auto... /*index*/) { return awkward_float(context.random); };
  merger.check_sizes(any);
  // On a simulator, more tiles than a grid has blocks.
  merger.check(generate<float>(20'000, any), generate<float>(6'000, any));
}

void large_values(Context& context) {
  const Merge request{.type = type_of<Affine>(),
                      .block_size = 100,
                      .compare = "a.m < b.m",
                      .value_type = Type::structure("Page", {{"word", u32, 1024}})};
  Merger<Affine> merger(context, request,
                        [](const Affine& a, const Affine& b) { return a.m < b.m; });
  const auto any = [&](std::size_t k) {
    return Affine{static_cast<std::uint32_t>(context.random() % 50), static_cast<std::uint32_t>(k)};
  };
  for (std::size_t round = 0; round < 4; ++round) {
    merger.check(generate<Affine>(round == 0 ? merger.tile() : 130 * round, any),
                 generate<Affine>(77, any));
  }
}

void expressions(Context& context) {
  const Device& device = context.device;
  const auto plan =
      device.plan(Merge{.type = i64,
                        .block_size = 33,
                        .inputs = {{"x", u8}},
                        .params = {{"chaos", boolean}},
                        .load = "x * 100000 + i",
                        .store = "out[i] = v % 100000;",
                        .compare = "chaos ? (a * 31 + b) % 3 == 0 : a / 100000 < b / 100000",
                        .value_type = u16});
  auto keys = generate<std::uint8_t>(30'000, [&](std::size_t /*k*/) { return context.random(); });
  std::sort(keys.begin(), keys.begin() + 9000);
  std::sort(keys.begin() + 9000, keys.end());
  auto order = generate<std::int64_t>(keys.size(), std::identity());
  std::ranges::stable_sort(order, {},
                           [&](std::int64_t i) { return keys[static_cast<std::size_t>(i)]; });

  const Buffer in = device.upload(keys);
  const Buffer values = device.allocate(u16, keys.size());
  const Guarded out(device, i64, keys.size(), 0);
  const auto run = [&](bool chaos, View results, std::size_t second_values = 21'000) {
    plan.run({.in2 = in.view().slice(9000, 21'000),
              .out = results,
              .values = values.view().slice(0, 9000),
              .values2 = values.view().slice(0, second_values),
              .with = {{"x", in.view().slice(0, 9000)}, {"chaos", chaos}}});
  };
  run(false, out.view());
  expect_start(out, order, "where each key came from");
  run(true, out.view());
  out.read();
  expect_refusal([&] { run(false, out.view().slice(0, 29'999)); }, "needs 30000");
  expect_refusal([&] { run(false, out.view(), 21'001); }, "'values2' has 21001");
}

}  // namespace
}  // namespace merges

void add_merges(Cases& cases) {
  cases.push_back({"merge: floats", merges::floats});
  cases.push_back({"merge: descending pairs in tiny tiles", merges::descending_pairs});
  cases.push_back({"merge: struct keys with 4,096-byte values", merges::large_values});
  cases.push_back(
      {"merge: expressions, and a comparator that is no ordering", merges::expressions});
}

}  // namespace primjit::conformance
