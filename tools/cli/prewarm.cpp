// primjit prewarm
#include <algorithm>
#include <thread>

#include "runtime/api/engine.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/manifest.hpp"
#include "tools/cli/progress.hpp"

namespace primjit::cli {
namespace {

using namespace detail;

/// Every request of the manifests for every target, numbered without being expanded.
class Jobs {
 public:
  struct Job {
    const ManifestItem& item;
    std::size_t combination;
    const Target& target;
  };

  Jobs(const std::vector<std::string>& manifests, std::vector<Target> targets)
      : targets_(std::move(targets)) {
    for (const std::string& path : manifests)
      std::ranges::move(read_manifest(path), std::back_inserter(items_));
    // An item that cannot be read fails once, not once per target.
    for (const ManifestItem& item : items_) {
      starts_.push_back(size() + (item.error.empty() ? item.requests * targets_.size() : 1));
    }
  }

  std::size_t size() const { return starts_.back(); }

  Job operator[](std::size_t number) const {
    const auto start = std::ranges::upper_bound(starts_, number) - 1;
    const ManifestItem& item = items_[static_cast<std::size_t>(start - starts_.begin())];
    return {item, (number - *start) % item.requests, targets_[(number - *start) / item.requests]};
  }

 private:
  std::vector<Target> targets_;
  std::vector<ManifestItem> items_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace

int prewarm(const Options& options) {
  const Runtime runtime({.max_workers = options.jobs});
  Engine& engine = Engine::of(runtime);
  const Jobs jobs(options.manifests, targets_of(options, runtime));

  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> compiled = 0;
  std::atomic<std::size_t> failed = 0;
  {
    Progress progress(jobs.size());
    const auto warm = [&](const Jobs::Job& job) {
      std::string request;
      try {
        request = job.item.request(job.combination);
        if (engine.prewarm(request, job.target)) ++compiled;
      } catch (const std::exception& error) {
        ++failed;
        progress.say(fmt::format("{}{}{}: {}", job.item.place,
                                 job.item.requests > 1 ? ": " + request : "",
                                 request.empty() ? "" : " for " + job.target.name(), error.what()));
      }
      progress.advance();
    };
    std::vector<std::jthread> threads(
        std::min(jobs.size(), static_cast<std::size_t>(engine.config().max_workers)));
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (std::size_t number = next++; number < jobs.size(); number = next++) warm(jobs[number]);
      });
    }
  }

  const std::size_t cached = jobs.size() - compiled - failed;
  if (options.json) {
    fmt::print(
        "{}\n",
        to_text({{"compiled", compiled.load()}, {"cached", cached}, {"failed", failed.load()}}));
  } else {
    fmt::print("{} compiled, {} cached, {} failed\n", compiled.load(), cached, failed.load());
  }
  return failed == 0 ? 0 : 1;
}

}  // namespace primjit::cli
