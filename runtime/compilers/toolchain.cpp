#include "runtime/compilers/toolchain.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "runtime/compilers/llvm_build.hpp"
#include "support/fail.hpp"
#include "support/posix.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

struct Vendor {
  std::string_view stem;
  /// What follows the stem, newest first.
  std::array<std::string_view, 2> majors;
  /// The stem of its second half, which lies in the same folder, and that one's major versions.
  std::string_view companion;
  std::array<std::string_view, 2> companion_majors;
  std::array<const char*, 2> root_variables;
  std::string_view usual_root;
  /// Within Python's `site-packages`.
  std::array<std::string_view, 2> wheels;
};

constexpr Vendor nvidia{"libnvrtc.so",
                        {".13", ".12"},
                        "libnvrtc-builtins.so",
                        {".13", ".12"},
                        {"CUDA_HOME", "CUDA_PATH"},
                        "/usr/local/cuda",
                        {"nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"}};
constexpr Vendor amd{"libhiprtc.so",
                     {".7", ".6"},
                     "libamd_comgr.so",
                     {".3", ".2"},
                     {"ROCM_PATH", "HIP_PATH"},
                     "/opt/rocm",
                     {"_rocm_sdk_core/lib", "torch/lib"}};

bool readable(const std::string& file) { return ::access(file.c_str(), R_OK) == 0; }

/// The one that we are installed in, if any, and those of the active environments.
Paths site_packages() {
  Paths sites;
  for (fs::path folder = helper_folder().parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (folder.filename() == "site-packages" || folder.filename() == "dist-packages")
      sites.push_back(folder);
  }
  if (const std::string root = environment("VIRTUAL_ENV"); !root.empty()) {
    std::error_code missing;
    for (const auto& python : fs::directory_iterator(root + "/lib", missing))
      sites.push_back(python.path() / "site-packages");
  }
  return sites;
}

Paths folders_for(const Vendor& vendor, CompilerKind kind, const Config& config) {
  // A link that a package or `tools/dev` may put beside our own libraries.
  Paths folders{helper_folder() / name_of(kind)};
  const auto add_wheels = [&](const std::string& site) {
    for (const std::string_view wheel : vendor.wheels)
      folders.push_back(fmt::format("{}/{}", site, wheel));
  };
  for (const std::string& folder : config.compiler_dirs) {
    folders.push_back(folder);
    add_wheels(folder);
  }
  std::ranges::for_each(site_packages(), add_wheels);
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

Paths libraries_in(const Paths& folders, const Vendor& vendor) {
  Paths files;
  for (const std::string& folder : folders) {
    for (const std::string_view major : vendor.majors)
      files.push_back(fmt::format("{}/{}{}", folder, vendor.stem, major));
    // PyTorch's own copy of ROCm has no versions in its names.
    if (folder.ends_with("torch/lib")) files.push_back(fmt::format("{}/{}", folder, vendor.stem));
  }
  return files;
}

bool is_nvrtc_12(const fs::path& library) {
  return library.filename().native().starts_with("libnvrtc.so.12");
}

/// The library, and its companion if that lies beside it: `.so.2` for AMD's, `.so.13.0` for
/// NVIDIA's. Asking for each name is quicker than listing a toolkit's folder, and this is on the
/// way to a process's first hit.
std::vector<fs::path> files_of(const fs::path& library, const Vendor& vendor) {
  const std::string stem = library.parent_path() / vendor.companion;
  for (const std::string_view major : vendor.companion_majors) {
    // Where two major versions lie side by side, each library has its own.
    if (major == ".13" && is_nvrtc_12(library)) continue;
    if (major == ".12" && library.native().ends_with(".so.13")) continue;
    for (const char* minor : {"", ".0", ".1", ".2", ".3", ".4", ".5", ".6", ".7", ".8", ".9"}) {
      if (const std::string file = fmt::format("{}{}{}", stem, major, minor); readable(file))
        return {library, file};
    }
  }
  if (readable(stem)) return {library, stem};
  return {library};
}

/// Whether there is an NVIDIA driver, and it cannot load what NVRTC 13 makes. Asking does not start
/// the driver, so the process may still fork.
bool driver_is_for_cuda_12() {
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) return false;
  auto* const get_version = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"));
  int version = 0;
  return get_version != nullptr && get_version(&version) == 0 && version < 13000;
}

Toolchain locate_vendor(CompilerKind kind, const Config& config) {
  const Vendor& vendor = kind == CompilerKind::nvrtc ? nvidia : amd;
  const std::string& configured = kind == CompilerKind::nvrtc ? config.nvrtc : config.hiprtc;
  Toolchain toolchain{kind};
  if (std::error_code missing; configured.empty()) {
    toolchain.tried = libraries_in(folders_for(vendor, kind, config), vendor);
    // Last, so that the choice, and with it what the store serves, does not depend on what an
    // application happens to have loaded by now.
    std::ranges::copy(loaded_libraries(vendor.stem), std::back_inserter(toolchain.tried));
  } else {
    toolchain.tried = fs::is_directory(configured, missing) ? libraries_in({configured}, vendor)
                                                            : Paths{configured};
  }

  std::vector<std::vector<fs::path>> found;
  for (const std::string& file : toolchain.tried) {
    if (readable(file)) found.push_back(files_of(fs::absolute(file), vendor));
  }
  if (found.empty()) return toolchain;

  // The first that the driver can serve, and that is complete.
  const auto twelve = [](const auto& files) { return is_nvrtc_12(files[0]); };
  const bool needs_12 = std::ranges::any_of(found, twelve) && !std::ranges::all_of(found, twelve) &&
                        driver_is_for_cuda_12();
  toolchain.files = std::ranges::min(found, {}, [&](const auto& files) {
    return std::pair(needs_12 && !twelve(files), files.size() == 1);
  });
  for (const auto& files : found) toolchain.installed.push_back(files[0]);
  return toolchain;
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
  if (kind != CompilerKind::llvm) return locate_vendor(kind, config);
  Toolchain toolchain{kind};
  toolchain.tried = llvm_build().libraries;
  toolchain.tried.insert(toolchain.tried.begin(), helper_folder() / "llvm.so");
  if (std::ranges::all_of(toolchain.tried, readable))
    toolchain.files.assign(toolchain.tried.begin(), toolchain.tried.end());
  return toolchain;
}

std::string Toolchain::explain_choice() const {
  std::vector<std::string> others;
  std::error_code ignored;
  for (const fs::path& library : installed) {
    const std::string real = fs::canonical(library, ignored);
    if (!fs::equivalent(library, files[0], ignored) && std::ranges::count(others, real) == 0)
      others.push_back(real);
  }
  return fmt::format("It is {}; PRIMJIT_{} names another{}", files[0].native(),
                     kind == CompilerKind::nvrtc ? "NVRTC" : "HIPRTC",
                     others.empty() ? "" : ". Also installed: " + join(others));
}

std::string Toolchain::explain_missing() const {
  const std::array remedies{
      "install a CUDA 12 or 13 toolkit, conda-forge's cuda-nvrtc or the wheel nvidia-cuda-nvrtc, "
      "or set PRIMJIT_NVRTC to the library",
      "install ROCm 6 or 7 or conda-forge's hip-runtime-amd, or set PRIMJIT_HIPRTC to the library",
      llvm_build().remedy};
  return fmt::format("the {} compiler is not installed: {}. Tried:\n  {}", name_of(kind),
                     remedies[static_cast<std::size_t>(kind)], join(tried, "\n  "));
}

fs::path worker_program() { return helper_folder() / "primjit-worker"; }

}  // namespace primjit::detail
