// primjit cache
#include "runtime/api/engine.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tools/cli/commands.hpp"

namespace primjit::cli {

using namespace detail;

int cache_list(const Options& options) {
  const Runtime runtime;
  Json entries = Json::array();
  Engine::of(runtime).store().for_each([&](const Entry& entry) {
    const bool intact = entry.intact();
    const std::string compiler = intact ? decode(entry.content()).compiled.compiler : "(damaged)";
    if (options.json) {
      entries.push_back({{"key", entry.key.hex()},
                         {"target", entry.target},
                         {"compiler", compiler},
                         {"stored_bytes", entry.blob.size()},
                         {"request", intact ? parse_json(entry.request) : Json()}});
    } else {
      fmt::print("{}  {:<10} {:>9}  {:<14} {}\n", entry.key.hex(), entry.target,
                 format_bytes(entry.blob.size()), compiler, entry.request);
    }
  });
  if (options.json) fmt::print("{}\n", to_text({{"entries", entries}}));
  return 0;
}

int cache_stats(const Options& options) {
  const Runtime runtime;
  Store& store = Engine::of(runtime).store();
  std::size_t entries = 0;
  std::size_t stored_bytes = 0;
  std::map<std::string, std::size_t> targets;
  store.for_each([&](const Entry& entry) {
    ++entries;
    ++targets[entry.target];
    stored_bytes += entry.blob.size();
  });
  if (options.json) {
    fmt::print("{}\n", to_text({{"folder", store.folder()},
                                {"format_version", store_format_version},
                                {"entries", entries},
                                {"stored_bytes", stored_bytes},
                                {"disk_bytes", store.disk_bytes()},
                                {"targets", targets}}));
    return 0;
  }
  fmt::print("folder   {}\nformat   {}\nentries  {} ({} compressed)\non disk  {}\n",
             store.folder().string(), store_format_version, entries, format_bytes(stored_bytes),
             format_bytes(store.disk_bytes()));
  for (const auto& [target, count] : targets) fmt::print("  {:<24} {}\n", target, count);
  return 0;
}

int cache_clear(const Options& options) {
  const Runtime runtime;
  const std::int64_t removed = Engine::of(runtime).store().clear();
  if (options.json) {
    fmt::print("{}\n", to_text({{"removed", removed}}));
  } else {
    fmt::print("removed {} {}\n", removed, removed == 1 ? "entry" : "entries");
  }
  return 0;
}

}  // namespace primjit::cli
