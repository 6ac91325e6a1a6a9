// Runs one launch of a GPU kernel on fibers, in an order that a GPU would be allowed to choose.
//
// Within a block, each warp runs as far as it can before the next gets a turn, so a missing barrier
// shows. scheduler.cpp deals out the turns, collectives.cpp has what threads do together, and
// hazard.cpp puts what went wrong into words.
#pragma once

#include <atomic>
#include <bit>
#include <boost/context/fiber.hpp>
#include <map>
#include <optional>
#include <random>

#include "runtime/backends/host_executor.hpp"
#include "runtime/backends/sim/hazard.hpp"
#include "runtime/backends/sim/stacks.hpp"
#include "runtime/launch/executor.hpp"

namespace primjit::detail::sim {

struct Launch {
  abi::SimKernel* kernel;
  void** parameters;
  Geometry geometry;
  int warp_size;
  std::size_t static_shared_bytes;
  /// The copy of the binary that has `kernel`.
  const HostModule* module;

  unsigned threads() const { return geometry.block[0] * geometry.block[1] * geometry.block[2]; }
  std::int64_t blocks() const {
    return std::int64_t{geometry.grid[0]} * geometry.grid[1] * geometry.grid[2];
  }
};

inline constexpr char unwritten_shared = '\xcd';
inline constexpr std::size_t shared_alignment = 1024;
/// What a shuffle reads from a lane that takes no part in it.
inline constexpr unsigned absent_lanes_word = 0xdeadbeef;

abi::SimPlace place_in(const std::array<unsigned, 3>& shape, std::int64_t index);
abi::SimPlace extent_of(const std::array<unsigned, 3>& shape);

/// The blocks of one launch, for the schedulers of several host threads to share.
struct BlockQueue {
  std::atomic<std::int64_t> next{0};
  /// One of them has failed, and the others may be waiting for its blocks.
  std::atomic<bool> abandoned{false};
  unsigned grid_arrivals = 0;
};

using Reached = std::map<std::string, std::uint64_t, std::less<>>;

class Scheduler final : public abi::Simulator, private PauseHandler {
 public:
  static int resident_blocks(int threads);

  explicit Scheduler(const Launch& launch);
  ~Scheduler();

  // Call one of these, once. They throw `Stopped`.

  /// For finding bugs. Many blocks are resident, start out of order and run at very different
  /// speeds, so each finds the others in every state.
  void run_shuffled(std::uint64_t seed, Observer* observer = nullptr);
  /// For speed. It takes another block only when those that it has are finished or waiting.
  void run_in_order(BlockQueue& queue);
  /// Runs one block, which must wait for no other, unless `queue` is abandoned.
  void run_block(std::int64_t index, const BlockQueue& queue);

  /// How often the kernel has passed each `PJ_REACHED`.
  const Reached& reached() const { return reached_; }

  // For the observer, on a thread's fiber.

  abi::SimState& state() { return state_; }
  /// The running thread.
  Party caller(std::string action) const;
  /// Lets other threads run first, one time in `odds`.
  void offer_turn(unsigned odds);
  /// The run ends with `hazard` when the thread next calls `halt`, which never returns. The two are
  /// apart so that nothing is left on the fiber's stack.
  void doom(Hazard hazard) { fault_ = std::move(hazard); }
  void halt();

 private:
  using Collective = abi::SimCollective;

  struct Thread {
    boost::context::fiber fiber;
    void* stack = nullptr;
    unsigned site = 0;
    // Its part in a collective.
    Collective kind = Collective::sync;
    LaneMask members = 0;
    unsigned word = 0;
    int source = 0;
    std::uint64_t result = 0;
    // An earlier atomic access, and how the later ones compare: one that keeps coming back with the
    // same value is a polling loop.
    std::uint64_t anchor = 0;
    std::uint16_t repeats = 0;
    std::uint16_t others = 0;
    /// The number of its open batch of copies.
    unsigned batch = 0;
  };

