// Preloaded into `primjit` to fake what a test cannot arrange.
//
//   SHIM_FOLDER    the folder that the following apply to
//   SHIM_MAGIC     what `statfs` says of it
//   SHIM_FULL_AT   the number of the write from which its disk is full; SHIM_LOG is then created
//
//   SHIM_RESOLVE_MS   how long any name takes to resolve to 127.0.0.1; if negative, none does
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

long setting(const char* name) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::strtol(text, nullptr, 0) : 0;
}

bool inside(std::string_view path) {
  const char* const folder = std::getenv("SHIM_FOLDER");
  return folder != nullptr && path.starts_with(folder);
}

bool is_full(int descriptor) {
  static std::atomic<long> writes = 0;
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  if (setting("SHIM_FULL_AT") == 0 || readlink(link.c_str(), path.data(), path.size() - 1) < 0 ||
      !inside(path.data()) || ++writes < setting("SHIM_FULL_AT")) {
    return false;
  }
  if (const char* const log = std::getenv("SHIM_LOG")) close(open(log, O_CREAT | O_WRONLY, 0600));
  errno = ENOSPC;
  return true;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int statfs64(const char* path, struct statfs64* status) noexcept {
  const int result = real<int(const char*, struct statfs64*)>("statfs64")(path, status);
  if (inside(path) && setting("SHIM_MAGIC") != 0) status->f_type = setting("SHIM_MAGIC");
  return result;
}

int getaddrinfo(const char* host, const char* port, const addrinfo* wanted, addrinfo** found) {
  const long delay = setting("SHIM_RESOLVE_MS");
  if (delay != 0 && (wanted == nullptr || (wanted->ai_flags & AI_NUMERICHOST) == 0)) {
    if (delay < 0) return EAI_NONAME;
    std::this_thread::sleep_for(std::chrono::milliseconds(delay));
    host = "127.0.0.1";
  }
  return real<decltype(getaddrinfo)>("getaddrinfo")(host, port, wanted, found);
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  return is_full(descriptor) ? -1 : real<decltype(write)>("write")(descriptor, bytes, size);
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  return is_full(descriptor)
             ? -1
             : real<decltype(pwrite64)>("pwrite64")(descriptor, bytes, size, offset);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
