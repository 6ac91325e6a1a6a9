#include "cache/entry_table.hpp"

#include "support/fail.hpp"

namespace primjit::detail {

using Cause = DatabaseError::Cause;

void label_file(Database& database, FileKind kind) {
  // A pragma takes no bound values.
  database.script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                              static_cast<std::int64_t>(kind) + format_version, format_version)
                      .c_str());
}

bool check_label(Database& database, FileKind kind) {
  const std::int64_t version = database.integer("PRAGMA user_version");
  if (version == format_version && kind == FileKind::store) return true;
  const std::int64_t id = database.integer("PRAGMA application_id");
  // Another process may have labelled the file between our two reads.
  if (version == 0 && (id == 0 || database.integer("PRAGMA user_version") != 0)) {
    return id != 0 && check_label(database, kind);
  }
  if (version < 1 || id != static_cast<std::int64_t>(kind) + version) {
    throw DatabaseError(Cause::damaged, kind == FileKind::store ? "it is not a primjit store"
                                                                : "it is not a primjit bundle");
  }
  if (version > format_version) {
    throw DatabaseError(Cause::other,
                        fmt::format("its format version is {}, and this primjit knows only {}",
                                    version, format_version));
  }
  return true;
}

Entry read_entry(const Statement& row) {
  return {.key = row.digest(0),
          .compiler = row.digest(1),
          .request_id = row.digest(2),
          .target = std::string(row.bytes(3)),
          .request = std::string(row.bytes(4)),
          .checksum = row.digest(5),
          .blob = std::string(row.bytes(6))};
}

Entry read_intact_entry(const Statement& row) {
  Entry entry = read_entry(row);
  if (!entry.intact()) throw DatabaseError(Cause::damaged, "an entry does not match its checksum");
  return entry;
}

}  // namespace primjit::detail
