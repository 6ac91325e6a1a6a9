// What the CPU and the simulator share: host memory, and binaries that are shared objects.
#pragma once

#include <list>

#include "runtime/launch/executor.hpp"
#include "support/fork.hpp"

namespace primjit::detail {

/// What is kept inaccessible below each stack that a kernel runs on. It is twice the interval at
/// which a large frame probes, as `-mstack-probe-size` sets it.
inline constexpr std::size_t stack_guard_bytes = std::size_t{1} << 16;

/// While an object of a derived class lives, it handles the pauses of its thread's CPU kernels.
class PauseHandler {
 public:
  /// What kernels call. It pauses once their costs have added up to `poll_budget`.
  static void poll(int cost);

  PauseHandler(const PauseHandler&) = delete;
  PauseHandler& operator=(const PauseHandler&) = delete;

 protected:
  PauseHandler();
  ~PauseHandler();
  /// The calling thread's.
  static PauseHandler* current();

 private:
  /// Called on the kernel's stack, which no exception can unwind.
  virtual void pause() = 0;

  PauseHandler* outer_;
  int cost_ = 0;
};

/// A shared object, loaded from memory.
class HostModule {
 public:
  explicit HostModule(std::string_view code);

  /// Null if there is none.
  void* find(const std::string& name) const;
  /// Throws if there is none.
  void* symbol(const std::string& name) const;

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

/// The kernels of one binary share it.
using SharedModule = std::shared_ptr<const HostModule>;

inline SharedModule module_of(const Artifact& artifact) {
  return std::make_shared<const HostModule>(artifact.compiled.code);
}

/// The array that templates/lang/globals.cuh exports.
inline constexpr const char* global_addresses_symbol = "pj_global_addresses";

/// Gives each launch that sets a binary's variables a copy of that binary to itself. A lock would
/// not do: a thread that waits for its launch in oneTBB may be handed a task that starts another.
class ModuleCopies {
 public:
  ModuleCopies(std::string code, SharedModule first)
      : code_(std::move(code)), idle_{std::move(first)} {}

  class Loan {
   public:
    explicit Loan(ModuleCopies& copies);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    const HostModule& operator*() const { return *module_.front(); }
    const HostModule* operator->() const { return module_.front().get(); }

   private:
    ModuleCopies& copies_;
    /// Just one.
    std::list<SharedModule> module_;
  };

 private:
  std::string code_;
  std::list<SharedModule> idle_;
  ForkSafe<> mutex_;
};

/// Everything happens at once, so streams mean nothing.
class HostExecutor : public Executor {
 public:
  using Executor::Executor;

  bool has_host_memory() const final { return true; }
  void* allocate(std::size_t bytes) final;
  void release(void* memory) noexcept final;
  void upload(void* to, const void* from, std::size_t bytes) final {
    std::memmove(to, from, bytes);
  }
  void download(void* to, const void* from, std::size_t bytes) final { upload(to, from, bytes); }
  void synchronize(Stream /*stream*/) final {}
  void zero(Stream /*stream*/, void* memory, std::size_t bytes) final {
    std::memset(memory, 0, bytes);
  }
};

}  // namespace primjit::detail
