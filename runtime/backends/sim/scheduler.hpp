// Runs one launch of a GPU kernel on fibers, in an order that a GPU would be allowed to choose.
//
// Within a block, each warp runs as far as it can before the next gets a turn, so a missing barrier
// shows. Many blocks are resident, start out of order and run at very different speeds, so tiles
// find their predecessors in every state.
#pragma once

#include <boost/context/fiber.hpp>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "templates/abi/sim.cuh"

namespace primjit::detail::sim {

struct LaunchShape {
  void (*kernel)(const void* parameters);
  const void* parameters;
  abi::SimState* state;
  int warp_size;
  int threads;
  std::int64_t blocks;
};

/// One launch at a time. It keeps its stacks from launch to launch.
class Scheduler {
 public:
  static int resident_blocks(int threads);

  void reseed(std::uint64_t seed) { random_.seed(seed); }
  std::uint64_t times_reached(std::string_view path) const;

  /// Throws `device_failed` if the kernel can make no more progress.
  void run(const LaunchShape& shape);

 private:
  using LaneMask = std::uint64_t;

  struct Thread {
    boost::context::fiber fiber;
    unsigned word = 0;
    int source = 0;
    std::uint64_t result = 0;
  };

  /// Every live lane is in exactly one of the masks from `ready` on.
  struct Warp {
    LaneMask live = 0;
    LaneMask ready = 0;
    LaneMask at_barrier = 0;
    LaneMask at_collective = 0;
    LaneMask asleep = 0;
  };

  struct Block {
    unsigned index = 0;
    std::size_t first_stack = 0;
    std::vector<Thread> threads;
    std::vector<Warp> warps;
    std::vector<char> shared;
    /// The block gets one turn in `slowness` of those that it is offered.
    unsigned slowness = 1;
    /// The value of `writes_` when its threads last began to read.
    std::uint64_t seen_writes = 0;
    bool waiting = false;
    bool finished = true;
  };

  void start(Block& block, unsigned index);
  Block* pick();
  void take_turn(Block& block);
  void run_warp(Block& block, std::size_t index);
  static void settle(Block& block);
  void* stack_top(std::size_t number);

  // These run on a thread's fiber.
  void suspend(LaneMask Warp::* reason);
  template <class Complete>
  std::uint64_t collective(LaneMask members, Complete complete);
  unsigned shuffle(LaneMask members, unsigned word, int source);
  LaneMask ballot(LaneMask members, bool vote);
  void yield(abi::SimYield reason);

  std::mt19937_64 random_{1};
  std::map<std::string, std::uint64_t, std::less<>> reached_;
  std::vector<char*> stacks_;

  LaunchShape shape_{};
  std::vector<Block> blocks_;
  /// Whose bytes are in the binary's shared variables.
  Block* current_ = nullptr;
  Warp* warp_ = nullptr;
  Thread* warp_threads_ = nullptr;
  int lane_ = 0;
  boost::context::fiber caller_;
  std::uint64_t writes_ = 0;
  bool preempted_ = false;
};

}  // namespace primjit::detail::sim
