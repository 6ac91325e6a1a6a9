// What one block has done to its shared memory, and what orders those accesses.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <unordered_map>

#include "runtime/backends/sim/hazard.hpp"

namespace primjit::check {

using abi::SimAccess;

inline bool is_write(SimAccess kind) {
  return kind != SimAccess::read && kind != SimAccess::atomic_read;
}

/// One access by one thread.
struct Stamp {
  /// 0 if there has been none.
  std::uint32_t time = 0;
  std::uint32_t site : 19 = 0;
  std::uint32_t thread : 10 = 0;
  SimAccess kind : 3 = SimAccess::read;
};

/// The happens-before relation among a block's threads, as vector clocks over one time that every
/// synchronisation advances. Threads that have synchronised share a clock, and a barrier drops all.
class Ordering {
 public:
  explicit Ordering(std::size_t threads = 0) : threads_(threads) {}

  std::uint32_t now() const { return now_; }
  /// Whether `stamp` happens before what `thread` does now.
  bool precedes(Stamp stamp, unsigned thread) const {
    if (stamp.time < barrier_ || stamp.thread == thread) return true;
    const Clock& known = threads_[thread].known;
    return known && stamp.time <= (*known)[stamp.thread];
  }
  /// The time of the last barrier: all accesses before it have lower ones.
  std::uint32_t epoch() const { return barrier_; }
  bool has_fenced(unsigned thread) const { return threads_[thread].fenced_at >= barrier_; }

  void barrier();
  void sync_warp(unsigned first_thread, detail::sim::LaneMask lanes);
  void fence(unsigned thread);
  /// A write publishes what preceded the thread's last fence, and any access learns what has been
  /// published at its address.
  void atomic(unsigned thread, const void* address, bool writes);

 private:
  using Times = std::vector<std::uint32_t>;
  /// Up to which time each thread's accesses are known; null if none since the barrier.
  using Clock = std::shared_ptr<const Times>;

  struct Thread {
    Clock known;
    Clock known_at_fence;
    std::uint32_t fenced_at = 0;
    /// What it last learnt, so that polling costs nothing.
    Clock learnt;
  };

  std::shared_ptr<Times> joined(const Clock& a, const Clock& b) const;

  std::vector<Thread> threads_;
  std::unordered_map<const void*, Clock> published_;
  std::uint32_t now_ = 1;
  std::uint32_t barrier_ = 1;
  bool any_clocks_ = false;
};

/// The history of one shared variable.
class Shadow {
 public:
  struct Conflict {
    std::size_t offset;
    /// The access that it races with; without a time if the memory is read before it is written.
    Stamp earlier;
  };

  void reset(std::size_t bytes);
  /// As `abi::SimWindow::settled`: the words that have not changed since the barrier, and that two
  /// threads have read. A write would race with one of those.
  const std::uint32_t* settled() const { return settled_.data(); }
  /// Records the access, and returns the first thing wrong with it.
  std::optional<Conflict> access(std::size_t offset, std::size_t bytes, unsigned alignment,
                                 Stamp stamp, const Ordering& ordering);
  void finish_copy(std::size_t offset, std::size_t bytes);

 private:
  static constexpr std::uint32_t never = ~0U;

  /// A write that follows many reads is compared with only two of them. Another schedule then puts
  /// the write first, where nothing is missed.
  struct Cell {
    Stamp write;
    /// Reads and atomic writes since.
    std::array<Stamp, 2> others;
    /// The time of the last write of any kind; `never` too while a copy is under way.
    std::uint32_t changed_at = never;

    std::optional<Stamp> race_with(Stamp stamp, const Ordering& ordering) const;
  };

  std::vector<Cell> cells_;
  std::vector<std::uint32_t> settled_;
  /// A cell covers four bytes until an access splits a word, and then one.
  unsigned shift_ = 2;
};

}  // namespace primjit::check
