// primjit selftest
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/selftest/suite.hpp"

namespace primjit::cli {

int selftest(const Options& options) {
  const Device device = Runtime().device(options.device);
  std::size_t passed = 0;
  detail::Json failures = detail::Json::array();
  conformance::run_suite(
      device, {options.filter, options.large, options.seed},
      [&](const conformance::Outcome& outcome) {
        if (outcome.failure.empty()) {
          ++passed;
        } else {
          failures.push_back({{"case", outcome.name}, {"message", outcome.failure}});
        }
        fmt::print(stderr, "{:<6} {} ({:.1f} s)\n", outcome.failure.empty() ? "ok" : "FAILED",
                   outcome.name, outcome.seconds);
        if (!outcome.failure.empty()) fmt::print(stderr, "  {}\n", outcome.failure);
      });
  if (passed == 0 && failures.empty())
    throw UsageError("no case matches " + detail::quote(options.filter));

  if (options.json) {
    fmt::print("{}\n", detail::to_text({{"device", device.name()},
                                        {"model", device.model()},
                                        {"seed", options.seed},
                                        {"passed", passed},
                                        {"failed", failures.size()},
                                        {"failures", failures}}));
  } else {
    fmt::print("{} ({}), seed {}: {} passed, {} failed\n", device.name(), device.model(),
               options.seed, passed, failures.size());
  }
  return failures.empty() ? 0 : 1;
}

}  // namespace primjit::cli
