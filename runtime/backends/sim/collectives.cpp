// What simulated threads do together: barriers, warp operations and asynchronous copies.
#include <algorithm>
#include <cstring>

#include "runtime/backends/sim/scheduler.hpp"

namespace primjit::detail::sim {

int Scheduler::barrier(bool vote) {
  block_->votes += vote ? 1 : 0;
  suspend(&Warp::at_barrier);
  return block_->counted_votes;
}

/// As on a GPU, threads that have exited are not waited for, and any two barriers match.
void Scheduler::open_barrier() {
  if (observer_ != nullptr) {
    const unsigned site = block_->threads[0].site;
    if (std::ranges::any_of(block_->threads, [&](const Thread& thread) {
          return !thread.fiber || thread.site != site;
        })) {
      observer_->notice(divergent_barrier());
    }
    observer_->pass_barrier();
  }
  block_->counted_votes = std::exchange(block_->votes, 0);
  for (Warp& warp : block_->warps) warp.ready = std::exchange(warp.at_barrier, 0);
}

/// The last lane to arrive computes every lane's result.
std::uint64_t Scheduler::collective(Collective kind, LaneMask members, unsigned word, int source) {
  Thread& thread = warp_threads_[lane_];
  thread.kind = kind;
  thread.members = members;
  thread.word = word;
  thread.source = source;
  thread.site = state_.site;

  const LaneMask own = LaneMask{1} << lane_;
  const LaneMask lanes = members & warp_->existing;
  bool all_here = (lanes & own) != 0 && (lanes & ~warp_->at_collective) == own;
  if (all_here) {
    for_each_lane(lanes, [&](int lane) {
      all_here &= warp_threads_[lane].kind == kind && warp_threads_[lane].members == members;
    });
  }
  if (all_here) {
    complete(lanes);
  } else {
    suspend(&Warp::at_collective);
  }
  return thread.result;
}

void Scheduler::complete(LaneMask lanes) {
  const auto first_thread = static_cast<unsigned>(warp_threads_ - block_->threads.data());
  const auto lanes_with = [&](unsigned word) {
    LaneMask found = 0;
    for_each_lane(lanes, [&](int lane) {
      found |= LaneMask{warp_threads_[lane].word == word ? 1U : 0U} << lane;
    });
    return found;
  };
  const auto read_source = [&](const Thread& thread, int lane) -> unsigned {
    if (thread.source >= 0 && thread.source < 64 && (lanes >> thread.source & 1U) != 0) {
      return warp_threads_[thread.source].word;
    }
    if (observer_ == nullptr) return absent_lanes_word;
    return observer_->read_absent_lane(thread.site, first_thread + static_cast<unsigned>(lane));
  };

  const Collective kind = warp_threads_[std::countr_zero(lanes)].kind;
  const LaneMask common = kind == Collective::ballot ? lanes_with(1) : lanes;
  for_each_lane(lanes, [&](int lane) {
    Thread& thread = warp_threads_[lane];
    thread.result = kind == Collective::shuffle ? read_source(thread, lane)
                    : kind == Collective::match ? lanes_with(thread.word)
                                                : common;
  });
  if (kind == Collective::sync && observer_ != nullptr) observer_->sync_warp(first_thread, lanes);
  warp_->at_collective &= ~lanes;
  warp_->ready |= lanes;
}

/// No lane of the warp can run, so those that wait for others to converge or to join them have all
/// that they will get. The earliest in the code go first, and may then catch up with the others.
void Scheduler::complete_without_the_rest() {
  const Thread* lead = nullptr;
  const auto rank = [](const Thread& thread) {
    return std::pair(thread.kind != Collective::converge, thread.site);
  };
  for_each_lane(warp_->at_collective, [&](int lane) {
    if (lead == nullptr || rank(warp_threads_[lane]) < rank(*lead)) lead = &warp_threads_[lane];
  });
  const bool converges = lead->kind == Collective::converge;
  if (!converges && warp_->asleep != 0) return;

  // A wave of 64 is AMD's, where the lanes that are at an instruction execute it, whatever the
  // mask.
  const bool lockstep = converges || launch_.warp_size == 64;
  LaneMask present = 0;
  LaneMask named = 0;
  for_each_lane(warp_->at_collective, [&](int lane) {
    const Thread& thread = warp_threads_[lane];
    if (thread.kind != lead->kind) return;
    if (lockstep ? thread.site != lead->site : thread.members != lead->members) return;
    present |= LaneMask{1} << lane;
    named |= thread.members & warp_->existing;
  });
  // Code that counts in warps of 32 can leave out one half of a wave.
  for (const LaneMask half : {LaneMask{0xffffffff}, ~LaneMask{0xffffffff}}) {
    if (lead->members == ~LaneMask{0} && (present & half) == 0) named &= ~half;
  }

  if (!converges && named != present) {
    if (observer_ != nullptr) {
      observer_->notice(missing_lanes(present, named));
    } else if (!lockstep && (named & ~present & warp_->live) != 0) {
      throw Stopped(missing_lanes(present, named));
    }
  }
  complete(present);
}

void Scheduler::start_copy(const void* barrier, unsigned phase, void* to, const void* from,
                           std::size_t bytes) {
  Copy copy{block_, to, to, from, bytes};
  if (observer_ != nullptr) {
    if (barrier != nullptr) barrier = observer_->resolve(barrier);
    copy.from = observer_->access(from, bytes, 1, abi::SimAccess::read);
    copy.to = observer_->access(to, bytes, 1, abi::SimAccess::copy);
  }
  const Thread& thread = warp_threads_[lane_];
  using Key = Copies::key_type;
  copies_.emplace(barrier != nullptr ? Key(barrier, phase) : Key(&thread, thread.batch), copy);
}

void Scheduler::finish_copies(const void* barrier, unsigned phase) {
  if (observer_ != nullptr) barrier = observer_->resolve(barrier);
  auto [copy, end] = copies_.equal_range({barrier, phase});
  while (copy != end) copy = finish_copy(copy);
}

void Scheduler::commit_copies() { ++warp_threads_[lane_].batch; }

void Scheduler::finish_batches(unsigned pending) {
  const Thread& thread = warp_threads_[lane_];
  if (thread.batch <= pending) return;
  const auto end = copies_.lower_bound({&thread, thread.batch - pending});
  for (auto copy = copies_.lower_bound({&thread, 0}); copy != end;) copy = finish_copy(copy);
}

/// Returns the next one.
Scheduler::Copies::iterator Scheduler::finish_copy(Copies::iterator copy) {
  const auto& [block, given, to, from, bytes] = copy->second;
  if (bytes != 0) std::memmove(to, from, bytes);
  if (observer_ != nullptr) observer_->finish_copy(slot_of(*block), given, bytes);
  return copies_.erase(copy);
}

}  // namespace primjit::detail::sim
