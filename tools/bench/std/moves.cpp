#include <cstring>

#include "tools/bench/std/contest.hpp"

namespace primjit::bench {
namespace {

using Words = std::vector<std::uint32_t>;
using Lengths = std::vector<std::int64_t>;

/// Random ones below `bound` that add up to `total`.
Lengths lengths_below(std::uint32_t bound, std::size_t total) {
  std::mt19937 random(std::random_device{}());
  Lengths lengths;
  for (; total > 0; total -= static_cast<std::size_t>(lengths.back())) {
    lengths.push_back(static_cast<std::int64_t>(std::min<std::size_t>(random() % bound, total)));
  }
  return lengths;
}

/// Calls `visit(k)` in parallel for each index of `lengths`.
template <class Visit>
void for_each_run(const Lengths& lengths, Visit visit) {
  std::for_each(par, lengths.begin(), lengths.end(), [&](const std::int64_t& length) {
    visit(static_cast<std::size_t>(&length - lengths.data()));
  });
}

void expansions(const Arena& arena, const char* shape, const Lengths& lengths, const Words& in,
                Words& ours, Words& theirs) {
  const auto agree = [&] { return ours == theirs; };
  Lengths starts(lengths.size());
  const auto scan = [&] {
    std::exclusive_scan(par_unseq, lengths.begin(), lengths.end(), starts.begin(), std::int64_t{0});
  };

  const auto decode = arena.device.plan(RunLengthDecode{.type = u32});
  arena.hold(
      {fmt::format("u32 run_length_decode, {}", shape),
       [&] { decode.run({.in = in, .out = ours, .lengths = lengths, .count = lengths.size()}); },
       {{"std::exclusive_scan and std::fill_n",
         [&] {
           scan();
           for_each_run(lengths, [&](std::size_t k) {
             std::fill_n(theirs.data() + starts[k], lengths[k], in[k]);
           });
         }}},
       agree});

  // The pieces of `in` are gathered in a random order.
  scan();
  std::vector<const std::uint32_t*> sources;
  std::vector<std::uint32_t*> to_ours;
  std::vector<std::uint32_t*> to_theirs;
  std::mt19937_64 random(std::random_device{}());
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    sources.push_back(in.data() +
                      random() % (in.size() - static_cast<std::size_t>(lengths[k]) + 1));
    to_ours.push_back(ours.data() + starts[k]);
    to_theirs.push_back(theirs.data() + starts[k]);
  }
  const auto copy = arena.device.plan(BatchedCopy{.type = u32});
  arena.hold({fmt::format("u32 batched_copy, {}", shape),
              [&] { copy.run({.sources = sources, .destinations = to_ours, .sizes = lengths}); },
              {{"memcpy in std::for_each",
                [&] {
                  for_each_run(lengths, [&](std::size_t k) {
                    std::memcpy(to_theirs[k], sources[k],
                                static_cast<std::size_t>(lengths[k]) * sizeof in[0]);
                  });
                }}},
              agree});
}

}  // namespace

void move_contests(const Arena& arena) {
  const Words in = random_items<std::uint32_t>(arena.items, std::identity());
  Words ours(in.size());
  Words theirs(in.size());
  const auto agree = [&] { return ours == theirs; };

  const auto difference = arena.device.plan(AdjacentDifference{.type = u32});
  arena.hold(
      {"u32 adjacent_difference",
       [&] { difference.run({.in = in, .out = ours}); },
       {{"std::adjacent_difference",
         [&] { std::adjacent_difference(par_unseq, in.begin(), in.end(), theirs.begin()); }}},
       agree});

  const auto for_each = arena.device.plan(ForEach{.type = u32, .store = "out[i] = in * in + 1;"});
  arena.hold({"u32 for_each, in place",
              [&] { for_each.run({.in = ours, .out = ours}); },
              {{"std::for_each",
                [&] {
                  std::for_each(par_unseq, theirs.begin(), theirs.end(),
                                [](std::uint32_t& x) { x = x * x + 1; });
                }}},
              agree});

  expansions(arena, "lengths below 16", lengths_below(16, in.size()), in, ours, theirs);
  expansions(arena, "lengths below 2,000", lengths_below(2000, in.size()), in, ours, theirs);
  expansions(arena, "one length", {std::ssize(in)}, in, ours, theirs);
}

}  // namespace primjit::bench
