// The local, writable cache: a folder with a SQLite database. docs/cache.md has the format.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "cache/entry.hpp"
#include "cache/key_locks.hpp"
#include "cache/sqlite.hpp"

namespace primjit::detail {

inline constexpr int store_format_version = 1;

/// Thread-safe. It opens the database on first use, and creates it on the first write. A miss is an
/// empty result; a fault is an `io` error, after which the next call starts afresh.
class Store {
 public:
  explicit Store(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::filesystem::path& folder() const { return folder_; }

  /// The newest entry of `key` that `accept` likes the compiler of. It is intact.
  std::optional<Entry> find(const Digest& key, const std::function<bool(const Digest&)>& accept);
  void put(const Entry& entry);

  /// Throws what a write would.
  void check_writable();

  /// See KeyLocks.
  KeyLocks::Held lock(const Digest& key, std::chrono::milliseconds patience);

  /// A digest of the files' contents, remembered for as long as their size, time and inode stay.
  Digest fingerprint(std::span<const std::filesystem::path> files);

  /// Visits all entries by key, intact or not. `visit` must not use the store.
  void for_each(const std::function<void(const Entry&)>& visit);
  /// Removes all entries, gives their space back, and returns how many there were.
  std::int64_t clear();
  /// What the folder's database files take up.
  std::uint64_t disk_bytes() const;

 private:
  /// Calls `work` with the open database, unless there is none and `mode` does not create one.
  void use(Database::Mode mode, const std::function<void(Database&)>& work);
  void open(Database::Mode mode);
  void retire_generation();
  void make_folder() const;

  std::filesystem::path folder_;
  std::optional<Database> database_;
  std::int64_t generation_ = 0;
  KeyLocks locks_;
  // A connection that is carried across `fork` silently loses the child's commits.
  ForkSafe<> mutex_{[this] { database_.reset(); }};
};

}  // namespace primjit::detail
