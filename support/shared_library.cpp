#include "support/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "support/fail.hpp"

namespace primjit::detail {

SharedLibrary::SharedLibrary(std::span<const std::string> candidates, std::string_view what,
                             ErrorCode missing)
    : missing_(missing) {
  std::string tried;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      link_map* object = nullptr;
      dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&object));
      path_ = object->l_name;
      return;
    }
    tried += fmt::format("\n  {}", dlerror());
  }
  fail(missing, "cannot load {}:{}", what, tried);
}

bool SharedLibrary::is_loaded(const std::string& name) {
  return dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

void* SharedLibrary::symbol(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) fail(missing_, "{} has no function {}; it may be too old", path_, name);
  return address;
}

}  // namespace primjit::detail
