// Owning handles for SQLite. Values are always bound, never written into a statement.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "cache/digest.hpp"
#include "primjit/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace primjit::detail {

/// A failure of SQLite or of what it returned.
class DatabaseError : public Error {
 public:
  enum class Cause { busy, damaged, read_only, other };

  DatabaseError(Cause cause, const std::string& message)
      : Error(ErrorCode::io, message), cause_(cause) {}

  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

/// Marks bytes that are bound as a blob and not as text.
struct Blob {
  std::string_view bytes;
};

class Statement {
 public:
  /// Whether there is another row. Its columns are valid until the next call.
  bool step();

  std::int64_t integer(int column) const;
  std::string_view bytes(int column) const;
  /// All zero if the column is not 16 bytes long.
  Digest digest(int column) const;

 private:
  friend class Database;
  Statement(sqlite3* database, std::string_view sql);

  void bind(int index, std::int64_t value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);
  void bind(int index, const Digest& digest) { bind(index, Blob{digest.view()}); }

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

/// One connection, for one thread at a time.
class Database {
 public:
  /// `immutable` reads with no locks and no side files. `immutable_with_log` does the same, but
  /// also reads the file's write-ahead log.
  enum class Mode { existing, create, immutable, immutable_with_log };

  Database(const std::filesystem::path& path, Mode mode);

  /// The values are not copied: they must live until the last step.
  template <class... Values>
  Statement query(std::string_view sql, const Values&... values) {
    Statement statement(handle_.get(), sql);
    [[maybe_unused]] int index = 0;
    (statement.bind(++index, values), ...);
    return statement;
  }

  /// Runs one statement to its end.
  template <class... Values>
  void run(std::string_view sql, const Values&... values) {
    Statement statement = query(sql, values...);
    while (statement.step()) {
    }
  }

  /// The first column of the first row; 0 if there is none.
  template <class... Values>
  std::int64_t integer(std::string_view sql, const Values&... values) {
    Statement statement = query(sql, values...);
    return statement.step() ? statement.integer(0) : 0;
  }

  /// Runs several statements that take no values.
  void script(const char* sql);

  /// Throws a `damaged` error unless all pages and indexes are sound.
  void check_integrity();
  /// Whether its file has been deleted or replaced since it was opened.
  bool has_moved();
  /// Whether to wait a few seconds for another writer, as is done by default.
  void wait_when_busy(bool wait);

  /// Runs `work` with the write lock, and commits unless it throws.
  void transaction(const std::function<void()>& work);

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

/// Whether a database has a write-ahead log beside it, with commits that its file may lack.
bool has_log(const std::filesystem::path& file);

/// The version of the SQLite library in use.
std::string_view sqlite_version();

}  // namespace primjit::detail
