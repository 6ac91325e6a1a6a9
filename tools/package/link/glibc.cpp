// What our objects and Debian's static libraries use of glibc after 2.28.
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>

namespace {

std::chrono::nanoseconds duration_of(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::chrono::nanoseconds now_by(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return duration_of(time);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.

/// Since 2.32. Zero says that there may be other threads, which is always safe.
char __libc_single_threaded = 0;

/// Since 2.30.
pid_t gettid() noexcept { return static_cast<pid_t>(syscall(SYS_gettid)); }

/// Since 2.30. On an older host, setting the clock during the wait moves its end.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  static const auto host = reinterpret_cast<decltype(&pthread_cond_clockwait)>(
      dlsym(RTLD_DEFAULT, "pthread_cond_clockwait"));
  if (host != nullptr) return host(condition, mutex, clock, deadline);
  // Callers check the time again, so a distant deadline may be cut short.
  const std::chrono::nanoseconds left = std::min<std::chrono::nanoseconds>(
      duration_of(*deadline) - now_by(clock), std::chrono::hours(24));
  const std::int64_t end = (now_by(CLOCK_REALTIME) + left).count();
  const timespec real_deadline{end / std::nano::den, end % std::nano::den};
  return pthread_cond_timedwait(condition, mutex, &real_deadline);
}

/// Since 2.34. The system call came with Linux 5.9.
void closefrom(int first) noexcept {
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  DIR* const open = opendir("/proc/self/fd");
  if (open == nullptr) return;
  while (const dirent* const entry = readdir(open)) {
    const auto number = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    if (entry->d_name[0] != '.' && number >= first && number != dirfd(open)) close(number);
  }
  closedir(open);
}

/// Since 2.36. LLVM names temporary files with it.
std::uint32_t arc4random() noexcept {
  std::uint32_t number = 0;
  if (getrandom(&number, sizeof number, 0) != sizeof number) std::abort();
  return number;
}

/// Since 2.33. LLVM asks only for its timers' reports, which nobody sees.
struct mallinfo2 mallinfo2() noexcept { return {}; }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
