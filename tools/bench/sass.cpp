#include "tools/bench/sass.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::bench {
namespace {

using namespace detail;

constexpr std::size_t npos = std::string_view::npos;

/// Removes the first word from `text`.
std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const std::string_view word = text.substr(0, text.find_first_of(" ;"));
  text.remove_prefix(word.size());
  return word;
}

/// The numbers of the registers `R0` to `R254` that the operands name, in order.
std::vector<int> registers_in(std::string_view operands) {
  std::vector<int> numbers;
  for (std::size_t at = operands.find('R'); at != npos; at = operands.find('R', at + 1)) {
    if (at > 0 && std::isalpha(static_cast<unsigned char>(operands[at - 1])) != 0) continue;
    int number = 0;
    const char* const end = operands.data() + operands.size();
    if (std::from_chars(operands.data() + at + 1, end, number).ec == std::errc{})
      numbers.push_back(number);
  }
  return numbers;
}

/// A load whose result has not been used yet.
struct PendingLoad {
  /// -1 for a copy into shared memory.
  int first_register;
  int bytes;

  bool fills(int number) const {
    return first_register >= 0 && number >= first_register &&
           number < first_register + (bytes + 3) / 4;
  }
};

}  // namespace

int Instruction::loaded() const {
  if (!opcode.starts_with("LDG.") && !opcode.starts_with("LDGSTS.")) return 0;
  for (const auto& [modifier, bytes] :
       {std::pair{"128", 16}, {"64", 8}, {"U16", 2}, {"S16", 2}, {"U8", 1}, {"S8", 1}}) {
    if (std::ranges::count(split(opcode, '.'), modifier) != 0) return bytes;
  }
  return 4;
}

std::vector<Instruction> instructions_of(std::string_view listing, const std::string& kernel) {
  const std::size_t start = listing.find("\n.text." + kernel + ':');
  if (start == npos) fail(ErrorCode::io, "the disassembly has no kernel {}", kernel);
  listing.remove_prefix(start);
  std::vector<Instruction> found;
  std::map<std::string_view, std::size_t> labels;
  for (const std::string_view line : split(listing.substr(0, listing.find("\t.section")), '\n')) {
    if (line.starts_with(".L_")) labels[line.substr(0, line.find(':'))] = found.size();
    if (line.find("*/") == npos || line.find(" NOP") != npos) continue;
    Instruction& next = found.emplace_back();
    next.operands = line.substr(line.find("*/") + 2);
    next.opcode = take_word(next.operands);
    next.guarded = next.opcode.starts_with('@');
    if (next.guarded) next.opcode = take_word(next.operands);
    if (const std::size_t at = line.find("`(.L_"); at != npos) {
      const auto label = labels.find(line.substr(at + 2, line.find(')', at) - at - 2));
      if (label != labels.end()) next.loops_to = label->second;
    }
  }
  return found;
}

int bytes_in_flight(std::span<const Instruction> code) {
  std::vector<PendingLoad> pending;
  int most = 0;
  for (const Instruction& each : code) {
    // To use or overwrite a register is to wait for its load, and here for all earlier ones too.
    const std::vector<int> registers = registers_in(each.operands);
    const auto awaited = std::find_if(pending.rbegin(), pending.rend(), [&](PendingLoad load) {
      return std::ranges::any_of(registers, [&](int number) { return load.fills(number); });
    });
    pending.erase(pending.begin(), awaited.base());

    const bool leaves = !each.guarded && (each.opcode == "BRA" || each.opcode == "EXIT");
    if (leaves || each.opcode.starts_with("DEPBAR")) pending.clear();
    if (each.loaded() == 0 || registers.empty()) continue;
    pending.push_back({each.opcode.starts_with("LDGSTS") ? -1 : registers[0], each.loaded()});
    int bytes = 0;
    for (const PendingLoad load : pending) bytes += load.bytes;
    most = std::max(most, bytes);
  }
  return most;
}

int resident_threads(const KernelInfo& kernel, int block_size) {
  const int warps = (block_size + 31) / 32;
  const int by_registers = 16384 / ((kernel.registers + 7) / 8 * 256) * 4 / warps;
  const int by_shared_memory = (228 << 10) / (kernel.shared_bytes + 1024);
  return std::min({64 / warps, 32, by_registers, by_shared_memory}) * warps * 32;
}

}  // namespace primjit::bench
