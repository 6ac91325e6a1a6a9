// Stands in for the parts of LLVM that no kernel for a CPU needs, so that the linker leaves them
// out.
#include <llvm/Plugins/PassPlugin.h>

// Both the module and LLD initialise every target that LLVM was built with.
#define PRIMJIT_LEAVE_OUT(target)                         \
  extern "C" void LLVMInitialize##target##TargetInfo() {} \
  extern "C" void LLVMInitialize##target##Target() {}     \
  extern "C" void LLVMInitialize##target##TargetMC() {}   \
  extern "C" void LLVMInitialize##target##AsmPrinter() {} \
  extern "C" void LLVMInitialize##target##AsmParser() {}

PRIMJIT_LEAVE_OUT(AMDGPU)
PRIMJIT_LEAVE_OUT(ARM)
PRIMJIT_LEAVE_OUT(AVR)
PRIMJIT_LEAVE_OUT(BPF)
PRIMJIT_LEAVE_OUT(Hexagon)
PRIMJIT_LEAVE_OUT(Lanai)
PRIMJIT_LEAVE_OUT(LoongArch)
PRIMJIT_LEAVE_OUT(M68k)
PRIMJIT_LEAVE_OUT(MSP430)
PRIMJIT_LEAVE_OUT(Mips)
PRIMJIT_LEAVE_OUT(NVPTX)
PRIMJIT_LEAVE_OUT(PowerPC)
PRIMJIT_LEAVE_OUT(RISCV)
PRIMJIT_LEAVE_OUT(SPIRV)
PRIMJIT_LEAVE_OUT(Sparc)
PRIMJIT_LEAVE_OUT(SystemZ)
PRIMJIT_LEAVE_OUT(VE)
PRIMJIT_LEAVE_OUT(WebAssembly)
PRIMJIT_LEAVE_OUT(XCore)
PRIMJIT_LEAVE_OUT(Xtensa)

/// Debian links Polly in, whose passes run only on request.
llvm::PassPluginLibraryInfo getPollyPluginInfo() {  // NOLINT(readability-identifier-naming)
  return {LLVM_PLUGIN_API_VERSION, "Polly", "left out", [](llvm::PassBuilder& /*builder*/) {}};
}
