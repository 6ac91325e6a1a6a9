// The stacks of fibers, which the process keeps from launch to launch.
#pragma once

#include <cstddef>
#include <vector>

namespace primjit::detail::sim {

/// What one launch has borrowed. All of it goes back with this object, in use or not.
class Stacks {
 public:
  /// Untouched pages cost nothing, and kernels on large structs need a deep stack.
  static constexpr std::size_t usable_bytes = std::size_t{1} << 20;

  Stacks() = default;
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;
  ~Stacks();

  /// Returns a stack's top: the one last given back if there is any, as it is still in the cache.
  void* take() {
    if (idle_.empty()) borrow();
    void* const top = idle_.back();
    idle_.pop_back();
    return top;
  }
  void give_back(void* top) { idle_.push_back(top); }

 private:
  void borrow();

  std::vector<void*> borrowed_;
  std::vector<void*> idle_;
};

}  // namespace primjit::detail::sim
