// adjacent_difference, against std::adjacent_difference, for_each, and transform at every
// alignment.
#include <algorithm>
#include <numeric>

#include "tools/selftest/arrays.hpp"

namespace primjit::conformance {
namespace itemwise {
namespace {

template <class T, class Op>
std::vector<T> differences(std::vector<T> items, const T* init, bool reverse, Op op) {
  if (reverse) std::ranges::reverse(items);
  if (init) items.insert(items.begin(), *init);
  std::adjacent_difference(items.begin(), items.end(), items.begin(), op);
  if (init) items.erase(items.begin());
  if (reverse) std::ranges::reverse(items);
  return items;
}

template <class T, class Op>
void check_differences(Context& context, const AdjacentDifference& request, Op op) {
  const Device& device = context.device;
  const auto plan = device.plan(request);
  const auto any = [&](std::size_t /*k*/) {
    std::array<std::uint8_t, sizeof(T)> bytes;
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(context.random());
    return std::bit_cast<T>(bytes);
  };
  const std::size_t tile = tile_items(plan);
  for (const std::size_t count : {std::size_t{0}, std::size_t{1}, tile - 1, tile, tile + 1,
                                  std::max<std::size_t>(3 * tile + 6, 26'000)}) {
    for (const bool in_place : {false, true}) {
      const auto coin = [&] { return context.random() % 2 == 0; };
      const std::size_t spare = coin() ? tile + 2 : 0;
      const std::vector<T> items = generate<T>(count + spare, any);
      const T first = any(0);
      const T* const init = coin() ? &first : nullptr;
      const Guarded in = guarded_copy(device, items, coin() && coin());
      const Guarded other = guarded_copy(device, items);
      const Guarded& out = in_place ? in : other;
      const Buffer on_device = device.upload(std::vector{count});
      const GuardedScratch scratch(device, plan, items.size());
      plan.run({.in = in.view(),
                .out = out.view(),
                .init = init ? Argument(*init) : Argument(),
                .count = spare != 0 ? Argument(on_device) : Argument(),
                .scratch = scratch.scratch()});

      const auto end = items.begin() + static_cast<std::ptrdiff_t>(count);
      std::vector<T> expected = differences<T>({items.begin(), end}, init, request.reverse, op);
      expected.insert(expected.end(), end, items.end());
      expect_start(out, expected, fmt::format("{} items, in place: {}", count, in_place));
      scratch.read();
    }
  }
}

void default_differences(Context& context) {
  check_differences<std::int32_t>(context, {.type = i32}, [](std::int64_t a, std::int64_t b) {
    return static_cast<std::int32_t>(a - b);
  });
  check_differences<std::uint8_t>(context, {.type = u8, .block_size = 33, .reverse = true},
                                  std::minus<std::uint8_t>());
}

void struct_differences(Context& context) {
  const AdjacentDifference request{
      .type = type_of<Affine>(), .op = affine_op, .block_size = 3, .items_per_thread = 2};
  check_differences<Affine>(context, request,
                            [](Affine a, Affine b) { return Affine{a.m * b.m, a.c * b.m + b.c}; });
}

void difference_expressions(Context& context) {
  const Device& device = context.device;
  const auto plan = device.plan(AdjacentDifference{.type = Type("int2"),
                                                   .inputs = {{"x", i32}},
                                                   .outputs = {{"y", i32}},
                                                   .load = "int2{x, int(i)}",
                                                   .store = "y[i] = v.x * v.y + x;",
                                                   .reverse = true});
  const auto items =
      generate<std::int32_t>(20'001, [&](std::size_t /*k*/) { return context.random() % 1000; });
  const Guarded both = guarded_copy(device, items);
  plan.run({.with = {{"x", both.view()}, {"y", both.view()}}});
  // The indices differ by -1, which leaves the next item.
  std::vector<std::int32_t> expected(items.begin() + 1, items.end());
  expected.push_back(items.back() * 20'001);
  expect_start(both, expected, "the items shifted in place");
  expect_refusal(
      [&] { plan.run({.with = {{"x", both.view().slice(0, 9)}, {"y", both.view().slice(1, 9)}}}); },
      "overlap");
}

/// Two inputs and the output each start at their own offset. The last run is in place.
template <class A, class B>
void check_alignments(Context& context, int block_size) {
  const Device& device = context.device;
  const auto plan = device.plan(Transform{.type = type_of<A>(),
                                          .block_size = block_size,
                                          .inputs = {{"a", type_of<A>()}, {"b", type_of<B>()}},
                                          .load = "a + 3 * b + i"});
  const std::size_t tile = std::min<std::size_t>(tile_items(plan), 8192);
  const auto any = [&](std::size_t /*k*/) { return context.random(); };
  for (std::size_t offset = 0; offset <= 16; ++offset) {
    // On either side of the sizes from which there are one and two tiles.
    const std::size_t count = offset % 3 * tile + context.random() % 300;
    const auto a = generate<A>(count, any);
    const auto b = generate<B>(count, any);
    const Guarded first = guarded_copy(device, a, offset == 16 ? 3 : offset);
    const Guarded second = guarded_copy(device, b, context.random() % 16);
    const Guarded apart = guarded_copy(device, a, offset % 2 * (context.random() % 16));
    const Guarded& out = offset == 16 ? first : apart;
    plan.run({.out = out.view(), .with = {{"a", first.view()}, {"b", second.view()}}});
    expect_start(out, generate<A>(count, [&](std::size_t i) { return a[i] + 3U * b[i] + i; }),
                 fmt::format("{} items from offset {}", count, offset));
  }
}

void transform_alignments(Context& context) {
  check_alignments<std::uint8_t, std::uint8_t>(context, 0);
  check_alignments<std::uint16_t, std::uint8_t>(context, 33);
  check_alignments<std::uint32_t, std::uint8_t>(context, 0);
  check_alignments<std::uint64_t, std::uint16_t>(context, 70);
}

/// Items of 8 bytes that start at an odd multiple of 4, which no choice of tiles can align.
void transform_split_words(Context& context) {
  const auto plan = context.device.plan(
      Transform{.type = type_of<Affine>(), .block_size = 32, .load = "{in.c, in.m}"});
  const std::size_t count = 2 * tile_items(plan) + 99;
  auto words =
      generate<std::uint32_t>(2 * count, [&](std::size_t /*k*/) { return context.random(); });
  const Guarded both = guarded_copy(context.device, words, 1);
  const View items(static_cast<Affine*>(both.view().data()), count);
  plan.run({.in = items, .out = items});
  for (std::size_t k = 0; k < count; ++k) std::swap(words[2 * k], words[2 * k + 1]);
  expect_start(both, words, "the halves of each item swapped");
}

void for_each_item(Context& context) {
  const Device& device = context.device;
  const auto plan = device.plan(ForEach{.inputs = {{"place", u32}, {"weight", u8}},
                                        .params = {{"sums", Type::pointer_to(u64)}},
                                        .store = "atomicAdd(sums + place, weight + i + n);"});
  const std::size_t tile = tile_items(plan);
  for (const std::size_t count : {std::size_t{0}, std::size_t{1}, tile - 1, tile, 3 * tile + 5}) {
    const auto places = generate<std::uint32_t>(
        count + 3, [&](std::size_t /*k*/) { return context.random() % 100; });
    const auto weights =
        generate<std::uint8_t>(count + 3, [&](std::size_t /*k*/) { return context.random(); });
    std::vector<std::uint64_t> expected(100);
    const Guarded sums = guarded_copy(device, expected);
    for (std::size_t i = 0; i < count; ++i) expected[places[i]] += weights[i] + i + count;
    const Buffer place = device.upload(places);
    const Buffer weight = device.upload(weights);
    const Buffer on_device = device.upload(std::vector{count});
    plan.run({.count = on_device,
              .with = {{"place", place}, {"weight", weight}, {"sums", sums.view()}}});
    expect_start(sums, expected, fmt::format("a statement for each of {}", count));
  }
}

void for_each_index(Context& context) {
  const auto plan = context.device.plan(ForEach{.type = i32,
                                                .block_size = 3,
                                                .items_per_thread = 2,
                                                .inputs = no_inputs,
                                                .store = "out[i] += i;"});
  // On a simulator, more tiles than a grid has blocks.
  const Guarded out = guarded_copy(context.device, std::vector<std::int32_t>(30'001, 5));
  plan.run({.out = out.view(), .count = 30'001});
  expect_start(out, generate<std::int32_t>(30'001, [](std::size_t i) { return i + 5; }),
               "each index once");
}

}  // namespace
}  // namespace itemwise

void add_itemwise(Cases& cases) {
  cases.push_back(
      {"adjacent_difference: integers, in both directions", itemwise::default_differences});
  cases.push_back({"adjacent_difference: structs in tiny tiles", itemwise::struct_differences});
  cases.push_back(
      {"adjacent_difference: expressions on vectors", itemwise::difference_expressions});
  cases.push_back({"transform: each array at its own alignment", itemwise::transform_alignments});
  cases.push_back({"transform: items that cannot be aligned", itemwise::transform_split_words});
  cases.push_back({"for_each: several inputs and no output", itemwise::for_each_item});
  cases.push_back({"for_each: no input", itemwise::for_each_index});
}

}  // namespace primjit::conformance
