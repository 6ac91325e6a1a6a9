// The kernels of docs/examples, the examples of docs/library, and what the barrier compiles to.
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

/// Runs it at both warp widths, checks it, and compiles it for `gpus`.
void try_out(const Sandbox& sandbox, Shown shown, const Strings& gpus) {
  const auto file = std::ranges::find(shown.words, "--source");
  REQUIRE(shown.words.end() - file > 1);
  file[1] = file[1] == "example.cu" ? sandbox.write("example.cu", shown.source)
                                    : (docs() / "examples" / file[1]).string();
  const auto succeed = [&](Strings command, bool with_arguments) {
    for (const std::string& word : shown.words) {
      const bool is_argument = has(word, "=") && !command.back().starts_with("--");
      if (with_arguments || !is_argument) command.push_back(word);
    }
    const Finished finished = sandbox.primjit(command);
    CHECK_MESSAGE(finished.status == 0, command[0], ": ", finished.output, finished.errors);
    return finished.output;
  };
  for (const char* device : {"sim32", "sim64"}) {
    CHECK_MESSAGE(succeed({"run", "--device", device}, true) == shown.output, std::string(device));
  }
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

/// Whole numbers from -8 to 8 times `unit`, so that sums of products are exact.
Floats samples(std::size_t count, float unit = 1) {
  Floats items(count);
  for (std::size_t k = 0; k < count; ++k) {
    items[k] = unit * (static_cast<float>(((k + count) * 2654435761U >> 7U) % 17) - 8);
  }
  return items;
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
}

TEST_SUITE_END();

}  // namespace examples
}  // namespace primjit::testing
