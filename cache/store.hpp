// The local, writable cache: a folder with a SQLite database. docs/formats.md has the format.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "cache/entry_table.hpp"
#include "cache/key_locks.hpp"

namespace primjit::detail {

struct StoreOptions {
  std::uint64_t max_bytes = std::uint64_t{2} << 30;
  /// Whether to use a store that another user could have written.
  bool trust_others = false;
};

/// Thread-safe. It opens the database on first use, and creates it on the first write. A miss is an
/// empty result; a fault is an `io` error, after which the next call starts afresh.
class Store {
 public:
  explicit Store(std::filesystem::path folder, StoreOptions options = {})
      : folder_(std::move(folder)), options_(options) {}
  ~Store() { close(); }

  const std::filesystem::path& folder() const { return folder_; }

  /// The entries of `key`, by any compiler and for any request. They are intact, and count as used.
  std::vector<Entry> find(const Digest& key);
  /// Then evicts the least recently used, if the store is over its size.
  void put(const Entry& entry);

  /// Throws what a write would.
  void check_writable();
  /// See KeyLocks.
  KeyLocks::Held lock(const Digest& key, std::chrono::milliseconds patience);

  /// A digest of the files' contents, remembered for as long as their size, time and inode stay.
  Digest fingerprint(std::span<const std::filesystem::path> files);

  /// Visits all entries by key, intact or not. `visit` must not use the store.
  void for_each(const std::function<void(const Entry&)>& visit);
  /// Throws unless the file's structure is sound.
  void check_integrity();
  /// Removes the entries that `unwanted` picks, then the least recently used beyond `max_bytes`,
  /// and gives their space back. Returns how many went.
  std::int64_t prune(const std::function<bool(const Entry&)>& unwanted, std::uint64_t max_bytes);
  /// What the folder's database files take up.
  std::uint64_t disk_bytes() const;

 private:
  enum class Access { read, write };

  /// Calls `work` with the open database, unless there is none to read.
  void use(Access access, const std::function<void(Database&)>& work);
  void open(Access access);
  /// Leaves the database whole in its file. The next use opens it again.
  void close() noexcept;
  void retire_generation();
  void make_folder() const;
  void require_trust(const std::filesystem::path& path) const;

  std::filesystem::path folder_;
  StoreOptions options_;
  std::optional<Database> database_;
  std::int64_t generation_ = 0;
  /// How full the store is, as a hit found it. It is looked up again when the newest stamp changes.
  bool may_evict_soon_ = false;
  std::int64_t newest_seen_ = -1;
  /// A writer that has kept us waiting in vain is probably stopped, and is not waited for again
  /// soon.
  std::chrono::steady_clock::time_point impatient_until_;
  KeyLocks locks_;
  // A connection that is carried across `fork` silently loses the child's commits.
  ForkSafe<> mutex_{[this] { database_.reset(); }};
  ProcessHooks hooks_{{.at_exit = [this] { close(); }}};
};

/// A digest of the files' contents, read now.
Digest fingerprint_of(std::span<const std::filesystem::path> files);

}  // namespace primjit::detail
