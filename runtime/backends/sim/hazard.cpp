// Puts what went wrong in a simulated kernel into words.
#include <algorithm>

#include "runtime/backends/sim/scheduler.hpp"
#include "support/fail.hpp"

namespace primjit::detail::sim {
namespace {

std::string in_one_line(const Hazard& hazard) {
  std::string text = fmt::format("the kernel stopped ({}): {}", hazard.kind, hazard.message);
  for (const Party& party : hazard.parties)
    text += fmt::format("; {}: {}", party.who(), party.action);
  return text + "; `primjit check` gives the source lines";
}

const char* name_of(abi::SimCollective kind) {
  constexpr std::array names{"shuffle", "vote", "match", "warp barrier", "query of active lanes"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace

std::string Party::who() const {
  constexpr int most_runs = 6;
  std::string text = fmt::format("block {}, thread{}", block, threads.size() == 1 ? "" : "s");
  int runs = 0;
  for (std::size_t k = 0; k < threads.size(); ++k) {
    if (runs == most_runs) return fmt::format("{} and {} more", text, threads.size() - k);
    const std::size_t first = k;
    while (k + 1 < threads.size() && threads[k + 1] == threads[k] + 1) ++k;
    text += fmt::format("{} {}", runs++ == 0 ? "" : ",", threads[first]);
    if (k != first) text += fmt::format("-{}", threads[k]);
  }
  return text;
}

Stopped::Stopped(Hazard cause)
    : Error(ErrorCode::device_failed, in_one_line(cause)), hazard(std::move(cause)) {}

Party Scheduler::caller(std::string action) const {
  return {block_->index, {state_.thread.flat}, state_.site, std::move(action)};
}

Hazard trap_hazard(abi::SimTrap reason, const char* text, std::int64_t block, unsigned thread,
                   unsigned site) {
  constexpr std::array<std::array<const char*, 2>, 6> causes{
      {{"trap", "a thread calls trap"},
       {"assertion", "this is false: "},
       {"trap", "the grid can synchronise only in a cooperative launch"},
       {"trap", "integer division by zero"},
       {"out-of-bounds", "an access leaves its local or global variable"},
       {"trap", "integer division overflows: the lowest value is divided by -1"}}};
  const auto [kind, message] = causes[static_cast<std::size_t>(reason)];
  return {kind, std::string(message) + text, {{block, {thread}, site, "stops here"}}};
}

void Scheduler::trap(abi::SimTrap reason, const char* text) {
  doom(trap_hazard(reason, text, block_->index, state_.thread.flat, state_.site));
  halt();
}

std::vector<Party> Scheduler::whereabouts(const Block& block, std::size_t first_warp,
                                          std::size_t warps, LaneMask lanes) const {
  std::vector<Party> parties;
  for (std::size_t w = first_warp; w < first_warp + warps; ++w) {
    const Warp& warp = block.warps[w];
    for_each_lane(warp.existing & lanes, [&](int lane) {
      const auto number = static_cast<unsigned>(static_cast<int>(w) * launch_.warp_size + lane);
      const Thread& thread = block.threads[number];
      const auto is = [&](LaneMask state) { return (state >> lane & 1U) != 0; };
      const unsigned site = is(warp.live) ? thread.site : Party::nowhere;
      const std::string action =
          !is(warp.live)        ? "exited"
          : is(warp.at_barrier) ? "at a barrier"
          : is(warp.at_collective)
              ? fmt::format("in a {} with mask {:#x}", name_of(thread.kind), thread.members)
              : "waiting for memory to change";
      auto party = std::ranges::find_if(parties, [&](const Party& known) {
        return known.site == site && known.action == action;
      });
      if (party == parties.end()) party = parties.insert(party, {block.index, {}, site, action});
      party->threads.push_back(number);
    });
  }
  std::ranges::stable_sort(parties, {}, &Party::site);
  return parties;
}

Hazard Scheduler::divergent_barrier() const {
  return {"divergent-barrier", "the threads of a block do not all reach the same barrier",
          whereabouts(*block_, 0, block_->warps.size(), ~LaneMask{0})};
}

Hazard Scheduler::missing_lanes(LaneMask present, LaneMask named) const {
  const char* const what = name_of(warp_threads_[std::countr_zero(present)].kind);
  return {"missing-lane",
          (named & ~present) != 0
              ? fmt::format("the mask of a {} names lanes that do not join it", what)
              : fmt::format("lanes join a {} whose mask does not name them", what),
          whereabouts(*block_, static_cast<std::size_t>(warp_ - block_->warps.data()), 1,
                      present | named)};
}

Hazard Scheduler::deadlock() const {
  std::vector<const Block*> stuck;
  for (const Block& block : blocks_) {
    if (!block.finished) stuck.push_back(&block);
  }
  const Block& first = **std::ranges::min_element(stuck, {}, &Block::index);
  return {"deadlock",
          fmt::format("no thread can go on; {} of the {} blocks {} waiting", stuck.size(),
                      launch_.blocks(), stuck.size() == 1 ? "is" : "are"),
          whereabouts(first, 0, first.warps.size(), ~LaneMask{0})};
}

}  // namespace primjit::detail::sim
