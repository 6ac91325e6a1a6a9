#include "tools/bench/std/contest.hpp"

namespace primjit::bench {
namespace {

/// One item in `one_in`, at random, is odd and starts a run of keys.
void selections_at(const Arena& arena, unsigned one_in) {
  using Items = std::vector<std::uint32_t>;
  Items in =
      random_items<std::uint32_t>(arena.items, [&](auto bits) { return bits % one_in == 0; });
  Items keys(in.size());
  std::partial_sum(in.begin(), in.end(), keys.begin());
  for (std::size_t k = 0; k < in.size(); ++k) in[k] += 2 * keys[k];
  Items ours(in.size());
  Items theirs(in.size());
  Items others(in.size());
  std::vector<std::int64_t> lengths(in.size());
  std::vector<std::int64_t> kept(1);
  Items::iterator end;

  const auto hold = [&]<class R>(const char* name, const R& request,
                                 const typename R::Arguments& arguments, const Peer& peer) {
    const auto plan = arena.device.plan(request);
    arena.hold(
        {fmt::format("u32 {}, 1 in {}", name, one_in),
         [&] { plan.run(arguments); },
         {peer},
         [&] { return std::equal(theirs.begin(), end, ours.begin(), ours.begin() + kept[0]); }});
  };
  const auto odd = [](std::uint32_t item) { return item % 2 != 0; };
  const Peer copy{"std::copy_if", [&] {
                    end = std::copy_if(par_unseq, in.begin(), in.end(), theirs.begin(), odd);
                  }};
  const Peer split{"std::partition_copy", [&] {
                     end = std::partition_copy(par_unseq, in.begin(), in.end(), theirs.begin(),
                                               others.begin(), odd)
                               .first;
                   }};
  const Peer unique{"std::unique_copy", [&] {
                      end = std::unique_copy(par_unseq, keys.begin(), keys.end(), theirs.begin());
                    }};
  const Partition partition{.type = u32, .predicate = "v % 2 != 0"};
  hold("select", Select{.type = u32, .predicate = "v % 2 != 0"},
       {.in = in, .out = ours, .selected = kept}, copy);
  hold("partition", partition, {.in = in, .out = ours, .selected = kept}, split);
  hold("partition with rejected", partition,
       {.in = in, .out = ours, .selected = kept, .rejected = others}, split);
  hold("unique", Unique{.type = u32}, {.in = keys, .out = ours, .selected = kept}, unique);

  // The standard library has nothing like these three, so their peer does a part of the work.
  const Peer keys_alone{"std::unique_copy of the keys alone", unique.work};
  hold("run_length_encode", RunLengthEncode{.type = u32},
       {.in = keys, .out = ours, .lengths = lengths, .selected = kept}, keys_alone);
  const ByKeyArguments pairs{
      .keys = keys, .in = in, .keys_out = ours, .out = others, .selected = kept};
  hold("unique_by_key", UniqueByKey{.type = u32}, pairs, keys_alone);
  hold("reduce_by_key", ReduceByKey{.type = u32}, pairs, keys_alone);
}

}  // namespace

void selection_contests(const Arena& arena) {
  // With one in 64, a branch is well predicted.
  for (const unsigned one_in : {2U, 64U}) selections_at(arena, one_in);
}

}  // namespace primjit::bench
