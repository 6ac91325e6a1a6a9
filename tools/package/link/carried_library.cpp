#include "tools/package/link/carried_library.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "support/fail.hpp"
#include "support/posix.hpp"

namespace primjit::detail {
namespace {

const std::string* load_failure = nullptr;

[[noreturn]] void report_failure() {
  fail(ErrorCode::device_failed, "cannot load a library of primjit's package: {}", *load_failure);
}

bool find_all(const CarriedLibrary& library, void* scope) {
  std::ranges::transform(library.names, library.addresses.begin(),
                         [&](const char* name) { return dlsym(scope, name); });
  return std::ranges::count(library.addresses, nullptr) == 0;
}

}  // namespace

void bind(const CarriedLibrary& library) noexcept {
  if (library.unless_loaded && find_all(library, RTLD_DEFAULT)) return;
  const std::string file = helper_folder().parent_path() / library.file;
  void* const own = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (own != nullptr && find_all(library, own)) return;
  const char* const reason = dlerror();
  load_failure = new std::string(reason != nullptr ? reason : file + " lacks a function");
  std::ranges::fill(library.addresses, reinterpret_cast<void*>(&report_failure));
}

}  // namespace primjit::detail
