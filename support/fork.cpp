#include "support/fork.hpp"

#include <pthread.h>

#include <vector>

namespace primjit::detail {

struct ForkHooks::Registry {
  std::mutex mutex;
  std::vector<ForkHooks*> members;

  // Never destroyed, so that static objects of the application can still leave it.
  static Registry& get() {
    static Registry* const registry = [] {
      pthread_atfork(
          [] {
            get().mutex.lock();
            for (const ForkHooks* member : get().members) member->before_();
          },
          [] { finish(&ForkHooks::in_parent_); }, [] { finish(&ForkHooks::in_child_); });
      return new Registry;
    }();
    return *registry;
  }

  static void finish(Hook ForkHooks::* hook) {
    for (const ForkHooks* member : get().members) (member->*hook)();
    get().mutex.unlock();
  }
};

ForkHooks::ForkHooks(Hook before, Hook in_parent, Hook in_child)
    : before_(std::move(before)), in_parent_(std::move(in_parent)), in_child_(std::move(in_child)) {
  Registry& registry = Registry::get();
  const std::lock_guard lock(registry.mutex);
  registry.members.push_back(this);
}

ForkHooks::~ForkHooks() {
  Registry& registry = Registry::get();
  const std::lock_guard lock(registry.mutex);
  std::erase(registry.members, this);
}

}  // namespace primjit::detail
