// How a kernel on the host reports what would end the process. The host compiles this file too.
#pragma once

namespace primjit::abi {

/// `division_overflow` is the lowest integer divided by -1, and `trap` is a call of `__trap`.
enum class Fault : unsigned { division_by_zero, division_overflow, trap };

/// What a CPU kernel calls, through a variable that the host sets. It does not return.
using FaultHandler = void(Fault fault);
/// That variable. Only a binary in which a user's code divides or traps has it.
inline constexpr char fault_handler_symbol[] = "pj_fault_handler";

}  // namespace primjit::abi
