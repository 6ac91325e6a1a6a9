// The contests of the primitives that read or write each item once.
#include "tools/bench/gpu/contest.hpp"

namespace primjit::bench {
namespace {

template <class T>
void add_folds_of(Arena& arena) {
  const Type type = type_of<T>();
  const std::size_t n = arena.items;
  const T* const in = arena.input<T>(random_signs);
  const auto add = [&](const char* name, const Request& request, const CubRun& cub,
                       std::size_t skipped = 0) {
    arena.contests.push_back({std::string(type.name()) + " " + name, request,
                              [=](const Outputs& to) -> NamedArguments {
                                return {{"in", {in + skipped, n - skipped}},
                                        {"out", {to.out<T>(), n - skipped}}};
                              },
                              cub});
  };
  const CubRun sum = peer::sum(in, arena.count);
  const CubRun scan = peer::scan(in, arena.count);
  add("reduce", Reduce{.type = type}, sum);
  add("reduce, ordered operator", Reduce{.type = type, .op = "a + b"}, sum);
  add("scan", Scan{.type = type}, scan);
  if constexpr (std::is_floating_point_v<T>) {
    add("reduce, portable", Reduce{.type = type, .determinism = Determinism::portable}, sum);
    add("scan, determinism none", Scan{.type = type, .determinism = Determinism::none}, scan);
  }
  const Transform transform{.type = type, .load = "2 * in + 1"};
  add("transform", transform, peer::twice_plus_one(in, arena.count));
  if constexpr (std::is_same_v<T, float>) {
    add("transform, unaligned", transform, peer::twice_plus_one(in + 1, arena.count - 1), 1);
    add("scan, both deterministic", Scan{.type = type}, peer::deterministic_scan(in, arena.count));
  }
}

void add_custom_scans(Arena& arena) {
  const std::size_t n = arena.items;
  const auto* const maps = arena.input<std::uint64_t>("u64(mix(i) | 1) << 32 | mix(~i)");
  arena.contests.push_back(
      {"u64 scan of affine maps",
       Scan{.type = u64,
            .op = "u64(u32(a >> 32) * u32(b >> 32)) << 32 | (u32(a) * u32(b >> 32) + u32(b))"},
       [=](const Outputs& to) -> NamedArguments {
         return {{"in", {maps, n}}, {"out", {to.out<std::uint64_t>(), n}}};
       },
       peer::scan_of_affine_maps(maps, arena.count)});
  const auto* const in = arena.input<unsigned>(random_bits);
  const auto* const keys = arena.input<unsigned>(random_runs);
  arena.contests.push_back(
      {"u32 scan_by_key", ScanByKey{.type = u32},
       [=](const Outputs& to) -> NamedArguments {
         return {{"keys", {keys, n}}, {"in", {in, n}}, {"out", {to.out<unsigned>(), n}}};
       },
       peer::scan_by_key(keys, in, arena.count)});
}

void add_counting(Arena& arena) {
  const std::size_t n = arena.items;
  const auto* const in = arena.input<float>("f32(mix(i) >> 8)");
  const auto item_and_index = [=](const Outputs& to) -> NamedArguments {
    return {{"in", {in, n}}, {"out", {to.out<float>(), 1}}, {"index", {to.selected, 1}}};
  };
  std::vector<Contest>& all = arena.contests;
  all.push_back({"f32 argmin", Argmin{.type = f32}, item_and_index, peer::argmin(in, arena.count)});
  all.push_back({"f32 argmax", Argmax{.type = f32}, item_and_index, peer::argmax(in, arena.count)});
  for (const std::size_t bins : {256U, 4096U}) {
    constexpr float upper = 1 << 24;
    all.push_back({"f32 histogram, " + std::to_string(bins) + " bins",
                   Histogram{.type = f32, .outputs = {{"out", u32}}},
                   [=](const Outputs& to) -> NamedArguments {
                     return {{"in", {in, n}},
                             {"out", {to.out<unsigned>(), bins}},
                             {"bins", bins},
                             {"lower", 0},
                             {"upper", upper}};
                   },
                   peer::histogram(in, arena.count, static_cast<int>(bins), upper)});
  }
}

}  // namespace

void add_folds(Arena& arena) {
  add_folds_of<float>(arena);
  add_folds_of<int>(arena);
  add_folds_of<double>(arena);
  add_custom_scans(arena);
  add_counting(arena);
}

}  // namespace primjit::bench
