// Finishes a block whose threads do not meet as loops need them to: at different barriers, say, or
// in a shuffle that some lanes skip. Each thread gets a fiber, goes on alone from the region that
// it is at, and leaves its waits to the scheduler. So it all ends as if the kernel ran on fibers.
#include <cstring>

#include "runtime/backends/cpu/block_runner.hpp"
#include "runtime/launch/poll.hpp"

namespace primjit::detail::loops {

void BlockRunner::finish_on_fibers(const sim::BlockQueue& queue) {
  if (has_trapped_)
    throw sim::Stopped(
        sim::trap_hazard(block_->trap, block_->trap_text, index_, block_->trap_thread));

  late_states_.assign(everyone_.threads, exited);
  for (const State state : occupied_) {
    for (const Run& run : parked_[state].all())
      std::fill_n(&late_states_[flat(run)], run.end - run.begin, state);
    parked_[state].count = parked_[state].threads = 0;
  }
  occupied_.clear();
  late_frames_.resize(everyone_.threads * (table_.block_bytes / sizeof(BlockFrame)));

  void* self = this;
  sim::Launch rest = launch_;
  rest.kernel = finish_thread;
  rest.parameters = &self;
  rest.static_shared_bytes = rest.geometry.shared_bytes = 0;
  sim::Scheduler(rest).run_block(index_, queue);
}

void BlockRunner::finish_thread(void** runner, abi::SimState* fiber) {
  BlockRunner& self = *static_cast<BlockRunner*>(*runner);
  const unsigned thread = fiber->thread.flat;
  const auto x = static_cast<std::uint16_t>(fiber->thread.x);
  const Run alone{x, static_cast<std::uint16_t>(x + 1),
                  static_cast<std::uint16_t>(thread / self.width_), 0};
  // What was uniform no longer is.
  BlockFrame& block = self.late_frames_[thread * (self.table_.block_bytes / sizeof(BlockFrame))];
  std::memcpy(&block, self.block_, self.table_.block_bytes);
  ThreadFrame& threads = *self.threads_;
  abi::Simulator& scheduler = *fiber->simulator;

  for (State state = self.late_states_[thread]; state != exited;) {
    const RegionEntry& region = self.table_.regions[state];
    fiber->site = state;
    if (region.wait == Wait::warp) {
      using enum abi::SimCollective;
      const abi::SimCollective kind = region.collective;
      const std::uint32_t members =
          region.members != 0 || kind == converge ? region.members : threads.members[thread];
      threads.result[thread] = static_cast<std::uint32_t>(scheduler.collective(
          kind, members, kind == sync || kind == converge ? 0 : threads.word[thread],
          kind == shuffle ? static_cast<int>(threads.source[thread]) : 0));
    } else if (region.wait == Wait::other_threads) {
      scheduler.back_off();
    } else if (region.wait != Wait::nothing) {
      const bool vote = region.wait == Wait::counting_barrier && threads.word[thread] != 0;
      block.votes = static_cast<std::uint32_t>(scheduler.barrier(vote));
    }
    PauseHandler::poll(poll_budget / 256);

    RegionFunction* const function =
        region.whole_loop != nullptr ? region.whole_loop : region.function;
    state = static_cast<State>(function(&block, &threads, &alone, 1));
    if (state == trapped) scheduler.trap(block.trap, block.trap_text);
    if (state == by_piece) state = threads.pieces[0].next;
    if (state == by_thread) state = threads.next[thread];
  }
}

}  // namespace primjit::detail::loops
