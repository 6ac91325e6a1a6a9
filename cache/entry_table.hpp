// Entries as rows, which stores and bundles have in common. docs/formats.md is the specification.
#pragma once

#include "cache/entry.hpp"
#include "cache/sqlite.hpp"

namespace primjit::detail {

inline constexpr int format_version = 1;

/// The first three bytes of a file's `application_id`: "PJS" and "PJB". The fourth repeats the
/// format version, so that one damaged byte cannot pass for a newer format.
enum class FileKind : std::int64_t { store = 0x504a5300, bundle = 0x504a4200 };

/// Writes the kind and version into a new file.
void label_file(Database& database, FileKind kind);
/// False if the file is new. Throws if it is of another kind or of a newer format.
bool check_label(Database& database, FileKind kind);

// Statements about rows are put together from these at compile time.
#define PRIMJIT_ENTRY_COLUMNS "key, compiler, request_id, target, request, checksum, blob"
#define PRIMJIT_ENTRY_DEFINITIONS                                                               \
  "key BLOB NOT NULL, compiler BLOB NOT NULL, request_id BLOB NOT NULL, target TEXT NOT NULL, " \
  "request TEXT NOT NULL, checksum BLOB NOT NULL, blob BLOB NOT NULL"

/// From a row that starts with the entry's columns.
Entry read_entry(const Statement& row);
/// The same, but throws a `damaged` error unless it is intact.
Entry read_intact_entry(const Statement& row);

/// Runs `sql` with the entry's columns as its first values.
template <class... More>
void write_entry(Database& database, std::string_view sql, const Entry& entry,
                 const More&... more) {
  database.run(sql, entry.key, entry.compiler, entry.request_id, entry.target, entry.request,
               entry.checksum, Blob{entry.blob}, more...);
}

}  // namespace primjit::detail
