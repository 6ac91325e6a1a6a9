#include "runtime/backends/cpu/block_runner.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "runtime/launch/poll.hpp"
#include "runtime/types/types.hpp"

namespace primjit::detail::loops {
namespace {

/// A region's function polls by itself if it is long, and these many short ones take microseconds.
constexpr unsigned calls_between_polls = 256;
/// With fewer threads in a run, there is nothing to vectorise.
constexpr unsigned shortest_shared_run = 6;
constexpr unsigned most_back_offs = 4;

/// Appends `run` to `count` runs, or lengthens the last of them.
void append(Run* runs, unsigned& count, Run run) {
  if (count != 0 && runs[count - 1].row == run.row && runs[count - 1].end == run.begin) {
    runs[count - 1].end = run.end;
  } else {
    runs[count++] = run;
  }
}

}  // namespace

BlockRunner::BlockRunner(const KernelTable& table, const sim::Launch& launch)
    : table_(table),
      launch_(launch),
      width_(launch.geometry.block[0]),
      parked_(table.region_count) {
  const unsigned threads = launch.threads();
  const std::size_t shared_bytes = launch.static_shared_bytes + launch.geometry.shared_bytes;
  const std::size_t run_bytes = sizeof(Run) * threads;
  const std::size_t local_bytes = std::size_t{table.local_bytes} * threads;
  memory_ = std::make_unique_for_overwrite<char[]>(  // NOLINT(*-avoid-c-arrays)
      table.block_bytes + table.thread_bytes + local_bytes + shared_bytes +
      (table.region_count + 2) * run_bytes + 3 * sim::shared_alignment);
  char* rest = memory_.get();
  const auto take = [&](std::size_t bytes, std::size_t alignment) {
    const auto address = reinterpret_cast<std::uintptr_t>(rest);
    rest += align_up(address, alignment) - address;
    return std::exchange(rest, rest + bytes);
  };
  const auto take_runs = [&] { return reinterpret_cast<Run*>(take(run_bytes, alignof(Run))); };

  block_ = new (take(table.block_bytes, alignof(BlockFrame))) BlockFrame{};
  threads_ = new (take(table.thread_bytes, alignof(ThreadFrame))) ThreadFrame;
  block_->locals = take(local_bytes, alignof(ThreadFrame));
  take(launch.static_shared_bytes, 1);
  block_->shared = take(launch.geometry.shared_bytes, sim::shared_alignment);
  shared_ = {block_->shared - launch.static_shared_bytes, shared_bytes};
  block_->block_shape = sim::extent_of(launch.geometry.block);
  block_->grid_shape = sim::extent_of(launch.geometry.grid);
  block_->parameters = launch.parameters;

  everyone_ = {take_runs(), threads / width_, threads};
  for (unsigned row = 0; row < everyone_.count; ++row) {
    everyone_.runs[row] = {0, static_cast<std::uint16_t>(width_), static_cast<std::uint16_t>(row),
                           0};
    threads_->y[row] = static_cast<std::uint16_t>(row % launch.geometry.block[1]);
    threads_->z[row] = static_cast<std::uint16_t>(row / launch.geometry.block[1]);
  }
  spare_ = take_runs();
  for (Group& group : parked_) group.runs = take_runs();
  occupied_.reserve(table.region_count);
}

bool BlockRunner::run(std::int64_t index) {
  // Mostly it is the next in its row, which takes no division.
  abi::SimPlace& place = block_->block;
  if (index == index_ + 1 && index != 0 && place.x + 1 < block_->grid_shape.x) {
    ++place.x;
    ++place.flat;
  } else {
    place = sim::place_in(launch_.geometry.grid, index);
  }
  index_ = index;
  running_ = everyone_;
  live_ = everyone_.threads;
  back_offs_ = 0;
  // What the last block left would make results depend on how blocks are shared among host threads.
  if (!shared_.empty()) std::memset(shared_.data(), sim::unwritten_shared, shared_.size());

  for (auto state = static_cast<State>(table_.first_region);;) {
    const RegionEntry& region = table_.regions[state];
    if (region.wait != Wait::nothing && !may_enter(region)) {
      park_running(state);
      return false;
    }
    if (++calls_ % calls_between_polls == 0) PauseHandler::poll(poll_budget);
    const bool are_few = running_.threads < shortest_shared_run * running_.count;
    RegionFunction* const function =
        region.whole_loop != nullptr && are_few ? region.whole_loop : region.function;
    state = static_cast<State>(function(block_, threads_, running_.runs, running_.count));

    if (state == trapped) {
      has_trapped_ = true;
      return false;
    }
    if (state == by_piece) {
      state = state_of_pieces();
    } else if (state == by_thread) {
      state = state_of_threads();
    }
    if (occupied_.empty()) {
      if (state == exited) return true;
      if (table_.regions[state].wait != Wait::other_threads) back_offs_ = 0;
    } else if (state >= occupied_.back()) {
      park_running(state);
      state = take_earliest();
    }
  }
}

// These two return the state that all running threads are in. If there is none, they park the
// threads, and leave no thread running as if that had exited.

State BlockRunner::state_of_pieces() {
  const std::span pieces(threads_->pieces.data(), block_->pieces);
  const State first = pieces.front().next;
  if (std::ranges::all_of(pieces, [&](const Run& piece) { return piece.next == first; }))
    return first;
  for (const Run& piece : pieces) park(piece, piece.next);
  running_ = {};
  return exited;
}

State BlockRunner::state_of_threads() {
  const State first = threads_->next[flat(running_.runs[0])];
  // Compared with itself one item on, an array matches if all of its items do.
  const auto agrees = [&](const Run& run) {
    const State* const states = &threads_->next[flat(run)];
    return *states == first && std::equal(states + 1, states + (run.end - run.begin), states);
  };
  if (std::ranges::all_of(running_.all(), agrees)) return first;
  for (const Run& run : running_.all()) {
    const State* const states = &threads_->next[flat(run) - run.begin];
    for (Run part = run; part.begin != run.end; part.begin = part.end) {
      part.end = part.begin;
      while (part.end != run.end && states[part.end] == states[part.begin]) ++part.end;
      park(part, states[part.begin]);
    }
  }
  running_ = {};
  return exited;
}

void BlockRunner::park(Run run, State state) {
  const unsigned threads = run.end - run.begin;
  if (state == exited) {
    live_ -= threads;
    return;
  }
  Group& group = parked_[state];
  if (group.threads == 0) {
    occupied_.push_back(state);
    for (auto at = occupied_.end() - 1; at != occupied_.begin() && at[-1] < state; --at)
      std::swap(at[-1], at[0]);
  }
  group.threads += threads;
  append(group.runs, group.count, run);
}

void BlockRunner::park_running(State state) {
  for (const Run& run : running_.all()) park(run, state);
}

State BlockRunner::take_earliest() {
  const State state = occupied_.back();
  occupied_.pop_back();
  Group& group = parked_[state];
  if (group.threads == everyone_.threads) {
    running_ = everyone_;
  } else {
    // They may have come from several regions.
    running_ = {group.runs, 0, group.threads};
    const auto place = [&](const Run& run) { return flat(run); };
    if (!std::ranges::is_sorted(group.all(), {}, place)) std::ranges::sort(group.all(), {}, place);
    for (const Run& run : group.all()) append(running_.runs, running_.count, run);
    std::swap(group.runs, spare_);
  }
  group.count = group.threads = 0;
  return state;
}

/// Does what the running threads wait for, if it needs no others.
bool BlockRunner::may_enter(const RegionEntry& region) {
  if (region.wait == Wait::warp) return operate_in_warps(region);
  if (running_.threads != live_) {
    // What they wait for may have been done since they last looked. If not, it is up to threads
    // at later regions.
    return region.wait == Wait::other_threads && ++back_offs_ <= most_back_offs;
  }
  if (region.wait == Wait::counting_barrier) {
    block_->votes = 0;
    for (const Run& run : running_.all()) {
      const std::uint32_t* const votes = &threads_->word[flat(run)];
      block_->votes += std::reduce(votes, votes + (run.end - run.begin));
    }
  }
  return true;
}

}  // namespace primjit::detail::loops
