// The way of a request, from its text through the cache's tiers to a loaded kernel.
#pragma once

#include "cache/recorder.hpp"
#include "runtime/compilers/worker_pool.hpp"
#include "runtime/engine/config.hpp"
#include "runtime/engine/recent_plans.hpp"
#include "runtime/engine/tiers.hpp"
#include "runtime/launch/executor.hpp"

namespace primjit::detail {

/// A prewarm has kept its binaries on this machine, but the remote has not taken them.
class NotShared : public Error {
 public:
  explicit NotShared(const std::string& cause) : Error(ErrorCode::io, "not shared: " + cause) {}
};

/// The state behind a Runtime. Thread-safe.
class Engine {
 public:
  explicit Engine(const Config& config, const ConfigOverride& then = {});

  /// For primjit's own tools and tests.
  static Runtime make_runtime(const Config& config, const ConfigOverride& then);
  static Engine& of(const Runtime& runtime) { return *runtime.engine_; }
  /// It lives as long as the binary or any plan of it.
  static const Program& program_of(const Binary& binary) { return *binary.program_; }
  static const LoadedProgram& loaded(const AnyPlan& plan) { return *plan.loaded_; }

  std::shared_ptr<const Program> program(std::string_view request, const Target& target);
  /// These two take the autotuner's winner for the device's model, if there is one.
  std::shared_ptr<const Program> program_on(const Executor& executor, std::string_view request,
                                            std::optional<AnySpec> parsed = {});
  std::shared_ptr<const LoadedProgram> load(std::string_view request, Executor& executor);
  LoadedProgram load(const std::shared_ptr<const Program>& program, Executor& executor) const;
  /// So that a new winner is seen. The epoch is part of what plans are remembered by.
  void forget_plans() { recent_.forget(); }

  /// Makes sure that the binary for exactly this target is kept, with any winners and theirs, and
  /// returns whether that took a compile. It holds nothing in memory. It goes into `bundle` if
  /// there is one, and otherwise a store that fails is an error here. If all else has worked and
  /// the remote has not taken a write, it throws `NotShared`.
  bool prewarm(std::string_view request, const Target& target, BundleWriter* bundle = nullptr);

  /// Throws what running the request with these arguments would, as far as that shows
  /// without compiling it.
  void check_arguments(std::string_view request, const Target& target,
                       std::span<const NamedArgument> arguments) const;
  CompileJob job_for(std::string_view request, const Target& target) const;
  CompileJob job_for(AnySpec spec, const Target& target) const;
  /// Compiles past all caches.
  CompiledCode compile(const Recipe& recipe);
  /// Likewise, with errors explained, and for the nearest older GPU if the compiler does not know
  /// this one.
  Artifact compile_job(const CompileJob& job);

  /// Unless it has said just that before.
  void warn_once(std::string_view message);

  const Config& config() const { return config_; }
  Counters counters() const { return counters_.snapshot(); }
  Tiers& tiers() { return tiers_; }

  /// Other templates than the embedded ones, which must outlive it. Call it before any request.
  void use_templates(std::span<const Header> templates) { templates_ = templates; }

 private:
  /// On a miss it calls `make(spec)` for a `T`, and parses the request unless `spec` is given.
  template <class T, class Make>
  std::shared_ptr<const T> remembered(MemoryTier<T>& tier, std::string_view request,
                                      std::string_view where, Make make,
                                      std::optional<AnySpec> spec = {});
  Program make_program(AnySpec spec, const Target& target);
  /// Why a tier did not take what it should have; empty if it did.
  struct Refusals {
    std::string store;
    std::string remote;
  };
  /// Sets `unshared` if the remote does not take the binary.
  bool prewarm(const CompileJob& job, BundleWriter* bundle, std::string& unshared);
  Found obtain(const CompileJob& job, Tiers::Match match, Refusals& refusals);
  /// Calls `make(job)` for an Artifact. If the compiler does not know the job's target, this
  /// calls it for each older GPU whose binaries that one runs, until the compiler knows one.
  template <class Make>
  Artifact for_nearest_known(const CompileJob& job, Make make);
  Artifact compile_exactly(const CompileJob& job);
  void require_compiler(const CompileJob& job);
  void record(const AnySpec& spec);

  Config config_;
  std::span<const Header> templates_ = embedded_templates();
  LiveCounters counters_;

  // The first two go by the request as it is spelled, so that a hit parses nothing, unless it
  // reads files.
  MemoryTier<LoadedProgram> loaded_;
  MemoryTier<Program> programs_;
  MemoryTier<Artifact> artifacts_;
  RecentPlans recent_;
  Tiers tiers_{config_, counters_};
  WorkerPool workers_;
  std::optional<Recorder> recorder_;
  MemoryTier<bool> warned_{64};
};

}  // namespace primjit::detail
