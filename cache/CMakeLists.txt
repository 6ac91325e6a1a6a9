primjit_layer(cache
  SOURCES digest.cpp entry.cpp key_locks.cpp sqlite.cpp store.cpp
  USES primjit_support SQLite::SQLite3 PkgConfig::xxhash PkgConfig::zstd)
