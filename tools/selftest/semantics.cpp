// What the operators, `init`, `count` and `determinism` mean, on values worked out by hand.
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "tools/selftest/harness.hpp"

namespace primjit::conformance {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using Ints = std::vector<int32_t>;

void order_is_kept(Context& context) {
  const std::vector<Affine> digits{{10, 1}, {10, 2}, {10, 3}};
  const Type type = type_of<Affine>();
  const auto check = [](const std::vector<Affine>& actual, const std::vector<Affine>& expected) {
    expect_same(actual, expected, "digits");
  };
  check(fold(context, Scan{.type = type, .op = affine_op}, digits),
        {{10, 1}, {100, 12}, {1000, 123}});
  check(fold(context, Scan{.type = type, .op = affine_op, .reverse = true}, digits),
        {{1000, 321}, {100, 32}, {10, 3}});
  check(fold(context, Scan{.type = type, .op = affine_op, .exclusive = true}, digits, Affine{1, 9}),
        {{1, 9}, {10, 91}, {100, 912}});
  check(fold(context, Reduce{.type = type, .op = affine_op}, digits), {{1000, 123}});
  check(fold(context, Reduce{.type = type, .op = affine_op}, digits, Affine{1, 9}), {{1000, 9123}});
}

void accumulator_is_wider(Context& context) {
  const auto plan = context.device.plan(Reduce{.type = u64, .inputs = {{"in", u8}}});
  const Buffer out = context.device.allocate(u64, 1);
  for (const uint64_t count : {300U, 100000U}) {
    plan.run({.in = context.device.upload(std::vector<std::uint8_t>(count, 200)), .out = out});
    expect_items<uint64_t>(out, {count * 200}, "a sum of u8 as u64");
  }
}

template <class T>
void special_floats(Context& context) {
  constexpr T inf = std::numeric_limits<T>::infinity();
  const Reduce min{.type = type_of<T>(), .op = "min"};
  const Reduce max{.type = type_of<T>(), .op = "max"};
  expect(fold(context, min, std::vector<T>(50001, inf))[0] == inf, "min of +inf is +inf");
  expect(fold(context, max, std::vector<T>(50001, -inf))[0] == -inf, "max of -inf is -inf");
  expect(std::signbit(fold(context, Reduce{.type = type_of<T>()}, std::vector<T>(50001, -T{0}))[0]),
         "a sum of -0 is -0");

  for (const std::size_t odd_one : {0U, 1U, 4097U, 50000U}) {
    const auto with = [&](T usual, T other) {
      std::vector<T> items(50001, usual);
      items[odd_one] = other;
      return items;
    };
    const T nan = std::numeric_limits<T>::quiet_NaN();
    expect(std::isnan(fold(context, min, with(-inf, nan))[0]), "min propagates NaN");
    expect(std::isnan(fold(context, max, with(inf, -nan))[0]), "max propagates NaN");
    expect(std::signbit(fold(context, min, with(0, -T{0}))[0]), "min puts -0 below +0");
    expect(!std::signbit(fold(context, max, with(-T{0}, 0))[0]), "max puts +0 above -0");
    const std::vector<T> peaks =
        fold(context, Scan{.type = type_of<T>(), .op = "max"}, with(1, nan));
    for (std::size_t i = 0; i < peaks.size(); ++i) {
      expect(i < odd_one ? peaks[i] == 1 : std::isnan(peaks[i]), "a scan is NaN from the NaN on");
    }
  }
}

void empty_inputs(Context& context) {
  using Limits = std::numeric_limits<int32_t>;
  for (const auto& [op, identity] : {std::pair{"sum", 0},
                                     {"prod", 1},
                                     {"min", Limits::max()},
                                     {"max", Limits::min()},
                                     {"and", -1},
                                     {"or", 0},
                                     {"xor", 0}}) {
    expect(fold(context, Reduce{.type = i32, .op = op}, Ints{})[0] == identity,
           fmt::format("the identity of {}", op));
    expect(fold(context, Reduce{.type = i32, .op = op}, Ints{}, 42)[0] == 42, "init");
  }
  expect(fold(context, Reduce{.type = f32, .op = "min"}, std::vector<float>{})[0] == INFINITY,
         "min of nothing is +inf");
  expect_same(fold(context, Scan{.type = i32, .op = "min", .exclusive = true}, Ints{5, 7, 3}),
              Ints{Limits::max(), 5, 5}, "an exclusive scan starts at the identity");

  const Reduce custom{.type = i32, .op = "a + b"};
  expect(fold(context, custom, Ints{}, 7)[0] == 7, "init");
  expect_refusal([&] { fold(context, custom, Ints{}); }, "needs 'init'");
  expect_refusal(
      [&] { fold(context, Scan{.type = i32, .op = "a + b", .exclusive = true}, Ints{1}); },
      "needs 'init'");
}

/// Items are spans of indices, and the operator counts every pair that does not adjoin.
void no_padding(Context& context) {
  const Type span = Type::structure("Span", {{"begin", i32}, {"end", i32}});
  const auto check = [&](auto request) {
    request.type = span;
    request.op =
        "if (a.end != b.begin || a.begin >= a.end || b.begin >= b.end || b.end > n)\n"
        "  atomicAdd(strays, 1);\nreturn {a.begin, b.end};";
    request.inputs = no_inputs;
    request.params = {{"strays", "i32*"}};
    request.load = "Span{i32(i), i32(i + 1)}";
    const auto plan = context.device.plan(request);
    for (const std::size_t count : {1U, 2U, 33U, 65U, 1000U, 40009U}) {
      const Buffer strays = context.device.upload(Ints{0});
      plan.run({.out = context.device.allocate(span, count),
                .count = count,
                .with = {{"strays", strays}}});
      expect_items<int32_t>(strays, {0}, fmt::format("stray operands with {} items", count));
    }
  };
  check(Reduce{});
  check(Reduce{.block_size = 48, .items_per_thread = 1});
  check(Scan{});
  check(Scan{.block_size = 48, .items_per_thread = 1, .determinism = Determinism::none});
}

void values_on_the_device(Context& context) {
  const Device& device = context.device;
  constexpr int64_t size = 50000;
  const Buffer ones = device.upload(Ints(size, 1));
  const Buffer init = device.upload(Ints{100});
  const Buffer scale = device.upload(Ints{3});
  const std::vector<Variable> params{{"scale", i32}};
  const auto reduce = device.plan(Reduce{.type = i32, .params = params, .load = "in * scale"});
  const auto ordered =
      device.plan(Reduce{.type = i32, .op = "a + b", .params = params, .load = "in * scale"});
  const auto scan =
      device.plan(Scan{.type = i32, .params = params, .load = "in * scale", .reverse = true});
  const auto transform = device.plan(Transform{.type = i32, .params = params, .load = "n * scale"});

  for (const int64_t given : {int64_t{-5}, int64_t{0}, int64_t{1}, int64_t{20011}, size + 77}) {
    const Buffer count = device.upload(std::vector{given});
    const auto n = static_cast<std::size_t>(std::clamp<int64_t>(given, 0, size));
    const auto check = [&](const auto& plan, Argument first, std::size_t written, auto expected) {
      const Buffer out = device.upload(Ints(size, -1));
      plan.run({.in = ones, .out = out, .init = first, .count = count, .with = {{"scale", scale}}});
      expect_items(
          out,
          generate<int32_t>(
              size, [&](std::size_t i) { return i < written ? expected(i) : ~std::size_t{0}; }),
          fmt::format("a count of {}", given));
    };
    check(reduce, {}, 1, [&](std::size_t) { return 3 * n; });
    check(ordered, init, 1, [&](std::size_t) { return 100 + 3 * n; });
    check(scan, init, n, [&](std::size_t i) { return 100 + 3 * (n - i); });
    check(transform, {}, n, [&](std::size_t) { return 3 * n; });
  }
}

/// Rounding makes every change of brackets visible.
template <class T, class R>
void same_bits(Context& context, const R& request, const std::vector<T>& items, T exact,
               double tolerance) {
  const auto plan = context.device.plan(request);
  const std::size_t results = std::is_same_v<R, Reduce> ? 1 : items.size();
  std::vector<T> first;
  for (const std::size_t offset : {0U, 0U, 1U, 2U, 3U}) {
    Buffer in = context.device.allocate<T>(items.size() + offset);
    in.write(items, offset);
    const Buffer out = context.device.allocate<T>(results);
    plan.run({.in = in.view().slice(offset, items.size()), .out = out});
    if (first.empty()) first = out.read<T>();
    expect_items(out, first, "the bits of the first run");
  }
  expect(std::abs(first.back() - exact) < tolerance, "a total close to the exact one");
}

void run_to_run(Context& context) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  double sum = 0;
  const auto floats = generate<float>(300007, [&](std::size_t) {
    const float item = uniform(context.random);
    sum += item;
    return item;
  });
  const auto total = static_cast<float>(sum);
  same_bits(context, Reduce{.type = f32}, floats, total, 0.02);
  same_bits(context, Reduce{.type = f32, .op = "a + b"}, floats, total, 0.02);
  same_bits(context, Scan{.type = f32}, floats, total, 0.02);
  same_bits(context, Scan{.type = f32, .op = "a + b", .block_size = 64, .items_per_thread = 4},
            floats, total, 0.02);

  // A product of complex numbers has multiplications that a compiler would like to fuse.
  using Complex = std::complex<float>;
  const auto turns =
      generate<Complex>(floats.size(), [&](std::size_t i) { return std::polar(1.0F, floats[i]); });
  same_bits(context, Scan{.type = c64, .op = "prod", .block_size = 64}, turns,
            std::polar(1.0F, total), 0.02);
}

}  // namespace

void add_semantics(Cases& cases) {
  cases.insert(cases.end(),
               {{"meaning: operands keep their order", order_is_kept},
                {"meaning: a wider accumulator", accumulator_is_wider},
                {"meaning: f32 infinities, NaN and zeros", special_floats<float>},
                {"meaning: f64 infinities, NaN and zeros", special_floats<double>},
                {"meaning: empty inputs", empty_inputs},
                {"meaning: an operator sees no padding", no_padding},
                {"meaning: count, init and params on the device", values_on_the_device},
                {"meaning: the same bits in every run", run_to_run}});
}

}  // namespace primjit::conformance
