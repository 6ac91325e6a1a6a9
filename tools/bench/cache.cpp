// Hits: a new process's first from the store, and one from memory.
#include <random>

#include "primjit/primjit.hpp"
#include "runtime/api/engine.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tools/bench/bench.hpp"

namespace primjit::bench {

using namespace detail;

namespace {

/// Reads of random keys from a large store and from a small one, through a connection that is open.
void measure_growth(Report& report) {
  constexpr std::array<std::size_t, 2> sizes{100000, 100};
  const TemporaryFolder folder;
  std::mt19937_64 random(std::random_device{}());
  Entry entry;
  // As large as a compressed reduce for sm_90.
  entry.blob.resize(4096);
  std::list<Store> stores;
  std::vector<std::function<double()>> samples;
  for (const std::size_t size : sizes) {
    Store& store = stores.emplace_back(folder.path() / std::to_string(size));
    store.check_writable();
    Database database(store.folder() / "store-1.sqlite", Database::Mode::existing);
    database.transaction([&] {
      for (std::size_t k = 0; k < size; ++k) {
        entry.key = Digest::of(std::to_string(k));
        entry.seal();
        write_entry(database,
                    "INSERT INTO entries(" PRIMJIT_ENTRY_COLUMNS
                    ", used) VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
                    entry, std::int64_t{std::time(nullptr)});
      }
    });
    database.run("PRAGMA wal_checkpoint(TRUNCATE)");
    samples.emplace_back([&store, &random, size] {
      const Digest key = Digest::of(std::to_string(random() % size));
      return 1e6 * seconds_of([&] {
               if (store.find(key).empty())
                 fail(ErrorCode::io, "an entry of the benchmark is missing");
             });
    });
  }
  const std::vector<double> times = medians(5001, samples);
  report.rows.push_back(
      {"Store read among 100,000 entries", "us", times[0], "among 100", times[1]});
}

}  // namespace

void measure_cache(Report& report) {
  const TemporaryFolder folder;
  const Reduce request{.type = f32, .op = "max", .block_size = 256};
  std::string target = "sm_90";
  std::string key;
  {
    // Closed again before the probes, so that each is the store's only user.
    const Runtime runtime({.cache_dir = folder.path()});
    if (!Engine::of(runtime).tiers().toolchain(CompilerKind::nvrtc).found()) target = "cpu";
    key = runtime.compile(request, Target(target)).key();
  }

  double peak_bytes = 0;
  const auto probe = [&](std::vector<std::string> arguments) {
    const std::string output =
        run_program(std::move(arguments), {"PRIMJIT_CACHE_DIR=" + folder.path().string()});
    const std::vector<std::string_view> figures = split(output, ' ');
    peak_bytes = std::max(peak_bytes, parse_number(figures.at(1)).value_or(0));
    return parse_number(figures.at(0)).value_or(0);
  };
  const std::vector<double> first = medians(
      101,
      {[&] { return probe({"primjit-bench-probe", "primjit", target, Request(request).json()}); },
       [&] {
         return probe({"primjit-bench-probe", "sqlite", folder.path() / "store-1.sqlite", key});
       }});
  report.rows.push_back({"First binary in a new process, " + target + ", from the store", "us",
                         first[0], "SQLite open and read", first[1]});
  report.rows.push_back({"Peak memory of that process", "MB", peak_bytes / 1e6});

  const Device device = Runtime({.cache_dir = folder.path()}).device();
  device.plan(request);
  constexpr int calls = 200000;
  const auto plan_again = [&] {
    for (int call = 0; call < calls; ++call) device.plan(request);
  };
  report.rows.push_back({"Memory hit, request struct to plan, " + device.name(), "ns",
                         medians(11, {[&] { return seconds_of(plan_again); }})[0] * 1e9 / calls});
  measure_growth(report);
}

}  // namespace primjit::bench
