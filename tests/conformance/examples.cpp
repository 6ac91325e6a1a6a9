// The kernels of docs/examples, against serial references, under `check` and for every GPU.
#include <algorithm>
#include <cmath>

#include "tests/common/testing.hpp"

namespace primjit::testing {
namespace {

using Floats = std::vector<float>;

Kernel example(const std::string& name, Strings template_args, std::vector<Variable> params) {
  return {.source = detail::read_file(docs_file("examples/" + name + ".cu")),
          .name = name,
          .template_args = std::move(template_args),
          .params = std::move(params)};
}

Kernel softmax(const std::string& type = "f32") {
  return example("softmax", {"96", type},
                 {{"in", Type("const " + type + "*")},
                  {"out", Type(type + "*")},
                  {"columns", i32},
                  {"scale", f32}});
}
Kernel rms_norm(const std::string& type = "f32") {
  return example("rms_norm", {"96", type},
                 {{"in", Type("const " + type + "*")},
                  {"weight", Type("const " + type + "*")},
                  {"out", Type(type + "*")},
                  {"columns", i32},
                  {"epsilon", f32}});
}
Kernel matmul() {
  return example("matmul", {},
                 {{"a", "const f32*"},
                  {"b", "const f32*"},
                  {"c", "f32*"},
                  {"m", i32},
                  {"n", i32},
                  {"k", i32}});
}
Kernel jacobi() {
  return example("jacobi", {},
                 {{"plate", "f32*"},
                  {"spare", "f32*"},
                  {"unsettled", "i32*"},
                  {"sweeps", "i32*"},
                  {"rows", i32},
                  {"columns", i32},
                  {"tolerance", f32},
                  {"max_sweeps", i32}});
}

/// Whole numbers from -8 to 8 times `unit`, so that sums of products are exact.
Floats samples(std::size_t count, float unit = 1) {
  Floats items(count);
  for (std::size_t k = 0; k < count; ++k) {
    items[k] = unit * (static_cast<float>(((k + count) * 2654435761U >> 7U) % 17) - 8);
  }
  return items;
}

void check_close(const Buffer& buffer, const std::vector<double>& expected) {
  const Floats actual = buffer.read<float>();
  REQUIRE(actual.size() == expected.size());
  for (std::size_t k = 0; k < actual.size(); ++k) {
    if (std::abs(actual[k] - expected[k]) <= 1e-5 * std::abs(expected[k]) + 1e-30) continue;
    FAIL("item ", k, " is ", actual[k], " and not ", expected[k]);
  }
}

bool multiplies(const Device& device, const Kernel& kernel, std::size_t m, std::size_t n,
                std::size_t k) {
  const Floats a = samples(m * k);
  const Floats b = samples(k * n);
  Floats expected(m * n);
  for (std::size_t at = 0; at < m * n; ++at) {
    for (std::size_t d = 0; d < k; ++d) expected[at] += a[at / n * k + d] * b[d * n + at % n];
  }
  const Buffer c = device.upload(Floats(m * n, -1));
  device.plan(kernel).run({.grid = {(m + 63) / 64, (n + 63) / 64},
                           .block = 256,
                           .with = {{"a", device.upload(a)},
                                    {"b", device.upload(b)},
                                    {"c", c},
                                    {"m", m},
                                    {"n", n},
                                    {"k", k}}});
  return c.read<float>() == expected;
}

Kernel with_flags(Kernel kernel, const Strings& flags) {
  kernel.flags = flags;
  return kernel;
}

void check_rows(const Device& device, std::size_t columns, const Strings& flags = {}) {
  // The rows: ordinary, too large for a plain exp, partly masked, and all masked.
  constexpr std::size_t rows = 4;
  const Floats plain = samples(rows * columns, 0.75F);
  const Floats weight = samples(columns, 0.25F);
  Floats masked = plain;
  for (std::size_t c = 0; c < columns; ++c) {
    masked[columns + c] += 4096;
    if (c + 1 < columns && c % 5 != 4) masked[2 * columns + c] = -INFINITY;
    masked[3 * columns + c] = -INFINITY;
  }
  std::vector<double> shares(rows * columns);
  std::vector<double> normed(rows * columns);
  for (std::size_t first = 0; first < rows * columns; first += columns) {
    const auto row = std::span(masked).subspan(first, columns);
    const double peak = std::ranges::max(row);
    double sum = 0;
    double squares = 0;
    for (std::size_t c = 0; c < columns; ++c) {
      sum += std::exp(0.5 * (row[c] - peak));
      squares += plain[first + c] * plain[first + c];
    }
    for (std::size_t c = 0; c < columns; ++c) {
      shares[first + c] = std::isinf(peak) ? 0 : std::exp(0.5 * (row[c] - peak)) / sum;
      normed[first + c] =
          plain[first + c] * weight[c] / std::sqrt(squares / static_cast<double>(columns) + 0.125);
    }
  }

  const Buffer in_place = device.upload(masked);
  device.plan(with_flags(softmax(), flags))
      .run({.grid = rows,
            .block = 96,
            .with = {{"in", in_place}, {"out", in_place}, {"columns", columns}, {"scale", 0.5}}});
  check_close(in_place, shares);
  const Buffer out = device.allocate(f32, rows * columns);
  device.plan(with_flags(rms_norm(), flags))
      .run({.grid = rows,
            .block = 96,
            .with = {{"in", device.upload(plain)},
                     {"weight", device.upload(weight)},
                     {"out", out},
                     {"columns", columns},
                     {"epsilon", 0.125}}});
  check_close(out, normed);
}

void check_jacobi(const Device& device, int max_sweeps) {
  constexpr std::size_t rows = 14;
  constexpr std::size_t columns = 23;
  constexpr float tolerance = 0.0625F;
  Floats expected = samples(rows * columns);
  const Buffer plate = device.upload(expected);
  const Buffer sweeps = device.allocate(i32, 1);
  device.plan(jacobi()).run({.grid = 3,
                             .block = {8, 5},
                             .cooperative = true,
                             .with = {{"plate", plate},
                                      {"spare", device.allocate(f32, rows * columns)},
                                      {"unsettled", device.allocate(i32, 1)},
                                      {"sweeps", sweeps},
                                      {"rows", rows},
                                      {"columns", columns},
                                      {"tolerance", tolerance},
                                      {"max_sweeps", max_sweeps}}});
  int count = 0;
  for (bool moved = true; moved && count < max_sweeps; ++count) {
    const Floats old = expected;
    moved = false;
    for (std::size_t at = columns; at < (rows - 1) * columns; ++at) {
      if (at % columns == 0 || at % columns == columns - 1) continue;
      expected[at] = ((old[at - columns] + old[at + columns]) + (old[at - 1] + old[at + 1])) / 4;
      moved |= std::abs(expected[at] - old[at]) > tolerance;
    }
  }
  CHECK(count < 1000);
  CHECK(sweeps.read<int>()[0] == count);
  CHECK((plate.read<float>() == expected));
}

}  // namespace

TEST_SUITE_BEGIN("examples");

TEST_CASE("check is silent on the example kernels, over several warps, slices and sweeps") {
  const Sandbox sandbox;
  const auto array = [](std::string word, std::size_t count) {
    word += '=';
    for (const float item : samples(count)) word += std::to_string(static_cast<int>(item)) + ',';
    word.pop_back();
    return word;
  };
  const auto check = [&](const Kernel& kernel, const Strings& arguments) {
    Strings command{"check", "--request", sandbox.write("request.json", Request(kernel).json())};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return sandbox.primjit(command);
  };
  const Strings product{"grid=2,1", "block=256",      "m=65",          "n=6",
                        "k=36",     array("a", 2340), array("b", 216), array("c", 390)};
  for (const Finished& finished :
       {check(softmax(), {"grid=2", "block=96", "columns=200", "scale=1", array("in", 400),
                          array("out", 400)}),
        check(rms_norm(), {"grid=1", "block=96", "columns=800", "epsilon=1", array("in", 800),
                           array("weight", 800), array("out", 800)}),
        check(matmul(), product),
        check(jacobi(), {"grid=2", "block=70", "cooperative=true", "rows=12", "columns=15",
                         "tolerance=0", "max_sweeps=3", "unsettled=0", "sweeps=0",
                         array("plate", 180), array("spare", 180)})}) {
    CHECK_MESSAGE(finished.status == 0, finished.output, finished.errors);
  }

  // With a plain barrier for the wait, the product reads slices that have not landed.
  Kernel hasty = matmul();
  const std::string wait = "turn.arrive_and_wait()";
  hasty.source.replace(hasty.source.find(wait), wait.size(), "__syncthreads()");
  const Finished found = check(hasty, product);
  CHECK(found.status == 1);
  CHECK_HAS(found.output + found.errors, "shared");
}

TEST_CASE("the example kernels agree with serial references") {
  const Runtime runtime;
  for (const std::string name : {"sim32", "sim64", "cpu"}) {
    INFO(name);
    const Device device = runtime.device(name);
    for (const std::size_t columns : {1U, 95U, 768U, 1001U}) check_rows(device, columns);
    CHECK(multiplies(device, matmul(), 64, 128, 48));
    CHECK(multiplies(device, matmul(), 70, 67, 37));
    CHECK(multiplies(device, matmul(), 1, 1, 1));
    CHECK(multiplies(device, matmul(), 3, 5, 0));
    for (const int max_sweeps : {0, 3, 4, 1000}) check_jacobi(device, max_sweeps);
  }
}

TEST_CASE("the example kernels that the CPU runs as loops also run on its fibers") {
  const Device device = Runtime().device("cpu");
  const Strings flags{"-DPRIMJIT_FIBERS"};
  for (const std::size_t columns : {1U, 1001U}) check_rows(device, columns, flags);
  CHECK(multiplies(device, with_flags(matmul(), flags), 70, 67, 37));
}

TEST_CASE("the example kernels compile for every GPU, without spills") {
  const Runtime runtime;
  for (const std::string target : {"sm_75", "sm_90", "sm_120", "gfx90a", "gfx942", "gfx1100"}) {
    if (!can_compile(target)) continue;
    // Between them, the targets of each vendor cover the three types.
    const char* const type = target == "sm_90" || target == "gfx942"    ? "f32"
                             : target == "sm_75" || target == "gfx1100" ? "f16"
                                                                        : "bf16";
    for (const Kernel& kernel : {softmax(type), rms_norm(type), matmul(), jacobi()}) {
      INFO(kernel.name, " for ", target);
      const Binary binary = runtime.compile(kernel, Target(target));
      CHECK(binary.kernels()[0].registers > 0);
      CHECK(binary.kernels()[0].spill_bytes == 0);
    }
  }
}

TEST_CASE("the matrix product's copies are asynchronous") {
  if (!can_compile("sm_90")) return;
  const std::string sass = disassembly(Runtime().compile(matmul(), Target("sm_90")));
  CHECK(has(sass, "SYNCS.ARRIVE"));
  CHECK(has(sass, "LDGSTS"));
  CHECK(!has(sass, "UBLKCP"));
}

TEST_SUITE_END();

}  // namespace primjit::testing
