// primjit prewarm
#include <algorithm>
#include <csignal>
#include <mutex>
#include <set>

#include "runtime/engine/engine.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/manifest.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/shard.hpp"

namespace primjit::cli {
namespace {

using namespace detail;

/// Every request of the manifests for every target, numbered without being expanded.
class Jobs {
 public:
  struct Job {
    const ManifestItem& item;
    std::size_t combination;
    const Target& target;
  };

  Jobs(const Options& options, const Runtime& runtime) {
    for (const std::string& path : options.files) {
      if (is_database(path)) {
        add_entries_of(path, given_targets(options));
      } else {
        const std::vector<Target> targets = targets_of(options, runtime);
        for (ManifestItem& item : read_manifest(path)) add(std::move(item), targets);
      }
    }
  }

  std::size_t size() const { return starts_.back(); }

  /// Takes over the old files' winners, but not in place of later ones.
  void hand_winners_to(Tiers& tiers) const {
    for (const Entry& entry : winners_) tiers.adopt_winner(entry);
  }

  Job operator[](std::size_t number) const {
    const auto start = std::ranges::upper_bound(starts_, number) - 1;
    const auto& [item, targets] = items_[static_cast<std::size_t>(start - starts_.begin())];
    return {item, (number - *start) % item.requests, targets[(number - *start) / item.requests]};
  }

 private:
  void add(ManifestItem item, const std::vector<Target>& targets) {
    // An item that cannot be read fails once, not once per target.
    starts_.push_back(size() + (item.error.empty() ? item.requests * targets.size() : 1));
    items_.emplace_back(std::move(item), targets);
  }

  /// An old store or bundle stands for its requests, each for its own targets unless `chosen` has
  /// any.
  void add_entries_of(const std::string& path, const std::vector<Target>& chosen) {
    std::map<std::string, std::set<std::string>> targets_by_request;
    for_each_entry_of(path, [&](const Entry& entry) {
      if (Winner::is_in(entry)) {
        winners_.push_back(entry);
      } else {
        targets_by_request[entry.request].insert(entry.target);
      }
    });
    for (const auto& [request, names] : targets_by_request) {
      add({fmt::format("{}: {}", path, abridged(request, 300)), request},
          chosen.empty() ? std::vector<Target>(names.begin(), names.end()) : chosen);
    }
  }

  std::vector<Entry> winners_;
  std::vector<std::pair<ManifestItem, std::vector<Target>>> items_;
  std::vector<std::size_t> starts_{0};
};

std::atomic<bool> interrupted = false;

/// The first Ctrl-C lets the running compiles finish and be stored; a second ends the program.
void finish_on_interrupt() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void require_cached(Engine& engine, const std::string& request, const Target& target,
                    bool in_bundle) {
  const CompileJob job = engine.job_for(request, target);
  const std::optional<Found> found = engine.tiers().find(job, Tiers::Match::compatible);
  if (!found || (in_bundle && found->artifact.origin != Origin::bundle)) {
    fail(ErrorCode::not_cached, "missing: {}", job.spec->canonical);
  }
}

/// Only a store near its cap can have evicted anything.
std::size_t count_evicted(Engine& engine, const Jobs& jobs, const Shard& shard) {
  if (engine.counters().compiles == 0 ||
      engine.tiers().store().disk_bytes() < engine.config().cache_max_size / 2)
    return 0;
  std::size_t evicted = 0;
  for (std::size_t number = shard.first; number < jobs.size(); number += shard.count) {
    const Jobs::Job job = jobs[number];
    if (!engine.tiers().find(engine.job_for(job.item.request(job.combination), job.target),
                             Tiers::Match::exact))
      ++evicted;
  }
  return evicted;
}

/// The kind of the first failure in the manifests' order. Thread-safe.
class FirstFailure {
 public:
  void add(std::size_t number, const std::exception& error) {
    const auto* const ours = dynamic_cast<const Error*>(&error);
    const std::lock_guard lock(mutex_);
    if (number > number_) return;
    number_ = number;
    code_ = ours != nullptr ? ours->code() : ErrorCode::io;
  }

