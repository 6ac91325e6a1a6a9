// What a simulated kernel and the simulator share. The host compiles this file too.
#pragma once

namespace primjit::abi {

/// Why a thread offers the scheduler a switch to another block.
enum class SimYield : unsigned { before_read, before_write, until_written };

/// A binary exports one of these as `pj_sim`. It fills in the shared range, the simulator the rest.
struct SimState {
  /// All shared variables of the binary. The simulator swaps their bytes between blocks.
  char* shared_begin;
  char* shared_end;

  unsigned thread;
  unsigned block;
  unsigned grid;

  void* scheduler;
  void (*barrier)(void* scheduler);
  unsigned (*shuffle)(void* scheduler, unsigned long members, unsigned word, int source);
  unsigned long (*ballot)(void* scheduler, unsigned long members, bool vote);
  void (*yield)(void* scheduler, SimYield reason);
  void (*reached)(void* scheduler, const char* path);
};

}  // namespace primjit::abi
