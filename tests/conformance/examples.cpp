// The kernels of docs/examples, the examples of the reference, and what the barrier compiles to.
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "support/text.hpp"
#include "tests/common/testing.hpp"
#include "tools/cli/disassemble.hpp"

namespace primjit::testing {
namespace examples {
namespace {

namespace fs = std::filesystem;
using Floats = std::vector<float>;

fs::path docs() { return fs::path(test_data("")) / "../../docs"; }

/// A `$ primjit run` line of a page, with the output that the page shows.
struct Shown {
  /// The last `cuda` block before it.
  std::string source;
  /// Those after `run`.
  Strings words;
  std::string output;
};

std::vector<Shown> shown_in(const fs::path& page) {
  std::vector<Shown> found;
  std::istringstream lines(detail::read_file(page));
  std::string fence;
  std::string source;
  std::size_t sources = 0;
  bool in_output = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      fence = line.substr(3);
      in_output = false;
      if (fence == "cuda") source.clear();
    } else if (fence == "cuda") {
      source += line + '\n';
      if (has(line, "__global__")) ++sources;
    } else if (fence == "console" && line.starts_with("$ ")) {
      REQUIRE_MESSAGE(line.starts_with("$ primjit run "), line);
      for (std::string more; line.ends_with('\\') && std::getline(lines, more); line += more) {
        line.pop_back();
      }
      found.push_back({source, {}, {}});
      std::istringstream words(line.substr(line.find("run ") + 4));
      for (std::string word; words >> std::quoted(word);) found.back().words.push_back(word);
      in_output = true;
    } else if (in_output) {
      found.back().output += line + '\n';
    }
  }
  CHECK_MESSAGE(found.size() >= sources, "a kernel is shown but never run");
  return found;
}

/// Runs a kernel at both warp widths, and a primitive with both of its templates. Then checks it,
/// and compiles it for `gpus`.
void try_out(const Sandbox& sandbox, Shown shown, const Strings& gpus) {
  const auto file = std::ranges::find(shown.words, "--source");
  const bool is_kernel = shown.words.end() - file > 1;
  if (is_kernel) {
    file[1] = file[1] == "example.cu" ? sandbox.write("example.cu", shown.source)
                                      : (docs() / "examples" / file[1]).string();
  }
  const auto succeed = [&](Strings command, bool with_arguments) {
    for (const std::string& word : shown.words) {
      const bool is_argument = has(word, "=") && !command.back().starts_with("--");
      if (with_arguments || !is_argument) command.push_back(word);
    }
    const Finished finished = sandbox.primjit(command);
    CHECK_MESSAGE(finished.status == 0, command[0], ": ", finished.output, finished.errors);
    return finished.output;
  };
  for (const char* device : {"sim32", is_kernel ? "sim64" : "cpu"}) {
    CHECK_MESSAGE(succeed({"run", "--device", device}, true) == shown.output, std::string(device));
  }
  succeed({"check"}, true);
  for (const std::string& gpu : gpus) {
    if (can_compile(gpu)) succeed({"compile", "--target", gpu}, false);
  }
}

void try_page(const Sandbox& sandbox, const fs::path& page, const Strings& gpus) {
  INFO(page.filename().string());
  const std::vector<Shown> all = shown_in(page);
  CHECK_MESSAGE(!all.empty(), "the page has no example");
  for (const Shown& shown : all) {
    INFO(detail::join(shown.words, " "));
    try_out(sandbox, shown, gpus);
  }
}

Kernel example(const std::string& name, Strings template_args, std::vector<Variable> params) {
  return {.source = detail::read_file(docs() / "examples" / (name + ".cu")),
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

void check_rows(const Device& device, std::size_t columns) {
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
  device.plan(softmax()).run(
      {.grid = rows,
       .block = 96,
       .with = {{"in", in_place}, {"out", in_place}, {"columns", columns}, {"scale", 0.5}}});
  check_close(in_place, shares);
  const Buffer out = device.allocate(f32, rows * columns);
  device.plan(rms_norm())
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

/// Copies 256 bytes through shared memory. `WAIT` is the statement between the two steps.
Kernel staging(const std::string& scope, const std::string& wait) {
  return {.source = R"(
#include <primjit/barrier.cuh>
#include <primjit/groups.cuh>
__global__ void staging(const float* in, float* out) {
  __shared__ __align__(16) float buffer[64];
  __shared__ primjit::barrier<primjit::SCOPE> bar;
  const int t = threadIdx.x;
  buffer[t] = -1;
  if (t == 0) init(&bar, 64);
  __syncthreads();
  memcpy_async(primjit::groups::this_thread_block(), buffer, in, primjit::aligned_size_t<16>(256), bar);
  WAIT;
  out[t] = buffer[t];
})",
          .name = "staging",
          .params = {{"in", "const f32*"}, {"out", "f32*"}},
          .defines = {{"SCOPE", scope}, {"WAIT", wait}}};
}

}  // namespace

TEST_SUITE_BEGIN("examples");

TEST_CASE("the reference's examples give what it shows") {
  const Sandbox sandbox;
  std::size_t pages = 0;
  for (const fs::directory_entry& page : fs::directory_iterator(docs() / "library")) {
    try_page(sandbox, page, {"sm_90", "gfx942"});
    ++pages;
  }
  CHECK(pages >= 2);
}

TEST_CASE("the primitives' examples give what their pages show") {
  const Sandbox sandbox;
  for (const fs::directory_entry& page : fs::directory_iterator(docs() / "primitives")) {
    try_page(sandbox, page, {});
  }
}

TEST_CASE("the example kernels run as their page says") {
  try_page(Sandbox(), docs() / "examples/README.md", {});
}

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

TEST_CASE("the simulator delays a copy until the wait") {
  const Runtime runtime;
  const Floats in = samples(64);
  for (const char* name : {"sim32", "sim64"}) {
    const Device device = runtime.device(name);
    const auto staged = [&](const char* wait) {
      const Buffer out = device.allocate(f32, 64);
      device.plan(staging("thread_scope_block", wait))
          .run({.grid = 1, .block = 64, .with = {{"in", device.upload(in)}, {"out", out}}});
      return out.read<float>();
    };
    CHECK((staged("bar.arrive_and_wait()") == in));
    CHECK((staged("bar.arrive(); __syncthreads()") == Floats(64, -1)));
  }
}

TEST_CASE("the simulator stops at a breach of the barrier's contract") {
  const Device device = Runtime().device("sim32");
  const Buffer memory = device.upload(samples(128));
  const auto run = [&](const char* wait, std::size_t offset) {
    device.plan(staging("thread_scope_block", wait))
        .run(
            {.grid = 1,
             .block = 64,
             .with = {{"in", memory.view().slice(offset, 64)}, {"out", device.allocate(f32, 64)}}});
  };
  CHECK_ERROR(device_failed, "trap", run("bar.arrive_and_wait()", 1));
  CHECK_ERROR(device_failed, "trap", run("bar.arrive(65)", 0));
}

// The simulator runs neither the hardware barrier nor a fence, so these are read from the code.
TEST_CASE("the barrier uses the hardware where there is some, and fences elsewhere") {
  struct Expected {
    const char* target;
    const char* scope;
    Strings present;
    Strings absent;
  };
  // In SASS, mbarrier is ATOMS.ARRIVE or SYNCS, cp.async is LDGSTS, and the bulk copy is UBLKCP.
  const Strings hardware{"ATOMS.ARRIVE", "SYNCS", "LDGSTS", "UBLKCP"};
  const std::vector<Expected> cases{
      {"sm_80", "block", {"ATOMS.ARRIVE", "LDGSTS", "ARRIVES.LDGSTSBAR"}, {"UBLKCP"}},
      {"sm_90",
       "block",
       {"SYNCS.ARRIVE", "SYNCS.PHASECHK", "FENCE.VIEW.ASYNC.G", "UBLKCP"},
       {"MEMBAR.ALL.GPU"}},
      {"sm_75", "block", {"MEMBAR.ALL.CTA", "ATOMS.ADD", "LDG.E.128"}, hardware},
      {"sm_90", "device", {"MEMBAR.ALL.GPU", "CCTL.IVALL"}, hardware},
      {"gfx942", "block", {"ds_add_rtn_u32", "s_sleep", "global_load_dwordx4"}, hardware},
      {"gfx942", "device", {"buffer_wbl2 sc1", "buffer_inv sc1"}, hardware},
      {"gfx1100", "block", {"ds_add_rtn_u32", "buffer_gl0_inv"}, hardware}};
  const Runtime runtime;
  const auto check = [&](const Kernel& kernel, const Expected& expected) {
    if (!can_compile(expected.target)) return;
    INFO(kernel.name, " for ", std::string(expected.target), ", ", std::string(expected.scope));
    const Binary binary = runtime.compile(kernel, Target(expected.target));
    const std::string text = cli::disassemble(
        {reinterpret_cast<const char*>(binary.code().data()), binary.code().size()},
        binary.target());
    for (const std::string& word : expected.present) CHECK_MESSAGE(has(text, word), word);
    for (const std::string& word : expected.absent) CHECK_MESSAGE(!has(text, word), word);
  };
  for (const Expected& expected : cases) {
    check(staging(std::string("thread_scope_") + expected.scope, "bar.arrive_and_wait()"),
          expected);
  }
  check(matmul(), {"sm_90", "block", {"SYNCS.ARRIVE", "LDGSTS"}, {"UBLKCP"}});
}

TEST_SUITE_END();

}  // namespace examples
}  // namespace primjit::testing
