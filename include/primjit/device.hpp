/// @file
/// Somewhere to run.
#pragma once

#include "primjit/plan.hpp"

namespace primjit {

namespace detail {
class Engine;
}

/// A GPU, the CPU or a simulator, from Runtime::device. Thread-safe and cheap to copy.
class PRIMJIT_API Device {
 public:
  /// `cuda:0`, `hip:1`, `cpu`, `sim32` or `sim64`.
  const std::string& name() const;
  /// For people: the GPU's product name, for instance.
  const std::string& model() const;
  const Target& target() const;

  /// Finds or compiles the request's binary and loads it.
  template <class R>
  Plan<R> plan(const R& request) const {
    return Plan<R>(load(request));
  }

  /// Uninitialised memory for `count` items.
  Buffer allocate(Type type, std::size_t count) const;
  template <class T>
  Buffer allocate(std::size_t count) const {
    return allocate(detail::checked_type_of<T>(), count);
  }
  /// A copy of host items.
  Buffer upload(View host) const;

  /// Waits for all work on the stream.
  void synchronize(Stream stream = {}) const;

 private:
  friend class Runtime;
  Device(std::shared_ptr<detail::Engine> engine, detail::Executor* executor)
      : engine_(std::move(engine)), executor_(executor) {}

  AnyPlan load(const Request& request) const;

  std::shared_ptr<detail::Engine> engine_;
  detail::Executor* executor_;
};

}  // namespace primjit
