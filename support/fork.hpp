// Keeping locks and handles usable in a forked child, which inherits none of the other threads, and
// finishing with them when the process exits.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

namespace primjit::detail {

/// Calls its hooks for as long as it lives. Declare it after all that they use.
class ProcessHooks {
 public:
  using Hook = std::function<void()>;
  struct Hooks {
    Hook before_fork{};
    Hook in_parent{};
    Hook in_child{};
    /// If the process exits normally. That is for objects that are never destroyed, as in Python.
    /// Other threads may still be using them.
    Hook at_exit{};
  };

  explicit ProcessHooks(Hooks hooks);
  ProcessHooks(const ProcessHooks&) = delete;
  ProcessHooks& operator=(const ProcessHooks&) = delete;
  ~ProcessHooks();

 private:
  Hooks hooks_;
};

/// For an exit hook. It gives up after a while, since `exit` may have been called from a signal's
/// handler by the very thread that holds the mutex.
std::unique_lock<std::mutex> lock_for_exit(std::mutex& mutex);

/// A mutex that is held across `fork`, so the child finds what it guards in one piece.
///
/// Declare it after what it guards. Its holder must not take, make or destroy another one.
template <class Mutex = std::mutex>
class ForkSafe : public Mutex {
 public:
  /// `before` runs with the lock held; `in_child` runs while the child still has a single thread.
  explicit ForkSafe(ProcessHooks::Hook before = {}, ProcessHooks::Hook in_child = {})
      : hooks_({[this, before = std::move(before)] {
                  this->lock();
                  if (before) before();
                },
                [this] { this->unlock(); },
                [this, in_child = std::move(in_child)] {
                  // The lock's owner is a thread of the parent, so it is replaced and not unlocked.
                  std::construct_at(static_cast<Mutex*>(this));
                  if (in_child) in_child();
                }}) {}

 private:
  ProcessHooks hooks_;
};

}  // namespace primjit::detail
