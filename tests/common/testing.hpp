// What all tests share.
#pragma once

#include <doctest/doctest.h>

#include <ostream>

#include "primjit/primjit.hpp"
#include "support/posix.hpp"
#include "support/process.hpp"

namespace primjit::testing {

using detail::Finished;
using Strings = std::vector<std::string>;

/// A folder of its own, with a cache in it.
class Sandbox {
 public:
  std::string path(std::string_view name) const { return folder_.path() / name; }
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view contents) const;

  /// On this cache, with warnings collected in `warnings` and not printed.
  Runtime runtime(Config config = {});
  std::size_t stored_entries();

  detail::Command command(Strings arguments, Strings environment = {}) const;
  /// Runs the `primjit` program on this cache.
  Finished primjit(Strings arguments, Strings environment = {}) const;

  Strings warnings;

 private:
  detail::TemporaryFolder folder_;
};

/// Whether the target's compiler is installed. Under `CI`, that it is not fails the test.
bool can_compile(std::string_view target);

/// The error that `call` throws, or one without a code.
Error error_of(const std::function<void()>& call);
void check_error(const std::function<void()>& call, ErrorCode code, std::string_view text);
bool has(std::string_view text, std::string_view part);
std::size_t occurrences(std::string_view text, std::string_view part);

/// A file of `tests/data`.
std::string test_data(std::string_view name);

}  // namespace primjit::testing

#define CHECK_HAS(text, part) CHECK_MESSAGE(primjit::testing::has(text, part), std::string(text))
#define CHECK_ERROR(code, text, ...) \
  primjit::testing::check_error([&] { __VA_ARGS__; }, primjit::ErrorCode::code, text)
