/// @file
/// The entry point: caches, compilers and devices.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "primjit/device.hpp"

namespace primjit {

/// How much a message matters.
enum class LogLevel { warning, info };

/// A member left at its default takes the environment variable named with it, if that is set.
struct Config {
  /// The store's folder (`PRIMJIT_CACHE_DIR`); by default `primjit` in `XDG_CACHE_HOME`.
  std::string cache_dir{};
  /// False does without the store.
  bool use_store = true;
  /// The NVRTC library or its folder (`PRIMJIT_NVRTC`). If set, nowhere else is searched.
  std::string nvrtc{};
  /// The same for hiprtc (`PRIMJIT_HIPRTC`).
  std::string hiprtc{};
  /// How many compiles run at once; by default one per core.
  int max_workers = 0;
  /// How long one compile may take (`PRIMJIT_COMPILE_TIMEOUT`, in seconds); by default 120 s.
  std::chrono::milliseconds compile_timeout{0};
  /// How many bytes a compiler may keep resident (`PRIMJIT_COMPILE_MEMORY`); by default 4 GiB.
  std::uint64_t compile_memory = 0;
  /// Takes every message, from any thread. By default they go to standard error, as far as
  /// `PRIMJIT_LOG` (`off`, `warning`, `info`) allows.
  std::function<void(LogLevel, std::string_view)> log{};
  /// The store's size in bytes (`PRIMJIT_CACHE_MAX_SIZE`); by default 2 GiB.
  std::uint64_t cache_max_size = 0;
  /// Uses a store even if another user could have written it (`PRIMJIT_CACHE_TRUST`).
  bool trust_cache = false;
  /// Files that are searched before the store (`PRIMJIT_BUNDLES`, with colons between them).
  std::vector<std::string> bundles{};
  /// Makes a miss the error `not_cached` (`PRIMJIT_NO_COMPILE`).
  bool no_compile = false;
  /// A manifest to which each distinct request is appended (`PRIMJIT_RECORD`).
  std::string record{};
  /// `redis://[[user]:password@]host[:port][/database]`, or `rediss://...` (`PRIMJIT_REMOTE`).
  std::string remote{};
  /// What the remote's entries are authenticated with (`PRIMJIT_REMOTE_SECRET`). Required.
  std::string remote_secret{};
  /// How long the remote keeps an entry (`PRIMJIT_REMOTE_EXPIRY`, in seconds); by default 30 days.
  std::chrono::seconds remote_expiry{0};
  /// Folders to search for NVRTC and hiprtc before the usual ones. Each holds the library, or is a
  /// Python `site-packages` with the vendor's wheel.
  std::vector<std::string> compiler_dirs{};
  /// Serves the runs that are given no scratch, for as long as the runtime's plans live.
  Allocator allocator{};
};

/// What a Runtime has done so far. A fault is a tier's failed read or write, and fails no request.
struct Counters {
  std::uint64_t memory_hits = 0;
  std::uint64_t bundle_hits = 0;
  std::uint64_t store_hits = 0;
  std::uint64_t remote_hits = 0;
  std::uint64_t compiles = 0;  ///< Successful ones.
  std::uint64_t bundle_faults = 0;
  std::uint64_t store_faults = 0;
  std::uint64_t remote_faults = 0;
};

/// The outcome of Runtime::prewarm, in pairs of a request and a target.
struct PrewarmReport {
  struct Failure {
    std::size_t request;  ///< An index into the requests.
    Target target;
    Error error;
  };

  std::size_t compiled = 0;
  std::size_t cached = 0;
  std::vector<Failure> failures{};  ///< In the order of the requests.
};

/// Thread-safe; copies share their state. Making one opens nothing and starts nothing.
class PRIMJIT_API Runtime {
 public:
  Runtime();
  explicit Runtime(const Config& config);

  /// `cpu`, `sim32`, `sim64`, `cuda:N` or `hip:N`. `cuda` and `hip` are the calling thread's
  /// current GPU of that vendor; `auto` is either of those, else `cpu`.
  Device device(std::string_view name = "auto") const;
  /// All that this host has, GPUs first.
  std::vector<Device> devices() const;

  /// Finds or compiles a binary. It needs no device.
  Binary compile(const Request& request, const Target& target) const;

  /// Gets every request into the store for every target, in parallel. It goes on past a failure,
  /// and a binary that could not be stored is one.
  PrewarmReport prewarm(const std::vector<Request>& requests,
                        const std::vector<Target>& targets) const;

  Counters counters() const;

 private:
  friend class detail::Engine;
  Runtime(const Config& config, const std::function<void(Config&)>& then);

  std::shared_ptr<detail::Engine> engine_;
};

/// This library's version, as `major.minor.patch`.
PRIMJIT_API std::string_view version();

}  // namespace primjit
