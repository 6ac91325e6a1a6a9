#include "support/fork.hpp"

#include <pthread.h>

#include <thread>
#include <vector>

namespace primjit::detail {
namespace {

using Hooks = ProcessHooks::Hooks;

struct Registry {
  /// It is taken before any lock of a member.
  std::mutex mutex;
  std::vector<const Hooks*> members;

  // Never destroyed, so that static objects of the application can still leave it.
  static Registry& get() {
    static Registry* const registry = [] {
      pthread_atfork(
          start_fork, [] { finish_fork(&Hooks::in_parent); },
          [] { finish_fork(&Hooks::in_child); });
      return new Registry;
    }();
    return *registry;
  }

  static void call_all(ProcessHooks::Hook Hooks::* hook) {
    for (const Hooks* member : get().members) {
      if (member->*hook) (member->*hook)();
    }
  }

  static void start_fork() {
    get().mutex.lock();
    call_all(&Hooks::before_fork);
  }

  static void finish_fork(ProcessHooks::Hook Hooks::* hook) {
    call_all(hook);
    get().mutex.unlock();
  }
};

// This runs after the destructors of the application's static objects, which may still use us.
[[gnu::destructor]] void run_exit_hooks() {
  if (const auto lock = lock_for_exit(Registry::get().mutex)) Registry::call_all(&Hooks::at_exit);
}

}  // namespace

ProcessHooks::ProcessHooks(Hooks hooks) : hooks_(std::move(hooks)) {
  const std::lock_guard lock(Registry::get().mutex);
  Registry::get().members.push_back(&hooks_);
}

ProcessHooks::~ProcessHooks() {
  const std::lock_guard lock(Registry::get().mutex);
  std::erase(Registry::get().members, &hooks_);
}

std::unique_lock<std::mutex> lock_for_exit(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  for (int tries = 0; tries < 2000 && !lock.try_lock(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return lock;
}

}  // namespace primjit::detail
