// The contests of the primitives that keep some items, or one for each run.
#include "tools/bench/gpu/contest.hpp"

namespace primjit::bench {

void add_selections(Arena& arena) {
  using T = unsigned;
  const std::size_t n = arena.items;
  const int count = arena.count;
  const T* const in = arena.input<T>(random_bits);
  const T* const keys = arena.input<T>(random_runs);
  const auto from = [n](const T* items, const Outputs& to, NamedArguments more = {}) {
    more.insert(more.end(),
                {{"in", {items, n}}, {"out", {to.out<T>(), n}}, {"selected", {to.selected, 1}}});
    return more;
  };
  const auto by_key = [=](const Outputs& to) {
    return from(in, to, {{"keys", {keys, n}}, {"keys_out", {to.second<T>(), n}}});
  };

  std::vector<Contest>& all = arena.contests;
  all.push_back({"u32 select", Select{.type = u32, .predicate = "v % 2 != 0"},
                 [=](const Outputs& to) { return from(in, to); }, peer::select_odd(in, count)});
  all.push_back({"u32 partition", Partition{.type = u32, .predicate = "v % 2 != 0"},
                 [=](const Outputs& to) {
                   return from(in, to, {{"rejected", {static_cast<T*>(to.spare), n}}});
                 },
                 peer::partition_odd(in, count), Compared::selected});
  all.push_back({"u32 partition in three",
                 Partition{.type = u32, .predicate = "v % 3 == 0", .predicate2 = "v % 3 == 1"},
                 [=](const Outputs& to) -> NamedArguments {
                   return {{"in", {in, n}},
                           {"out", {to.out<T>(), n}},
                           {"out2", {to.second<T>(), n}},
                           {"rejected", {static_cast<T*>(to.spare), n}},
                           {"selected", {to.selected, 2}}};
                 },
                 peer::partition_in_three(in, count)});
  all.push_back({"u32 unique", Unique{.type = u32},
                 [=](const Outputs& to) { return from(keys, to); }, peer::unique(keys, count)});
  all.push_back({"u32 unique_by_key", UniqueByKey{.type = u32}, by_key,
                 peer::unique_by_key(keys, in, count)});
  all.push_back({"u32 reduce_by_key", ReduceByKey{.type = u32}, by_key,
                 peer::reduce_by_key(keys, in, count)});
  all.push_back({"u32 run_length_encode", RunLengthEncode{.type = u32},
                 [=](const Outputs& to) {
                   return from(keys, to, {{"lengths", {to.second<std::int64_t>(), n}}});
                 },
                 peer::run_length_encode(keys, count)});
}

}  // namespace primjit::bench
