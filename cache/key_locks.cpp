#include "cache/key_locks.hpp"

#include <fcntl.h>

#include "support/interrupt.hpp"

namespace primjit::detail {

KeyLocks::Held KeyLocks::acquire(const std::filesystem::path& file, const Digest& key,
                                 std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  const auto descriptor =
      open_.emplace(open_.end(), ::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  lock.unlock();
  Held held(&*descriptor, [this, descriptor](void*) {
    const std::lock_guard closing(mutex_);
    open_.erase(descriptor);
  });

  const auto byte = static_cast<std::int64_t>(key.word() >> 2);
  return lock_byte(*descriptor, byte, patience, check_interrupt) ? held : nullptr;
}

}  // namespace primjit::detail
