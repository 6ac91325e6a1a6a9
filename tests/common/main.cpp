#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "support/posix.hpp"

int main(int argc, char** argv) {
  // No test reads the settings or touches the cache of whoever runs it.
  const primjit::detail::TemporaryFolder cache;
  setenv("PRIMJIT_CACHE_DIR", cache.path().c_str(), 1);
  for (const char* name : {"PRIMJIT_LOG", "PRIMJIT_COMPILE_TIMEOUT", "PRIMJIT_COMPILE_MEMORY",
                           "PRIMJIT_BUNDLES", "PRIMJIT_CACHE_MAX_SIZE", "PRIMJIT_CACHE_TRUST",
                           "PRIMJIT_NO_COMPILE", "PRIMJIT_RECORD", "PRIMJIT_REMOTE"})
    unsetenv(name);
  return doctest::Context(argc, argv).run();
}
