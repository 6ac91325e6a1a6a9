#include "runtime/backends/sim/scheduler.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "support/fail.hpp"

namespace primjit::detail::sim {
namespace {

namespace context = boost::context;

// Untouched pages cost nothing, and kernels on large structs need a deep stack.
constexpr std::size_t stack_bytes = std::size_t{1} << 20;
constexpr char unwritten_shared = '\xcd';
constexpr unsigned missing_lane = 0xdeadbeef;

/// Hands Boost a stack that the scheduler keeps.
struct BorrowedStack {
  void* top;

  context::stack_context allocate() const {
    context::stack_context stack;
    stack.sp = top;
    stack.size = stack_bytes / 2;
    return stack;
  }
  void deallocate(context::stack_context& /*stack*/) const noexcept {}
};

Scheduler& self(void* scheduler) { return *static_cast<Scheduler*>(scheduler); }

template <class Visit>
void for_each_lane(std::uint64_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

}  // namespace

// With small blocks, more than two look-back windows of 64 tiles are in flight.
int Scheduler::resident_blocks(int threads) { return std::clamp(10240 / threads, 8, 160); }

std::uint64_t Scheduler::times_reached(std::string_view path) const {
  const auto found = reached_.find(path);
  return found == reached_.end() ? 0 : found->second;
}

void* Scheduler::stack_top(std::size_t number) {
  while (stacks_.size() <= number) {
    void* const stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) fail(ErrorCode::out_of_memory, "the simulator cannot map its stacks");
    mprotect(stack, static_cast<std::size_t>(getpagesize()), PROT_NONE);
    stacks_.push_back(static_cast<char*>(stack));
  }
  // Staggered, or the tops of all stacks would compete for the same cache sets.
  return stacks_[number] + stack_bytes - number % 256 * 256;
}

void Scheduler::run(const LaunchShape& shape) {
  shape_ = shape;
  abi::SimState& state = *shape.state;
  state.grid = static_cast<unsigned>(shape.blocks);
  state.scheduler = this;
  state.barrier = [](void* s) { self(s).suspend(&Warp::at_barrier); };
  state.shuffle = [](void* s, LaneMask members, unsigned word, int source) {
    return self(s).shuffle(members, word, source);
  };
  state.ballot = [](void* s, LaneMask members, bool vote) { return self(s).ballot(members, vote); };
  state.yield = [](void* s, abi::SimYield reason) { self(s).yield(reason); };
  state.reached = [](void* s, const char* path) {
    if (self(s).lane_ == 0) ++self(s).reached_[path];
  };

  const auto resident = std::min<std::int64_t>(shape.blocks, resident_blocks(shape.threads));
  blocks_.clear();
  blocks_.resize(static_cast<std::size_t>(resident));
  current_ = nullptr;

  // Blocks start in shuffled batches larger than what is resident, so a kernel that waits for a
  // lower block index, and not for a lower ticket, deadlocks.
  std::vector<unsigned> batch;
  std::int64_t dealt = 0;
  const auto refill = [&](Block& block) {
    if (batch.empty()) {
      batch.resize(static_cast<std::size_t>(std::min(shape.blocks - dealt, 4 * resident)));
      std::iota(batch.begin(), batch.end(), static_cast<unsigned>(dealt));
      std::ranges::shuffle(batch, random_);
      dealt += std::ssize(batch);
    }
    if (batch.empty()) return;
    start(block, batch.back());
    batch.pop_back();
  };
  for (std::size_t k = 0; k < blocks_.size(); ++k) {
    blocks_[k].first_stack = k * static_cast<std::size_t>(shape.threads);
    refill(blocks_[k]);
  }
  while (Block* const block = pick()) {
    take_turn(*block);
    if (block->finished) refill(*block);
  }

  const auto stuck = std::ranges::find(blocks_, false, &Block::finished);
  if (stuck == blocks_.end()) return;
  const unsigned index = stuck->index;
  // Destroying a fiber would unwind the kernel's frames, which have no unwind tables.
  for (Block& block : blocks_) {
    for (Thread& thread : block.threads) std::construct_at(&thread.fiber);
  }
  fail(
      ErrorCode::device_failed,
      "the simulated kernel is deadlocked: block {} waits at a barrier, in a shuffle or for memory "
      "that nothing will write",
      index);
}

void Scheduler::start(Block& block, unsigned index) {
  const auto threads = static_cast<std::size_t>(shape_.threads);
  const auto width = static_cast<std::size_t>(shape_.warp_size);
  block.index = index;
  block.finished = false;
  block.waiting = false;
  // Mostly quick, and now and then a straggler for which all later tiles pile up.
  block.slowness = random_() % 64 == 0 ? 64 : 1 + static_cast<unsigned>(random_() % 2);
  block.shared.assign(
      static_cast<std::size_t>(shape_.state->shared_end - shape_.state->shared_begin),
      unwritten_shared);
  if (current_ == &block) current_ = nullptr;

  block.threads.resize(threads);
  block.warps.assign((threads + width - 1) / width, {});
  for (std::size_t t = 0; t < threads; ++t) {
    Warp& warp = block.warps[t / width];
    warp.ready = warp.live |= LaneMask{1} << t % width;
  }
}

Scheduler::Block* Scheduler::pick() {
  const auto can_run = [&](const Block& block) {
    return !block.finished && (!block.waiting || block.seen_writes != writes_);
  };
  if (std::ranges::none_of(blocks_, can_run)) return nullptr;
  for (;;) {
    const std::uint64_t bits = random_();
    Block& block = blocks_[static_cast<std::uint32_t>(bits) % blocks_.size()];
    if (can_run(block) && (bits >> 32) % block.slowness == 0) return &block;
  }
}

void Scheduler::take_turn(Block& block) {
  abi::SimState& state = *shape_.state;
  if (current_ != &block) {
    if (current_ != nullptr)
      std::copy(state.shared_begin, state.shared_end, current_->shared.data());
    std::ranges::copy(block.shared, state.shared_begin);
    current_ = &block;
  }
  state.block = block.index;
  if (block.waiting) {
    block.waiting = false;
    block.seen_writes = writes_;
    for (Warp& warp : block.warps) warp.ready |= std::exchange(warp.asleep, 0);
  }

  preempted_ = false;
  while (!preempted_ && !block.waiting && !block.finished) {
    const std::size_t count = block.warps.size();
    const std::uint64_t bits = random_();
    const std::size_t stride = (bits & 1U) != 0 ? 1 : count - 1;
    for (std::size_t k = 0; k < count && !preempted_; ++k) {
      run_warp(block, ((bits >> 32) + k * stride) % count);
    }
    settle(block);
  }
}

void Scheduler::run_warp(Block& block, std::size_t index) {
  const std::size_t first = index * static_cast<std::size_t>(shape_.warp_size);
  warp_ = &block.warps[index];
  warp_threads_ = &block.threads[first];
  const bool ascending = random_() % 2 == 0;
  while (warp_->ready != 0 && !preempted_) {
    lane_ = ascending ? std::countr_zero(warp_->ready) : 63 - std::countl_zero(warp_->ready);
    const std::size_t number = first + static_cast<std::size_t>(lane_);
    shape_.state->thread = static_cast<unsigned>(number);
    context::fiber& fiber = block.threads[number].fiber;
    if (!fiber) {
      fiber =
          context::fiber(std::allocator_arg, BorrowedStack{stack_top(block.first_stack + number)},
                         [this](context::fiber&& caller) {
                           caller_ = std::move(caller);
                           shape_.kernel(shape_.parameters);
                           warp_->live &= ~(LaneMask{1} << lane_);
                           warp_->ready &= warp_->live;
                           return std::move(caller_);
                         });
    }
    fiber = std::move(fiber).resume();
  }
}

/// Once no thread can run: opens the barrier, or finds the block finished or waiting.
void Scheduler::settle(Block& block) {
  const auto all = [&](auto condition) { return std::ranges::all_of(block.warps, condition); };
  if (!all([](const Warp& warp) { return warp.ready == 0; })) return;
  if (all([](const Warp& warp) { return warp.live == 0; })) {
    block.finished = true;
  } else if (all([](const Warp& warp) { return warp.at_barrier == warp.live; })) {
    for (Warp& warp : block.warps) warp.ready = std::exchange(warp.at_barrier, 0);
  } else {
    block.waiting = true;
  }
}

void Scheduler::suspend(LaneMask Warp::* reason) {
  const LaneMask lane = LaneMask{1} << lane_;
  warp_->ready &= ~lane;
  warp_->*reason |= lane;
  caller_ = std::move(caller_).resume();
}

/// The last lane to arrive computes every lane's result. A member that never arrives, because it
/// has left the kernel or does not exist, shows as a deadlock.
template <class Complete>
std::uint64_t Scheduler::collective(LaneMask members, Complete complete) {
  const Thread& thread = warp_threads_[lane_];
  if (((warp_->at_collective | LaneMask{1} << lane_) & members) != members) {
    suspend(&Warp::at_collective);
  } else {
    complete();
    warp_->at_collective &= ~members;
    warp_->ready |= members;
  }
  return thread.result;
}

unsigned Scheduler::shuffle(LaneMask members, unsigned word, int source) {
  warp_threads_[lane_].word = word;
  warp_threads_[lane_].source = source;
  return static_cast<unsigned>(collective(members, [&] {
    for_each_lane(members, [&](int lane) {
      Thread& thread = warp_threads_[lane];
      const bool present =
          thread.source >= 0 && thread.source < 64 && (members >> thread.source & 1U) != 0;
      thread.result = present ? warp_threads_[thread.source].word : missing_lane;
    });
  }));
}

Scheduler::LaneMask Scheduler::ballot(LaneMask members, bool vote) {
  warp_threads_[lane_].word = vote ? 1 : 0;
  return collective(members, [&] {
    LaneMask votes = 0;
    for_each_lane(members, [&](int lane) { votes |= LaneMask{warp_threads_[lane].word} << lane; });
    for_each_lane(members, [&](int lane) { warp_threads_[lane].result = votes; });
  });
}

void Scheduler::yield(abi::SimYield reason) {
  if (reason == abi::SimYield::until_written) {
    suspend(&Warp::asleep);
    return;
  }
  // Reads come a warp at a time, so each is less likely to end the turn.
  const bool writes = reason == abi::SimYield::before_write;
  if (random_() % (writes ? 2 : 256) == 0) {
    preempted_ = true;
    suspend(&Warp::ready);
  }
  if (writes) ++writes_;
}

}  // namespace primjit::detail::sim
