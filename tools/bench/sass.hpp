// Reads the machine code of a kernel for sm_90 from the listing that `nvdisasm` prints.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "primjit/binary.hpp"

namespace primjit::bench {

struct Instruction {
  /// Whether a predicate decides if it runs.
  bool guarded = false;
  /// With its modifiers, as in `LDG.E.128`.
  std::string_view opcode{};
  std::string_view operands{};
  /// The index of the instruction that it branches back to.
  std::optional<std::size_t> loops_to{};

  /// How many bytes it loads from global memory, into registers or into shared memory.
  int loaded() const;
};

/// They point into the listing.
std::vector<Instruction> instructions_of(std::string_view listing, const std::string& kernel);

/// The most bytes that a thread has asked global memory for and has not yet waited for, on any
/// stretch of the code that it can run from top to bottom. Bulk copies are not seen.
int bytes_in_flight(std::span<const Instruction> code);

/// How many of the kernel's threads one multiprocessor of an H100 holds, of at most 2,048.
int resident_threads(const KernelInfo& kernel, int block_size);

}  // namespace primjit::bench
