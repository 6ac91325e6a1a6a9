// The math functions on `cpu`: their accuracy against `long double`, and that an item's bits are
// the same wherever it is computed.
//
// `PRIMJIT_MATH_INPUTS=10000000` tries so many operands for each function.
#include <fmt/core.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>

#include "runtime/engine/engine.hpp"
#include "runtime/types/targets.hpp"
#include "runtime/types/vector_math.hpp"
#include "tests/common/testing.hpp"

namespace primjit::testing {
namespace host_math {
namespace {

struct Function {
  std::string name;
  std::string call;
  long double (*exact)(long double x, long double y);
};

#define OPERANDS_1 x
#define OPERANDS_2 x, y
#define ROW(name, operands, type)                                 \
  Function{#name, (operands) == 1 ? #name "(x)" : #name "(x, y)", \
           [](long double x, [[maybe_unused]] long double y) {    \
             return std::name(OPERANDS_##operands);               \
           }},
const std::vector<Function> functions{PRIMJIT_VECTOR_MATH(ROW)};
#undef ROW
#undef OPERANDS_2
#undef OPERANDS_1

template <class T>
Type item_type() {
  return sizeof(T) == 4 ? f32 : f64;
}

bool has_vector_math() { return detail::math_vector_bytes(detail::host_target_name()) != 0; }

std::string code_of(const Binary& binary) {
  return {reinterpret_cast<const char*>(binary.code().data()), binary.code().size()};
}

template <class T>
struct Operands {
  std::vector<T> x, y;
};

/// Every pair of special values, and random ones of several kinds. Each kind first fills whole
/// registers, and the order is the same in every run.
template <class T>
Operands<T> operands_for(std::string_view function) {
  using Limits = std::numeric_limits<T>;
  const T last_odd = std::ldexp(T{1}, Limits::digits) - 1;
  std::vector<T> special{0, 0.5, 1, 1.5, 2, 3, 4, 5, 10, last_odd, last_odd + 1, 0x1p30};
  special.insert(special.end(),
                 {Limits::denorm_min(), 3 * Limits::denorm_min(), Limits::min(), Limits::max(),
                  1 - Limits::epsilon() / 2, 1 + Limits::epsilon(), std::log(Limits::max()),
                  std::log(Limits::max()) + T{0.5}, std::log(Limits::denorm_min()),
                  std::sqrt(Limits::max()), Limits::infinity(), Limits::quiet_NaN()});
  for (const T value : std::vector(special)) special.push_back(-value);
  Operands<T> operands;
  for (const T x : special) {
    for (const T y : special) operands.x.push_back(x), operands.y.push_back(y);
  }

  std::mt19937_64 random(1);
  const auto draw = [&](std::uint64_t kind) {
    const long double unit = std::uniform_real_distribution(-1.0, 1.0)(random);
    const std::uint64_t bits = random();
    const int some = static_cast<int>(random() % 60);
    T any;
    std::memcpy(&any, &bits, sizeof(T));
    const long double kinds[]{
        any,
        unit,
        4 * unit,
        40 * unit,
        std::log(Limits::denorm_min()) * 1.05L * unit,
        std::ldexp(unit, 5 - some),
        1 + std::ldexp(unit, -some / 2),
        static_cast<long double>(bits >> (30 + some / 2)) * std::numbers::pi_v<long double> / 2};
    return static_cast<T>(kinds[kind % std::size(kinds)]);
  };
  const std::string wanted(detail::environment("PRIMJIT_MATH_INPUTS"));
  for (std::size_t k = 0, count = wanted.empty() ? 20000 : std::stoul(wanted); k < count; ++k) {
    const T x = draw(k / 100);
    T y = draw(random());
    // These powers range from underflow to overflow.
    if (function == "pow" && k % 3 != 0) y = draw(4) / std::log(std::abs(x));
    operands.x.push_back(x);
    operands.y.push_back(function == "pow" && x < 0 && k % 3 != 0 ? std::rint(y) : y);
  }
  return operands;
}

template <class T>
bool same_bits(T a, T b) {
  return std::memcmp(&a, &b, sizeof(T)) == 0;
}

/// Whether it is the correctly rounded result or a neighbour of that, with the right sign.
template <class T>
bool is_within_an_ulp(T result, long double exact) {
  const T rounded = static_cast<T>(exact);
  if (std::isnan(rounded) || std::isnan(result)) return std::isnan(rounded) && std::isnan(result);
  if (std::signbit(result) != std::signbit(rounded)) return false;
  if (std::isinf(rounded) || std::isinf(result) || exact == 0) return result == rounded;
  return std::nextafter(result, rounded) == rounded;
}

template <class T>
Plan<Transform> plan_for(const Device& device, const std::string& load) {
  const Type type = item_type<T>();
  return device.plan(Transform{.type = type, .inputs = {{"x", type}, {"y", type}}, .load = load});
}

template <class T>
void run(const Plan<Transform>& plan, std::span<const T> x, std::span<const T> y,
         std::span<T> out) {
  plan.run({.out = out, .with = {{"x", x}, {"y", y}}});
}

template <class T>
std::vector<T> results_of(const Plan<Transform>& plan, const Operands<T>& operands) {
  std::vector<T> out(operands.x.size());
  run<T>(plan, operands.x, operands.y, out);
  return out;
}

template <class T>
void check_same(const std::vector<T>& results, const std::vector<T>& expected) {
  REQUIRE(results.size() == expected.size());
  const auto [ours, theirs] = std::ranges::mismatch(results, expected, same_bits<T>);
  if (ours != results.end())
    FAIL_CHECK(fmt::format("item {} is {:a}, not {:a}", ours - results.begin(), *ours, *theirs));
}

template <class T>
void check_function(const Device& cpu, const Function& function) {
  INFO(function.name, " of ", item_type<T>().name());
  const Operands<T> operands = operands_for<T>(function.name);
  const Plan<Transform> plan = plan_for<T>(cpu, function.call);
  const std::vector<T> results = results_of(plan, operands);
  const std::size_t count = results.size();
  for (std::size_t k = 0; k < count; ++k) {
    const long double exact = function.exact(operands.x[k], operands.y[k]);
    if (is_within_an_ulp(results[k], exact)) continue;
    FAIL_CHECK(fmt::format("{:a} and {:a} give {:a}, not {:a}", operands.x[k], operands.y[k],
                           results[k], static_cast<T>(exact)));
    break;
  }

  // With other neighbours, in place, and in pieces of every length and alignment.
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937(2));
  std::vector<T> x, y, expected;
  for (const std::size_t k : order)
    x.push_back(operands.x[k]), y.push_back(operands.y[k]), expected.push_back(results[k]);
  for (std::size_t first = 0, piece = 0; first < count; ++piece) {
    const std::size_t length = std::min(piece % 41, count - first);
    const std::span<T> items = std::span(x).subspan(first, length);
    run<T>(plan, items, std::span(y).subspan(first, length), items);
    first += length;
  }
  check_same(x, expected);
}

/// The compiler knows the operands of one call, and not those of the other.
template <class T>
void check_constants(const Device& cpu) {
  const std::string type(item_type<T>().name());
  const Operands<T> operands = operands_for<T>("pow");
  const Plan<Transform> power = plan_for<T>(cpu, "pow(x, y)");
  for (const T y : std::initializer_list<T>{2, 3, -1, 0.5, 1, 0, -2, 4}) {
    INFO("the exponent ", y, " of ", type);
    check_same(results_of(plan_for<T>(cpu, fmt::format("pow(x, {}({}))", type, y)), operands),
               results_of<T>(power, {operands.x, std::vector(operands.x.size(), y)}));
  }

  // Among so many operands, the functions that are not correctly rounded differ from LLVM's own.
  const auto sum_for = [&](std::string_view step) {
    return fmt::format(
        "{0} sum = 0;\n#pragma unroll\nfor (int k = 1; k <= 64; ++k) {{ const {0} t = k * {1};\n"
        "sum += (primjit::bit_cast<primjit::Bits<{0}>>(exp(t)) & 255) + "
        "(primjit::bit_cast<primjit::Bits<{0}>>(cosh(t)) & 255) * 256; }} return sum;",
        type, step);
  };
  const Operands<T> step{{T{0.125}}, {0}};
  check_same(results_of(plan_for<T>(cpu, sum_for(type + "(0.125)")), step),
             results_of(plan_for<T>(cpu, sum_for("x")), step));
}

/// The same expression in each kind of loop. It has calls that are packed together, calls that
/// depend on each other, and a call under a condition.
template <class T>
void check_loops(const Device& cpu) {
  const Type type = item_type<T>();
  const std::string load = "in > 1 ? pow(in, sin(in)) : fmax(exp(exp(in)), exp(-in))";
  std::vector<T> in(10007), expected(in.size());
  std::mt19937 random(3);
  for (T& item : in) item = std::uniform_real_distribution<T>(-3, 3)(random);
  const Plan<Transform> plain = cpu.plan(Transform{.type = type, .load = load});
  plain.run({.in = in, .out = expected});
  for (std::size_t k = 0; k < in.size(); ++k) {
    const double x = in[k];
    const double exact =
        x > 1 ? std::pow(x, std::sin(x)) : std::max(std::exp(std::exp(x)), std::exp(-x));
    if (std::abs(expected[k] - exact) > 8 * std::numeric_limits<T>::epsilon() * exact)
      FAIL("the expression is wrong for ", x);
  }

  std::vector<T> out(in.size());
  cpu.plan(Scan{.type = type, .op = "b", .load = load}).run({.in = in, .out = out});
  check_same(out, expected);

  T least = 0;
  cpu.plan(Reduce{.type = type, .op = "min", .load = load}).run({.in = in, .out = {&least, 1}});
  CHECK(least == std::ranges::min(expected));

  std::ranges::fill(out, 0);
  const std::string source = fmt::format(
      "__global__ void k({0}* out, const {0}* items, int n) {{"
      "  const int i = blockIdx.x * blockDim.x + threadIdx.x;"
      "  if (i < n) {{ const {0} in = items[i]; out[i] = {1}; }} }}",
      type.name(), load);
  const int n = static_cast<int>(in.size());
  cpu.plan(Kernel{.source = source, .name = "k"})
      .run(
          {.grid = (n + 127) / 128, .block = 128, .with = {{"out", out}, {"items", in}, {"n", n}}});
  check_same(out, expected);

  // An output of this size is written past the caches.
  std::vector<T> many((std::size_t{32} << 20) / sizeof(T) + 3), many_expected(many.size());
  for (std::size_t k = 0; k < many.size(); ++k)
    many[k] = in[k % in.size()], many_expected[k] = expected[k % in.size()];
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, 3);
  tbb::task_arena(3).execute([&] { plain.run({.in = many, .out = many}); });
  CHECK(std::memcmp(many.data(), many_expected.data(), many.size() * sizeof(T)) == 0);
}

}  // namespace

TEST_SUITE_BEGIN("math");

TEST_CASE("each function is within an ULP, and an item's bits do not depend on its place") {
  if (!has_vector_math()) return;
  const Device cpu = Runtime().device("cpu");
  for (const Function& function : functions) {
    check_function<float>(cpu, function);
    check_function<double>(cpu, function);
  }
}

TEST_CASE("powers and logarithms that can be exact are") {
  const Device cpu = Runtime().device("cpu");
  const auto check = [&]<class T>(T) {
    Operands<T> exponents, powers;
    for (T base = 2; base <= 10; ++base) {
      for (T k = 0, power = 1; power < 1 / std::numeric_limits<T>::epsilon(); ++k, power *= base) {
        exponents.x.push_back(base), exponents.y.push_back(k);
        powers.x.push_back(power), powers.y.push_back(base);
      }
    }
    check_same(results_of(plan_for<T>(cpu, "x == 2 ? exp2(y) : pow(x, y)"), exponents), powers.x);
    const std::vector<T> logarithms =
        results_of(plan_for<T>(cpu, "y == 2 ? log2(x) : log10(x)"), powers);
    for (std::size_t k = 0; k < logarithms.size(); ++k) {
      if (powers.y[k] == 2 || powers.y[k] == 10) CHECK(logarithms[k] == exponents.y[k]);
    }
  };
  check(0.0F);
  check(0.0);
}

TEST_CASE("a constant operand gives the same bits as any other") {
  if (!has_vector_math()) return;
  const Device cpu = Runtime().device("cpu");
  check_constants<float>(cpu);
  check_constants<double>(cpu);
}

TEST_CASE("primitives and kernels give the same bits, with any number of threads") {
  const Device cpu = Runtime().device("cpu");
  check_loops<float>(cpu);
  check_loops<double>(cpu);
}

TEST_CASE("loops with math are vectorised for each target, and call nothing in the C library") {
  const auto check = [](const Runtime& runtime) {
    for (const auto& [target, division] :
         {std::pair{"x86-64-v3", "vdivps"}, {"x86-64-v4", "vdivps"}, {"aarch64", "fdiv\tv"}}) {
      INFO(target);
      const Binary binary = runtime.compile(
          Transform{.type = f32, .load = "tanh(in) / (1 + expm1(in) * erf(in))"}, Target(target));
      CHECK_HAS(disassembly(binary), division);
      CHECK_HAS(code_of(binary), detail::math_symbol);
      for (const char* name : {"tanhf", "expm1f", "erff", "pj.math"})
        CHECK(!has(code_of(binary), name));
    }
    CHECK(has(
        code_of(runtime.compile(Transform{.type = f32, .load = "tanh(in)"}, Target("x86-64-v2"))),
        "tanhf"));
  };
  Sandbox sandbox, old_sandbox;
  check(sandbox.runtime());

  // `llvm.cpp` fails if this is missing where it must not be.
  const auto module = detail::install_prefix() / "lib/test/llvm19/llvm.so";
  if (!std::filesystem::exists(module)) return;
  const Runtime old = old_sandbox.runtime();
  detail::Engine::of(old).tiers().use_toolchain(
      {detail::CompilerKind::llvm, {module, PRIMJIT_OLD_CLANG_LIBRARY, PRIMJIT_OLD_LLVM_LIBRARY}});
  check(old);
  check_loops<float>(old.device("cpu"));
}

TEST_CASE("a bundle with math runs with no compiler") {
  Sandbox maker, user;
  const Strings command{"run", "transform", "--device", "cpu",      "--type",
                        "f64", "--load",    "log2(in)", "in=8,0.25"};
  const std::string manifest = maker.path("requests.jsonl"), bundle = maker.path("math.pjb");
  REQUIRE(maker.primjit(command, {"PRIMJIT_RECORD=" + manifest}).status == 0);
  REQUIRE(maker.primjit({"prewarm", manifest, "--target", "cpu", "--bundle", bundle}).status == 0);
  CHECK_HAS(user.primjit_without_compilers(command, {"PRIMJIT_BUNDLES=" + bundle}).output,
            "out = 3.0, -2.0");
}

TEST_SUITE_END();

}  // namespace host_math
}  // namespace primjit::testing
