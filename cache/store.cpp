#include "cache/store.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <random>
#include <thread>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

namespace fs = std::filesystem;
using Cause = DatabaseError::Cause;

// The application id spells "PJIT".
constexpr const char* schema = R"sql(
  CREATE TABLE entries(
    key BLOB NOT NULL, compiler BLOB NOT NULL, request_id BLOB NOT NULL, target TEXT NOT NULL,
    request TEXT NOT NULL, checksum BLOB NOT NULL, blob BLOB NOT NULL, PRIMARY KEY(key, compiler));
  CREATE TABLE fingerprints(files BLOB PRIMARY KEY, contents BLOB NOT NULL) WITHOUT ROWID;
  PRAGMA application_id = 0x504a4954;
  PRAGMA user_version = 1;
)sql";

Entry read_entry(const Statement& row) {
  return {.key = row.digest(0),
          .compiler = row.digest(1),
          .request_id = row.digest(2),
          .target = std::string(row.bytes(3)),
          .request = std::string(row.bytes(4)),
          .checksum = row.digest(5),
          .blob = std::string(row.bytes(6))};
}

fs::path generation_file(const fs::path& folder, std::int64_t generation) {
  return folder / fmt::format("store-{}.sqlite", generation);
}

/// Visits the databases and their side files.
void for_each_file(const fs::path& folder,
                   const std::function<void(const fs::path&, std::int64_t generation)>& visit) {
  constexpr std::string_view stem = "store-";
  std::error_code missing;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, missing)) {
    const std::string name = file.path().filename();
    const std::size_t dot = name.find(".sqlite");
    if (!name.starts_with(stem) || dot == std::string::npos) continue;
    if (const auto generation = parse_integer(name.substr(stem.size(), dot - stem.size()))) {
      visit(file.path(), *generation);
    }
  }
}

/// The switch to WAL can report "busy" without waiting when several processes try it at once.
void enable_wal(Database& database) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  for (std::minstd_rand jitter(std::random_device{}());;) {
    try {
      database.run("PRAGMA journal_mode = WAL");
      return;
    } catch (const DatabaseError& error) {
      if (error.cause() != Cause::busy || std::chrono::steady_clock::now() > deadline) throw;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(500 + jitter() % 5000));
  }
}

}  // namespace

void Store::make_folder() const {
  std::error_code error;
  if (fs::create_directories(folder_, error)) fs::permissions(folder_, fs::perms::owner_all, error);
  if (error)
    fail(ErrorCode::io, "cannot make the folder {}: {}", folder_.string(), error.message());
}

void Store::open(Database::Mode mode) {
  generation_ = 0;
  for_each_file(folder_, [&](const fs::path&, std::int64_t generation) {
    generation_ = std::max(generation_, generation);
  });
  if (generation_ == 0) {
    if (mode == Database::Mode::existing) return;
    make_folder();
    generation_ = 1;
  }

  Database database(generation_file(folder_, generation_), Database::Mode::create);
  const std::int64_t version = database.integer("PRAGMA user_version");
  if (version > store_format_version) {
    throw DatabaseError(Cause::other,
                        fmt::format("its format version is {}, and this primjit knows only {}",
                                    version, store_format_version));
  }
  // In WAL mode this can lose the last commits in a power cut, but cannot damage the file.
  database.run("PRAGMA synchronous = NORMAL");
  if (version == 0) {
    database.run("PRAGMA auto_vacuum = INCREMENTAL");
    enable_wal(database);
    database.transaction([&] {
      if (database.integer("PRAGMA user_version") == 0) database.script(schema);
    });
  }
  database_ = std::move(database);
}

// Other processes may have the damaged file open, and SQLite finds its side files by name. So the
// name is never used again: everyone moves on to the next, which an empty file claims.
void Store::retire_generation() {
  const fs::path next = generation_file(folder_, generation_ + 1);
  if (::mknod(next.c_str(), S_IFREG | 0644, 0) != 0) return;
  for_each_file(folder_, [&](const fs::path& file, std::int64_t generation) {
    std::error_code ignored;
    if (generation <= generation_) fs::remove(file, ignored);
  });
}

