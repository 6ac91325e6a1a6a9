#include "tools/bench/std/contest.hpp"

namespace primjit::bench {

void sort_contests(const Arena& arena) {
  const auto in = random_items<std::uint32_t>(arena.items, std::identity());
  std::vector<std::uint32_t> ours;
  std::vector<std::uint32_t> theirs;
  // In place, as the peers sort.
  const auto hold = [&](const char* name, const Sort& request, Peer peer) {
    const auto plan = arena.device.plan(request);
    peer.prepare = [&] { theirs = in; };
    arena.hold({name,
                [&] { plan.run({.in = ours, .out = ours}); },
                {peer},
                [&] { return ours == theirs; },
                [&] { ours = in; }});
  };
  hold("u32 sort", {.type = u32},
       {"std::sort", [&] { std::sort(par, theirs.begin(), theirs.end()); }});
  hold("u32 sort with compare", {.type = u32, .compare = "a < b"},
       {"std::stable_sort", [&] { std::stable_sort(par, theirs.begin(), theirs.end()); }});

  const auto argsort = arena.device.plan(Argsort{.type = u32, .value_type = u32});
  const auto sort_indices = [&] {
    std::iota(theirs.begin(), theirs.end(), 0);
    std::stable_sort(par, theirs.begin(), theirs.end(),
                     [&](auto a, auto b) { return in[a] < in[b]; });
  };
  arena.hold({"u32 argsort",
              [&] { argsort.run({.in = in, .out = ours}); },
              {{"std::stable_sort of indices", sort_indices}},
              [&] { return ours == theirs; }});
}

}  // namespace primjit::bench
