#include "tests/common/testing.hpp"

#include <algorithm>

#include "runtime/api/engine.hpp"

namespace primjit::testing {

std::string Sandbox::write(std::string_view name, std::string_view contents) const {
  detail::write_file(path(name), contents);
  return path(name);
}

Runtime Sandbox::runtime(Config config) {
  if (config.cache_dir.empty()) config.cache_dir = path("cache");
  config.log = [this](LogLevel level, std::string_view message) {
    if (level == LogLevel::warning) warnings.emplace_back(message);
  };
  return Runtime(config);
}

std::size_t Sandbox::stored_entries() {
  std::size_t count = 0;
  detail::Store(path("cache")).for_each([&](const detail::Entry&) { ++count; });
  return count;
}

detail::Command Sandbox::command(Strings arguments, Strings environment) const {
  arguments.insert(arguments.begin(), detail::install_prefix() / "bin/primjit");
  const bool chosen = std::ranges::any_of(environment, [](const std::string& setting) {
    return setting.starts_with("PRIMJIT_CACHE_DIR");
  });
  if (!chosen) environment.push_back("PRIMJIT_CACHE_DIR=" + path("cache"));
  return {std::move(arguments), std::move(environment)};
}

Finished Sandbox::primjit(Strings arguments, Strings environment) const {
  return detail::run_to_end(command(std::move(arguments), std::move(environment)));
}

bool can_compile(std::string_view target) {
  detail::Engine engine({});
  const detail::Toolchain& toolchain = engine.toolchain(detail::compiler_for(Target(target)));
  if (toolchain.found()) return true;
  REQUIRE_MESSAGE(detail::environment("CI").empty(), toolchain.explain_missing());
  MESSAGE("skipped for ", target, ": its compiler is not installed");
  return false;
}

Error error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return {ErrorCode{}, "no error was thrown"};
}

void check_error(const std::function<void()>& call, ErrorCode code, std::string_view text) {
  const Error error = error_of(call);
  INFO("expected: ", text, "\ngot: ", std::string(error.what()));
  CHECK(error.code() == code);
  CHECK(has(error.what(), text));
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

std::string test_data(std::string_view name) {
  return std::filesystem::path(PRIMJIT_TEST_DATA) / name;
}

}  // namespace primjit::testing
