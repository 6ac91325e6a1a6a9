// The options with which each target's compiler builds a source.
#include <algorithm>

#include "runtime/codegen/recipe.hpp"
#include "runtime/types/targets.hpp"
#include "runtime/user_code/flags.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

/// An option of LLVM's that avoids the wrong code that `compilers/llvm/drop_ranges.cpp` describes.
/// The vendors' compilers cannot run our pass. But LLVM infers no range for the result of a
/// `nobuiltin` function, and still inlines it. LLVM 17 needs no fix, and ignores this form.
constexpr const char* no_result_ranges = "-force-attribute=nobuiltin";

/// For Clang's front end itself, which adds nothing that its driver would.
std::vector<std::string> clang_flags(const Target& target) {
  const bool on_cpu = target.family() == Target::Family::cpu;
  const bool arm = (on_cpu ? target.name() : host_target_name()) == "aarch64";
  std::vector<std::string> flags{
      "-triple", arm ? "aarch64-unknown-linux-gnu" : "x86_64-unknown-linux-gnu", "-target-cpu",
      arm      ? "generic"
      : on_cpu ? target.name()
               : "x86-64-v2",
      "-mrelocation-model", "pic", "-pic-level", "2", "-fvisibility=hidden", "-fno-rtti",
      "-fno-threadsafe-statics",
      // Wide accesses see arrays of any type as arrays of words.
      "-relaxed-aliasing",
      // A large frame touches its stack at this interval, and so cannot jump the guard below it.
      "-fstack-clash-protection", "-mstack-probe-size=32768",
      // For `compilers/llvm/define_values.cpp`, which takes the calls to the sanitizer out again.
      "-fsanitize=integer-divide-by-zero", "-fsanitize-recover=integer-divide-by-zero",
      // No code reads this. Raise it when a change to the passes in `compilers/llvm` must turn
      // older binaries into misses: a bundle is served whichever compiler made it.
      "-DPJ_PASSES_VERSION=8"};
  if (arm) flags.insert(flags.end(), {"-target-feature", "+neon"});
  if (on_cpu) {
    flags.insert(flags.end(), {"-O3", "-vectorize-loops", "-vectorize-slp"});
  } else {
    flags.emplace_back("-O1");
  }
  return flags;
}

}  // namespace

std::vector<std::string> compiler_flags(const CommonSpec& spec, const Target& target,
                                        bool uses_math) {
  // A compiler may fuse a multiply and an add in one inlined copy of an operator and not in
  // another. Which copy computes a value can depend on alignment and on timing. A kernel's
  // are fused by default, as under `nvcc`.
  const bool fuse = spec.kind.is_kernel() ? contracts(spec) : spec.determinism == Determinism::none;
  std::vector<std::string> flags;
  if (target.family() == Target::Family::cuda) {
    flags = {
        "-std=c++20", "-arch=" + target.name(), "-default-device", "-minimal", "-device-int128",
        fuse ? "-fmad=true" : "-fmad=false",
        // A missing return is an error. Unused names and the deprecation of `double4` are
        // not worth a warning.
        "-diag-error=940", "-diag-suppress=177,550,1444",
        // Narrowing in braces is allowed, and `compilers/nvrtc/narrowing.hpp` reads the warning.
        "-diag-warn=2361"};
    if (generation_of(target) >= 100) {
      // For these GPUs NVRTC uses LLVM 20 or later. The options are not documented.
      if (!lowers_optimisation(spec)) flags.emplace_back(nvvm_passes_flag);
      flags.insert(flags.end(), {"-Xnvvm=-Xopt", fmt::format("-Xnvvm={}", no_result_ranges)});
    }
    return flags;
  }

  if (target.family() == Target::Family::hip) {
    flags = {"--offload-arch=" + target.name(), "-O3", "--hiprtc-no-builtin-header",
             "-fno-strict-aliasing",
             // Our wide accesses are explicit, and vectorising the rest only adds code.
             "-fno-vectorize", "-fno-slp-vectorize",
             // Without this, the output differs from compile to compile.
             "-fuse-cuid=none",
             // Later compilers default to a format that not every runtime of ROCm 6 loads.
             "-mcode-object-version=5", "-mllvm", no_result_ranges};
    // LLVM 19 confuses instructions that pick parts of words (SDWA). See docs/versions.md.
    if (generation_of(target) < 11)
      flags.insert(flags.end(), {"-mllvm", "-amdgpu-sdwa-peephole=0"});
    // Linking the device libraries takes as long as the rest of a small compile.
    if (!uses_math) flags.emplace_back("-nogpulib");
  } else {
    flags = clang_flags(target);
    // C++ lets a compiler assume that a loop ends. LLVM would drop one that does not, along with
    // its stores, and the run would succeed or crash. It should go on until it is interrupted.
    if (target.family() == Target::Family::cpu && spec.kind.is_kernel())
      flags.emplace_back("-fno-finite-loops");
  }
  // Lanes pass a variable to a shuffle that only the source lane has set. Clang would take that for
  // undefined behaviour, and conclude that all lanes set it.
  if (target.family() == Target::Family::hip) flags.emplace_back("-Xclang");
  flags.emplace_back("-no-enable-noundef-analysis");
  flags.emplace_back("-std=c++20");
  // A float saturates when it is converted to an integer, and NaN becomes 0.
  flags.emplace_back("-fno-strict-float-cast-overflow");
  // HIP fuses by default, but not inside AMD's math library. With `-ffp-contract=fast` it would
  // fuse there too, which breaks the exact steps of such functions as `sin` of a large angle.
  // For a kernel on the CPU, `compilers/llvm/fuse_products.cpp` has the last word.
  if (!fuse) {
    flags.emplace_back("-ffp-contract=off");
  } else if (target.family() == Target::Family::cpu && spec.kind.is_kernel()) {
    flags.emplace_back("-ffp-contract=fast-honor-pragmas");
  } else if (target.family() != Target::Family::hip) {
    flags.emplace_back("-ffp-contract=fast");
  }
  // On the host too, a kernel has warps.
  const int warp_size = std::max(target.warp_size(), spec.kind.is_kernel() ? 32 : 1);
  flags.insert(flags.end(),
               {"-Werror=return-type", "-Werror=global-constructors", "-Wno-c++11-narrowing",
                "-Wno-pass-failed", fmt::format("-DPJ_WARP_SIZE={}", warp_size)});
  return flags;
}

}  // namespace primjit::detail
