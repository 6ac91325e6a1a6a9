// primjit cache
#include <algorithm>

#include "cache/tally.hpp"
#include "runtime/engine/engine.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tools/cli/commands.hpp"

namespace primjit::cli {
namespace {

using namespace detail;

/// The entries of the bundles that are named, or else of the store.
void for_each_entry(const Options& options, const std::function<void(const Entry&)>& visit) {
  for (const std::string& file : options.files) Bundle(file).for_each(visit);
  if (options.files.empty()) Engine::of(Runtime()).tiers().store().for_each(visit);
}

/// The choices that the store's winners have made, by their key.
using Choices = std::multimap<std::string, Choice>;

/// Whether this version of primjit would never look for it.
bool is_outdated(const Entry& entry, const Choices& choices) {
  try {
    const CompileJob usual(entry.request, Target(entry.target), embedded_templates());
    if (Winner::is_in(entry)) return usual.spec->id != entry.request_id;
    const auto comes_to_it = [&](CompileJob job) {
      // Which toolkit a request will name is not recorded, so any one's headers may still be
      // wanted.
      if (!job.recipe.vendor.names.empty()) job.use({.hash = decode(entry.content()).vendor_hash});
      return job.key == entry.key;
    };
    const auto [first, last] =
        choices.equal_range(Winner::key_for(entry.request_id, usual.target).hex());
    return !comes_to_it(usual) && std::none_of(first, last, [&](const auto& chosen) {
      return comes_to_it(
          {with_choice(usual.spec.primitive(), chosen.second), usual.target, usual.templates});
    });
  } catch (const Error&) {
    return true;
  }
}

/// What made it.
std::string maker_of(const Entry& entry) {
  if (!entry.intact()) return "(damaged)";
  if (Winner::is_in(entry)) return "tune, on " + Winner::from(entry).model;
  return decode(entry.content()).compiled.compiler;
}

int report(const Options& options, const char* verb, std::int64_t entries) {
  print_report(options, {{verb, entries}},
               fmt::format("{} {} {}", verb, entries, entries == 1 ? "entry" : "entries"));
  return 0;
}

}  // namespace

int cache_list(const Options& options) {
  Json entries = Json::array();
  for_each_entry(options, [&](const Entry& entry) {
    const bool intact = entry.intact();
    const std::string compiler = maker_of(entry);
    if (options.json) {
      entries.push_back({{"key", entry.key.hex()},
                         {"target", entry.target},
                         {"compiler", compiler},
                         {"stored_bytes", entry.blob.size()},
                         {"request", intact ? parse_json(entry.request) : Json()}});
    } else {
      fmt::print("{}  {:<10} {:>9}  {:<14} {}\n", entry.key.hex(), entry.target,
                 format_bytes(entry.blob.size()), compiler, abridged(entry.request, 300));
    }
  });
  if (options.json) fmt::print("{}\n", to_text({{"entries", entries}}));
  return 0;
}

int cache_stats(const Options& options) {
  const Runtime runtime;
  Store& store = Engine::of(runtime).tiers().store();
  const std::uint64_t max_bytes = Engine::of(runtime).config().cache_max_size;
  std::size_t entries = 0;
  std::size_t stored_bytes = 0;
  std::map<std::string, std::size_t> targets;
  store.for_each([&](const Entry& entry) {
    ++entries;
    ++targets[entry.target];
    stored_bytes += entry.blob.size();
  });
  CounterValues totals{};
  read_tally(store.folder(), totals);

  Json stats{{"folder", store.folder()},
             {"format_version", format_version},
             {"entries", entries},
             {"stored_bytes", stored_bytes},
             {"disk_bytes", store.disk_bytes()},
             {"max_bytes", max_bytes},
             {"targets", targets}};
  std::string text = fmt::format(
      "folder   {}\nformat   {}\non disk  {} of at most {}\nentries  {} ({} compressed)",
      store.folder().string(), format_version, format_bytes(store.disk_bytes()),
      format_bytes(max_bytes), entries, format_bytes(stored_bytes));
  for (const auto& [target, count] : targets) text += fmt::format("\n  {:<24} {}", target, count);
  text += "\ncounters";
  for (std::size_t k = 0; k < totals.size(); ++k) {
    stats["counters"][std::string(counter_fields[k].first)] = totals[k];
    text += fmt::format("\n  {:<24} {}", counter_fields[k].first, totals[k]);
  }
  print_report(options, stats, text);
  return 0;
}

int cache_verify(const Options& options) {
  const Runtime runtime;
  if (options.files.empty()) Engine::of(runtime).tiers().store().check_integrity();
  std::size_t intact = 0;
  std::size_t damaged = 0;
  for_each_entry(options, [&](const Entry& entry) {
    ++(entry.intact() ? intact : damaged);
    if (!entry.intact())
      fmt::print(stderr, "primjit: {} is damaged; cache prune removes it\n", entry.key.hex());
  });
  print_report(options, {{"intact", intact}, {"damaged", damaged}},
               fmt::format("{} intact, {} damaged", intact, damaged));
  return damaged == 0 ? 0 : 1;
}

int cache_prune(const Options& options) {
  const Runtime runtime;
  Engine& engine = Engine::of(runtime);
  const auto max_bytes =
      options.max_size.empty() ? engine.config().cache_max_size : parse_bytes(options.max_size);
  if (!max_bytes)
    throw UsageError("--max-size takes a size such as 500M, not " + quote(options.max_size));
  Choices choices;
  engine.tiers().store().for_each([&](const Entry& entry) {
    if (entry.intact() && Winner::is_in(entry))
      choices.emplace(entry.key.hex(), Winner::from(entry).choice);
  });
  const auto unwanted = [&](const Entry& entry) {
    return !entry.intact() || is_outdated(entry, choices);
  };
  return report(options, "removed", engine.tiers().store().prune(unwanted, *max_bytes));
}

int cache_clear(const Options& options) {
  const Runtime runtime;
  Store& store = Engine::of(runtime).tiers().store();
  std::int64_t removed = 0;
  try {
    removed = store.prune([](const Entry&) { return true; }, 0);
  } catch (const DatabaseError& error) {
    // Its replacement is as empty as was asked for.
    if (error.cause() != DatabaseError::Cause::damaged) throw;
  }
  reset_tally(store.folder());
  return report(options, "removed", removed);
}

int cache_export(const Options& options) {
  const Runtime runtime;
  const std::vector<Target> targets = given_targets(options);
  BundleWriter bundle(options.output);
  Store& store = Engine::of(runtime).tiers().store();
  bool any = false;
  store.for_each([&](const Entry& entry) {
    if (!entry.intact())
      fail(ErrorCode::io, "{} is damaged; cache prune removes it", entry.key.hex());
    const auto is_for = [&](const Target& target) {
      return entry.target == target.name() ||
             entry.key == Winner::key_for(entry.request_id, target);
    };
    if (!targets.empty() && std::ranges::none_of(targets, is_for)) return;
    bundle.add(entry);
    any = true;
  });
  if (!any) fail(ErrorCode::io, "there is nothing to export in {}", store.folder().string());
  return report(options, "exported", bundle.finish());
}

int cache_merge(const Options& options) {
  BundleWriter bundle(options.output);
  // By their key and model.
  std::map<std::pair<Digest, Digest>, Entry> winners;
  for_each_entry(options, [&](const Entry& entry) {
    if (!Winner::is_in(entry)) return bundle.add(entry);
    Entry& kept = winners.try_emplace({entry.key, entry.compiler}, entry).first->second;
    if (Winner::from(entry).supersedes(Winner::from(kept))) kept = entry;
  });
  for (const auto& [place, entry] : winners) bundle.add(entry);
  return report(options, "merged", bundle.finish());
}

}  // namespace primjit::cli
