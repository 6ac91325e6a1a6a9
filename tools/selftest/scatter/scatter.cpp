// scatter_reduce and the weighted histogram, against plain loops.
#include <algorithm>

#include "tools/selftest/arrays.hpp"
#include "tools/selftest/numbers.hpp"

namespace primjit::conformance {
namespace {

/// Half of the rows go to one place, which so has nodes of several levels.
std::vector<std::int32_t> skewed_index(Random& random, std::size_t rows, std::size_t places) {
  return generate<std::int32_t>(
      rows, [&](std::size_t) { return random() % 2 == 0 ? places / 2 : random() % places; });
}

void scatter_in_order(Context& context) {
  const Device& device = context.device;
  const auto plan =
      device.plan(ScatterReduce{.type = type_of<Affine>(), .op = affine_op, .index_type = i32});
  const auto affines = [&](std::size_t count) {
    return generate<Affine>(count, [&](std::size_t) {
      return Affine{static_cast<std::uint32_t>(context.random()) | 1U,
                    static_cast<std::uint32_t>(context.random())};
    });
  };
  for (const auto& [rows, width, places] :
       std::to_array<std::array<std::size_t, 3>>({{0, 1, 3},
                                                  {1, 1, 1},
                                                  {700, 1, 70'000},
                                                  {20'001, 1, 256},
                                                  {20'001, 1, 40'000},
                                                  {9000, 1, 1},
                                                  {1100, 7, 30},
                                                  {90, 300, 40}})) {
    const std::vector<Affine> items = affines(rows * width);
    const std::vector<std::int32_t> index = skewed_index(context.random, rows, places);
    const Guarded in = guarded_copy(device, items, 1);
    const Guarded where = guarded_copy(device, index, 1);
    const Guarded scratch(device, u8, plan.scratch_bytes({items.size(), places * width, rows}), 1);
    for (const bool afresh : {false, true}) {
      std::vector<Affine> expected = affines(places * width);
      const Guarded out = guarded_copy(device, expected, 1);
      constexpr Affine init{3, 5};
      plan.run({.in = in.view(),
                .index = where.view(),
                .out = out.view(),
                .init = afresh ? Argument(init) : Argument(),
                .scratch = {scratch.view().data(), scratch.view().count()}});
      if (afresh) std::ranges::fill(expected, init);
      for (std::size_t i = 0; i < items.size(); ++i) {
        Affine& total = expected[static_cast<std::size_t>(index[i / width]) * width + i % width];
        total = {total.m * items[i].m, total.c * items[i].m + items[i].c};
      }
      expect_start(out, expected, fmt::format("{} rows of {} into {}", rows, width, places));
      scratch.read();
    }
  }
}

void scatter_halves(Context& context) {
  const Device& device = context.device;
  const auto plan = device.plan(ScatterReduce{.type = bf16, .load = "in * (pj_position + 1)"});
  // In its own precision, a sum of ones would stop at 256.
  const Guarded in = guarded(device, bf16, Numbers(2050, 1));
  std::vector<std::int64_t> index(1025, 2);
  index.back() = 0;
  const Buffer where = device.upload(index);
  const Guarded out = guarded(device, bf16, {1, 2, -0.0L, 4, 1024, 0});
  plan.run({.in = in.view(), .index = where, .out = out.view()});
  expect(out.read() == pack(bf16, {2, 4, -0.0L, 4, 2048, 2048}),
         "sums in f32, after what was there");

  const Buffer count = device.upload(std::vector<std::int64_t>{7});
  plan.run({.in = in.view(),
            .index = where,
            .out = out.view(),
            .places = 3,
            .width = 2,
            .count = count});
  expect(out.read() == pack(bf16, {0, 0, 0, 0, 3, 6}),
         "the whole rows within a count on the device");

  for (const std::int64_t stray : {std::int64_t{-1}, std::int64_t{3}, std::int64_t{1} << 32}) {
    const Buffer bad = device.upload(std::vector<std::int64_t>{1, stray});
    const auto run = [&] {
      plan.run({.in = in.view().slice(0, 4), .index = bad, .out = out.view(), .places = 3});
    };
    if (expect_refusal_on_host(device, run, fmt::format("index[1] is {}", stray)))
      expect(out.read() == pack(bf16, {0, 0, 1, 2, 0, 0}), "a row without a place left out");
  }
  expect_refusal(
      [&] { plan.run({.in = in.view().slice(0, 2049), .index = where, .out = out.view()}); },
      "there are 2049 items, and 'index' has 1025");
  expect_refusal(
      [&] { plan.run({.in = in.view(), .index = where, .out = out.view().slice(0, 5)}); },
      "do not divide into rows of 2");
}

/// On the CPU, the kernel checks the index if the places are few, and otherwise the host does.
void scatter_strays(Context& context) {
  const Device& device = context.device;
  const auto plan =
      device.plan(ScatterReduce{.type = type_of<Affine>(), .op = affine_op, .index_type = i32});
  constexpr std::size_t rows = 100;
  const Buffer in = device.upload(std::vector(rows, Affine{3, 5}));
  for (const std::int32_t places : {7, 5000}) {
    const std::vector before(static_cast<std::size_t>(places), Affine{1, 2});
    for (const std::size_t at : {0UL, 31UL, 32UL, 95UL, rows - 1}) {
      std::vector index(rows, places - 1);
      index[at] = at % 2 == 0 ? -1 : places;
      const Buffer where = device.upload(index);
      const Guarded out = guarded_copy(device, before);
      const auto run = [&] {
        plan.run({.in = in, .index = where, .out = out.view(), .init = Affine{1, 0}});
      };
      if (!expect_refusal_on_host(device, run, fmt::format("index[{}] is {}", at, index[at])))
        expect_start(out, before, "a refused run writes nothing");
    }
  }
}

void histogram_with_weights(Context& context) {
  const Device& device = context.device;
  const auto plan = device.plan(Histogram{.type = i32, .channels = 2, .weight_type = f64});
  for (const auto& [count, bins] :
       std::to_array<std::array<std::size_t, 2>>({{0, 3}, {500, 40'000}, {34'000, 5}})) {
    const auto samples = generate<std::int32_t>(
        count, [&](std::size_t) { return context.random() % (bins + 2) - 1; });
    const Buffer in = device.upload(samples);
    const Guarded scratch(device, u8, plan.scratch_bytes({count, 2 * bins}), 1);
    const auto weigh = [&, size = bins](const std::vector<double>& weights) {
      const Guarded out(device, f64, 2 * size, 1);
      plan.run({.in = in,
                .out = out.view(),
                .bins = size,
                .lower = 0,
                .upper = size,
                .scratch = {scratch.view().data(), scratch.view().count()},
                .weights = device.upload(weights)});
      scratch.read();
      return items_in<double>(out);
    };
    // Eighths add up exactly in any order.
    const auto exact = generate<double>(
        count, [&](std::size_t) { return static_cast<double>(context.random() % 999) / 8 - 50; });
    std::vector<double> expected(2 * bins);
    for (std::size_t i = 0; i < count; ++i) {
      if (const auto bin = static_cast<std::size_t>(samples[i]); bin < bins)
        expected[i % 2 * bins + bin] += exact[i];
    }
    expect_same(weigh(exact), expected, "sums of weights");
    const auto rounding = generate<double>(count, [](std::size_t i) { return 1.0 / scrambled(i); });
    expect_same(weigh(rounding), weigh(rounding), "the same bits in each run");
  }
}

}  // namespace

void add_scatters(Cases& cases) {
  cases.push_back({"scatter: an operator that does not commute", scatter_in_order});
  cases.push_back({"scatter: rows of bf16, counts and stray indices", scatter_halves});
  cases.push_back({"scatter: a stray index at any row", scatter_strays});
  cases.push_back({"scatter: a histogram with weights", histogram_with_weights});
}

}  // namespace primjit::conformance
