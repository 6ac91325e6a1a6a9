#include "runtime/compilers/toolchain.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "support/fail.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

namespace fs = std::filesystem;

struct Vendor {
  /// Newest first.
  std::array<std::string_view, 2> libraries;
  /// What the name of its second half starts with, which lies in the same folder.
  std::string_view companion;
  /// Its major versions, newest first.
  std::array<std::string_view, 2> companion_majors;
  std::array<const char*, 2> root_variables;
  std::string_view usual_root;
};

constexpr Vendor nvidia{{"libnvrtc.so.13", "libnvrtc.so.12"},
                        "libnvrtc-builtins.so.",
                        {"13", "12"},
                        {"CUDA_HOME", "CUDA_PATH"},
                        "/usr/local/cuda"};
constexpr Vendor amd{{"libhiprtc.so.7", "libhiprtc.so.6"},
                     "libamd_comgr.so.",
                     {"3", "2"},
                     {"ROCM_PATH", "HIP_PATH"},
                     "/opt/rocm"};

bool present(Toolchain& toolchain, const std::string& file) {
  toolchain.tried.push_back(file);
  return ::access(file.c_str(), R_OK) == 0;
}

std::vector<std::string> folders_for(const Vendor& vendor, CompilerKind kind) {
  // A link that a package or `tools/dev` may put beside our own libraries.
  std::vector<std::string> folders{
      fmt::format("{}/lib/primjit/{}", install_prefix().native(), name_of(kind))};
  const std::string search_path = environment("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(search_path, ':')) folders.emplace_back(folder);
  for (const std::string& root :
       {environment(vendor.root_variables[0]), environment(vendor.root_variables[1]),
        environment("CONDA_PREFIX"), std::string(vendor.usual_root)}) {
    if (!root.empty()) folders.insert(folders.end(), {root + "/lib64", root + "/lib"});
  }
  folders.insert(folders.end(),
                 {"/usr/lib/" PRIMJIT_LIBRARY_ARCHITECTURE, "/usr/lib64", "/usr/lib"});
  return folders;
}

/// The companion beside `library`: `.so.2` for AMD's, `.so.13.0` for NVIDIA's. Asking for each
/// name is quicker than listing a toolkit's folder, and this is on the way to a process's first
/// hit.
std::optional<fs::path> companion_of(const std::string& library, const Vendor& vendor) {
  const std::string stem = library.substr(0, library.rfind('/') + 1).append(vendor.companion);
  for (const std::string_view major : vendor.companion_majors) {
    // Where two major versions lie side by side, each library has its own.
    if (major == "13" && library.ends_with(".so.12")) continue;
    for (const char* minor : {"", ".0", ".1", ".2", ".3", ".4", ".5", ".6", ".7", ".8", ".9"}) {
      std::string file = fmt::format("{}{}{}", stem, major, minor);
      if (::access(file.c_str(), R_OK) == 0) return file;
    }
  }
  return std::nullopt;
}

void locate_vendor(Toolchain& toolchain, const Vendor& vendor, const std::string& configured) {
  const auto adopt = [&](const std::string& file) {
    if (!present(toolchain, file)) return false;
    toolchain.files = {fs::absolute(file)};
    if (auto companion = companion_of(toolchain.files[0].native(), vendor)) {
      toolchain.files.push_back(*std::move(companion));
    }
    return true;
  };
  std::error_code missing;
  if (!configured.empty() && !fs::is_directory(configured, missing)) {
    adopt(configured);
    return;
  }
  for (const std::string& folder :
       configured.empty() ? folders_for(vendor, toolchain.kind) : std::vector{configured}) {
    for (const std::string_view library : vendor.libraries) {
      if (adopt(fmt::format("{}/{}", folder, library))) return;
    }
  }
}

}  // namespace

CompilerKind compiler_for(const Target& target) {
  if (target.family() == Target::Family::cuda) return CompilerKind::nvrtc;
  return target.family() == Target::Family::hip ? CompilerKind::hiprtc : CompilerKind::llvm;
}

std::string_view name_of(CompilerKind kind) {
  constexpr std::array names{"nvrtc", "hiprtc", "llvm"};
  return names[static_cast<std::size_t>(kind)];
}

Toolchain locate(CompilerKind kind, const Config& config) {
  Toolchain toolchain{kind};
  if (kind == CompilerKind::nvrtc) {
    locate_vendor(toolchain, nvidia, config.nvrtc);
  } else if (kind == CompilerKind::hiprtc) {
    locate_vendor(toolchain, amd, config.hiprtc);
  } else {
    const std::array<std::string, 3> files{install_prefix() / "lib/primjit/llvm.so",
                                           PRIMJIT_CLANG_LIBRARY, PRIMJIT_LLVM_LIBRARY};
    if (std::ranges::all_of(files, [&](const auto& file) { return present(toolchain, file); })) {
      toolchain.files.assign(files.begin(), files.end());
    }
  }
  return toolchain;
}

std::string Toolchain::explain_missing() const {
  constexpr std::array remedies{
      "install a CUDA 12 or 13 toolkit or conda-forge's cuda-nvrtc, or set PRIMJIT_NVRTC to the "
      "library",
      "install ROCm 6 or 7 or conda-forge's hip-runtime-amd, or set PRIMJIT_HIPRTC to the library",
      "it needs primjit's LLVM module and Debian's libclang-cpp19"};
  return fmt::format("the {} compiler is not installed: {}. Tried:\n  {}", name_of(kind),
                     remedies[static_cast<std::size_t>(kind)], join(tried, "\n  "));
}

fs::path worker_program() { return install_prefix() / "bin/primjit-worker"; }

}  // namespace primjit::detail
