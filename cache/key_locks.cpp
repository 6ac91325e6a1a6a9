#include "cache/key_locks.hpp"

#include <fcntl.h>

#include <algorithm>
#include <thread>

namespace primjit::detail {

KeyLocks::Held KeyLocks::acquire(const std::filesystem::path& file, const Digest& key,
                                 std::chrono::milliseconds patience) {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  const auto descriptor =
      open_.emplace(open_.end(), ::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  lock.unlock();
  Held held(&*descriptor, [this, descriptor](void*) {
    const std::lock_guard closing(mutex_);
    open_.erase(descriptor);
  });

  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(key.word() >> 2);
  range.l_len = 1;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (auto pause = 1ms; ::fcntl(descriptor->get(), F_OFD_SETLK, &range) != 0;
       pause = std::min(2 * pause, 20ms)) {
    const bool taken = errno == EAGAIN || errno == EACCES;
    if (!taken || std::chrono::steady_clock::now() >= deadline) return nullptr;
    std::this_thread::sleep_for(pause);
  }
  return held;
}

}  // namespace primjit::detail