  /// `io` if none was added.
  ErrorCode code() const { return code_; }

 private:
  std::mutex mutex_;
  std::size_t number_ = SIZE_MAX;
  ErrorCode code_ = ErrorCode::io;
};

}  // namespace

int prewarm(const Options& options) {
  const Shard shard(options.shard);
  const bool checks_bundle = options.check && !options.bundle.empty();
  const Runtime runtime = Engine::make_runtime(
      {.use_store = !checks_bundle, .max_workers = options.jobs}, [&](Config& resolved) {
        // Prewarming is how a deployment that forbids compiles gets its binaries.
        resolved.no_compile = false;
        // What goes into a bundle must not depend on which others happen to be in use.
        if (!options.bundle.empty()) resolved.bundles.clear();
        if (checks_bundle) resolved.bundles = {std::filesystem::absolute(options.bundle)};
      });
  Engine& engine = Engine::of(runtime);
  const Jobs jobs(options, runtime);
  if (jobs.size() == 0) bad_request("there are no requests in {}", join(options.files));
  std::optional<BundleWriter> bundle;
  if (!options.check && !options.bundle.empty()) bundle.emplace(options.bundle);
  if (!options.check) jobs.hand_winners_to(engine.tiers());
  finish_on_interrupt();

  const std::size_t total = shard.share_of(jobs.size());
  std::atomic<std::size_t> compiled = 0;
  std::atomic<std::size_t> cached = 0;
  std::atomic<std::size_t> failed = 0;
  // Of those that failed, the ones that a bundle has all the same.
  std::atomic<std::size_t> unshared = 0;
  FirstFailure first_failure;
  {
    Progress progress(total);
    in_parallel(total, engine.config().max_workers, [&](std::size_t number) {
      if (interrupted) return;
      const Jobs::Job job = jobs[shard.first + number * shard.count];
      std::string request;
      try {
        request = job.item.request(job.combination);
        if (options.check) require_cached(engine, request, job.target, checks_bundle);
        ++(!options.check && engine.prewarm(request, job.target, bundle ? &*bundle : nullptr)
               ? compiled
               : cached);
      } catch (const std::exception& error) {
        ++failed;
        if (dynamic_cast<const NotShared*>(&error) != nullptr) {
          ++unshared;
        } else {
          first_failure.add(number, error);
        }
        progress.say(fmt::format(
            "{}{}{}: {}", job.item.place,
            job.item.requests > 1 && !options.check ? ": " + abridged(request, 300) : "",
            request.empty() ? "" : " for " + job.target.name(), error.what()));
      }
      progress.advance();
    });
  }

  const std::size_t left = total - compiled - cached - failed;
  if (left != 0) {
    fmt::print(stderr, "primjit: interrupted with {} to go; the same command resumes\n", left);
  } else if (bundle && failed != unshared && std::filesystem::exists(options.bundle)) {
    fmt::print(stderr, "primjit: {} is left as it was, since not all requests succeeded\n",
               options.bundle);
  } else if (bundle) {
    const std::int64_t entries = bundle->finish();
    if (failed != unshared) {
      fmt::print(stderr, "primjit: {} has only the {} that succeeded\n", options.bundle, entries);
    } else if (failed != 0) {
      fmt::print(stderr, "primjit: {} is complete; only the remote failed\n", options.bundle);
    }
  } else if (!options.check && failed == 0) {
    failed = count_evicted(engine, jobs, shard);
    if (failed != 0) {
      fmt::print(
          stderr,
          "primjit: the store is too small: {} were evicted again; raise PRIMJIT_CACHE_MAX_SIZE\n",
          failed.load());
    }
  }
  Json report{{"compiled", compiled.load()}, {"cached", cached.load()}, {"failed", failed.load()}};
  if (failed != 0) report["error_code"] = static_cast<int>(first_failure.code());
  print_report(options, report,
               fmt::format("{} compiled, {} cached, {} failed", compiled.load(), cached.load(),
                           failed.load()));
  return failed == 0 && left == 0 ? 0 : 1;
}

}  // namespace primjit::cli
