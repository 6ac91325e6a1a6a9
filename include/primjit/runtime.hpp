/// @file
/// The entry point: caches, compilers and devices.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "primjit/device.hpp"

namespace primjit {

enum class LogLevel { warning, info };

/// A member left at its default takes the environment variable named with it, if that is set.
struct Config {
  /// The store's folder (`PRIMJIT_CACHE_DIR`); by default `primjit` in `XDG_CACHE_HOME`.
  std::string cache_dir{};
  /// False keeps binaries in memory only.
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
};

/// What a Runtime has done so far.
struct Counters {
  std::uint64_t memory_hits = 0;
  std::uint64_t store_hits = 0;
  std::uint64_t compiles = 0;      ///< Successful ones.
  std::uint64_t store_faults = 0;  ///< Reads and writes that failed; no request fails for that.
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

  Counters counters() const;

 private:
  friend class detail::Engine;

  std::shared_ptr<detail::Engine> engine_;
};

/// This library's version, as `major.minor.patch`.
PRIMJIT_API std::string_view version();

}  // namespace primjit
