#include <oneapi/tbb/parallel_for.h>

#include <cstring>

#include "tools/bench/std/contest.hpp"
#include "tools/bench/std/vectorised.hpp"

namespace primjit::bench {
namespace {

/// Each thread copies one piece, so that the C library can choose its method for large ones.
template <class T>
Peer copy_of(const char* name, const std::vector<T>& from, std::vector<T>& to, std::size_t items) {
  const auto work = [&from, &to, items] {
    tbb::parallel_for(
        tbb::blocked_range<std::size_t>(0, items, 16384),
        [&](const auto& part) {
          std::memcpy(&to[part.begin()], &from[part.begin()], part.size() * sizeof(T));
        },
        tbb::static_partitioner());
  };
  return {.name = name, .work = work, .is_limit = true};
}

template <class T>
void folds_of(const Arena& arena) {
  // -1, 0 or 1: every order of summation is then exact, and results can be compared bit for bit.
  auto in = random_items<T>(arena.items,
                            [](std::uint32_t bits) { return static_cast<int>(bits % 3) - 1; });
  // The parallel scan of GCC 12 takes 0 for any operator's identity, as it then is for a maximum.
  in[0] = 0;
  std::vector<T> ours(in.size());
  std::vector<T> theirs(in.size());
  const Type type = type_of<T>();
  const auto hold = [&](const char* name, const auto& request, std::vector<Peer> peers) {
    const auto plan = arena.device.plan(request);
    arena.hold({fmt::format("{} {}", type.name(), name), [&] { plan.run({.in = in, .out = ours}); },
                std::move(peers), [&] { return ours == theirs; }});
  };

  std::vector<T> spare(in.size());
  const Peer copy = copy_of("memcpy", in, spare, in.size());
  const Peer reduce{"std::reduce",
                    [&] { theirs[0] = std::reduce(par_unseq, in.begin(), in.end()); }};
  hold("reduce", Reduce{.type = type},
       {reduce,
        {vectorised, [&] { theirs[0] = Vectorised<T>::reduce(in); }},
        copy_of("memcpy of half", in, spare, in.size() / 2)});
  hold("reduce with a custom operator",
       Reduce{.type = type, .op = "a > b ? a : b", .commutative = true},
       {{"std::reduce", [&] {
           theirs[0] = std::reduce(par_unseq, in.begin(), in.end(), in[0],
                                   [](T a, T b) { return a > b ? a : b; });
         }}});
  if (std::is_floating_point_v<T>)
    hold("reduce, portable", Reduce{.type = type, .determinism = Determinism::portable}, {reduce});
  hold("scan", Scan{.type = type},
       {{"std::inclusive_scan",
         [&] { std::inclusive_scan(par_unseq, in.begin(), in.end(), theirs.begin()); }},
        {vectorised, [&] { Vectorised<T>::scan(in, theirs); }},
        copy});
  hold("scan with a custom operator", Scan{.type = type, .op = "a > b ? a : b"},
       {{"std::inclusive_scan", [&] {
           std::inclusive_scan(par_unseq, in.begin(), in.end(), theirs.begin(),
                               [](T a, T b) { return a > b ? a : b; });
         }}});
  hold("transform", Transform{.type = type, .load = "2 * in + 1"},
       {{"std::transform",
         [&] {
           std::transform(par_unseq, in.begin(), in.end(), theirs.begin(),
                          [](T item) { return 2 * item + 1; });
         }},
        copy});
}

}  // namespace

void fold_contests(const Arena& arena) {
  folds_of<std::uint32_t>(arena);
  folds_of<float>(arena);
}

}  // namespace primjit::bench
