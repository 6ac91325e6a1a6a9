// The contests of the primitives that merge, search or move items.
#include "tools/bench/gpu/contest.hpp"

namespace primjit::bench {
namespace {

void add_searches(Arena& arena) {
  using T = unsigned;
  const std::size_t n = arena.items;
  const int half = arena.count / 2;
  // Each rises by 8 an item, on average.
  const T* const left = arena.input<T>("8 * i + mix(i) % 8", n / 2);
  const T* const right = arena.input<T>("8 * i + mix(~i) % 8", n / 2);
  std::vector<Contest>& all = arena.contests;
  all.push_back({"u32 merge", Merge{.type = u32},
                 [=](const Outputs& to) -> NamedArguments {
                   return {
                       {"in", {left, n / 2}}, {"in2", {right, n / 2}}, {"out", {to.out<T>(), n}}};
                 },
                 peer::merge(left, right, half)});

  const T* const needles = arena.input<T>("mix(i) % (4 * n)");
  const auto look_up = [=](const Outputs& to) -> NamedArguments {
    return {{"sorted", {left, n / 2}}, {"in", {needles, n}}, {"out", {to.out<std::int64_t>(), n}}};
  };
  all.push_back({"u32 lower_bound", LowerBound{.type = u32}, look_up,
                 peer::lower_bound(left, half, needles, arena.count), Compared::all, 20});
  all.push_back({"u32 upper_bound", UpperBound{.type = u32}, look_up,
                 peer::upper_bound(left, half, needles, arena.count), Compared::all, 20});

  const T* const odd_at_end = arena.input<T>("2 * mix(i) + (i > n - 99)");
  all.push_back({"u32 find", Find{.type = u32, .predicate = "v % 2 != 0"},
                 [=](const Outputs& to) -> NamedArguments {
                   return {{"in", {odd_at_end, n}}, {"index", {to.selected, 1}}};
                 },
                 peer::find_odd(odd_at_end, arena.count)});
}

}  // namespace

void add_moves(Arena& arena) {
  add_searches(arena);
  using T = unsigned;
  const std::size_t n = arena.items;
  const T* const in = arena.input<T>(random_bits);
  const auto in_and_out = [=](const Outputs& to) -> NamedArguments {
    return {{"in", {in, n}}, {"out", {to.out<T>(), n}}};
  };
  std::vector<Contest>& all = arena.contests;
  all.push_back({"u32 adjacent_difference", AdjacentDifference{.type = u32}, in_and_out,
                 peer::adjacent_difference(in, arena.count)});
  all.push_back({"u32 for_each", ForEach{.type = u32, .store = "out[i] = in * in;"}, in_and_out,
                 peer::store_squares(in, arena.count)});

  const std::size_t pieces = n / 256;
  const auto* const starts = arena.input<std::int64_t>("256 * i", pieces);
  const auto* const sizes = arena.input<std::int64_t>("192 + mix(i) % 65", pieces);
  const auto* const bytes = arena.input<std::int64_t>("4 * (192 + mix(i) % 65)", pieces);
  all.push_back({"u32 batched_copy", BatchedCopy{.type = u32},
                 [=](const Outputs& to) -> NamedArguments {
                   return {{"in", {in, n}},
                           {"out", {to.out<T>(), n}},
                           {"sources", {starts, pieces}},
                           {"destinations", {starts, pieces}},
                           {"sizes", {sizes, pieces}}};
                 },
                 peer::batched_copy(in, starts, bytes, static_cast<int>(pieces))});
  all.push_back(
      {"u32 run_length_decode", RunLengthDecode{.type = u32},
       [=](const Outputs& to) -> NamedArguments {
         return {{"in", {in, pieces}}, {"lengths", {sizes, pieces}}, {"out", {to.out<T>(), n}}};
       }});
}

}  // namespace primjit::bench
