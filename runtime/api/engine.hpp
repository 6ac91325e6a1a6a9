// The way of a request, from its text through the cache's tiers to a loaded kernel.
#pragma once

#include "cache/memory_tier.hpp"
#include "cache/store.hpp"
#include "runtime/compilers/worker_pool.hpp"
#include "runtime/core/executor.hpp"

namespace primjit::detail {

/// The state behind a Runtime. Thread-safe.
class Engine {
 public:
  explicit Engine(const Config& config);

  /// For primjit's own tools and tests.
  static Engine& of(const Runtime& runtime) { return *runtime.engine_; }

  std::shared_ptr<const Program> program(std::string_view request, const Target& target);
  std::shared_ptr<const LoadedProgram> load(std::string_view request, Executor& executor);

  /// Makes sure that the store has the binary, and returns whether that took a compile. It holds
  /// nothing in memory. Here a store that fails is an error.
  bool prewarm(std::string_view request, const Target& target);

  /// Throws what running the request with these arguments would, without compiling it.
  void check_arguments(std::string_view request, const Target& target,
                       std::span<const NamedArgument> arguments) const;
  /// What `program` would compile.
  Recipe recipe(std::string_view request, const Target& target) const;
  /// Compiles past all caches.
  CompiledCode compile(const Recipe& recipe);

  const Config& config() const { return config_; }
  Counters counters() const;
  /// Throws `io` if there is none.
  Store& store();
  const Toolchain& toolchain(CompilerKind kind);

  /// Other templates than the embedded ones, which must outlive it. Call it before any request.
  void use_templates(std::span<const Header> templates) { templates_ = templates; }

 private:
  /// A request worked out for a target, up to its key.
  struct Order {
    Order(std::string_view request, Target where, std::span<const Header> templates);

    Spec spec;
    Target target;
    ParameterLayout layout;
    Tile tile;
    Recipe recipe;
    Digest key;
  };

  std::shared_ptr<const Program> make_program(std::string_view request, const Target& target);
  /// Sets `unsaved` to the reason if it compiled and could not keep the result.
  Artifact obtain(const Order& order, std::string& unsaved);
  std::optional<Artifact> find_stored(const Order& order);
  Artifact compile_order(const Order& order);
  void keep(Store& store, const Order& order, const Artifact& artifact);
  Digest fingerprint(const Target& target);

  /// Runs `work` on the store. A fault is counted, warned of and returned as text, never thrown.
  std::string with_store(const std::function<void(Store&)>& work);
  void count_memory_hit() { memory_hits_.fetch_add(1, std::memory_order_relaxed); }

  Config config_;
  std::span<const Header> templates_ = embedded_templates();

  // The first two go by the request as it is spelled, so that a hit parses nothing.
  MemoryTier<LoadedProgram> loaded_;
  MemoryTier<Program> programs_;
  MemoryTier<Artifact> artifacts_;
  MemoryTier<Toolchain> toolchains_{8};
  MemoryTier<Digest> fingerprints_{8};
  std::optional<Store> store_;
  WorkerPool workers_;

  std::atomic<std::uint64_t> memory_hits_ = 0;
  std::atomic<std::uint64_t> store_hits_ = 0;
  std::atomic<std::uint64_t> compiles_ = 0;
  std::atomic<std::uint64_t> store_faults_ = 0;
};

}  // namespace primjit::detail
