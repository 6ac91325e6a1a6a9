// A program with its own oneTBB and a newer libstdc++ than the standalone library was linked to.
#include <oneapi/tbb/task_arena.h>

#include <exception>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <primjit/primjit.hpp>
#include <vector>

namespace pj = primjit;

namespace {

int failures = 0;

void expect(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "expected that " << what << '\n';
  ++failures;
}

auto threads() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

}  // namespace

int main() {
  pj::Runtime runtime;
  pj::Device device = runtime.device("cpu");

  const std::vector<int> ones(1 << 24, 1);
  int sum = 0;
  const auto plan = device.plan(pj::Reduce{.type = pj::i32});
  const auto before = threads();
  tbb::task_arena(1).execute(
      [&] { plan.run({.in = {ones.data(), ones.size()}, .out = {&sum, 1}}); });
  expect(sum == 1 << 24, "the sum is right");
  expect(threads() <= before, "a run keeps to the caller's arena of one thread");

  bool caught = false;
  try {
    static_cast<void>(device.plan(pj::Reduce{.type = pj::i32, .op = "a +* b"}));
  } catch (const pj::Error& error) {
    caught = error.code() == pj::ErrorCode::compile_failed;
  }
  expect(caught, "the library's exception is caught");
  expect(std::uncaught_exceptions() == 0, "the library and the program count exceptions together");
  return failures;
}
