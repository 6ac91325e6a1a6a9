// The autotuner on a simulator, with made-up times so that the winner is known.
#include "runtime/tuner/tuner.hpp"
#include <primjit/primitives/reduce/layout.cuh>

#include <numeric>

#include "runtime/backends/registry.hpp"
#include "support/json.hpp"
#include "tests/faults/redis_servers.hpp"

namespace primjit::testing {
namespace {

using detail::Engine;
using detail::Tuning;
using namespace std::chrono_literals;
using Outcome = TuneReport::Outcome;
using RunTime = std::function<double(const Tuning&)>;

/// Only its block size is searched, which keeps the compiles few.
template <class R = Reduce>
R eight_shapes(Type type = i32) {
  return {.type = type, .items_per_thread = 4};
}

RunTime favouring(int threads) {
  return [threads](const Tuning& tuning) { return tuning.threads == threads ? 1.0 : 2.0; };
}

struct Garage : Fleet {
  std::vector<std::int32_t> items = std::vector<std::int32_t>(3000, 1);
  std::vector<std::int32_t> results = items;
  std::vector<NamedArgument> arguments{{"in", items}, {"out", results}};
  std::chrono::steady_clock::time_point now{};

  /// Each timed run takes a second of the budget.
  TuneReport tune(const Runtime& on, const Request& request, const RunTime& time,
                  std::chrono::milliseconds budget = 1h) {
    const detail::TunerClock clock{[&](const Tuning& tuning, double /*seconds*/) {
                                     now += 1s;
                                     return time(tuning);
                                   },
                                   [&] { return now; }};
    return detail::tune(Engine::of(on), detail::sim_executor(32), request.json(), arguments,
                        {.budget = budget}, clock);
  }

