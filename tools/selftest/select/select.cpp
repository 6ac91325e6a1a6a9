// Select, partition and unique against the standard library.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "runtime/primitives/registry.hpp"
#include "tools/selftest/folds.hpp"

namespace primjit::conformance {
namespace {

/// Items of any type as their bytes. The first, the tag, decides the part; the others are random.
using Tagged = std::vector<std::string_view>;

int tag_of(std::string_view item) { return static_cast<unsigned char>(item[0]); }
bool has_low_tag(std::string_view item) { return tag_of(item) < 100; }
/// It overlaps the first predicate, which wins.
bool has_even_tag(std::string_view item) { return tag_of(item) % 2 == 0; }

/// A type, and the C++ that gives the tag of `{0}`.
struct Specimen {
  Type type;
  std::string tag = "{0} & 255";
  int block_size = 0;
  int items_per_thread = 0;

  std::string tag_in(std::string_view name) const {
    return "(" + fmt::format(fmt::runtime(tag), name) + ")";
  }
  template <class R>
  R request() const {
    return {.type = type, .block_size = block_size, .items_per_thread = items_per_thread};
  }
};

enum class Tags { random, runs, sorted, all_low, all_high, rarely_low, kinds };

std::string tagged_bytes(Random& random, std::size_t item_bytes, std::size_t count, Tags tags) {
  std::string bytes(count * item_bytes, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  std::uint64_t tag = random();
  for (std::size_t k = 0; k < count; ++k) {
    if (tags == Tags::random || (tags == Tags::runs && random() % 3 == 0)) tag = random();
    if (tags == Tags::sorted) tag = k * 256 / count;
    if (tags == Tags::all_low) tag = 7;
    if (tags == Tags::all_high) tag = 201;
    if (tags == Tags::rarely_low) tag = random() % 500 == 0 ? 7 : 200;
    bytes[k * item_bytes] = static_cast<char>(tag);
  }
  return bytes;
}

/// One input on the device, with outputs for it.
struct SelectTrial {
  SelectTrial(Context& context, Type item_type, std::size_t count, Tags tags, std::size_t offset)
      : type(item_type),
        what(fmt::format("{} items, tags {}, offset {}", count, static_cast<int>(tags), offset)),
        bytes(tagged_bytes(context.random, type.size(), count, tags)),
        in(context.device, type, count, offset),
        out(context.device, type, count, 0),
        selected(context.device.upload(std::vector<std::int64_t>{-1, -1})) {
    in.write(bytes);
    for (std::size_t k = 0; k < count; ++k)
      items.emplace_back(&bytes[k * type.size()], type.size());
  }

  /// The array starts with these items, and is as it was `before` from there on.
  void expect_run(const Guarded& array, std::string before, std::span<std::string_view> run) const {
    auto end = before.begin();
    for (const std::string_view item : run) end = std::ranges::copy(item, end).out;
    const std::string after = array.read();
    expect_same({after.data(), items.size(), type}, {before.data(), items.size(), type}, what);
  }

  Type type;
  std::string what;
  std::string bytes;
  Tagged items;
  Guarded in;
  Guarded out;
  Buffer selected;
};

/// Every size around the tile's edges with one kind of tags, and several tiles with every kind.
void for_each_select_trial(Context& context, const AnyPlan& plan, Type type, std::size_t extra,
                           const std::function<void(SelectTrial&, bool)>& body) {
  constexpr auto kinds = static_cast<std::size_t>(Tags::kinds);
  const Binary binary = plan.binary();
  const auto run = [&](std::size_t count, Tags tags, std::size_t offset) {
    for (const bool variant : {false, true}) {
      SelectTrial trial(context, type, count, tags, offset);
      body(trial, variant);
    }
  };
  for (const std::size_t count : sizes_for(binary, extra)) {
    run(count, count % 2 == 0 ? Tags::random : Tags::runs, 0);
  }
  const auto tile = static_cast<std::size_t>(binary.block_size()) *
                    static_cast<std::size_t>(binary.items_per_thread());
  for (std::size_t kind = 0; kind < kinds; ++kind) {
    run(2 * tile + 3, static_cast<Tags>(kind), kind % 2);
  }
}

/// `shrink` is the reference: it moves what is kept to the front, and returns the end of that.
template <class R>
void check_shrinking(Context& context, const R& request, std::size_t extra,
                     Tagged::iterator (*shrink)(Tagged&)) {
  const auto plan = context.device.plan(request);
  for_each_select_trial(context, plan, request.type, extra, [&](SelectTrial& trial, bool in_place) {
    const Guarded& out = in_place ? trial.in : trial.out;
    const std::string before = out.read();
    plan.run(
        {.in = trial.in.view(), .out = out.view(), .selected = trial.selected.view().slice(0, 1)});
    const std::span kept(trial.items.begin(), shrink(trial.items));
    expect_items<std::int64_t>(trial.selected, {std::ssize(kept), -1}, trial.what);
    trial.expect_run(out, before, kept);
  });
}

void check_select(Context& context, const Specimen& specimen, std::size_t extra = 0) {
  auto request = specimen.request<Select>();
  request.predicate = specimen.tag_in("v") + " < 100";
  check_shrinking(context, request, extra, [](Tagged& items) {
    return std::remove_if(items.begin(), items.end(), std::not_fn(has_low_tag));
  });
}

void check_unique(Context& context, const Specimen& specimen, std::size_t extra = 0) {
  auto request = specimen.request<Unique>();
  request.equal = specimen.tag_in("a") + " == " + specimen.tag_in("b");
  check_shrinking(context, request, extra, [](Tagged& items) {
    return std::unique(items.begin(), items.end(),
                       [](auto a, auto b) { return tag_of(a) == tag_of(b); });
  });
}

void check_partition(Context& context, const Specimen& specimen, bool three_way,
                     std::size_t extra = 0) {
  auto request = specimen.request<Partition>();
  request.predicate = specimen.tag_in("v") + " < 100";
  if (three_way) request.predicate2 = specimen.tag_in("v") + " % 2 == 0";
  const auto plan = context.device.plan(request);
  for_each_select_trial(context, plan, request.type, extra, [&](SelectTrial& trial, bool apart) {
    Tagged& items = trial.items;
    const Guarded out2(context.device, trial.type, items.size(), 1);
    const Guarded rejected(context.device, trial.type, items.size(), 3);
    const std::string before = trial.out.read();
    plan.run({.in = trial.in.view(),
              .out = trial.out.view(),
              .selected = trial.selected,
              .out2 = apart && three_way ? out2.view() : Argument(),
              .rejected = apart ? rejected.view() : Argument()});
    const auto second = std::stable_partition(items.begin(), items.end(), has_low_tag);
    const auto rest = three_way ? std::stable_partition(second, items.end(), has_even_tag) : second;
    expect_items<std::int64_t>(
        trial.selected, {second - items.begin(), three_way ? rest - second : -1}, trial.what);
    trial.expect_run(trial.out, before, {items.begin(), apart ? second : items.end()});
    if (!apart) return;
    trial.expect_run(out2, before, {second, rest});
    trial.expect_run(rejected, before, {rest, items.end()});
  });
}

/// Flags, a param, `load` and `store`; and `selected` as the next primitive's `count`.
void selection_pipeline(Context& context) {
  constexpr std::size_t count = 40000;
  const Device& device = context.device;
  const auto x = generate<std::int16_t>(count, [&](std::size_t) { return context.random() % 4; });
  const auto flags = generate<std::uint8_t>(count, [&](std::size_t) { return context.random(); });
  const auto select = device.plan(Select{.type = i32,
                                         .inputs = {{"x", i16}, {"flag", u8}},
                                         .outputs = {{"out", f32}},
                                         .params = {{"least", u8}},
                                         .load = "x + 1",
                                         .store = "out[i] = v * 0.5f",
                                         .predicate = "flag >= least && i % 7 != 0 && v != 2"});
  const auto unique = device.plan(Unique{.type = f32});
  const Buffer xs = device.upload(x);
  const Buffer marks = device.upload(flags);
  const Buffer data = device.allocate(f32, count);
  const Buffer kept = device.allocate(i64, 1);
  const Buffer distinct = device.allocate(i64, 1);
  const Buffer scratch = device.allocate(u8, select.scratch_bytes({.count = count}));
  for (const std::size_t used : {count, std::size_t{1}}) {
    select.run({.out = data,
                .selected = kept,
                .count = used,
                .with = {{"x", xs}, {"flag", marks}, {"least", 99}},
                .scratch = scratch});
    unique.run({.in = data, .out = data, .selected = distinct, .count = kept});

    std::vector<float> expected;
    for (std::size_t i = 0; i < used; ++i) {
      if (flags[i] >= 99 && i % 7 != 0 && x[i] != 1)
        expected.push_back(static_cast<float>(x[i] + 1) / 2);
    }
    expect_items<std::int64_t>(kept, {std::ssize(expected)}, "the flagged");
    expected.erase(std::unique(expected.begin(), expected.end()), expected.end());
    expect_items<std::int64_t>(distinct, {std::ssize(expected)}, "the distinct");
    expect_same(std::span(data.read<float>().data(), expected.size()), expected, "the items");
  }

  const Buffer odd = device.upload(std::vector<float>{-0.F, 0.F, NAN, NAN, 1, 1});
  unique.run({.in = odd, .out = odd});
  expect_items<float>(odd, {-0.F, NAN, NAN, 1, 1, 1}, "zeros are equal, and NaNs are not");
}

/// The CPU reads the items of a tile one by one if it takes at most one in 32.
void select_by_flags(Context& context) {
  const Device& device = context.device;
  const auto plan = device.plan(Select{
      .type = u32, .params = {{"keep", Type::pointer_to_const(u8)}}, .predicate = "keep[i]"});
  const auto tile = static_cast<std::size_t>(plan.binary().items_per_thread());
  const Buffer selected = device.allocate(i64, 1);
  for (const std::size_t count : {1UL, 31UL, 64UL, 65UL, 2 * tile + 33}) {
    for (const std::size_t one_in : {1UL, 2UL, 31UL, 32UL, 1000UL}) {
      const auto items = generate<std::uint32_t>(count, scrambled);
      // In the second tile, the taken items are all adjacent.
      const auto keep = generate<std::uint8_t>(count, [&](std::size_t i) {
        return (i / tile == 1 ? i % tile < tile / one_in : context.random() % one_in == 0) ? 2 : 0;
      });
      const Buffer data = device.upload(items);
      plan.run(
          {.in = data, .out = data, .selected = selected, .with = {{"keep", device.upload(keep)}}});
      std::vector<std::uint32_t> expected = items;
      std::size_t size = 0;
      for (std::size_t i = 0; i < count; ++i) {
        if (keep[i] != 0) expected[size++] = items[i];
      }
      const std::string what = fmt::format("one in {} of {}", one_in, count);
      expect_items<std::int64_t>(selected, {static_cast<std::int64_t>(size)}, what);
      expect_items(data, expected, what);
    }
  }
}

/// No input but `i`, and a count on the device that ends within a tile.
void partition_of_indices(Context& context) {
  constexpr std::int64_t count = 20011;
  const Device& device = context.device;
  const Buffer out = device.upload(std::vector<std::int64_t>(2 * count));
  const Buffer size = device.upload(std::vector{count});
  device
      .plan(Partition{.type = i64,
                      .inputs = no_inputs,
                      .load = "n - i",
                      .store = "out[i] += v",
                      .predicate = "i % 5 == 0"})
      .run({.out = out, .count = size});
  auto expected = generate<std::int64_t>(count, [](std::size_t i) { return count - i; });
  std::ranges::stable_partition(expected, [](std::int64_t v) { return (count - v) % 5 == 0; });
  expected.resize(2 * count);
  expect_items(out, expected, "each result is stored once");
}

void selection_refusals(Context& context) {
  const Device& device = context.device;
  const Buffer a = device.allocate(u32, 8);
  const Buffer b = device.allocate(u32, 8);
  const Buffer c = device.allocate(u32, 8);
  const Buffer one = device.allocate(i64, 1);
  const auto select = device.plan(Select{.type = u32, .predicate = "(v & 255) < 100"});
  expect_refusal([&] { select.run({.in = a, .out = b.view().slice(0, 7)}); }, "'out' is too short");
  expect_refusal([&] { select.run({.in = a.view().slice(0, 7), .out = a.view().slice(1, 7)}); },
                 "overlap partly");
  expect_refusal([&] { select.run({.in = a, .out = b, .selected = one, .count = one}); },
                 "'count' and 'selected' overlap");
  const auto partition = device.plan(
      Partition{.type = u32, .predicate = "(v & 255) < 100", .predicate2 = "(v & 255) % 2 == 0"});
  expect_refusal([&] { partition.run({.in = a, .out = a}); }, "'in' and 'out' overlap");
  expect_refusal([&] { partition.run({.in = a, .out = b, .selected = one}); },
                 "'selected' is too short");
  expect_refusal([&] { partition.run({.in = a, .out = b, .rejected = c}); }, "or neither");
  const auto unique = device.plan(Unique{.type = u32, .load = "in / 2"});
  expect_refusal([&] { unique.run({.in = a, .out = a}); }, "in place only without 'load'");
}

/// The CPU has one tile shape for a type, so these would only repeat themselves there.
void add_selection_shapes(Cases& cases) {
  const detail::Spec spec =
      detail::parse_request(R"({"primitive":"select","type":"u32","predicate":"v"})",
                            detail::primitives)
          .primitive();
  std::set<std::pair<int, int>> shapes{{1, 5}, {1000, 1}};
  for (const detail::TuningRow& row : spec.primitive->tables[0]) {
    const bool nvidia = row.family == Target::Family::cuda;
    const Target target(fmt::format(fmt::runtime(nvidia ? "sm_{}" : "gfx{}00"), row.generation));
    const detail::Tuning tuning = spec.primitive->tune(spec, target);
    shapes.emplace(tuning.threads, tuning.items);
  }
  for (const auto& [threads, items] : shapes) {
    const Specimen specimen{.type = u32, .block_size = threads, .items_per_thread = items};
    cases.push_back({fmt::format("select: tiles of {}x{}", threads, items),
                     [=](Context& context) { check_select(context, specimen); }});
  }
  const Specimen bytes{.type = u8, .block_size = 33, .items_per_thread = 48};
  cases.push_back({"select: unique u8", [=](Context& context) { check_unique(context, bytes); }});
  const Specimen small{.type = u64, .block_size = 48, .items_per_thread = 2};
  cases.push_back({"select: many tiles", [=](Context& context) {
                     check_unique(context, small, 10007);
                     check_partition(context, small, true, 10007);
                   }});
}

}  // namespace

void add_selection(Cases& cases, const Target& target) {
  const Specimen odd{Type::structure("Bytes", {{"at", u8, 3}}), "{0}.at[0]"};
  const Specimen page{Type::structure("Page", {{"at", u32, 256}}), "{0}.at[0] & 255", 4};
  cases.insert(
      cases.end(),
      {{"select: u32", [](Context& context) { check_select(context, {u32}); }},
       {"select: unique 3 bytes", [=](Context& context) { check_unique(context, odd); }},
       {"select: three-way u32", [](Context& context) { check_partition(context, {u32}, true); }},
       {"select: partition 1 KiB",
        [=](Context& context) { check_partition(context, page, false); }},
       {"select: pipeline", selection_pipeline},
       {"select: partition of indices", partition_of_indices},
       {"select: refusals", selection_refusals}});
  if (target.family() != Target::Family::cpu) return add_selection_shapes(cases);
  cases.push_back({"select: by flags, in place", select_by_flags});
  // The CPU has a shuffle for items of each of 1, 2, 4 and 8 bytes, and a loop for any others.
  cases.push_back({"select: items of each width", [=](Context& context) {
                     check_unique(context, {u8});
                     check_partition(context, {u16}, false);
                     check_select(context, {u64});
                     check_partition(context, odd, true);
                   }});
}

}  // namespace primjit::conformance
