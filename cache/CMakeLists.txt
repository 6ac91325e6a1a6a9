# Nearly all of it is xxHash's inline code, which reads whole compilers.
if(PRIMJIT_SANITIZE)
  set_property(SOURCE digest.cpp PROPERTY COMPILE_OPTIONS -O2 -fno-sanitize=all)
endif()

primjit_layer(cache
  SOURCES bundle.cpp digest.cpp entry.cpp entry_table.cpp placement.cpp recorder.cpp
          redis.cpp remote.cpp sqlite.cpp sqlite_descriptors.cpp store.cpp tally.cpp
  USES primjit_support PkgConfig::hiredis PkgConfig::sodium PkgConfig::xxhash PkgConfig::zstd
       SQLite::SQLite3)
