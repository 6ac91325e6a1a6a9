// Says how the CPU runs the threads of a user's kernel.
#pragma once

#include "runtime/compilers/elf.hpp"
#include "runtime/launch/program.hpp"
#include "runtime/launch/thread_loops.hpp"
#include "support/json.hpp"

namespace primjit::cli {

/// Adds `threads` to the report, and for fibers `why_fibers`. Returns the same in words, or nothing
/// for any other binary.
inline std::string report_threads(detail::Json& report, const detail::CompiledCode& compiled,
                                  const Target& target) {
  if (target.family() != Target::Family::cpu || !compiled.has_users_kernel()) return "";
  for (const detail::ElfSection& section : detail::elf_sections(compiled.code)) {
    if (section.name != detail::loops::reason_section) continue;
    report.update({{"threads", "fibers"}, {"why_fibers", section.bytes}});
    return "run on fibers, because " + std::string(section.bytes);
  }
  report["threads"] = "loops";
  return "run as loops";
}

}  // namespace primjit::cli
