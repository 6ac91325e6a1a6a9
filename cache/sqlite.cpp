#include "cache/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include "cache/sqlite_descriptors.hpp"

namespace primjit::detail {
namespace {

constexpr int busy_timeout_ms = 5000;

void check(sqlite3* database, int status) {
  using Cause = DatabaseError::Cause;
  switch (status) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      return;
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
      throw DatabaseError(Cause::busy, sqlite3_errmsg(database));
    case SQLITE_READONLY:
      // The extended codes are about side files and recovery, not about the database itself.
      throw DatabaseError(
          sqlite3_extended_errcode(database) == SQLITE_READONLY ? Cause::read_only : Cause::other,
          sqlite3_errmsg(database));
    case SQLITE_CONSTRAINT:
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    // Our statements are fixed, so the generic error means that a table or column is gone.
    case SQLITE_ERROR:
      throw DatabaseError(Cause::damaged, sqlite3_errmsg(database));
    default:
      throw DatabaseError(Cause::other, sqlite3_errmsg(database));
  }
}

// SQLite binds a null pointer as NULL, which an empty string is not.
const char* never_null(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

Statement::Statement(sqlite3* database, std::string_view sql) : handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* statement = nullptr;
  check(database, sqlite3_prepare_v2(database, sql.data(), static_cast<int>(sql.size()), &statement,
                                     nullptr));
  handle_.reset(statement);
}

bool Statement::step() {
  const int status = sqlite3_step(handle_.get());
  check(sqlite3_db_handle(handle_.get()), status);
  return status == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

std::string_view Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

Digest Statement::digest(int column) const {
  Digest digest;
  const std::string_view stored = bytes(column);
  if (stored.size() == digest.bytes.size()) stored.copy(digest.bytes.data(), stored.size());
  return digest;
}

void Statement::bind(int index, std::int64_t value) {
  check(sqlite3_db_handle(handle_.get()), sqlite3_bind_int64(handle_.get(), index, value));
}

void Statement::bind(int index, std::string_view text) {
  check(sqlite3_db_handle(handle_.get()),
        sqlite3_bind_text64(handle_.get(), index, never_null(text), text.size(), SQLITE_STATIC,
                            SQLITE_UTF8));
}

void Statement::bind(int index, Blob blob) {
  check(sqlite3_db_handle(handle_.get()),
        sqlite3_bind_blob64(handle_.get(), index, never_null(blob.bytes), blob.bytes.size(),
                            SQLITE_STATIC));
}

Database::Database(const std::filesystem::path& path, Mode mode)
    : handle_(nullptr, sqlite3_close_v2) {
  guard_sqlite_descriptors();
  std::string uri = "file:";
  for (const char c : std::filesystem::absolute(path).string()) {
    const bool special = c == '%' || c == '?' || c == '#' || (c == '/' && uri.ends_with('/'));
    uri += special ? fmt::format("%{:02x}", static_cast<int>(c)) : std::string(1, c);
  }
  constexpr std::array options{"?mode=rw", "?mode=rwc", "?mode=ro&immutable=1",
                               "?mode=ro&vfs=unix-none"};
  uri += options[static_cast<std::size_t>(mode)];
  sqlite3* database = nullptr;
  const int status = sqlite3_open_v2(
      uri.c_str(), &database,
      SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(database);
  if (status == SQLITE_CANTOPEN) {
    throw DatabaseError(DatabaseError::Cause::other,
                        std::generic_category().message(sqlite3_system_errno(database)));
  }
  check(database, status);
  wait_when_busy(true);
  if (mode == Mode::immutable_with_log) {
    sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    // SQLite then keeps the log's index in memory, and needs no `-shm` file.
    run("PRAGMA locking_mode = EXCLUSIVE");
  }
}

void Database::wait_when_busy(bool wait) {
  sqlite3_busy_timeout(handle_.get(), wait ? busy_timeout_ms : 0);
}

bool Database::has_moved() {
  int moved = 0;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

void Database::check_integrity() {
  Statement report = query("PRAGMA integrity_check(1)");
  if (report.step() && report.bytes(0) != "ok")
    throw DatabaseError(DatabaseError::Cause::damaged, std::string(report.bytes(0)));
}

void Database::script(const char* sql) {
  check(handle_.get(), sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
}

void Database::transaction(const std::function<void()>& work) {
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

bool has_log(const std::filesystem::path& file) {
  std::error_code missing;
  return std::filesystem::exists(file.string() + "-wal", missing);
}

std::string_view sqlite_version() { return sqlite3_libversion(); }

}  // namespace primjit::detail
