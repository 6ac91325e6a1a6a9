// primjit-bench-std [FILTER [POWER]]: throughput on `cpu`, against the parallel standard algorithms
// on the same threads. It prints a JSON object per row, for `primjit bench`.
#include <chrono>
#include <map>

#include "tools/bench/std/contest.hpp"

namespace primjit::bench {
namespace {

struct Family {
  /// What the filter is looked for in.
  std::string_view primitives;
  void (*contests)(const Arena&);
  /// The largest size is 2 to this power. Slower primitives stop sooner.
  int power;
};

constexpr std::array families{
    Family{"reduce scan transform", fold_contests, 28},
    Family{"histogram argmin argmax", counting_contests, 26},
    Family{"segmented_reduce segmented_scan segmented_argmin segmented_argmax scan_by_key",
           segmented_contests, 25},
    Family{"sort argsort", sort_contests, 24},
    Family{"merge lower_bound upper_bound find", merge_contests, 24},
    Family{"adjacent_difference for_each run_length_decode batched_copy", move_contests, 26},
    Family{"segmented_sort segmented_argsort segmented_top_k", segmented_sort_contests, 24},
    Family{"select partition unique_by_key reduce_by_key run_length_encode", selection_contests,
           25},
};

/// Ours, then each peer's. They take turns, so that a busy spell hits all alike.
std::vector<double> median_seconds(const Contest& contest, std::size_t items, bool with_peers) {
  const std::size_t rounds = items < std::size_t{1} << 20 ? 51 : 5;
  std::vector<Peer> entrants{{"", contest.ours, contest.prepare}};
  if (with_peers) entrants.insert(entrants.end(), contest.peers.begin(), contest.peers.end());
  std::vector<std::vector<double>> samples(entrants.size());
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t k = 0; k < entrants.size(); ++k) {
      if (entrants[k].prepare) entrants[k].prepare();
      const auto start = std::chrono::steady_clock::now();
      entrants[k].work();
      samples[k].push_back(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      if (k > 0 && round == 0 && !entrants[k].is_limit && !contest.agree())
        throw std::runtime_error(contest.name + " differs from " + entrants[k].name);
    }
  }
  std::vector<double> middles;
  for (auto& seconds : samples) {
    std::ranges::sort(seconds);
    middles.push_back(seconds[rounds / 2]);
  }
  return middles;
}

/// The growth is the time per item over that at a tenth of the size.
void hold_contests(const Device& device, const Family& family, int power, bool with_growth) {
  const std::size_t items = std::size_t{1} << power;
  std::map<std::string, double> at_a_tenth;
  if (with_growth) {
    family.contests({device, items / 10, [&](const Contest& contest) {
                       at_a_tenth[contest.name] = median_seconds(contest, items / 10, false)[0];
                     }});
  }
  const double millions = static_cast<double>(items) / 1e6;
  const auto hold = [&](const Contest& contest) {
    const std::vector<double> seconds = median_seconds(contest, items, true);
    const auto tenth = at_a_tenth.find(contest.name);
    const std::string growth =
        tenth == at_a_tenth.end()
            ? ""
            : fmt::format(R"(["Growth", {}])", seconds[0] / (10 * tenth->second));
    for (std::size_t k = 0; k < contest.peers.size(); ++k) {
      fmt::print(R"({{"measure": "{}", "items": {}, "unit": "M items/s", "ours": {}, )"
                 R"("peer": "{}", "theirs": {}, "further": [{}]}})"
                 "\n",
                 contest.name, items, millions / seconds[0], contest.peers[k].name,
                 millions / seconds[k + 1], growth);
    }
  };
  family.contests({device, items, hold});
}

}  // namespace
}  // namespace primjit::bench

int main(int argc, char** argv) {
  using namespace primjit;
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const Device device = Runtime().device("cpu");
    const std::string filter = words.empty() || words[0] == "all" ? "" : words[0];
    for (const bench::Family& family : bench::families) {
      if (family.primitives.find(filter) == std::string_view::npos) continue;
      const int largest = words.size() > 1 ? std::stoi(words[1]) : family.power;
      bench::hold_contests(device, family, largest, true);
      for (const int power : {22, 18, 14, 10}) {
        if (words.size() <= 1) bench::hold_contests(device, family, power, false);
      }
    }
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
    return 1;
  }
}
