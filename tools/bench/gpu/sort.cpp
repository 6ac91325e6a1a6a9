// The contests of the sorts, and of top-k.
#include "tools/bench/gpu/contest.hpp"

namespace primjit::bench {
namespace {

template <class T>
void add_radix_sort(Arena& arena, const char* keys = random_bits) {
  const std::size_t n = arena.items;
  const T* const in = arena.input<T>(keys);
  arena.contests.push_back({std::string(type_of<T>().name()) + " sort", Sort{.type = type_of<T>()},
                            [=](const Outputs& to) -> NamedArguments {
                              return {{"in", {in, n}}, {"out", {to.out<T>(), n}}};
                            },
                            peer::radix_sort(in, arena.count)});
}

}  // namespace

void add_sorts(Arena& arena) {
  std::vector<Contest>& all = arena.contests;
  const std::size_t first = all.size();
  add_radix_sort<std::uint8_t>(arena);
  add_radix_sort<unsigned>(arena);
  add_radix_sort<double>(arena, "(i32(mix(i)) + 0.5) / 3");
  using T = unsigned;
  const std::size_t n = arena.items;
  const T* const in = arena.input<T>(random_bits);
  const T* const values = arena.input<T>("i");
  const auto in_and_out = [=](const Outputs& to) -> NamedArguments {
    return {{"in", {in, n}}, {"out", {to.out<T>(), n}}};
  };
  all.push_back({"u32 sort with u32 values", Sort{.type = u32, .value_type = u32},
                 [=](const Outputs& to) -> NamedArguments {
                   return {{"in", {in, n}},
                           {"out", {to.out<T>(), n}},
                           {"values", {values, n}},
                           {"values_out", {to.second<T>(), n}}};
                 },
                 peer::sort_pairs(in, values, arena.count)});
  all.push_back({"u32 argsort", Argsort{.type = u32, .value_type = u32}, in_and_out,
                 peer::argsort(in, values, arena.count)});
  all.push_back({"u32 sort with compare", Sort{.type = u32, .compare = "a < b"}, in_and_out,
                 peer::merge_sort(in, arena.count)});
  for (Contest& sort : std::span(all).subspan(first)) sort.counted_power = 20;

  // CUB's results are in any order, where ours are sorted.
  all.push_back({"u32 top_k of 100", TopK{.type = u32},
                 [=](const Outputs& to) -> NamedArguments {
                   return {{"in", {in, n}}, {"out", {to.out<T>(), n}}, {"k", 100}};
                 },
                 peer::top_k(in, arena.count, 100), Compared::nothing});
}

}  // namespace primjit::bench
