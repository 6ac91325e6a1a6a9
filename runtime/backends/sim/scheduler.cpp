#include "runtime/backends/sim/scheduler.hpp"

#include <sched.h>

#include <algorithm>
#include <numeric>

#include "runtime/types/types.hpp"
#include "support/interrupt.hpp"

namespace primjit::detail::sim {
namespace {

namespace context = boost::context;

/// Hands Boost a stack that the scheduler keeps.
struct BorrowedStack {
  void* top;

  context::stack_context allocate() const {
    context::stack_context stack;
    stack.sp = top;
    stack.size = Stacks::usable_bytes;
    return stack;
  }
  void deallocate(context::stack_context& /*stack*/) const noexcept {}
};

}  // namespace

abi::SimPlace place_in(const std::array<unsigned, 3>& shape, std::int64_t index) {
  return {static_cast<unsigned>(index % shape[0]),
          static_cast<unsigned>(index / shape[0] % shape[1]),
          static_cast<unsigned>(index / shape[0] / shape[1]), static_cast<unsigned>(index)};
}

abi::SimPlace extent_of(const std::array<unsigned, 3>& shape) {
  return {shape[0], shape[1], shape[2], shape[0] * shape[1] * shape[2]};
}

// With small blocks, more than two look-back windows of 64 tiles are in flight.
int Scheduler::resident_blocks(int threads) { return std::clamp(10240 / threads, 8, 160); }

Scheduler::Scheduler(const Launch& launch) : launch_(launch) {
  state_.block_shape = extent_of(launch.geometry.block);
  state_.grid_shape = extent_of(launch.geometry.grid);
  state_.simulator = this;
  for (unsigned t = 0; t < launch.threads(); ++t) {
    places_.push_back(place_in(launch.geometry.block, t));
  }
  blocks_.resize(static_cast<std::size_t>(std::min<std::int64_t>(
      launch.blocks(), resident_blocks(static_cast<int>(launch.threads())))));
}

// Destroying a fiber would unwind the kernel's frames, which have no unwind tables.
Scheduler::~Scheduler() {
  std::construct_at(&caller_);
  for (Block& block : blocks_) {
    for (Thread& thread : block.threads) std::construct_at(&thread.fiber);
  }
}

void Scheduler::run_shuffled(std::uint64_t seed, Observer* observer) {
  unsigned grid_arrivals = 0;
  if (launch_.geometry.cooperative) state_.grid_arrivals = &grid_arrivals;
  random_.emplace(seed);
  state_.monitor = observer_ = observer;

  // Blocks start in shuffled batches larger than what is resident, so a kernel that waits for a
  // lower block index, and not for a lower ticket, deadlocks.
  std::vector<std::int64_t> batch;
  std::int64_t dealt = 0;
  const auto refill = [&](Block& block) {
    if (batch.empty()) {
      batch.resize(
          static_cast<std::size_t>(std::min(launch_.blocks() - dealt, 4 * std::ssize(blocks_))));
      std::iota(batch.begin(), batch.end(), dealt);
      std::ranges::shuffle(batch, *random_);
      dealt += std::ssize(batch);
    }
    if (batch.empty()) return;
    start(block, batch.back());
    batch.pop_back();
  };
  for (Block& block : blocks_) refill(block);

  // A loop that polls a few times and gives up is no deadlock, so sleepers get many more chances.
  const auto hopeful = [&] { return idle_rounds_ < 256 || idle_wakeups_ < 1U << 18; };
  do {
    while (Block* const block = pick()) {
      take_turn(*block);
      if (block->finished) refill(*block);
    }
  } while (hopeful() && wake_sleepers());
  if (!std::ranges::all_of(blocks_, &Block::finished)) throw Stopped(deadlock());
}

void Scheduler::run_in_order(BlockQueue& queue) {
  if (launch_.geometry.cooperative) state_.grid_arrivals = &queue.grid_arrivals;
  queue_ = &queue;
  auto used = blocks_.begin();
  while (!queue.abandoned) {
    bool ran = false;
    for (Block& block : std::span(blocks_.begin(), used)) {
      if (!can_run(block)) continue;
      take_turn(block);
      ran = true;
    }
    if (ran) continue;

    // What a waiting block needs may come from one that has not started, or from another host
    // thread.
    const auto idle = std::ranges::find(blocks_, true, &Block::finished);
    const bool stuck = !std::all_of(blocks_.begin(), used, std::mem_fn(&Block::finished));
    const bool may_wake = stuck && wake_sleepers();
    if (may_wake) sched_yield();
    if (stuck && !may_wake) throw Stopped(deadlock());
    if (idle == blocks_.end() || (stuck && !launch_.geometry.cooperative && idle_rounds_ < 64)) {
      continue;
    }
    if (const std::int64_t index = queue.next++; index < launch_.blocks()) {
      start(*idle, index);
      used = std::max(used, idle + 1);
    } else if (!stuck) {
      return;
    }
  }
}

void Scheduler::run_block(std::int64_t index, const BlockQueue& queue) {
  queue_ = &queue;
  Block& block = blocks_.front();
  start(block, index);
  while (!block.finished && !queue.abandoned) {
    if (!can_run(block) && !wake_sleepers()) throw Stopped(deadlock());
    take_turn(block);
  }
}

void Scheduler::start(Block& block, std::int64_t index) {
  const std::size_t threads = places_.size();
  const auto width = static_cast<std::size_t>(launch_.warp_size);
  block.index = index;
  block.place = place_in(launch_.geometry.grid, index);
  block.finished = false;
  block.waiting = false;
  // Mostly quick, and now and then a straggler for which all later tiles pile up.
  block.slowness = chance() % 64 == 0 ? 64 : 1 + static_cast<unsigned>(chance() % 2);

  const std::size_t below = launch_.static_shared_bytes;
  block.memory.assign(below + shared_alignment + launch_.geometry.shared_bytes, unwritten_shared);
  const auto address = reinterpret_cast<std::uintptr_t>(block.memory.data());
  block.shared = block.memory.data() + (align_up(address + below, shared_alignment) - address);

  block.threads.resize(threads);
  block.warps.assign((threads + width - 1) / width, {});
  for (std::size_t w = 0; w < block.warps.size(); ++w) {
    Warp& warp = block.warps[w];
    warp.ready = warp.live = warp.existing =
        ~LaneMask{0} >> (64 - std::min(width, threads - w * width));
  }
  if (observer_ != nullptr) observer_->start_block(slot_of(block), block.shared);
}

bool Scheduler::can_run(const Block& block) const {
  return !block.finished && (!block.waiting || block.seen_writes != writes_);
}

Scheduler::Block* Scheduler::pick() {
  if (std::ranges::none_of(blocks_, [&](const Block& block) { return can_run(block); })) {
    return nullptr;
  }
  for (;;) {
    const std::uint64_t bits = chance();
    Block& block = blocks_[static_cast<std::uint32_t>(bits) % blocks_.size()];
    if (can_run(block) && (bits >> 32) % block.slowness == 0) return &block;
  }
}

/// Returns whether there were any.
bool Scheduler::wake_sleepers() {
  std::uint64_t sleepers = 0;
  for (const Block& block : blocks_) {
    for (const Warp& warp : block.warps)
      sleepers += static_cast<unsigned>(std::popcount(warp.asleep));
  }
  ++writes_;
  ++idle_rounds_;
  idle_wakeups_ += sleepers;
  return sleepers != 0;
}

void Scheduler::take_turn(Block& block) {
  check_interrupt();
  block_ = &block;
  state_.block = block.place;
  state_.shared = block.shared;
  if (observer_ != nullptr) observer_->enter_block(slot_of(block));
  // Sleepers must not have to wait for the block's other threads, which may be polling too.
  if (block.seen_writes != writes_) {
    block.seen_writes = writes_;
    for (Warp& warp : block.warps) warp.ready |= std::exchange(warp.asleep, 0);
  }

  block.waiting = preempted_ = false;
  while (!preempted_ && !block.waiting && !block.finished) {
    const std::size_t count = block.warps.size();
    const std::uint64_t bits = chance();
    const std::size_t stride = (bits & 1U) == 0 ? 1 : count - 1;
    for (std::size_t k = 0; k < count && !preempted_; ++k) {
      run_warp(((bits >> 32) + k * stride) % count);
    }
    settle();
  }
}

void Scheduler::run_warp(std::size_t index) {
  const std::size_t first = index * static_cast<std::size_t>(launch_.warp_size);
  warp_ = &block_->warps[index];
  warp_threads_ = &block_->threads[first];
  // Upwards or downwards, from any lane.
  const std::uint64_t bits = chance();
  const int origin = static_cast<int>(bits >> 32) & (launch_.warp_size - 1);
  while (!preempted_) {
    if (warp_->ready == 0 && warp_->at_collective != 0) complete_without_the_rest();
    if (warp_->ready == 0) return;
    const LaneMask turned = std::rotr(warp_->ready, origin);
    lane_ =
        (origin + (bits % 2 == 0 ? std::countr_zero(turned) : 63 - std::countl_zero(turned))) & 63;
    state_.thread = places_[first + static_cast<std::size_t>(lane_)];
    resume(warp_threads_[lane_]);
  }
}

void Scheduler::resume(Thread& thread) {
  if (!thread.fiber) {
    thread.stack = stacks_.take();
    thread.anchor = 0;
    thread.fiber = context::fiber(std::allocator_arg, BorrowedStack{thread.stack},
                                  [this](context::fiber&& caller) {
                                    caller_ = std::move(caller);
                                    launch_.kernel(launch_.parameters, &state_);
                                    return std::move(caller_);
                                  });
  }
  thread.fiber = std::move(thread.fiber).resume();
  while (std::exchange(paused_, false)) {
    check_interrupt();
    preempted_ = queue_ != nullptr && queue_->abandoned;
    if (!preempted_) thread.fiber = std::move(thread.fiber).resume();
  }
  if (fault_) throw Stopped(*std::move(fault_));
  if (thread.fiber) return;
  stacks_.give_back(thread.stack);
  warp_->ready &= warp_->live &= ~(LaneMask{1} << lane_);
  idle_rounds_ = idle_wakeups_ = 0;
}

/// Once no thread can run: opens the barrier, or finds the block finished or waiting.
void Scheduler::settle() {
  const auto all = [&](auto condition) { return std::ranges::all_of(block_->warps, condition); };
  if (preempted_ || !all([](const Warp& warp) { return warp.ready == 0; })) return;
  if (all([](const Warp& warp) { return warp.live == 0; })) {
    block_->finished = true;
    if (observer_ != nullptr) observer_->finish_block();
    for (auto copy = copies_.begin(); copy != copies_.end();) {
      copy = copy->second.block == block_ ? finish_copy(copy) : std::next(copy);
    }
  } else if (all([](const Warp& warp) { return warp.at_barrier == warp.live; })) {
    open_barrier();
  } else {
    block_->waiting = true;
  }
}

void Scheduler::suspend(LaneMask Warp::* reason) {
  const LaneMask lane = LaneMask{1} << lane_;
  warp_threads_[lane_].site = state_.site;
  warp_->ready &= ~lane;
  warp_->*reason |= lane;
  caller_ = std::move(caller_).resume();
}

void Scheduler::halt() { suspend(&Warp::ready); }

void Scheduler::offer_turn(unsigned odds) {
  if (chance() % odds != 0) return;
  preempted_ = true;
  suspend(&Warp::ready);
}

void Scheduler::after_atomic(const void* address, std::uint64_t value, bool writes) {
  if (observer_ != nullptr) observer_->after_atomic(address, writes);
  Thread& thread = warp_threads_[lane_];
  const std::uint64_t access =
      reinterpret_cast<std::uintptr_t>(address) ^ value * 0x9e3779b97f4a7c15;
  if (access == thread.anchor) {
    thread.others = 0;
    if (++thread.repeats % 8 == 0) back_off();
    return;
  }
  if (++thread.others % 16 == 0) thread.anchor = access;
  if (writes) {
    ++writes_;
    idle_rounds_ = idle_wakeups_ = 0;
  }
  if (!random_) {
    // A loop that polls a changing value, or many, must let the others run too.
    if (thread.others % 1024 == 0) back_off();
  } else {
    // Reads come a warp at a time, so each is less likely to end the turn.
    offer_turn(writes ? 2 : 256);
  }
}

void Scheduler::back_off() { suspend(&Warp::asleep); }

void Scheduler::pause() {
  paused_ = true;
  suspend(&Warp::ready);
}

void Scheduler::reached(const char* path) {
  if (lane_ == 0) ++reached_[path];
}

abi::SimSpace Scheduler::space_of(const void* address) const {
  const auto number = [](const void* place) { return reinterpret_cast<std::uintptr_t>(place); };
  if (number(address) - number(block_->memory.data()) < block_->memory.size())
    return abi::SimSpace::shared;
  const bool on_stack = number(warp_threads_[lane_].stack) - number(address) < Stacks::usable_bytes;
  return on_stack ? abi::SimSpace::local : abi::SimSpace::global;
}

}  // namespace primjit::detail::sim