  /// Every live lane is in exactly one of the masks from `ready` on.
  struct Warp {
    LaneMask existing = 0;
    LaneMask live = 0;
    LaneMask ready = 0;
    LaneMask at_barrier = 0;
    LaneMask at_collective = 0;
    LaneMask asleep = 0;
  };

  struct Block {
    std::int64_t index = 0;
    abi::SimPlace place{};
    std::vector<Thread> threads;
    std::vector<Warp> warps;
    std::vector<char> memory;
    /// As `abi::SimState::shared`.
    char* shared = nullptr;
    int votes = 0;
    int counted_votes = 0;
    /// The block gets one turn in `slowness` of those that it is offered.
    unsigned slowness = 1;
    /// The value of `writes_` when its threads last began to read.
    std::uint64_t seen_writes = 0;
    bool waiting = false;
    bool finished = true;
  };

  struct Copy {
    Block* block;
    const void* given;
    void* to;
    const void* from;
    std::size_t bytes;
  };
  /// By barrier and phase, or by thread and batch.
  using Copies = std::multimap<std::pair<const void*, unsigned>, Copy>;

  template <class Visit>
  static void for_each_lane(LaneMask lanes, Visit visit) {
    for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
  }
  std::size_t slot_of(const Block& block) const {
    return static_cast<std::size_t>(&block - blocks_.data());
  }
  /// Always 0 when running in order.
  std::uint64_t chance() { return random_ ? (*random_)() : 0; }

  // scheduler.cpp
  void start(Block& block, std::int64_t index);
  bool can_run(const Block& block) const;
  Block* pick();
  bool wake_sleepers();
  void take_turn(Block& block);
  void run_warp(std::size_t index);
  void resume(Thread& thread);
  void settle();
  void suspend(LaneMask Warp::* reason);
  void after_atomic(const void* address, std::uint64_t value, bool writes) override;
  void back_off() override;
  void pause() override;
  void reached(const char* path) override;
  abi::SimSpace space_of(const void* address) const override;

  // collectives.cpp
  int barrier(bool vote) override;
  void open_barrier();
  std::uint64_t collective(Collective kind, LaneMask members, unsigned word, int source) override;
  void complete(LaneMask lanes);
  void complete_without_the_rest();
  void start_copy(const void* barrier, unsigned phase, void* to, const void* from,
                  std::size_t bytes) override;
  void finish_copies(const void* barrier, unsigned phase) override;
  void commit_copies() override;
  void finish_batches(unsigned pending) override;
  Copies::iterator finish_copy(Copies::iterator copy);

  // hazard.cpp
  void trap(abi::SimTrap reason, const char* text) override;
  /// Where the threads of `block` from `first` on are, for those in `lanes` of each warp.
  std::vector<Party> whereabouts(const Block& block, std::size_t first_warp, std::size_t warps,
                                 LaneMask lanes) const;
  Hazard divergent_barrier() const;
  Hazard missing_lanes(LaneMask present, LaneMask named) const;
  Hazard deadlock() const;

  Launch launch_;
  abi::SimState state_{};
  std::vector<abi::SimPlace> places_;
  std::optional<std::mt19937_64> random_;
  Observer* observer_ = nullptr;
  Stacks stacks_;
  std::vector<Block> blocks_;
  Copies copies_;
  Reached reached_;
  std::optional<Hazard> fault_;

  /// Counts what could end a polling loop.
  std::uint64_t writes_ = 0;
  /// Since anything was last written or any thread ended.
  std::uint64_t idle_rounds_ = 0;
  std::uint64_t idle_wakeups_ = 0;

  Block* block_ = nullptr;
  Warp* warp_ = nullptr;
  Thread* warp_threads_ = nullptr;
  int lane_ = 0;
  boost::context::fiber caller_;
  bool preempted_ = false;
  /// The running thread has only paused, and goes on before any other.
  bool paused_ = false;
  const BlockQueue* queue_ = nullptr;
};

}  // namespace primjit::detail::sim
