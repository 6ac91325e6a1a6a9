// What can go wrong in a simulated kernel, and the interface through which a checker watches one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <primjit/platform/sim_abi.cuh>
#include "primjit/error.hpp"

namespace primjit::detail::sim {

using LaneMask = std::uint64_t;

/// Threads of one block that are at the same place in the code.
struct Party {
  static constexpr unsigned nowhere = ~0U;

  std::int64_t block = 0;
  std::vector<unsigned> threads;
  /// As `abi::SimState::site`.
  unsigned site = nowhere;
  std::string action;

  /// "block 2, threads 0-15, 32".
  std::string who() const;
};

struct Hazard {
  /// One word, which programs can match.
  std::string kind;
  std::string message;
  std::vector<Party> parties;
};

Hazard trap_hazard(abi::SimTrap reason, const char* text, std::int64_t block, unsigned thread,
                   unsigned site = Party::nowhere);

/// The `device_failed` of a kernel that could not go on.
class Stopped : public Error {
 public:
  explicit Stopped(Hazard cause);

  Hazard hazard;
};

/// Hears of all that orders a block's shared memory. A block is known by the slot in which it is
/// resident, and the calls without a slot are about the last one entered.
class Observer : public abi::SimMonitor {
 public:
  /// `shared` is as in `abi::SimState`.
  virtual void start_block(std::size_t slot, char* shared) = 0;
  virtual void enter_block(std::size_t slot) = 0;
  virtual void finish_block() = 0;
  virtual void pass_barrier() = 0;
  virtual void sync_warp(unsigned first_thread, LaneMask lanes) = 0;
  virtual void after_atomic(const void* address, bool writes) = 0;
  /// `to` is the address that the kernel gave.
  virtual void finish_copy(std::size_t slot, const void* to, std::size_t bytes) = 0;
  /// The real address behind one of the kernel's, unchecked.
  virtual const void* resolve(const void* address) = 0;
  /// What the shuffle at `site` gives `thread`, whose source lane takes no part in it.
  virtual unsigned read_absent_lane(unsigned site, unsigned thread) = 0;
  /// Of what a GPU may let pass, and so the simulator goes on after.
  virtual void notice(Hazard hazard) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace primjit::detail::sim
