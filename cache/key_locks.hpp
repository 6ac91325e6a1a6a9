// Lets one process of a host compile a key while the others wait for it.
#pragma once

#include <fcntl.h>

#include <chrono>
#include <filesystem>
#include <list>

#include "cache/digest.hpp"
#include "support/fork.hpp"
#include "support/interrupt.hpp"
#include "support/posix.hpp"

namespace primjit::detail {

/// Each key is one byte of an empty file, locked through an open file description of its own. The
/// kernel releases it when the holder dies. The locks only save work, so whoever cannot get one
/// goes on without it.
class KeyLocks {
 public:
  /// Releases the lock, if it is one, when it is destroyed.
  using Held = std::shared_ptr<void>;

  /// Waits for at most `patience`, since the holder may be stopped. Null if there is no lock.
  Held acquire(const std::filesystem::path& file, const Digest& key,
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

 private:
  // A forked child that kept these would hold the locks after their owner's death.
  std::list<Descriptor> open_;
  ForkSafe<> mutex_{{}, [this] {
                      for (Descriptor& descriptor : open_) descriptor = Descriptor();
                    }};
};

}  // namespace primjit::detail
