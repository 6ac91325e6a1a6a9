// The tiers that outlive a process: bundles, the store and the remote, in that order.
#pragma once

#include <list>

#include "cache/bundle.hpp"
#include "cache/memory_tier.hpp"
#include "cache/placement.hpp"
#include "cache/remote.hpp"
#include "cache/store.hpp"
#include "runtime/compilers/toolchain.hpp"
#include "runtime/engine/compile_job.hpp"
#include "runtime/engine/counters.hpp"
#include "runtime/engine/winner.hpp"
#include "runtime/launch/program.hpp"

namespace primjit::detail {

/// A binary in both of its forms.
struct Found {
  Entry entry;
  Artifact artifact;
};

/// Thread-safe. A tier's fault is counted, warned of once, and then a miss; only the accessors
/// throw.
class Tiers {
 public:
  /// Whether a binary for another target, which the job's can run, will do.
  enum class Match { exact, compatible };

  Tiers(const Config& config, LiveCounters& counters);
  ~Tiers();

  /// It counts no hit, and copies nothing from one tier to another.
  std::optional<Found> find(const CompileJob& job, Match match);
  std::optional<Found> find_in_store(const CompileJob& job);
  std::optional<Found> find_in_remote(const CompileJob& job);

  /// What keeps other processes and nodes from compiling the same key, as far as it could be had.
  struct Turn {
    KeyLocks::Held lock;
    std::optional<Remote::Lease> lease;
    /// Reads the compiler for its first fingerprint, 100 MB or more, during the compile.
    std::jthread reader;
  };
  /// Waits for `turn`, or for the binary if someone else finishes it first.
  std::optional<Found> await_turn(const CompileJob& job, Turn& turn);

  /// Wraps up a binary that was just compiled.
  Found package(const CompileJob& job, Artifact artifact);
  /// Returns why it could not, or nothing.
  std::string keep_in_store(const Entry& entry);
  /// Likewise for the remote, if there is one.
  std::string publish(const Entry& entry);

  /// One for each model of device: the store's, or else the first bundle's.
  std::vector<Winner> winners(const Digest& request_id, const Target& target);
  /// Keeps those of the remote's winners that supersede ours: of one model, or else of all.
  void fetch_winners(const Spec& spec, const Target& target, std::optional<std::string_view> model);
  /// It asks the remote too.
  Choice choice_for(const AnySpec& spec, const Target& target, std::string_view model);
  /// Returns whether the store took it. If not, this process still knows it.
  bool keep_winner(const Entry& entry);
  /// Keeps it unless ours for that model is as good by `Winner::supersedes`.
  void adopt_winner(const Entry& entry);
  /// As `publish`, but it leaves one in place that supersedes this.
  std::string publish_winner(const Entry& entry);

  const Toolchain& toolchain(CompilerKind kind);
  /// For tests: takes this in place of the installed one of its kind. Call it before any request.
  void use_toolchain(const Toolchain& toolchain);
  /// Of the target's compiler; nothing if that is not installed.
  std::optional<Digest> fingerprint(const Target& target);

  std::list<Bundle>& bundles() { return bundles_; }
  /// These throw `io` if there is no such tier.
  const Placement& placement();
  Store& store();
  Remote& remote();

 private:
  struct Local {
    Placement placement;
    std::unique_ptr<Store> store;
  };

  const Local& local();
  /// Adds to the store's counters what this process has not added yet.
  void save_counters();
  std::optional<Found> find_in_bundles(const CompileJob& job, Match match);
  void report_fault(Counter faults, std::string_view message);
  /// Runs `work`, and returns its error's text if it fails.
  std::string guarded(Counter faults, const std::function<void()>& work);
  std::string with_store(const std::function<void(Store&)>& work);
  std::string with_remote(const std::function<void(Remote&)>& work);

  const Config& config_;
  LiveCounters& counters_;
  std::list<Bundle> bundles_;
  // Tables for what is made once, on first use. They never fill, so references into them last.
  MemoryTier<Toolchain> toolchains_{8};
  MemoryTier<Digest> fingerprints_{8};
  MemoryTier<Local> local_{2};
  std::list<Entry> unstored_winners_;
  ForkSafe<> winners_mutex_;
  std::optional<Remote> remote_;
  std::string remote_fault_ = "PRIMJIT_REMOTE is not set";
  /// What a forked child inherits counts as saved, since it is for its parent to add.
  Counters saved_;
  ProcessHooks hooks_{{.in_child = [this] { saved_ = counters_.snapshot(); },
                       .at_exit = [this] { save_counters(); }}};
};

/// Whether today's templates would still compile to what the entry holds, given its tile shape
/// and the vendor's headers that it had.
bool is_current(const CompileJob& job, const Entry& entry, const Artifact& artifact);

}  // namespace primjit::detail
