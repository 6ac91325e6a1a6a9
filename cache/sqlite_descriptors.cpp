#include "cache/sqlite_descriptors.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <map>
#include <mutex>
#include <vector>

#include "support/posix.hpp"

namespace primjit::detail {
namespace {

/// The descriptors that SQLite takes to be open. Stores and bundles use SQLite under locks that
/// `fork` waits for, so a child never finds this one held.
struct OpenDescriptors {
  std::map<int, DescriptorIdentity> identities;
  std::mutex mutex;

  static OpenDescriptors& get() {
    static auto* const instance = new OpenDescriptors;
    return *instance;
  }
};

/// -1, on which every call fails, if `fd` has been lost.
int unless_lost(int fd) {
  OpenDescriptors& all = OpenDescriptors::get();
  const std::lock_guard lock(all.mutex);
  const auto found = all.identities.find(fd);
  return found == all.identities.end() || found->second.matches(fd) ? fd : -1;
}

/// Occupies the numbers that were lost and are free, for as long as the result lives. One that
/// SQLite got again would seem to be the old connection's too.
std::vector<Descriptor> occupy_lost_numbers(const OpenDescriptors& all) {
  std::vector<Descriptor> placeholders;
  for (const auto& [fd, identity] : all.identities) {
    if (::fcntl(fd, F_GETFD) >= 0) continue;
    const int any = ::open("/", O_PATH | O_CLOEXEC);
    placeholders.emplace_back(any);
    if (any != fd)
      placeholders.emplace_back(::fcntl(placeholders.back().get(), F_DUPFD_CLOEXEC, fd));
  }
  return placeholders;
}

/// The function that SQLite would have called, in whose place it calls `Guarded`.
template <auto Guarded>
decltype(Guarded) original = nullptr;

int guarded_open(const char* path, int flags, int mode) {
  OpenDescriptors& all = OpenDescriptors::get();
  const std::lock_guard lock(all.mutex);
  const std::vector<Descriptor> placeholders = occupy_lost_numbers(all);
  const int fd = original<guarded_open>(path, flags, mode);
  // SQLite keeps no database under a lower number.
  if (fd > STDERR_FILENO) all.identities[fd] = DescriptorIdentity(fd);
  return fd;
}

int guarded_close(int fd) {
  OpenDescriptors& all = OpenDescriptors::get();
  const std::lock_guard lock(all.mutex);
  const auto entry = all.identities.extract(fd);
  return entry.empty() || entry.mapped().matches(fd) ? original<guarded_close>(fd) : 0;
}

int guarded_fcntl(int fd, int command, ...) {
  va_list rest;
  va_start(rest, command);
  // As in the C library, an integer passes through as a pointer.
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  return original<guarded_fcntl>(unless_lost(fd), command, argument);
}

void* guarded_mmap(void* at, std::size_t bytes, int protection, int flags, int fd, off_t offset) {
  return original<guarded_mmap>(at, bytes, protection, flags, unless_lost(fd), offset);
}

/// For a call whose first parameter is the descriptor. `Number` tells those of one type apart.
template <int Number, class Result, class... Rest>
Result guarded_call(int fd, Rest... rest) {
  return original<guarded_call<Number, Result, Rest...>>(unless_lost(fd), rest...);
}

/// Does nothing for a call that this build of SQLite does not make.
template <auto Guarded>
void replace_call(sqlite3_vfs* system, const char* name) {
  original<Guarded> = reinterpret_cast<decltype(Guarded)>(system->xGetSystemCall(system, name));
  if (original<Guarded> != nullptr)
    system->xSetSystemCall(system, name, reinterpret_cast<sqlite3_syscall_ptr>(Guarded));
}

}  // namespace

void guard_sqlite_descriptors() {
  static std::once_flag once;
  std::call_once(once, [] {
    using std::size_t;
    sqlite3_vfs* const system = sqlite3_vfs_find("unix");
    replace_call<guarded_close>(system, "close");
    replace_call<guarded_open>(system, "open");
    replace_call<guarded_fcntl>(system, "fcntl");
    replace_call<guarded_mmap>(system, "mmap");
    replace_call<guarded_call<0, int, struct stat*>>(system, "fstat");
    replace_call<guarded_call<1, int, off_t>>(system, "ftruncate");
    replace_call<guarded_call<2, int, off_t, off_t>>(system, "fallocate");
    replace_call<guarded_call<3, int, mode_t>>(system, "fchmod");
    replace_call<guarded_call<4, int, uid_t, gid_t>>(system, "fchown");
    replace_call<guarded_call<5, ssize_t, void*, size_t>>(system, "read");
    replace_call<guarded_call<6, ssize_t, void*, size_t, off_t>>(system, "pread");
    replace_call<guarded_call<7, ssize_t, void*, size_t, off_t>>(system, "pread64");
    replace_call<guarded_call<8, ssize_t, const void*, size_t>>(system, "write");
    replace_call<guarded_call<9, ssize_t, const void*, size_t, off_t>>(system, "pwrite");
    replace_call<guarded_call<10, ssize_t, const void*, size_t, off_t>>(system, "pwrite64");
  });
}

bool has_lost_sqlite_descriptor() {
  OpenDescriptors& all = OpenDescriptors::get();
  const std::lock_guard lock(all.mutex);
  return std::ranges::any_of(all.identities,
                             [](const auto& entry) { return !entry.second.matches(entry.first); });
}

bool is_open_in_another_sqlite(const std::filesystem::path& database) {
  // Each copy maps the log's index once, for all of its connections.
  const std::string index = database.string() + "-shm";
  struct stat wanted{};
  if (::stat(index.c_str(), &wanted) != 0) return false;
  OpenDescriptors& all = OpenDescriptors::get();
  const std::lock_guard lock(all.mutex);
  for (const auto& [fd, identity] : all.identities) {
    // A descriptor that we have lost may have been this file's.
    struct stat own{};
    if (!identity.matches(fd) || ::fstat(fd, &own) != 0) return false;
    if (own.st_dev == wanted.st_dev && own.st_ino == wanted.st_ino) return false;
  }
  std::error_code gone;
  const std::string path = std::filesystem::canonical(index, gone);
  return !gone && read_file("/proc/self/maps").find(' ' + path + '\n') != std::string::npos;
}

}  // namespace primjit::detail