  static int planned(const Runtime& on, const char* device = "sim32") {
    return on.device(device).plan(eight_shapes()).binary().block_size();
  }
};

}  // namespace

TEST_SUITE_BEGIN("tuner");

TEST_CASE_FIXTURE(Garage, "a winner is used by later plans on its model, and travels in bundles") {
  const Runtime first = runtime();
  REQUIRE(planned(first) == 256);
  const TuneReport report = tune(first, eight_shapes(), favouring(128));
  CHECK(report.outcome == Outcome::stored);
  CHECK(report.candidates[0].block_size == 256);
  CHECK(report.candidates[report.winner].block_size == 128);
  CHECK(report.candidates.back().variant == "staged");
  CHECK(report.speedup == 2);
  CHECK(report.untried == 0);
  CHECK(results[0] == 3000);
  // The default, the winner and its binary.
  CHECK(stored_entries() == 3);

  CHECK(planned(first) == 128);
  CHECK(planned(first, "sim64") == 256);
  CHECK(first.compile(eight_shapes(), Target("sim32")).block_size() == 256);
  CHECK(primjit({"cache", "prune"}).output == "removed 0 entries\n");
  CHECK_HAS(primjit({"cache", "list"}).output, "tune, on simulated GPU");
  CHECK(planned(runtime({.no_compile = true})) == 128);

  const std::string manifest = write("manifest", Request(eight_shapes()).json());
  const auto shipped = [&](const Strings& command, const Strings& environment = {}) {
    const Finished finished = primjit(command, environment);
    CHECK_MESSAGE(finished.status == 0, finished.errors);
    return planned(runtime({.use_store = false, .bundles = {command.back()}, .no_compile = true}));
  };
  CHECK(shipped({"prewarm", manifest, "--target", "sim32", "--bundle", path("a.pjb")}) == 128);
  CHECK(shipped({"cache", "export", "--target", "sim32", "-o", path("b.pjb")}) == 128);
  CHECK(shipped({"prewarm", path("a.pjb"), "--bundle", path("c.pjb")},
                {"PRIMJIT_CACHE_DIR=" + path("elsewhere")}) == 128);

  CHECK(tune(first, eight_shapes(), favouring(128), 1ms).outcome == Outcome::stored);

  // The tables win it back, over a bundle's winner too.
  CHECK(tune(first, eight_shapes(), favouring(256)).outcome == Outcome::unbeaten);
  CHECK(planned(runtime({.bundles = {path("a.pjb")}})) == 256);
  CHECK(primjit({"cache", "prune"}).output == "removed 1 entry\n");
  CHECK(warnings.empty());
}

TEST_CASE_FIXTURE(Garage, "winners are shared through the remote, and the latest holds") {
  RedisServer server(*this, {});
  url = url_of(server, "?timeout=30");
  const Config first = config();
  const Config second = config();
  REQUIRE(planned(runtime(second)) == 256);
  REQUIRE(tune(runtime(first), eight_shapes(), favouring(128)).outcome == Outcome::stored);

  // The winner's binary has come too, and both stay in the store.
  Config uncompiling = second;
  uncompiling.no_compile = true;
  CHECK(planned(runtime(uncompiling)) == 128);
  CHECK(planned(runtime({.cache_dir = second.cache_dir, .no_compile = true})) == 128);
  const Strings prewarm{"prewarm",  write("manifest", Request(eight_shapes()).json()),
                        "--target", "sim32",
                        "--bundle", path("shared.pjb")};
  const auto bundled = [&] {
    return planned(
        runtime({.use_store = false, .bundles = {path("shared.pjb")}, .no_compile = true}));
  };
  REQUIRE(primjit(prewarm, new_machine()).status == 0);
  CHECK(bundled() == 128);

  // A winner from a clock that is ahead is replaced all the same.
  Engine ahead(config());
  const detail::Spec spec =
      ahead.job_for(Request(eight_shapes()).json(), Target("sim32")).spec.primitive();
  const std::string model = runtime().device("sim32").model();
  const detail::Entry future =
      detail::Winner{model, {128, 4}, std::int64_t{1} << 60}.entry(spec, Target("sim32"));
  REQUIRE(ahead.tiers().publish_winner(future).empty());
  CHECK(tune(runtime(second), eight_shapes(), favouring(256), 1ms).outcome == Outcome::unbeaten);
  // Nor does an older one come back by way of a prewarm.
  REQUIRE(ahead.tiers().publish_winner(future).empty());
  CHECK(planned(runtime(first)) == 256);
  CHECK(warnings.empty());

  // A value that another secret has signed is ignored, and a prewarm replaces it.
  detail::Remote(url, "a guess", 60s, {}).put(future);
  CHECK(planned(runtime(config())) == 256);
  REQUIRE(warnings.size() == 1);
  CHECK_HAS(warnings[0], "not authentic");
  CHECK(runtime(first).prewarm({eight_shapes()}, {Target("sim32")}).failures.empty());
  CHECK(connect()->find(future.key, future.compiler).has_value());
}

TEST_CASE_FIXTURE(Garage, "of merged winners the latest is kept, in either order") {
  Engine engine({.use_store = false});
  const Target target("sim32");
  const detail::Spec spec = engine.job_for(Request(eight_shapes()).json(), target).spec.primitive();
  const auto merged = [&](const std::vector<detail::Winner>& winners) {
    Strings command{"cache", "merge", "-o", path("all.pjb")};
    for (const detail::Winner& winner : winners) {
      detail::BundleWriter part(
          command.emplace_back(path("part" + std::to_string(command.size()))));
      part.add(winner.entry(spec, target));
      part.finish();
    }
    REQUIRE(primjit(command).status == 0);
    return Engine({.use_store = false, .bundles = {path("all.pjb")}})
        .tiers()
        .winners(spec.id, target);
  };
  const std::vector<std::pair<detail::Winner, detail::Winner>> kept_and_dropped{
      {{"m", {512, 4}, 2}, {"m", {64, 4}, 1}},
      {{"m", {64, 4}, 2}, {"m", {512, 4}, 1}},
      {{"m", {}, 2}, {"m", {64, 4}, 1}},
      {{"m", {512, 4}, 1}, {"m", {64, 4}}},
      {{"m", {64, 8}}, {"m", {128, 4}}}};
  for (const auto& [kept, dropped] : kept_and_dropped) {
    for (const auto& left : {merged({kept, dropped}), merged({dropped, kept})}) {
      REQUIRE(left.size() == 1);
      CHECK(left[0].choice == kept.choice);
    }
  }
  CHECK(merged({{"m", {64, 4}, 1}, {"another", {128, 4}, 2}}).size() == 2);
}

TEST_CASE_FIXTURE(Garage, "a winner of format version 1 is taken over") {
  REQUIRE(primjit({"prewarm", test_data("v1/tuned.pjb")}).status == 0);
  const Binary binary =
      runtime({.no_compile = true}).device("sim32").plan(Reduce{.type = i32}).binary();
  CHECK(binary.block_size() == 128);
  CHECK(binary.items_per_thread() == 32);
}

TEST_CASE_FIXTURE(Garage, "a winner that cannot be had gives way to the default") {
  const Runtime own = runtime();
  planned(own);
  const detail::Spec spec =
      Engine::of(own).job_for(Request(eight_shapes()).json(), Target("sim32")).spec.primitive();
  for (const detail::Choice& choice : {detail::Choice{64, 4}, {256, 4, "of a later release"}}) {
    const detail::Winner winner{own.device("sim32").model(), choice};
    REQUIRE(Engine::of(own).tiers().keep_winner(winner.entry(spec, Target("sim32"))));
    CHECK(planned(runtime({.no_compile = true})) == 256);
  }
  CHECK(own.prewarm({eight_shapes()}, {Target("sim32")}).cached == 1);
}

TEST_CASE_FIXTURE(Garage, "scratch that was sized for the default serves a winner too") {
  const Runtime own = runtime();
  const auto request = eight_shapes<Scan>();
  const Binary usual = own.compile(request, Target("sim32"));
  const detail::Winner winner{own.device("sim32").model(), {32, 4}};
  Engine::of(own).tiers().keep_winner(
      winner.entry(Engine::program_of(usual).spec.primitive(), Target("sim32")));

  const auto plan = own.device("sim32").plan(request);
  std::vector<std::byte> scratch(usual.scratch_bytes({items.size()}));
  REQUIRE(scratch.size() < plan.scratch_bytes({items.size()}));
  plan.run({.in = items, .out = results, .scratch = {scratch.data(), scratch.size()}});
  CHECK(results.back() == 3000);
  CHECK_ERROR(
      invalid_argument, "'scratch' is too short",
      plan.run({.in = items, .out = results, .scratch = {scratch.data(), scratch.size() - 1}}));
}

TEST_CASE_FIXTURE(Garage, "a top-k can be tuned to select where it would stream") {
  std::iota(items.rbegin(), items.rend(), 0);
  arguments.push_back({"k", 5});
  const TuneReport report =
      tune(runtime(), TopK{.type = i32, .block_size = 64, .items_per_thread = 4},
           [](const Tuning& tuning) { return static_cast<double>(tuning.kernels.size()); });
  CHECK(report.candidates[report.winner].variant == "radix select");
  CHECK(results[4] == 4);
}

TEST_CASE_FIXTURE(Garage, "a lead within the noise wins nothing") {
  const Reduce pinned{.type = i32, .block_size = 64, .items_per_thread = 4};
  const Runtime own = runtime({.use_store = false});
  const auto outcome = [&](double staged, double noise) {
    int runs = 0;
    return tune(own, pinned,
                [&](const Tuning& tuning) {
                  return (tuning.get<abi::ReduceTuning>().staged != 0 ? staged : 1) +
                         noise * (++runs % 3);
                })
        .outcome;
  };
  CHECK(outcome(0.9, 0.1) == Outcome::unbeaten);
  CHECK(outcome(0.99, 0) == Outcome::unbeaten);
  const std::string usual = own.device("sim32").plan(pinned).binary().key();
  CHECK(outcome(0.9, 0.01) == Outcome::unstored);
  CHECK(own.device("sim32").plan(pinned).binary().key() != usual);
}

TEST_CASE_FIXTURE(Garage, "a winner that would change a result's bits is only named") {
  std::vector<float> terms(3000);
  std::iota(terms.begin(), terms.end(), 0.1F);
  std::vector<float> sum(1);
  arguments = {{"in", terms}, {"out", sum}};
  const Runtime own = runtime();
  Reduce request = eight_shapes(f32);
  const TuneReport report = tune(own, request, favouring(192), 60s);
  CHECK(report.outcome == Outcome::to_pin);
  CHECK(report.candidates[report.winner].block_size == 192);
  CHECK(own.device("sim32").plan(request).binary().block_size() == 256);

  request.determinism = Determinism::none;
  CHECK(tune(own, request, favouring(192), 60s).outcome == Outcome::stored);
}

TEST_CASE_FIXTURE(
    Garage, "a candidate with other results is dropped, and the arrays are as after one run") {
  // It says that the order does not matter, and it does.
  std::iota(items.begin(), items.end(), 0);
  std::vector<std::int32_t> calls{100};
  arguments = {{"in", items}, {"out", items}, {"calls", calls}};
  const Reduce request{.type = i32,
                       .op = "i32(3U * u32(a) + u32(b))",
                       .items_per_thread = 4,
                       .params = {{"calls", Type::pointer_to(i32)}},
                       .store = "out[i] = v; ++*calls;",
                       .commutative = true};
  const Runtime own = runtime();
  std::vector<std::int32_t> once = items;
  own.device("sim32").plan(request).run({.in = once, .out = once, .with = {{"calls", results}}});

  const TuneReport report = tune(own, request, favouring(192), 50s);
  CHECK(report.outcome == Outcome::unbeaten);
  CHECK(report.candidates.at(1).dropped == "its results differ, first in out[0]");
  CHECK(items == once);
  CHECK(calls[0] == 101);
}

TEST_CASE_FIXTURE(Garage, "the budget holds") {
  const auto start = now;
  const TuneReport report = tune(runtime(), Scan{.type = i32}, favouring(192), 70s);
  CHECK(now - start <= 70s);
  CHECK(report.candidates.size() > 2);
  CHECK(report.untried > 20);
  CHECK(tune(runtime(), Scan{.type = u32, .inputs = {{"in", i32}}, .outputs = {{"out", i32}}},
             favouring(192), 1ms)
            .candidates.size() == 1);
}

TEST_CASE("the shapes keep the usual tile's habits, and what the request pins") {
  detail::Spec spec;
  const Tuning odd_chunks{.threads = 256, .items = 28, .chunk_items = 4};
  const std::vector<detail::Choice> shapes = detail::shapes_around(spec, odd_chunks);
  CHECK(shapes.size() > 30);
  for (const detail::Choice& shape : shapes) CHECK(shape.items_per_thread % 8 == 4);
  spec.block_size = 256;
  for (const detail::Choice& shape : detail::shapes_around(spec, odd_chunks))
    CHECK(shape.block_size == 256);
}

TEST_CASE_FIXTURE(Garage, "what cannot be tuned is an error that says why") {
  const Device device = runtime().device("sim32");
  const Reduce sum{.type = i32};
  const Arguments both{.in = items, .out = results};
  CHECK_ERROR(invalid_argument, "nothing to tune on cpu", runtime().device("cpu").tune(sum, both));
  CHECK_ERROR(invalid_argument, "budget", device.tune(sum, both, {.budget = 0s}));
  CHECK_ERROR(invalid_argument, "'out'", device.tune(sum, {.in = items}));
  CHECK_ERROR(not_cached, "NO_COMPILE",
              runtime({.no_compile = true}).device("sim32").tune(sum, both));
  CHECK_ERROR(invalid_request, "nothing to tune",
              device.tune_named(Kernel{.source = "__global__ void k() {}", .name = "k"}, {}));

  const Transform arrivals{.type = i32,
                           .params = {{"next", Type::pointer_to(i32)}},
                           .store = "out[i] = atomicAdd(next, 1);"};
  std::vector<std::int32_t> next{0};
  CHECK_ERROR(
      invalid_argument, "needs its length",
      device.tune(arrivals, {.in = items, .out = results, .with = {{"next", next.data()}}}));
  CHECK_ERROR(invalid_argument, "two runs of one binary differ in out[",
              device.tune(arrivals, {.in = items, .out = results, .with = {{"next", next}}}));
}

TEST_CASE_FIXTURE(Sandbox, "the command makes up its inputs, and reports every candidate") {
  const Finished finished =
      primjit({"tune", "scan", "--type", "f32", "--block-size", "64", "--items-per-thread", "4",
               "--device", "sim64", "--json", "count=2000"});
  REQUIRE_MESSAGE(finished.status == 0, finished.errors);
  const detail::Json report = detail::parse_json(finished.output);
  REQUIRE(report["candidates"].size() == 3);
  for (const detail::Json& candidate : report["candidates"]) CHECK(candidate["seconds"] > 0);
  CHECK(report["row"].get<std::string>().starts_with("{hip, 9, 64, 16, "));
  // That table counts 8 bytes for each run, whatever its item.
  CHECK_HAS(primjit({"tune", "run_length_decode", "--type", "u32", "--block-size", "64",
                     "--items-per-thread", "7", "--device", "sim64", "--json", "--budget", "0.001",
                     "in=1,2", "lengths=3,4"})
                .output,
            "{hip, 9, 64, 56, ");
  CHECK_HAS(primjit({"tune", "run_length_decode", "--type", "u8", "--device", "sim32"}).errors,
            "cannot make up 'lengths'");
  CHECK_HAS(primjit({"tune", "merge", "--type", "u8", "--device", "sim32"}).errors,
            "cannot make up 'in'");
}

TEST_SUITE_END();

}  // namespace primjit::testing
