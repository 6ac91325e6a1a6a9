#include "tools/check/shadow.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace primjit::check {
namespace {

bool overwrites(Stamp stamp) {
  return stamp.kind == SimAccess::write || stamp.kind == SimAccess::copy;
}
bool only_reads(Stamp stamp) { return !is_write(stamp.kind); }

}  // namespace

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
  settled_.assign((bytes + 3) / 4, 0);
}

std::optional<Stamp> Shadow::Cell::race_with(Stamp stamp, const Ordering& ordering) const {
  if (write.kind == SimAccess::copy || !ordering.precedes(write, stamp.thread)) return write;
  for (const Stamp other : others) {
    const bool clash = overwrites(stamp) || (stamp.kind == SimAccess::read && !only_reads(other)) ||
                       (other.kind == SimAccess::read && !only_reads(stamp));
    if (clash && !ordering.precedes(other, stamp.thread)) return other;
  }
  return std::nullopt;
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
  const std::uint32_t epoch = ordering.epoch();
  const unsigned shift = shift_;
  const bool replaces_all = overwrites(stamp);
  const bool needs_value = !replaces_all && stamp.kind != SimAccess::atomic_write;
  const bool changes = !only_reads(stamp);

  std::optional<Conflict> conflict;
  std::size_t unwritten = 0;
  for (std::size_t at = offset; at < offset + bytes; at += 1U << shift) {
    Cell& cell = cells_[at >> shift];
    const bool unchanged = cell.changed_at < epoch;
    const bool untouched = cell.others[0].time < epoch;
    if (!conflict && !(unchanged && (untouched || !changes))) {
      // A struct may have padding, but not at its start, and never as much as its alignment.
      unwritten = cell.changed_at == never ? unwritten + (1U << shift) : 0;
      if (const std::optional<Stamp> earlier = cell.race_with(stamp, ordering)) {
        conflict = {at, *earlier};
      } else if (needs_value && unwritten != 0 && (at == offset || unwritten >= alignment)) {
        conflict = {at, Stamp{}};
      }
    } else {
      unwritten = 0;
    }

    bool settled = false;
    if (replaces_all) {
      cell = {stamp, {}, stamp.kind == SimAccess::copy ? never : stamp.time};
    } else {
      // The first since the barrier stays, and the last joins it.
      const Stamp first = cell.others[0];
      const bool joins = !untouched && (first.thread != stamp.thread || first.kind != stamp.kind);
      cell.others[joins ? 1 : 0] = stamp;
      if (changes) cell.changed_at = stamp.time;
      settled = joins && unchanged && shift != 0 && first.kind == SimAccess::read &&
                stamp.kind == SimAccess::read;
    }
    settled_[at / 4] = settled ? epoch : 0;
  }
  return conflict;
}

void Shadow::finish_copy(std::size_t offset, std::size_t bytes) {
  for (std::size_t at = offset; at < offset + bytes; at += 1U << shift_) {
    Cell& cell = cells_[at >> shift_];
    cell.write.kind = SimAccess::write;
    cell.changed_at = cell.write.time;
  }
}

}  // namespace primjit::check
