#include "cache/bundle.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "cache/sqlite_descriptors.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* bundle_schema = "CREATE TABLE entries(" PRIMJIT_ENTRY_DEFINITIONS
                                      ", PRIMARY KEY(request_id, target, key, compiler))";
constexpr std::string_view in_order =
    "SELECT " PRIMJIT_ENTRY_COLUMNS " FROM entries ORDER BY request_id, target, key, compiler";
// Of two that claim to be the same, the result must not depend on which came first.
constexpr std::string_view insert =
    "INSERT INTO entries VALUES(?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
    "SET checksum = excluded.checksum, blob = excluded.blob WHERE excluded.checksum < checksum";

/// With every setting that shapes the file spelled out, and a transaction begun.
Database create(const fs::path& file) {
  Database database(file, Database::Mode::create);
  database.script(
      "PRAGMA page_size = 4096; PRAGMA auto_vacuum = NONE; PRAGMA encoding = 'UTF-8';"
      "PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; BEGIN");
  database.script(bundle_schema);
  label_file(database, FileKind::bundle);
  return database;
}

/// Empty if they cannot be read.
std::string bytes_at(const fs::path& file, off_t offset, std::size_t count) {
  const Descriptor input(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(count, '\0');
  return ::pread(input.get(), bytes.data(), count, offset) == std::ssize(bytes) ? bytes : "";
}

template <class Work>
void naming(const fs::path& file, std::string_view action, Work work) {
  try {
    work();
  } catch (const DatabaseError& error) {
    fail(ErrorCode::io, "cannot {} {}: {}", action, file.string(), error.what());
  }
}

}  // namespace

void Bundle::use(const std::function<void(Database&)>& work) {
  const std::lock_guard lock(mutex_);
  naming(file_, "read the bundle", [&] {
    if (database_ && has_lost_sqlite_descriptor()) database_.reset();
    if (!database_) {
      Database database(file_, Database::Mode::immutable);
      if (!check_label(database, FileKind::bundle)) {
        throw DatabaseError(DatabaseError::Cause::damaged, "it is not a primjit bundle");
      }
      database_ = std::move(database);
    }
    work(*database_);
  });
}

std::vector<Entry> Bundle::find(const Digest& request_id) {
  std::vector<Entry> entries;
  use([&](Database& database) {
    Statement rows = database.query(
        "SELECT " PRIMJIT_ENTRY_COLUMNS " FROM entries WHERE request_id = ?", request_id);
    while (rows.step()) entries.push_back(read_intact_entry(rows));
  });
  return entries;
}

void Bundle::for_each(const std::function<void(const Entry&)>& visit) {
  use([&](Database& database) {
    database.check_integrity();
    for (Statement rows = database.query(in_order); rows.step();) visit(read_intact_entry(rows));
  });
}

BundleWriter::BundleWriter(fs::path file)
    : file_(std::move(file)), gathered_(create(folder_.path() / "gathered")) {
  if (::access(fs::absolute(follow_links(file_)).parent_path().c_str(), W_OK) != 0) {
    fail(ErrorCode::io, "cannot write {}: {}", file_.string(), errno_text());
  }
  std::error_code missing;
  if (!fs::exists(file_, missing) ||
      (fs::is_regular_file(file_, missing) && fs::is_empty(file_, missing)))
    return;
  // A slip of the arguments must not cost a manifest or a store. A damaged bundle may go, so this
  // reads the header's `application_id` itself.
  if (!is_database(file_) || bytes_at(file_, 68, 3) != "PJB") {
    fail(ErrorCode::io, "cannot replace {}: it is not a primjit bundle", file_.string());
  }
}

void BundleWriter::add(const Entry& entry) {
  const std::lock_guard lock(mutex_);
  naming(folder_.path(), "write in", [&] { write_entry(gathered_, insert, entry); });
}

std::int64_t BundleWriter::finish() {
  const std::lock_guard lock(mutex_);
  // Written here and copied, since the destination may be on a network file system.
  const fs::path sorted = folder_.path() / "sorted";
  std::int64_t count = 0;
  naming(folder_.path(), "write in", [&] {
    Database database = create(sorted);
    for (Statement rows = gathered_.query(in_order); rows.step(); ++count)
      write_entry(database, insert, read_entry(rows));
    database.run("COMMIT");
  });

  replace_file(file_, [&](const Descriptor& file) {
    bool written = true;
    read_blocks(sorted,
                [&](std::string_view block) { written = written && write_all(file, block); });
    return written;
  });
  return count;
}

bool is_database(const fs::path& file) {
  std::error_code missing;
  if (!fs::is_regular_file(file, missing)) return false;
  return bytes_at(file, 0, 15) == "SQLite format 3";
}

void for_each_entry_of(const fs::path& file, const std::function<void(const Entry&)>& visit) {
  naming(file, "read", [&] {
    // A store that is in use has its latest entries in the log, which `immutable` would ignore.
    using enum Database::Mode;
    const fs::path real = fs::absolute(follow_links(file));
    const bool frozen = ::access(real.parent_path().c_str(), W_OK) != 0;
    Database database(file, !has_log(real) ? immutable : frozen ? immutable_with_log : existing);
    const bool store = (database.integer("PRAGMA application_id") & ~0xff) ==
                       static_cast<std::int64_t>(FileKind::store);
    check_label(database, store ? FileKind::store : FileKind::bundle);
    for (Statement rows = database.query(in_order); rows.step();) visit(read_intact_entry(rows));
  });
}

}  // namespace primjit::detail
