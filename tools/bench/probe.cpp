// A new process that gets one stored binary, through primjit or with SQLite alone. It prints the
// microseconds that took and its peak memory in bytes.
#include <sqlite3.h>

#include <chrono>
#include <cstdio>
#include <fstream>

#include "primjit/primjit.hpp"

namespace {

using Clock = std::chrono::steady_clock;

/// Both stop the clock when they have the bytes, and close the database after that.
Clock::time_point through_primjit(const char* target, const char* request) {
  const primjit::Runtime runtime;
  const primjit::Binary binary =
      runtime.compile(primjit::Request::from_json(request), primjit::Target(target));
  const Clock::time_point done = Clock::now();
  if (binary.origin() != primjit::Origin::store)
    throw std::runtime_error("the binary was not stored");
  return done;
}

Clock::time_point through_sqlite(const char* file, const std::string& hex_key) {
  std::string key;
  for (std::size_t at = 0; at < hex_key.size(); at += 2) {
    key += static_cast<char>(std::stoi(hex_key.substr(at, 2), nullptr, 16));
  }
  sqlite3* database = nullptr;
  sqlite3_stmt* query = nullptr;
  sqlite3_open_v2(file, &database, SQLITE_OPEN_READWRITE, nullptr);
  sqlite3_prepare_v2(database, "SELECT blob FROM entries WHERE key = ?", -1, &query, nullptr);
  sqlite3_bind_blob(query, 1, key.data(), static_cast<int>(key.size()), nullptr);
  const bool found = sqlite3_step(query) == SQLITE_ROW && sqlite3_column_blob(query, 0) != nullptr;
  const Clock::time_point done = Clock::now();
  sqlite3_finalize(query);
  sqlite3_close(database);
  if (!found) throw std::runtime_error("the row was not found");
  return done;
}

long peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  long kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::runtime_error("this program is started by primjit bench");
    const Clock::time_point start = Clock::now();
    const Clock::time_point done = std::string_view(argv[1]) == "primjit"
                                       ? through_primjit(argv[2], argv[3])
                                       : through_sqlite(argv[2], argv[3]);
    std::printf("%f %ld\n", std::chrono::duration<double, std::micro>(done - start).count(),
                peak_bytes());
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
    return 1;
  }
}
