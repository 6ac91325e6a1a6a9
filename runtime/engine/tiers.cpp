#include "runtime/engine/tiers.hpp"

#include <algorithm>

#include "cache/tally.hpp"
#include "runtime/types/targets.hpp"
#include "support/fail.hpp"
#include "support/interrupt.hpp"

namespace primjit::detail {
namespace {

using namespace std::chrono_literals;

// A lock's holder may be stopped, and nothing tells that from a slow compile.
constexpr std::chrono::milliseconds lock_patience = 20s;

Found unpack(Entry entry, Origin origin) {
  Artifact artifact = decode(entry.content());
  artifact.key = entry.key;
  artifact.request_id = entry.request_id;
  if (!artifact.stands_in) artifact.target = entry.target;
  artifact.origin = origin;
  return {std::move(entry), std::move(artifact)};
}

void label(Entry& entry, const CompileJob& job) {
  entry.request_id = job.spec->id;
  entry.target = job.target.name();
  entry.request = job.spec->canonical;
  entry.seal();
}

}  // namespace

bool is_current(const CompileJob& job, const Entry& entry, const Artifact& artifact) {
  CompileJob then(job, Target(entry.target), artifact.tuning);
  then.use({.hash = artifact.vendor_hash});
  return then.key == entry.key;
}

Tiers::Tiers(const Config& config, LiveCounters& counters) : config_(config), counters_(counters) {
  for (const std::string& file : config.bundles) bundles_.emplace_back(file);
  try {
    if (config.remote.empty()) return;
    remote_.emplace(
        config.remote, config.remote_secret, config.remote_expiry,
        [this](std::string_view fault) { report_fault(&Counters::remote_faults, fault); });
  } catch (const Error& error) {
    remote_fault_ = error.what();
  }
}

Tiers::~Tiers() { save_counters(); }

void Tiers::save_counters() {
  const auto used = local_.find({});
  if (!used) return;
  const Counters now = counters_.snapshot();
  CounterValues amounts{};
  std::ranges::transform(counter_fields, amounts.begin(), [&](const auto& field) {
    const std::uint64_t total = now.*field.second;
    // One thread may destroy the runtime while another ends the process.
    return total - std::min(total, std::atomic_ref(saved_.*field.second).exchange(total));
  });
  add_to_tally(used->placement.folder, amounts);
}

const Tiers::Local& Tiers::local() {
  if (!config_.use_store) fail(ErrorCode::io, "the store is turned off");
  return *local_.find_or_make({}, [&] {
    const Placement place = place_store(config_.cache_dir, config_.trust_cache);
    return std::make_shared<const Local>(
        Local{place, std::make_unique<Store>(
                         place.folder, StoreOptions{config_.cache_max_size, config_.trust_cache})});
  });
}

const Placement& Tiers::placement() { return local().placement; }
Store& Tiers::store() { return *local().store; }

Remote& Tiers::remote() {
  if (!remote_) throw Error(ErrorCode::io, remote_fault_);
  return *remote_;
}

void Tiers::report_fault(Counter faults, std::string_view message) {
  config_.log(counters_.add(faults) == 0 ? LogLevel::warning : LogLevel::info, message);
}

std::string Tiers::guarded(Counter faults, const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (const Error& error) {
    report_fault(faults, fmt::format("{} (treated as a cache miss)", error.what()));
    return error.what();
  }
}

std::string Tiers::with_store(const std::function<void(Store&)>& work) {
  if (!config_.use_store) return "the store is turned off";
  return guarded(&Counters::store_faults, [&] { work(store()); });
}

std::string Tiers::with_remote(const std::function<void(Remote&)>& work) {
  if (config_.remote.empty()) return "";
  return guarded(&Counters::remote_faults, [&] { work(remote()); });
}

void Tiers::use_toolchain(const Toolchain& toolchain) {
  toolchains_.find_or_make(Digest::of(name_of(toolchain.kind)),
                           [&] { return std::make_shared<const Toolchain>(toolchain); });
}

const Toolchain& Tiers::toolchain(CompilerKind kind) {
  return *toolchains_.find_or_make(Digest::of(name_of(kind)), [&] {
    return std::make_shared<const Toolchain>(locate(kind, config_));
  });
}

std::optional<Digest> Tiers::fingerprint(const Target& target) {
  const Toolchain& compiler = toolchain(compiler_for(target));
  if (!compiler.found()) return std::nullopt;
  return *fingerprints_.find_or_make(Digest::of(name_of(compiler.kind)), [&] {
    Digest digest;
    if (!with_store([&](Store& store) { digest = store.fingerprint(compiler.files); }).empty()) {
      guarded(&Counters::store_faults, [&] { digest = fingerprint_of(compiler.files); });
    }
    return std::make_shared<const Digest>(digest);
  });
}

std::optional<Found> Tiers::find(const CompileJob& job, Match match) {
  if (auto found = find_in_bundles(job, match)) return found;
  if (auto found = find_in_store(job)) return found;
  if (auto found = find_in_remote(job)) return found;

  // An AMD device reports its features, which a prewarm rarely names, and leaving them out costs
  // next to nothing. Any other stand-in is second best to a compile.
  const bool can_compile = !config_.no_compile && toolchain(compiler_for(job.target)).found();
  if (match == Match::exact || (can_compile && job.target.family() != Target::Family::hip))
    return std::nullopt;
  for (const Target& other : stand_ins_for(job.target)) {
    const CompileJob instead(job, other);
    if (auto found = find_in_store(instead)) return found;
    if (auto found = find_in_remote(instead)) return found;
  }
  return std::nullopt;
}

std::optional<Found> Tiers::find_in_bundles(const CompileJob& job, Match match) {
  if (bundles_.empty()) return std::nullopt;
  std::vector<Target> wanted;
  if (match == Match::compatible) wanted = stand_ins_for(job.target);
  wanted.insert(wanted.begin(), job.target);

  // The nearest target wins, then the binary that asks least of the driver, and then today's tile.
  std::optional<Found> best;
  const auto rank = [&](const std::string& target) {
    return std::ranges::find(wanted, target, &Target::name) - wanted.begin();
  };
  const auto cost = [&](const Found& found) {
    return std::tuple(rank(found.artifact.target), found.artifact.compiled.minimum_driver,
                      found.artifact.tuning != job.tuning);
  };
  for (Bundle& bundle : bundles_) {
    guarded(&Counters::bundle_faults, [&] {
      for (Entry& entry : bundle.find(job.spec->id)) {
        if (rank(entry.target) == std::ssize(wanted) || Winner::is_in(entry)) continue;
        Found found = unpack(std::move(entry), Origin::bundle);
        const Spec* const spec = job.spec.if_primitive();
        if (spec != nullptr && spec->chosen && found.artifact.tuning != job.tuning) continue;
        if ((!best || cost(found) < cost(*best)) && is_current(job, found.entry, found.artifact))
          best = std::move(found);
      }
    });
  }
  return best;
}

std::optional<Found> Tiers::find_in_store(const CompileJob& job) {
  std::vector<Entry> entries;
  with_store([&](Store& store) { entries = store.find(job.key); });
  if (entries.empty()) return std::nullopt;
  // With no compiler installed, any compiler's binary is better than none.
  const std::uint64_t faults = counters_.snapshot().store_faults;
  const std::optional<Digest> compiler = fingerprint(job.target);
  const bool maybe_replaced = counters_.snapshot().store_faults != faults;
  std::erase_if(entries,
                [&](const Entry& entry) { return compiler && entry.compiler != *compiler; });
  if (entries.empty()) return std::nullopt;

  const auto own = std::ranges::find(entries, job.spec->id, &Entry::request_id);
  std::optional<Found> found;
  with_store([&](Store& store) {
    if (own == entries.end() || maybe_replaced) {
      // Filed under this request too, so that a bundle that is exported from the store has it; or
      // filed again, if looking up the fingerprint has just cost the store its contents.
      label(entries[0], job);
      found = unpack(entries[0], Origin::store);
      store.put(entries[0]);
    } else {
      found = unpack(std::move(*own), Origin::store);
    }
  });
  return found;
}

std::optional<Found> Tiers::find_in_remote(const CompileJob& job) {
  std::optional<Found> found;
  with_remote([&](Remote& remote) {
    if (std::optional<Entry> entry = remote.find(job.key, fingerprint(job.target))) {
      label(*entry, job);
      found = unpack(*std::move(entry), Origin::remote);
    }
  });
  return found;
}

std::optional<Found> Tiers::await_turn(const CompileJob& job, Turn& turn) {
  with_store([&](Store& store) {
    turn.lock = store.lock(job.key, std::min(lock_patience, config_.compile_timeout));
  });
  if (auto found = find_in_store(job)) return found;

  // A lease is renewed only while its holder runs, so this wait can be as long as a compile.
  std::optional<Found> found;
  with_remote([&](Remote& remote) {
    const auto deadline = std::chrono::steady_clock::now() + config_.compile_timeout;
    for (auto pause = 10ms; std::chrono::steady_clock::now() < deadline;
         pause = std::min(2 * pause, 250ms)) {
      turn.lease = remote.try_lease(job.key, fingerprint(job.target).value_or(Digest{}));
      found = find_in_remote(job);
      if (found || turn.lease) return;
      std::this_thread::sleep_for(pause);
      check_interrupt();
    }
  });
  if (!found && turn.lock) turn.reader = std::jthread([this, &job] { fingerprint(job.target); });
  return found;
}

Found Tiers::package(const CompileJob& job, Artifact artifact) {
  Entry entry{.key = job.key};
  if (config_.use_store || remote_) entry.compiler = fingerprint(job.target).value_or(Digest{});
  entry.compress(encode(artifact));
  label(entry, job);
  return {std::move(entry), std::move(artifact)};
}

std::string Tiers::keep_in_store(const Entry& entry) {
  // If the first try finds the file damaged, the second goes into its replacement.
  bool replaced = false;
  const auto put = [&](Store& store) {
    try {
      store.put(entry);
    } catch (const DatabaseError& error) {
      replaced = error.cause() == DatabaseError::Cause::damaged;
      throw;
    }
  };
  const std::string fault = with_store(put);
  return replaced ? with_store(put) : fault;
}

std::vector<Winner> Tiers::winners(const Digest& request_id, const Target& target) {
  std::vector<Winner> all;
  const Digest key = Winner::key_for(request_id, target);
  const auto take = [&](const auto& entries) {
    for (const Entry& entry : entries) {
      if (entry.key != key) continue;
      Winner winner = Winner::from(entry);
      if (std::ranges::count(all, winner.model, &Winner::model) == 0)
        all.push_back(std::move(winner));
    }
  };
  {
    const std::lock_guard lock(winners_mutex_);
    take(unstored_winners_);
  }
  with_store([&](Store& store) { take(store.find(key)); });
  for (Bundle& bundle : bundles_)
    guarded(&Counters::bundle_faults, [&] { take(bundle.find(request_id)); });
  return all;
}

void Tiers::fetch_winners(const Spec& spec, const Target& target,
                          std::optional<std::string_view> model) {
  if (config_.remote.empty()) return;
  const Digest key = Winner::key_for(spec.id, target);
  std::vector<Digest> models;
  if (model) {
    models.push_back(Digest::of(*model));
  } else {
    with_remote([&](Remote& remote) { models = remote.listed_compilers(key); });
  }
  for (const Digest& each : models) {
    with_remote([&](Remote& remote) {
      if (const std::optional<Entry> theirs = remote.find(key, each))
        adopt_winner(Winner::from(*theirs).entry(spec, target));
    });
  }
}

Choice Tiers::choice_for(const AnySpec& spec, const Target& target, std::string_view model) {
  if (!is_tunable(spec, target)) return {};
  fetch_winners(spec.primitive(), target, model);
  for (Winner& winner : winners(spec->id, target)) {
    if (winner.model == model) return std::move(winner.choice);
  }
  return {};
}

bool Tiers::keep_winner(const Entry& entry) {
  const bool stored = keep_in_store(entry).empty();
  const std::lock_guard lock(winners_mutex_);
  std::erase_if(unstored_winners_, [&](const Entry& old) {
    return old.key == entry.key && old.compiler == entry.compiler;
  });
  if (!stored) unstored_winners_.push_front(entry);
  return stored;
}

void Tiers::adopt_winner(const Entry& entry) {
  const Winner offered = Winner::from(entry);
  for (const Winner& ours : winners(entry.request_id, Target(entry.target))) {
    if (ours.model == offered.model && !offered.supersedes(ours)) return;
  }
  keep_winner(entry);
}

std::string Tiers::publish(const Entry& entry) {
  return with_remote([&](Remote& remote) { remote.put(entry); });
}

std::string Tiers::publish_winner(const Entry& entry) {
  // One that is not authentic is replaced.
  bool is_superseded = false;
  with_remote([&](Remote& remote) {
    const std::optional<Entry> theirs = remote.find(entry.key, entry.compiler);
    is_superseded = theirs && Winner::from(*theirs).supersedes(Winner::from(entry));
  });
  return is_superseded ? "" : with_remote([&](Remote& remote) { remote.put_listed(entry); });
}

}  // namespace primjit::detail
