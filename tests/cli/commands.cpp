// Drives the real program.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/common/testing.hpp"
#include "tools/cli/npy.hpp"

namespace primjit::testing {
namespace {

using detail::Json;

const char* const affine =
    R"({"name":"Affine","fields":[{"name":"m","type":"u32"},{"name":"c","type":"u32"}]})";

Json json_of(const Finished& finished) {
  INFO(finished.errors);
  REQUIRE(finished.status == 0);
  return detail::parse_json(finished.output);
}

/// The rows of a benchmark that have a peer's figure. It fails if anything was left out, which
/// outside CI makes CTest report the suite as skipped.
std::vector<Json> rows_beside_cub(Strings arguments) {
  arguments.insert(arguments.begin(), {"bench", "--json"});
  const Json report = json_of(Sandbox().primjit(arguments));
  if (!report["skipped"].empty()) FAIL("not measured: ", report["skipped"].dump());
  std::vector<Json> rows;
  for (const Json& row : report["rows"]) {
    if (row.contains("peer")) rows.push_back(row);
  }
  REQUIRE(!rows.empty());
  return rows;
}

}  // namespace

TEST_SUITE_BEGIN("cli");

TEST_CASE("run prints its outputs") {
  const Sandbox sandbox;
  const auto output = [&](Strings arguments) {
    arguments.insert(arguments.begin(), {"run", "--device", "cpu"});
    const Finished finished = sandbox.primjit(arguments);
    return finished.output + finished.errors;
  };
  CHECK(output({"reduce", "--type", "f32", "--op", "max", "--block-size", "256", "in=1,7.5,3"}) ==
        "out = 7.5\n");
  CHECK(output({"scan", "--type", "i32", "--exclusive", "--reverse", "in=1,2,3", "init=-10"}) ==
        "out = -5, -7, -10\n");
  CHECK(output({"reduce", "--type", "f64", "--inputs", "x:f32,y:f32", "--params", "scale:f64",
                "--load", "scale*x*y", "x=1,2", "y=3,4", "scale=0.5"}) == "out = 5.5\n");
  CHECK(output({"transform", "--type", "u8", "--inputs", "[]", "--load", "i * i", "count=4"}) ==
        "out = 0, 1, 4, 9\n");
  CHECK(output({"transform", "--type", "i32", "--params", "bins:i32*,unused:const f32*", "--store",
                "atomicAdd(bins + v, 1)", "in=0,2,2", "bins=10,0,0", "unused=null"}) ==
        "bins = 11, 0, 2\n");
  CHECK(output({"reduce", "--type", "f32", "--op", "min", "in="}) == "out = inf\n");
  CHECK(output({"reduce", "in=" + test_data("npy/fortran.npy")}) == "out = 21.5\n");
}

TEST_CASE("run reads a pipe") {
  const Sandbox sandbox;
  std::array<int, 2> ends{};
  REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
  const detail::Descriptor reading(ends[0]);
  detail::write_file(detail::path_of(detail::Descriptor(ends[1])),
                     detail::read_file(test_data("npy/plain.npy")));
  detail::Command command = sandbox.command({"run", "reduce", "in=/dev/stdin"});
  command.descriptors = {{STDIN_FILENO, reading.get()}};
  CHECK(detail::run_to_end(command).output == "out = 21.5\n");
}

TEST_CASE("run takes a request file and structs, and prints JSON") {
  const Sandbox sandbox;
  const std::string file = sandbox.write(
      "scan.json", std::string("\xef\xbb\xbf{\"primitive\": \"scan\",\r\n\"type\": ") + affine +
                       ",\r\n\"op\": \"Affine{a.m*b.m, a.c*b.m + b.c}\"}\r\n");
  const Strings arguments{"run",
                          "--request",
                          file,
                          "--device",
                          "sim64",
                          "--json",
                          R"(in=[{"m":10,"c":1},{"m":10,"c":2},{"m":10,"c":3}])"};
  const Json cold = json_of(sandbox.primjit(arguments));
  CHECK(cold["outputs"].dump() ==
        R"({"out":[{"c":1,"m":10},{"c":12,"m":100},{"c":123,"m":1000}]})");
  CHECK(cold["origin"] == "compiled");
  const Json warm = json_of(sandbox.primjit(arguments));
  CHECK(warm["origin"] == "store");
  CHECK(warm["key"] == cold["key"]);
}

TEST_CASE("run writes a file only if it succeeds") {
  const Sandbox sandbox;
  const std::string out = sandbox.write("out.npy", "precious");
  CHECK(
      sandbox
          .primjit({"run", "scan", "--op", "a +", "in=" + test_data("npy/plain.npy"), "out=" + out})
          .status == 1);
  CHECK(detail::read_file(out) == "precious");
  CHECK(sandbox.primjit({"run", "scan", "in=" + test_data("npy/plain.npy"), "out=" + out}).status ==
        0);
  const cli::HostArray sums = cli::read_npy(out, f32);
  CHECK(cli::format_items(sums) == "1.0, 3.0, 6.0, 10.0, 15.0, 21.5");
  CHECK(sums.shape == std::vector<std::int64_t>{6});
}

TEST_CASE("files decide the types of keys, values and offsets") {
  const Sandbox sandbox;
  const auto saved = [&](const char* name, const char* type, const std::string& items) {
    const std::string file = sandbox.write(std::string(name) + ".npy", "");
    REQUIRE(sandbox.primjit({"run", "transform", "--type", type, "in=" + items, "out=" + file})
                .status == 0);
    return fmt::format("{}={}", name, file);
  };
  const std::string in = saved("in", "f32", "2.5,1,4");
  // As f32, these keys would be equal.
  CHECK_HAS(sandbox
                .primjit({"run", "reduce_by_key", in,
                          saved("keys", "i64", "4294967296,4294967297,4294967297")})
                .output,
            "out = 2.5, 5.0\n");
  CHECK_HAS(sandbox.primjit({"run", "sort", in, saved("values", "u8", "7,8,9")}).output,
            "values_out = 8, 7, 9\n");
  CHECK(sandbox.primjit({"run", "segmented_reduce", in, saved("offsets", "i32", "0,2,3")}).output ==
        "out = 3.5, 4.0\n");
}

TEST_CASE("a failure exits with 1, wrong usage with 2, and neither stores anything") {
  Sandbox sandbox;
  const std::string cut =
      sandbox.write("cut.npy", detail::read_file(test_data("npy/plain.npy")).substr(0, 140));
  const auto exits = [&](int status, const Strings& arguments, std::string_view text,
                         const Strings& environment = {}) {
    const Finished finished = sandbox.primjit(arguments, environment);
    CHECK_HAS(finished.errors, text);
    CHECK(finished.status == status);
    CHECK(finished.output.empty());
  };
  exits(2, {}, "subcommand");
  exits(2, {"run", "--type", "f32"}, "a primitive's name");
  exits(2, {"run", "reduce", "--type", "f32", "1,2"}, "NAME=VALUE");
  exits(2, {"run", "reduce", "--type", "f32", "in=1", "in=2"}, "given twice");
  exits(2, {"compile", "reduce", "--type", "f32", "--emit", "ptx"}, "ptx");
  exits(2, {"selftest", "--filter", "no such case"}, "no case matches");
  exits(1, {"run", "reduce", "--type", "f33", "in=1"}, "unknown type 'f33'");
  exits(1, {"run", "reduce", "--type", "f32", "--device", "tpu", "in=1"}, "unknown device 'tpu'");
  exits(1, {"run", "reduce", "--type", "f32"}, "'in' (f32) is missing");
  exits(1, {"run", "reduce", "--type", "f32", "inn=1"}, "did you mean 'in'?");
  exits(1, {"run", "sort", "inn=" + cut}, "did you mean 'in'?");
  exits(1, {"run", "reduce", "--outputs", "out:double2", "in=1"}, "needs a 'type'");
  exits(1, {"run", "kernel", "--name", "k"}, "needs a 'source'");
  exits(1, {"run", "reduce", "--type", "f32", "in=" + cut}, "cut.npy: it is truncated");
  exits(1, {"run", "reduce", "--type", "f32", "in=1", "out=sum.txt"}, "FILE.npy");
  exits(1, {"run", "reduce", "--type", "f32", "--op", "a+b", "in="}, "needs 'init'");
  exits(1, {"run", "scan", "--type", "f32", "in=1,2", "count=3"}, "too short");
  exits(1, {"run", "--request", sandbox.write("two.json", "{} {}"), "in=1"}, "exactly one request");
  exits(1, {"compile", "reduce", "--type", "f32", "--target", "sm90"}, "unknown target 'sm90'");
  exits(1, {"compile", "reduce", "--type", "f32"}, "PRIMJIT_COMPILE_TIMEOUT must be",
        {"PRIMJIT_COMPILE_TIMEOUT=soon"});
  exits(1, {"prewarm", sandbox.path("absent.json")}, "No such file");
  CHECK(sandbox.stored_entries() == 0);
  exits(1,
        {"run", "transform", "--device", "cpu", "--type", "i32", "--params", "p:const i32*",
         "--load", "*p", "in=1", "p=null"},
        "the kernel crashed");
}

TEST_CASE("selftest lists its cases, and runs those that are named in the order given") {
  Sandbox sandbox;
  for (const char* device : {"cpu", "sim32"}) {
    const Json listing =
        json_of(sandbox.primjit({"selftest", "--device", device, "--large", "--list", "--json"}));
    auto names = listing["cases"].get<Strings>();
    CHECK(std::ranges::count(names, "large: folds past 2^32 items") == 1);
    // Otherwise `--case` could not reach them all.
    std::ranges::sort(names);
    CHECK(std::ranges::adjacent_find(names) == names.end());
  }
  CHECK(sandbox.primjit({"selftest", "--list", "--filter", "protocol: scan"}).output ==
        "protocol: scan\nprotocol: scan by key\n");
  CHECK(sandbox.stored_entries() == 0);

  const Finished two = sandbox.primjit(
      {"selftest", "--device", "cpu", "--case", "protocol: scan", "--case", "protocol: reduce"});
  CHECK_HAS(two.output, "2 passed, 0 failed");
  CHECK(two.errors.starts_with("ok     protocol: scan ("));
  const auto shard = [&](const char* which) {
    return sandbox.primjit({"selftest", "--list", "--case", "protocol: scan", "--case",
                            "protocol: reduce", "--case", "protocol: top-k", "--shard", which});
  };
  CHECK(shard("0/2").output == "protocol: scan\nprotocol: top-k\n");
  CHECK(shard("1/2").output == "protocol: reduce\n");
  CHECK_HAS(shard("3/2").errors, "--shard takes I/N");
  const Finished unknown = sandbox.primjit({"selftest", "--case", "protocol: sca"});
  CHECK(unknown.status == 1);
  CHECK_HAS(unknown.errors, "is named 'protocol: sca'");
}

TEST_CASE("compile reports and emits") {
  const Sandbox sandbox;
  for (const auto& [target, instruction] :
       {std::pair{"sm_90", "SHFL"}, {"gfx942", "s_endpgm"}, {"x86-64-v3", "vaddps"}}) {
    if (!can_compile(target)) continue;
    const auto compile = [&, name = target](Strings more) {
      more.insert(more.begin(), {"compile", "reduce", "--type", "f32", "--target", name});
      return sandbox.primjit(more);
    };
    const Json report =
        json_of(compile({"--json", "--emit", "binary", "-o", sandbox.path("kernel")}));
    CHECK(report["target"] == target);
    CHECK(report["origin"] == "compiled");
    CHECK(report["key"].get<std::string>().size() == 32);
    CHECK(report["binary_bytes"] == std::filesystem::file_size(sandbox.path("kernel")));
    CHECK(report["kernels"][0]["name"] == "pj_reduce");
    CHECK(report["kernels"][0]["spill_bytes"] == 0);
    CHECK_HAS(compile({"--emit", "asm"}).output, instruction);
    CHECK_HAS(compile({"--emit", "source"}).output, "PJ_KERNEL(pj_reduce");
  }
}

TEST_CASE("prewarm goes on past a failure, and the cache commands show its work") {
  const Sandbox sandbox;
  const std::string manifest = sandbox.write(
      "m.jsonl", R"({"primitive":"reduce","matrix":{"type":["f32","i8"],"op":["min","max"]}}
{"primitive":"scan","type":"f32","op":"a +"}
{"primitive":"reduce","type":"float","op":"min"}
)");
  const Strings prewarm{"prewarm", manifest, "--target", "cpu,sim32", "-j", "2", "--json"};
  const Finished cold = sandbox.primjit(prewarm);
  CHECK(cold.status == 1);
  CHECK(cold.output == "{\"cached\":2,\"compiled\":8,\"error_code\":5,\"failed\":2}\n");
  CHECK_HAS(cold.errors, "m.jsonl:2 for sim32: scan does not compile");
  CHECK(!has(cold.errors, "\r"));
  CHECK(sandbox.primjit(prewarm).output ==
        "{\"cached\":10,\"compiled\":0,\"error_code\":5,\"failed\":2}\n");

  CHECK(occurrences(sandbox.primjit({"cache", "list"}).output, R"("type":"i8","op":"max")") == 2);
  const Json full = json_of(sandbox.primjit({"cache", "stats", "--json"}));
  CHECK(full["entries"] == 8);
  CHECK(full["targets"]["sim32"] == 4);
  CHECK(sandbox.primjit({"cache", "clear"}).output == "removed 8 entries\n");
  const Json empty = json_of(sandbox.primjit({"cache", "stats", "--json"}));
  CHECK(empty["entries"] == 0);
  CHECK(empty["disk_bytes"] < full["disk_bytes"]);
}

TEST_CASE("prewarm shows a progress bar on a terminal") {
  const Sandbox sandbox;
  const detail::Descriptor screen(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK));
  REQUIRE(unlockpt(screen.get()) == 0);
  const detail::Descriptor terminal(open(ptsname(screen.get()), O_RDWR | O_NOCTTY));
  detail::Command command =
      sandbox.command({"prewarm", sandbox.write("m.json", R"({"primitive":"reduce","type":"u8"})"),
                       "--target", "cpu,sim32"},
                      {"TERM=xterm"});
  command.descriptors = {{STDERR_FILENO, terminal.get()}};
  CHECK(detail::run_to_end(command).status == 0);
  std::string shown(4096, '\0');
  CHECK(read(screen.get(), shown.data(), shown.size()) > 0);
  CHECK_HAS(shown, "] 0/2");
  CHECK_HAS(shown, "#] 2/2");
}

