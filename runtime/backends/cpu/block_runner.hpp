// Runs blocks of a user's kernel that was compiled into loops over threads. Start with
// runtime/launch/thread_loops.hpp.
//
// Each thread is at some region. The runner takes all threads at the earliest one through it, and
// so on until all have exited. Threads that have parted thus meet again as soon as they can, and in
// a well-formed kernel all that a barrier or a warp operation waits for are there at its turn. If
// they are not, the block finishes on fibers, which put up with more and report the rest.
#pragma once

#include <memory>
#include <span>

#include "runtime/backends/sim/scheduler.hpp"
#include "runtime/launch/thread_loops.hpp"

namespace primjit::detail::loops {

class BlockRunner {
 public:
  BlockRunner(const KernelTable& table, const sim::Launch& launch);

  /// Returns false if the block needs `finish_on_fibers`. It allocates nothing and does not throw,
  /// so it can be called on a kernel's stack.
  bool run(std::int64_t index);

  /// Throws `sim::Stopped` if the kernel cannot go on.
  void finish_on_fibers(const sim::BlockQueue& queue);

 private:
  /// Threads that are at one region.
  struct Group {
    Run* runs = nullptr;
    unsigned count = 0;
    unsigned threads = 0;

    std::span<Run> all() const { return {runs, count}; }
  };

  // block_runner.cpp
  unsigned flat(const Run& run) const { return run.row * width_ + run.begin; }
  State state_of_pieces();
  State state_of_threads();
  void park(Run run, State state);
  void park_running(State state);
  State take_earliest();
  bool may_enter(const RegionEntry& region);

  // warp_operations.cpp
  bool operate_in_warps(const RegionEntry& region);
  void complete(abi::SimCollective kind, unsigned first_thread, std::uint32_t lanes);

  // late_fibers.cpp
  static void finish_thread(void** runner, abi::SimState* fiber);

  const KernelTable& table_;
  const sim::Launch& launch_;
  unsigned width_;
  std::unique_ptr<char[]> memory_;  // NOLINT(*-avoid-c-arrays): it starts uninitialised.
  BlockFrame* block_;
  ThreadFrame* threads_;
  /// The static and the dynamic shared memory.
  std::span<char> shared_;
  std::int64_t index_ = -1;

  /// All threads of a block.
  Group everyone_;
  Group running_;
  /// Where `running_` has its runs, unless it is everyone.
  Run* spare_;
  /// By state, the threads that wait for their region's turn.
  std::vector<Group> parked_;
  /// The states that have any, with the earliest last.
  std::vector<State> occupied_;
  /// How many threads have not exited.
  unsigned live_ = 0;
  /// How often some threads have backed off since all were last at one region.
  unsigned back_offs_ = 0;
  unsigned calls_ = 0;
  bool has_trapped_ = false;

  /// On fibers: each thread's state, and its own copy of the `BlockFrame`.
  std::vector<State> late_states_;
  std::vector<BlockFrame> late_frames_;
};

}  // namespace primjit::detail::loops
