// What the compiler and the CPU's executor agree on about a kernel that runs as loops over threads.
//
// The compiler cuts the kernel into *regions* (compilers/llvm/loops), and makes of each a function
// that takes some threads of a block from the region's start to its end. The executor decides which
// region runs next, and does what threads do together between regions (backends/cpu/block_runner).
#pragma once

#include <array>
#include <cstdint>

#include <primjit/platform/sim_abi.cuh>

namespace primjit::detail::loops {

inline constexpr unsigned most_threads = 1024;

/// Where a thread is: the number of the region that it runs next, or `exited`. Of the regions that
/// threads are at, the one with the lowest number goes first.
using State = std::uint16_t;
inline constexpr State exited = 0xffff;

// A region's function returns the state that all of its threads are in now, or one of these.

/// `ThreadFrame::pieces` has `BlockFrame::pieces` runs, each with a state of its own.
inline constexpr State by_piece = 0xfffe;
/// `ThreadFrame::next` has each thread's state.
inline constexpr State by_thread = 0xfffd;
/// `BlockFrame::trap` says why the launch must end.
inline constexpr State trapped = 0xfffc;

/// One or more threads that differ only in `threadIdx.x`, which goes from `begin` to before `end`.
struct alignas(8) Run {
  std::uint16_t begin;
  std::uint16_t end;
  /// `threadIdx.y + blockDim.y * threadIdx.z`.
  std::uint16_t row;
  /// Only for a piece.
  State next;
};

/// What a block has once. The kernel's uniform values follow it in memory.
struct alignas(64) BlockFrame {
  abi::SimPlace block, block_shape, grid_shape;
  /// As `abi::SimState::shared`.
  char* shared;
  void** parameters;
  /// `KernelTable::local_bytes` for each thread.
  char* locals;
  /// The result of a counting barrier.
  std::uint32_t votes;
  std::uint32_t pieces;
  abi::SimTrap trap;
  std::uint32_t trap_thread;
  const char* trap_text;
};

/// The padding keeps the arrays from competing for the same sets of the cache.
constexpr std::size_t per_thread_bytes(std::size_t item_bytes) {
  return most_threads * item_bytes + 64;
}
template <class T>
using PerThread = std::array<T, per_thread_bytes(sizeof(T)) / sizeof(T)>;

/// What a block has for each thread. An array follows for each value that outlives its region.
struct alignas(64) ThreadFrame {
  /// By `Run::row`.
  PerThread<std::uint16_t> y, z;
  PerThread<State> next;
  /// The operands and the result of `abi::Simulator::collective`. A barrier's vote is in `word`.
  PerThread<std::uint32_t> members, word, source, result;
  PerThread<Run> pieces;
};

using RegionFunction = unsigned(BlockFrame* block, ThreadFrame* threads, const Run* runs,
                                std::size_t count);

/// What threads wait for before they enter a region.
enum class Wait : std::uint32_t { nothing, barrier, counting_barrier, warp, other_threads };

struct RegionEntry {
  RegionFunction* function;
  /// If the region starts a loop in which no thread waits: takes one thread after another through
  /// the whole loop, which is quicker for a few. Otherwise null.
  RegionFunction* whole_loop;
  Wait wait;
  abi::SimCollective collective;
  /// The mask of the warp operation, or 0 if it is in `ThreadFrame::members`.
  std::uint32_t members;
};

struct KernelTable {
  const RegionEntry* regions;
  std::uint32_t region_count;
  std::uint32_t first_region;
  /// The sizes of the two frames, with what follows them. The first is a multiple of its struct's.
  std::uint32_t block_bytes;
  std::uint32_t thread_bytes;
  std::uint32_t local_bytes;
};

/// The `KernelTable`, which a binary for fibers lacks.
inline constexpr const char* table_symbol = "pj_loops";
/// The section in which such a binary says why it needs them.
inline constexpr const char* reason_section = ".primjit.why_fibers";

}  // namespace primjit::detail::loops
