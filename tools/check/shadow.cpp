#include "tools/check/shadow.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace primjit::check {

void Ordering::reset(std::size_t threads) {
  *this = {};
  threads_.resize(threads);
}

std::shared_ptr<Ordering::Times> Ordering::joined(const Clock& a, const Clock& b) const {
  auto times = a ? std::make_shared<Times>(*a) : std::make_shared<Times>(threads_.size());
  if (b && b != a) {
    std::ranges::transform(*times, *b, times->begin(),
                           [](auto x, auto y) { return std::max(x, y); });
  }
  return times;
}

void Ordering::barrier() {
  barrier_ = ++now_;
  if (!std::exchange(any_clocks_, false)) return;
  std::ranges::fill(threads_, Thread{});
  published_.clear();
}

void Ordering::sync_warp(unsigned first_thread, detail::sim::LaneMask lanes) {
  const auto for_each_thread = [&](auto visit) {
    for (auto left = lanes; left != 0; left &= left - 1) {
      visit(first_thread + static_cast<unsigned>(std::countr_zero(left)));
    }
  };
  std::shared_ptr<Times> times;
  Clock last;
  for_each_thread([&](unsigned thread) {
    if (!times || threads_[thread].known != last)
      times = joined(times, last = threads_[thread].known);
  });
  for_each_thread([&](unsigned thread) {
    (*times)[thread] = now_;
    threads_[thread].known = times;
  });
  ++now_;
  any_clocks_ = true;
}

void Ordering::fence(unsigned thread) {
  threads_[thread].known_at_fence = threads_[thread].known;
  threads_[thread].fenced_at = now_++;
  any_clocks_ = true;
}

void Ordering::atomic(unsigned thread, const void* address, bool writes) {
  Thread& self = threads_[thread];
  if (const auto found = published_.find(address);
      found != published_.end() && found->second != self.learnt) {
    self.learnt = found->second;
    self.known = self.known ? joined(self.known, self.learnt) : self.learnt;
  }
  if (writes && has_fenced(thread)) {
    Clock& published = published_[address];
    const auto times = joined(published, self.known_at_fence);
    (*times)[thread] = self.fenced_at;
    published = times;
  }
}

void Shadow::reset(std::size_t bytes) {
  cells_.assign((bytes + (1U << shift_) - 1) >> shift_, Cell{});
}

std::optional<Shadow::Conflict> Shadow::access(std::size_t offset, std::size_t bytes,
                                               unsigned alignment, Stamp stamp,
                                               const Ordering& ordering) {
  if (shift_ != 0 && (offset | bytes) % 4 != 0) {
    std::vector<Cell> finer;
    for (const Cell& cell : cells_) finer.insert(finer.end(), 4, cell);
    cells_ = std::move(finer);
    shift_ = 0;
  }
  const bool overwrites = stamp.kind == SimAccess::write || stamp.kind == SimAccess::copy;
  const bool reads = !overwrites && stamp.kind != SimAccess::volatile_write;
  const auto clashes = [&](Stamp other) {
    const auto plain_and_atomic = [](Stamp read, Stamp write) {
      return read.kind == SimAccess::read && write.kind != SimAccess::read &&
             write.kind != SimAccess::atomic_read;
    };
    return overwrites || plain_and_atomic(stamp, other) || plain_and_atomic(other, stamp);
  };

  std::optional<Conflict> conflict;
  std::size_t unwritten = 0;
  for (std::size_t at = offset; at < offset + bytes; at += 1U << shift_) {
    Cell& cell = cells_[at >> shift_];
    const auto note = [&](Stamp earlier) {
      if (!conflict) conflict = {at, earlier};
    };
    // A struct may have padding, but not at its start, and never as much as its alignment.
    unwritten = cell.written ? 0 : unwritten + (1U << shift_);
    if (cell.write.kind == SimAccess::copy || !ordering.precedes(cell.write, stamp.thread)) {
      note(cell.write);
    } else if (reads && unwritten != 0 && (at == offset || unwritten >= alignment)) {
      note(Stamp{});
    }
    for (const Stamp other : cell.others) {
      if (clashes(other) && !ordering.precedes(other, stamp.thread)) note(other);
    }

    if (overwrites) {
      cell = {stamp, {}, true};
    } else {
      // The first since the barrier stays, and the last joins it.
      const Stamp first = cell.others[0];
      const bool replaces = ordering.before_barrier(first) ||
                            (first.thread == stamp.thread && first.kind == stamp.kind);
      cell.others[replaces ? 0 : 1] = stamp;
      cell.written |= stamp.kind != SimAccess::read && stamp.kind != SimAccess::atomic_read;
    }
  }
  return conflict;
}

void Shadow::finish_copy(std::size_t offset, std::size_t bytes) {
  for (std::size_t at = offset; at < offset + bytes; at += 1U << shift_) {
    cells_[at >> shift_].write.kind = SimAccess::write;
  }
}

}  // namespace primjit::check
