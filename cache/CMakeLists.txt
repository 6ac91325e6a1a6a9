# Nearly all of it is xxHash's inline code, which reads whole compilers.
if(PRIMJIT_SANITIZE)
  set_property(SOURCE digest.cpp PROPERTY COMPILE_OPTIONS -O2 -fno-sanitize=all)
endif()

primjit_layer(cache
  SOURCES bundle.cpp digest.cpp entry.cpp entry_table.cpp placement.cpp recorder.cpp
          remote.cpp sqlite.cpp sqlite_descriptors.cpp store.cpp tally.cpp
          redis/address.cpp redis/client.cpp redis/connection.cpp redis/patience.cpp
          redis/slots.cpp redis/socket.cpp redis/tls.cpp
  USES primjit_support PkgConfig::hiredis PkgConfig::sodium PkgConfig::xxhash PkgConfig::zstd
       SQLite::SQLite3)

# Only the headers: the library is opened when a rediss:// URL is first used.
find_path(PRIMJIT_OPENSSL_INCLUDE_DIR openssl/ssl.h)
if(NOT PRIMJIT_OPENSSL_INCLUDE_DIR)
  message(FATAL_ERROR "The headers of OpenSSL 3 are missing. On Debian, install libssl-dev")
endif()
target_include_directories(primjit_cache SYSTEM PRIVATE "${PRIMJIT_OPENSSL_INCLUDE_DIR}")
