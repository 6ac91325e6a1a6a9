#include "runtime/backends/hip/library.hpp"

#include <unistd.h>

#include <algorithm>

#include "runtime/backends/registry.hpp"
#include "runtime/compilers/toolchain.hpp"
#include "support/fail.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::detail::hip {
namespace {

using Paths = std::vector<std::string>;

constexpr std::string_view stem = "libamdhip64.so";
constexpr std::array runtime_names{"libamdhip64.so.7", "libamdhip64.so.6"};

bool is_present(const std::string& file) { return ::access(file.c_str(), F_OK) == 0; }

void add_if_present(Paths& files, const std::filesystem::path& file) {
  if (std::ranges::count(files, file.native()) == 0 && is_present(file)) files.push_back(file);
}

Paths on_library_path() {
  Paths files;
  const std::string folders = environment("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(folders, ':')) {
    for (const char* name : runtime_names)
      add_if_present(files, std::filesystem::path(folder) / name);
  }
  return files;
}

/// Adds the runtimes in the folders that are searched for hiprtc, in the same order.
void add_beside_hiprtc(Paths& files, const Config& config) {
  for (std::filesystem::path file : locate(CompilerKind::hiprtc, config).tried) {
    // PyTorch's own copy of ROCm has no versions in its names.
    const bool unversioned = file.extension() == ".so";
    for (const char* name : runtime_names) add_if_present(files, file.replace_filename(name));
    if (unversioned) add_if_present(files, file.replace_filename(stem));
  }
}

Paths candidates(const Config& config) {
  // The application's streams and memory would mean nothing to a second runtime.
  if (const Paths loaded = loaded_libraries(stem); !loaded.empty()) return {loaded[0]};
  Paths files = on_library_path();
  add_beside_hiprtc(files, config);
  // A hiprtc that is named may lie alone in its folder.
  if (!config.hiprtc.empty()) add_beside_hiprtc(files, {.compiler_dirs = config.compiler_dirs});
  files.insert(files.end(), runtime_names.begin(), runtime_names.end());
  return files;
}

}  // namespace

SharedLibrary open_runtime(const Config& config) {
  const Paths files = candidates(config);
  try {
    return {files, "the HIP runtime", ErrorCode::driver_missing};
  } catch (const Error& error) {
    std::string message = error.what();
    // That is so with conda's runtime in a program that has the system's libstdc++.
    if (message.find("libstdc++.so.6: version") != std::string::npos) {
      message +=
          "\nThe runtime needs a newer libstdc++ than this process has loaded. If there is one "
          "beside it, start the program with LD_PRELOAD set to that libstdc++.so.6";
    }
    // On a host with AMD's own kernel driver, a runtime that is there and fails is worth a warning.
    if (is_present("/dev/kfd") && files[0].find('/') != std::string::npos)
      throw UnusableDriver(message);
    throw Error(error.code(), message);
  }
}

bool may_have_gpus() {
  // The runtime reaches a GPU through the first of these files, or under WSL through the second.
  return is_present("/dev/kfd") || is_present("/dev/dxg") || !loaded_libraries(stem).empty() ||
         !on_library_path().empty();
}

}  // namespace primjit::detail::hip