TEST_CASE("doctor tells what is missing from what is broken") {
  const Sandbox sandbox;
  const Json report =
      json_of(sandbox.primjit({"doctor", "--json"}, {"PRIMJIT_NVRTC=/no/such/nvrtc"}));
  CHECK(report["compilers"][0]["status"] == "missing");
  CHECK(report["compilers"][0]["tried"] == Json::array({"/no/such/nvrtc"}));
  CHECK_HAS(report["compilers"][2]["detail"].get<std::string>(), "Clang " PRIMJIT_LLVM_VERSION ".");
  CHECK(report["devices"].back()["status"] == "ok");

  const Finished broken =
      sandbox.primjit({"doctor"}, {"PRIMJIT_NVRTC=" + sandbox.write("libnvrtc.so.13", "text")});
  CHECK(broken.status == 1);
  CHECK_HAS(broken.output, "nvrtc   FAILED");
}

TEST_CASE("each command's help has an example of that command") {
  const Sandbox sandbox;
  for (Strings words : std::vector<Strings>{{},
                                            {"run"},
                                            {"check"},
                                            {"tune"},
                                            {"compile"},
                                            {"prewarm"},
                                            {"explain"},
                                            {"doctor"},
                                            {"selftest"},
                                            {"cache"},
                                            {"cache", "list"},
                                            {"cache", "stats"},
                                            {"cache", "verify"},
                                            {"cache", "prune"},
                                            {"cache", "export"},
                                            {"cache", "merge"},
                                            {"cache", "clear"}}) {
    const std::string start = ":\n  primjit " + detail::join(words, " ");
    words.emplace_back("--help");
    CHECK_HAS(sandbox.primjit(words).output, start);
  }
}