void Store::use(Database::Mode mode, const std::function<void(Database&)>& work) {
  const std::lock_guard lock(mutex_);
  try {
    // The file may have been retired by another process, or deleted by the user.
    std::error_code ignored;
    if (database_ && !fs::exists(generation_file(folder_, generation_), ignored)) database_.reset();
    if (!database_) open(mode);
    if (database_) work(*database_);
  } catch (const DatabaseError& error) {
    database_.reset();
    const bool damaged = error.cause() == Cause::damaged;
    if (damaged) retire_generation();
    fail(ErrorCode::io, "{} {}: {}", generation_file(folder_, generation_).string(),
         damaged ? "was damaged and has been replaced" : "cannot be used", error.what());
  }
}

std::optional<Entry> Store::find(const Digest& key,
                                 const std::function<bool(const Digest&)>& accept) {
  std::vector<Entry> candidates;
  use(Database::Mode::existing, [&](Database& database) {
    Statement rows = database.query("SELECT * FROM entries WHERE key = ? ORDER BY rowid DESC", key);
    while (rows.step()) {
      const Entry& entry = candidates.emplace_back(read_entry(rows));
      if (entry.key != key || !entry.intact()) {
        throw DatabaseError(Cause::damaged, "an entry does not match its checksum");
      }
    }
  });
  for (Entry& entry : candidates) {
    if (accept(entry.compiler)) return std::move(entry);
  }
  return std::nullopt;
}

void Store::put(const Entry& entry) {
  use(Database::Mode::create, [&](Database& database) {
    database.run("INSERT OR REPLACE INTO entries VALUES(?, ?, ?, ?, ?, ?, ?)", entry.key,
                 entry.compiler, entry.request_id, entry.target, entry.request, entry.checksum,
                 Blob{entry.blob});
  });
}

void Store::check_writable() {
  use(Database::Mode::create, [](Database& database) {
    database.transaction([&] { database.run("DELETE FROM entries WHERE key IS NULL"); });
  });
}

KeyLocks::Held Store::lock(const Digest& key, std::chrono::milliseconds patience) {
  make_folder();
  return locks_.acquire(folder_ / "locks", key, patience);
}

Digest Store::fingerprint(std::span<const fs::path> files) {
  Hasher identity;
  for (const fs::path& file : files) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0) {
      fail(ErrorCode::io, "cannot read {}: {}", file.string(), errno_text());
    }
    identity.add("file", fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size,
                                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec));
  }
  const Digest known_as = identity.digest();

  std::optional<Digest> remembered;
  use(Database::Mode::existing, [&](Database& database) {
    Statement row = database.query("SELECT contents FROM fingerprints WHERE files = ?", known_as);
    if (row.step()) remembered = row.digest(0);
  });
  if (remembered) return *remembered;

  Hasher contents;
  for (const fs::path& file : files) contents.add("file", Digest::of_file(file).view());
  const Digest result = contents.digest();
  use(Database::Mode::create, [&](Database& database) {
    database.run("INSERT OR REPLACE INTO fingerprints VALUES(?, ?)", known_as, result);
  });
  return result;
}

void Store::for_each(const std::function<void(const Entry&)>& visit) {
  use(Database::Mode::existing, [&](Database& database) {
    Statement rows = database.query("SELECT * FROM entries ORDER BY key, compiler");
    while (rows.step()) visit(read_entry(rows));
  });
}

std::int64_t Store::clear() {
  std::int64_t removed = 0;
  use(Database::Mode::existing, [&](Database& database) {
    database.transaction([&] {
      removed = database.integer("SELECT count(*) FROM entries");
      database.run("DELETE FROM entries");
    });
    database.run("PRAGMA incremental_vacuum");
    database.run("PRAGMA wal_checkpoint(TRUNCATE)");
  });
  return removed;
}

std::uint64_t Store::disk_bytes() const {
  std::uint64_t total = 0;
  for_each_file(folder_, [&](const fs::path& file, std::int64_t) {
    std::error_code gone;
    const std::uint64_t size = fs::file_size(file, gone);
    if (!gone) total += size;
  });
  return total;
}

}  // namespace primjit::detail
