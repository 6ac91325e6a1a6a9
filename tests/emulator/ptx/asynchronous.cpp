// `mbarrier` and `cp.async`. A copy to shared memory poisons its destination at once, and lands as
// late as it may: when a thread waits for it. So a missing wait shows.
#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/emulator/ptx/access.hpp"

namespace primjit::emulator::ptx {
namespace {

u32 word_in(Warp& warp, const Instruction& instruction, unsigned operand, unsigned lane) {
  return static_cast<u32>(warp[instruction.operands[operand]][lane]);
}

Address mbarrier_address(Warp& warp, const Instruction& instruction, unsigned operand,
                         unsigned lane) {
  const Place place =
      locate(warp, lane, instruction.space, address_in(warp, instruction, operand, lane), 8);
  if (place.space != Space::shared) fault("an mbarrier must be in shared memory");
  return place.address;
}

Mbarrier& mbarrier_in(Warp& warp, const Instruction& instruction, unsigned operand, unsigned lane) {
  const auto found = warp.block.mbarriers.find(mbarrier_address(warp, instruction, operand, lane));
  if (found == warp.block.mbarriers.end()) fault("the mbarrier has not been initialised");
  return found->second;
}

void count_down(Warp& warp, Mbarrier& barrier, std::int64_t arrivals, std::int64_t bytes) {
  barrier.pending -= arrivals;
  barrier.pending_bytes -= bytes;
  ++warp.grid().signals;
  if (barrier.pending < 0) fault("the mbarrier gets more arrivals than it expects");
  if (barrier.pending != 0 || barrier.pending_bytes != 0) return;
  barrier.pending = barrier.expected;
  ++barrier.phase;
}

void land(Warp& warp, const std::vector<AsyncCopy>& copies) {
  for (const AsyncCopy& copy : copies) {
    const auto to = std::span(warp.block.shared).subspan(copy.to, copy.bytes);
    std::ranges::fill(to, std::byte{0});
    if (copy.bytes_read == 0) continue;
    std::memcpy(to.data(), warp.grid().memory.at(copy.from, copy.bytes_read), copy.bytes_read);
    if (const auto& weak = warp.block.run.weak_memory)
      weak->load(warp.block.number, copy.from, to.first(copy.bytes_read), {});
  }
}

/// Checks a copy whose operands start `[to], [from], bytes`.
AsyncCopy start_copy(Warp& warp, const Instruction& instruction, unsigned lane,
                     std::size_t alignment) {
  const Address to = address_in(warp, instruction, 0, lane);
  const Address from = address_in(warp, instruction, 1, lane);
  const std::size_t bytes = word_in(warp, instruction, 2, lane);
  if ((from | bytes) % alignment != 0) fault("the copy is not aligned to {} bytes", alignment);
  for (std::size_t at = 0; at < bytes; at += alignment)
    std::memset(locate(warp, lane, Space::shared, to + at, alignment).bytes, poison_byte,
                alignment);
  return {static_cast<u32>(to), from, bytes, bytes};
}

/// `cp.async [to], [from], bytes, bytes_read`
void copy(Warp& warp, const Instruction& instruction, Lanes lanes) {
  std::vector<Address> sources;
  std::vector<Address> destinations;
  std::size_t bytes = 0;
  for_lanes(lanes, [&](unsigned lane) {
    bytes = word_in(warp, instruction, 2, lane);
    AsyncCopy started = start_copy(warp, instruction, lane, bytes);
    if (instruction.operand_count > 3)
      started.bytes_read = std::min<std::size_t>(word_in(warp, instruction, 3, lane), bytes);
    warp.thread(lane).uncommitted_copies.push_back(started);
    if (started.bytes_read != 0) sources.push_back(started.from);
    destinations.push_back(started.to);
  });
  warp.grid().counts.sectors_read += sectors_of(sources, bytes);
  warp.grid().counts.bank_conflicts += bank_conflicts_of(destinations, bytes);
}

/// `cp.async.bulk [to], [from], bytes, [mbarrier]`
void copy_in_bulk(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_lanes(lanes, [&](unsigned lane) {
    Mbarrier& barrier = mbarrier_in(warp, instruction, 3, lane);
    const AsyncCopy& started = barrier.copies.emplace_back(start_copy(warp, instruction, lane, 16));
    barrier.copy_bytes += static_cast<std::int64_t>(started.bytes);
    warp.grid().counts.sectors_read += sectors_of({&started.from, 1}, started.bytes);
    ++warp.grid().signals;
  });
}

/// `cp.async.bulk [to], [from], bytes`, from shared to global memory. It happens at once.
void store_in_bulk(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr std::size_t word = 16;
  for_lanes(lanes, [&](unsigned lane) {
    const Address to = address_in(warp, instruction, 0, lane);
    const Address from = address_in(warp, instruction, 1, lane);
    const std::size_t bytes = word_in(warp, instruction, 2, lane);
    if (bytes % word != 0) fault("the copy is not aligned to {} bytes", word);
    for (std::size_t at = 0; at < bytes; at += word) {
      const std::byte* const source = locate(warp, lane, Space::shared, from + at, word).bytes;
      std::byte* const destination = locate(warp, lane, Space::global, to + at, word).bytes;
      if (const auto& weak = warp.block.run.weak_memory)
        weak->store(warp.block.number, to + at, destination, {source, word}, {});
      std::memcpy(destination, source, word);
    }
    warp.grid().counts.sectors_written += sectors_of({&to, 1}, bytes);
  });
}

void commit_group(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  for_lanes(lanes, [&](unsigned lane) {
    Warp::Thread& thread = warp.thread(lane);
    thread.copy_groups.push_back(std::exchange(thread.uncommitted_copies, {}));
  });
}

/// `cp.async.wait_group n` leaves the latest `n` groups; `cp.async.wait_all` has no operand.
void wait_for_groups(Warp& warp, const Instruction& instruction, Lanes lanes) {
  if (instruction.operand_count == 0) commit_group(warp, instruction, lanes);
  for_lanes(lanes, [&](unsigned lane) {
    auto& groups = warp.thread(lane).copy_groups;
    const u32 left = instruction.operand_count == 0 ? 0 : word_in(warp, instruction, 0, lane);
    for (; groups.size() > left; groups.erase(groups.begin())) land(warp, groups.front());
  });
}

enum MbarrierVariant { no_increment = 1, drops = 2, expects_bytes = 4 };

/// `cp.async.mbarrier.arrive` makes an arrival once all of the thread's copies have landed.
void arrive_after_copies(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_lanes(lanes, [&](unsigned lane) {
    Mbarrier& barrier = mbarrier_in(warp, instruction, 0, lane);
    Warp::Thread& thread = warp.thread(lane);
    const auto track = [&](std::vector<AsyncCopy>& copies) {
      std::ranges::copy(std::exchange(copies, {}), std::back_inserter(barrier.copies));
    };
    std::ranges::for_each(thread.copy_groups, track);
    track(thread.uncommitted_copies);
    if ((instruction.variant & no_increment) == 0) ++barrier.pending;
    ++barrier.copy_arrivals;
    ++warp.grid().signals;
  });
}

void initialise(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_lanes(lanes, [&](unsigned lane) {
    const u32 count = word_in(warp, instruction, 1, lane);
    warp.block.mbarriers[mbarrier_address(warp, instruction, 0, lane)] = {count, count};
  });
}

void invalidate(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_lanes(lanes, [&](unsigned lane) {
    warp.block.mbarriers.erase(mbarrier_address(warp, instruction, 0, lane));
  });
}

void expect_bytes(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_lanes(lanes, [&](unsigned lane) {
    mbarrier_in(warp, instruction, 0, lane).pending_bytes += word_in(warp, instruction, 1, lane);
  });
}

/// `mbarrier.arrive token, [mbarrier], count`. With `.expect_tx` the count is one of bytes.
void arrive(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_lanes(lanes, [&](unsigned lane) {
    Mbarrier& barrier = mbarrier_in(warp, instruction, 1, lane);
    u32 count = instruction.operand_count > 2 ? word_in(warp, instruction, 2, lane) : 1;
    if ((instruction.variant & expects_bytes) != 0)
      barrier.pending_bytes += std::exchange(count, 1);
    if ((instruction.variant & drops) != 0) barrier.expected -= count;
    warp[instruction.operands[0]][lane] = barrier.phase;
    count_down(warp, barrier, count, 0);
  });
}

/// `mbarrier.test_wait over, [mbarrier], token`. The hardware keeps only a phase's parity.
void test_phase(Warp& warp, const Instruction& instruction, Lanes lanes) {
  Lanes waiting = 0;
  for_lanes(lanes, [&](unsigned lane) {
    Mbarrier& barrier = mbarrier_in(warp, instruction, 1, lane);
    const auto is_over = [&] { return (barrier.phase ^ warp[instruction.operands[2]][lane]) & 1; };
    if (is_over() == 0 && (barrier.copy_arrivals != 0 || barrier.copy_bytes != 0)) {
      land(warp, std::exchange(barrier.copies, {}));
      count_down(warp, barrier, std::exchange(barrier.copy_arrivals, 0),
                 std::exchange(barrier.copy_bytes, 0));
    }
    if (is_over() == 0) waiting |= 1U << lane;
    warp[instruction.operands[0]][lane] = is_over();
  });
  if (waiting != 0) warp.poll(waiting, waiting);
}

}  // namespace

Handler select_asynchronous(Opcode opcode, Instruction& instruction) {
  static const std::map<std::string, std::pair<Handler, unsigned>> table{
      {"mbarrier.init", {initialise, 0}},
      {"mbarrier.inval", {invalidate, 0}},
      {"mbarrier.expect_tx", {expect_bytes, 0}},
      {"mbarrier.arrive", {arrive, 0}},
      {"mbarrier.arrive.noComplete", {arrive, 0}},
      {"mbarrier.arrive.expect_tx", {arrive, expects_bytes}},
      {"mbarrier.arrive_drop", {arrive, drops}},
      {"mbarrier.test_wait", {test_phase, 0}},
      {"mbarrier.try_wait", {test_phase, 0}},
      {"cp.async.global", {copy, 0}},
      {"cp.async.bulk.global.mbarrier::complete_tx::bytes", {copy_in_bulk, 0}},
      {"cp.async.bulk.global.bulk_group", {store_in_bulk, 0}},
      {"cp.async.commit_group", {commit_group, 0}},
      {"cp.async.wait_group", {wait_for_groups, 0}},
      {"cp.async.wait_all", {wait_for_groups, 0}},
      {"cp.async.mbarrier.arrive", {arrive_after_copies, 0}},
      {"cp.async.mbarrier.arrive.noinc", {arrive_after_copies, no_increment}}};
  const bool shared = opcode.take_one_of({"shared", "shared::cta", "shared::cluster"}) != 0;
  instruction.space = shared ? Space::shared : Space::generic;
  // A block sees its own accesses in order here, and a token is as good as its parity.
  take_ordering(opcode, true);
  opcode.take("parity");
  opcode.take_one_of({"ca", "cg"});
  opcode.take_one_of({"L2::64B", "L2::128B", "L2::256B"});
  const auto [handler, variant] = look_up(table, opcode.rest());
  instruction.variant = variant;
  return handler;
}

}  // namespace primjit::emulator::ptx