TEST_CASE("bench reports a figure beside its peer's" * doctest::test_suite("bench")) {
  const Json rows = json_of(Sandbox().primjit({"bench", "cache", "--json"}))["rows"];
  CHECK(rows[0]["peer"] == "SQLite open and read, and dlopen");
  CHECK(rows[0]["advantage"].get<double>() ==
        doctest::Approx(rows[0]["theirs"].get<double>() / rows[0]["ours"].get<double>()));
}

TEST_CASE("bench refuses a filter that leaves nothing to measure" * doctest::test_suite("bench")) {
  const Finished misspelt = Sandbox().primjit({"bench", "--filter", "redcue"});
  CHECK(misspelt.status == 2);
  CHECK_HAS(misspelt.errors, "'redcue' is in no primitive's name");
  const Finished absent = Sandbox().primjit({"bench", "code", "--filter", "find"});
  CHECK(absent.status == 2);
  CHECK_HAS(absent.errors, "no measure for 'find'");
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("bench beside cub");

TEST_CASE("bench finds the main loop of a reduce, and of CUB's") {
  const Json row = rows_beside_cub({"code", "--filter", "reduce"})[0];
  CHECK(row["measure"] == "reduce, main loop");
  CHECK(row["further"]["Load bits"] == 128);
  // An addition and a quarter of a load, at least.
  for (const char* side : {"ours", "theirs"}) CHECK((row[side] > 1.25 && row[side] < 3));
}

TEST_CASE("bench counts the work of both sides under the emulator") {
  const std::filesystem::path programs = detail::install_prefix() / "bin";
  if (!exists(programs / "primjit-bench-gpu")) FAIL("not measured: it needs nvcc");
  const Sandbox sandbox;
  const std::string file = sandbox.path("counts");
  const Finished finished = detail::run_to_end(
      {{programs / "primjit-emulate", "--counts", file, "sm_90", programs / "primjit-bench-gpu",
        "counts", "--counts=" + file, "--row=u32 for_each, 2^16",
        "--row=f32 scan, both deterministic, 2^16"}});
  const std::vector<std::string_view> lines = detail::split(detail::trim(finished.output), '\n');
  REQUIRE_MESSAGE((lines.size() == 2 && !has(finished.output, "FAILED")), finished.output);
  const std::map<std::string, double> figures = [&] {
    const std::vector<std::pair<std::string, double>> all = detail::parse_json(lines[0])["further"];
    return std::map(all.begin(), all.end());
  }();
  // For 32 items of 4 bytes, 4 sectors are read and 4 are written.
  CHECK(figures.at("Sectors") == 8);
  CHECK(figures.at("CUB's sectors") == 8);
  CHECK(figures.at("Operations") == 1);
  CHECK(figures.at("KiB in flight") >= 32);
}

TEST_CASE("scratch is at most 1.1 times CUB's") {
  for (const Json& row : rows_beside_cub({"scratch"})) {
    const std::string measure = row["measure"];
    double limit = 1.1 * row["theirs"].get<double>();
    // CUB's kernel takes only short rows, which need none.
    if (has(measure, "segmented_top_k")) continue;
    // CUB gives each segment one block, and so has nothing to hand on.
    if (has(measure, "segmented_") && !has(measure, "sort")) limit = 3e5;
    // Its deterministic scan has larger tiles.
    if (has(measure, "both deterministic")) limit += 1e5;
    // Its caller brings the indices, and room for the sorted keys.
    if (has(measure, "argsort")) limit += 4.0 * row["items"].get<double>();
    CHECK_MESSAGE(row["ours"].get<double>() <= limit, row.dump());
  }
}

TEST_CASE("a run puts no more on its stream than CUB's does") {
  for (const Json& row : rows_beside_cub({"operations"})) {
    // These balance their work on the device, where CUB either does not or waits for the host.
    if (!has(row["measure"].get<std::string>(), "segmented_"))
      CHECK_MESSAGE(row["ours"] <= row["theirs"], row.dump());
  }
}

TEST_SUITE_END();

}  // namespace primjit::testing
