#include "tools/bench/std/contest.hpp"

namespace primjit::bench {
namespace {

template <class T>
void merges_of(const Arena& arena) {
  const Type type = type_of<T>();
  auto in = random_items<T>(arena.items, [](std::uint32_t bits) { return bits >> 8; });
  const std::vector<T> needles(in.begin(), in.begin() + std::ssize(in) / 10);
  const auto first = std::span(in).first(in.size() / 2);
  const auto second = std::span(in).subspan(first.size());
  const auto sort = arena.device.plan(Sort{.type = type});
  for (const std::span<T> half : {first, second}) sort.run({.in = half, .out = half});

  std::vector<T> ours(in.size());
  std::vector<T> theirs(in.size());
  const auto merge = arena.device.plan(Merge{.type = type});
  arena.hold({fmt::format("{} merge", type.name()),
              [&] { merge.run({.in = first, .in2 = second, .out = ours}); },
              {{"std::merge",
                [&] {
                  std::merge(par_unseq, first.begin(), first.end(), second.begin(), second.end(),
                             theirs.begin());
                }}},
              [&] { return ours == theirs; }});

  std::vector<std::int64_t> our_places(needles.size());
  std::vector<std::int64_t> their_places(needles.size());
  const auto agree = [&] { return our_places == their_places; };
  const auto search = [&](const auto& request, const char* peer, auto bound) {
    const auto plan = arena.device.plan(request);
    arena.hold({fmt::format("{} {} of a tenth as many needles", type.name(), request.primitive),
                [&] { plan.run({.sorted = ours, .in = needles, .out = our_places}); },
                {{peer,
                  [&] {
                    std::transform(par_unseq, needles.begin(), needles.end(), their_places.begin(),
                                   [&](T needle) { return bound(ours, needle) - ours.begin(); });
                  }}},
                agree});
  };
  search(LowerBound{.type = type}, "std::lower_bound in std::transform", std::ranges::lower_bound);
  search(UpperBound{.type = type}, "std::upper_bound in std::transform", std::ranges::upper_bound);

  constexpr T wanted = 1 << 25;
  in[in.size() * 3 / 4] = wanted;
  our_places.resize(1);
  their_places.resize(1);
  const auto find = arena.device.plan(Find{.type = type, .predicate = "v == 1 << 25"});
  arena.hold({fmt::format("{} find, three quarters in", type.name()),
              [&] { find.run({.in = in, .index = our_places}); },
              {{"std::find",
                [&] {
                  their_places[0] = std::find(par_unseq, in.begin(), in.end(), wanted) - in.begin();
                }}},
              agree});
}

}  // namespace

void merge_contests(const Arena& arena) {
  merges_of<std::uint32_t>(arena);
  merges_of<float>(arena);
}

}  // namespace primjit::bench
