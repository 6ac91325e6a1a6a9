// The library's sorts, against a serial sort by key and then by position, and its function objects.
#include <numeric>

#include "tools/selftest/library.hpp"

// Positions are `int`, as in the kernels.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"

namespace primjit::conformance {
namespace {

/// The sorts, on keys of type KEY, which come and go as the low bits of 64.
constexpr const char* library_sorts = R"cuda(
struct Value {
  u16 position, check[2];
};

extern "C" __global__ void __launch_bounds__(SIZE * TEAMS)
test(const u64* words, const int* orders, const int* counts, u64* out, u32*) {
  __shared__ union {
    level::RadixSortScratch<KEY, SIZE, ITEMS> radix;
    level::RadixSortScratch<KEY, SIZE, ITEMS, Value> radix_pairs;
    level::MergeSortScratch<KEY, SIZE, ITEMS> merge;
    level::MergeSortScratch<KEY, SIZE, ITEMS, Value> merge_pairs;
    level::RadixRankScratch<SIZE, ITEMS, 5> rank;
  } shared[TEAMS];
  Team<u64> team{out};
  auto& s = shared[team.local];
  const auto count = team.count(counts);
  const u64* own = words + team.index * capacity + team.start;
  const int* given = orders + 3 * team.index;
  const RadixOrder order{given[0] != 0, given[1], given[2]};

  KEY keys[ITEMS];
  Value values[ITEMS];
  u64 bits[ITEMS];
  const auto reset = [&] {
    EACH(k) {
      const u16 position = team.start + k;
      keys[k] = bit_cast<KEY>(static_cast<Bits<KEY>>(own[k]));
      values[k] = {position, {1, position}};
    }
  };
  const auto emit = [&](bool pairs) {
    EACH(k) bits[k] = bit_cast<Bits<KEY>>(keys[k]);
    team.emit(bits);
    EACH(k) bits[k] = values[k].position * values[k].check[0] + values[k].check[1];
    if (pairs) team.emit(bits);
    reset();
  };
  reset();
  level::radix_sort(s.radix, keys, {}, count);
  emit(false);
  level::radix_sort_pairs(s.radix_pairs, keys, values, order, count);
  emit(true);
  level::merge_sort(s.merge, keys, Less{}, count);
  emit(false);
#pragma unroll 1
  for (int round = 0; round < 2; ++round) {
    // The second comparator is no ordering at all.
    const auto less = [=](KEY a, KEY b) {
      const u64 mixed = (bit_cast<Bits<KEY>>(a) + team.rank) * 0x9e3779b97f4a7c15;
      return round == 0 ? Greater{}(a, b) : mixed >> 63 != 0;
    };
    level::merge_sort_pairs(s.merge_pairs, keys, values, less, count);
    emit(true);
  }

  int ranks[ITEMS];
  EACH(k) bits[k] = own[k];
  level::radix_rank(s.rank, bits, ranks, count);
  team.emit(ranks);
  team.emit_one(level::digit_start(s.rank, team.rank));
}
)cuda";

/// What the bits of a key mean, worked out without the library's tricks.
struct KeyFormat {
  Type type;
  int bits = 8 * static_cast<int>(type.size());
  int fraction = type == f64 ? 52 : type == f32 ? 23 : type == f16 ? 10 : type == bf16 ? 7 : 0;
  std::uint64_t sign = std::uint64_t{1} << (bits - 1);
  std::uint64_t infinity = sign - (std::uint64_t{1} << fraction);

  std::uint64_t random(Random& random) const {
    const std::array<std::uint64_t, 6> special{0,        1,           infinity, infinity + 1,
                                               sign - 1, infinity - 1};
    const std::uint64_t key =
        random() % 2 == 0 ? random() : special[random() % special.size()] | (random() & sign);
    return key & (sign | (sign - 1));
  }

  /// A number that orders as the key does. Only integers are sorted by a range of bits.
  std::uint64_t place(std::uint64_t key, int begin = 0, int end = 64) const {
    if (fraction == 0) {
      const std::uint64_t biased = type.name().starts_with('i') ? key ^ sign : key;
      return begin < end ? biased << (64 - end) >> (64 - end + begin) : 0;
    }
    const std::uint64_t magnitude = key % sign;
    if (magnitude > infinity) return 2 * infinity + 1;
    return key >= sign ? infinity - magnitude : infinity + magnitude;
  }
};

}  // namespace

void check_sorts(Context& context, const TeamShape& shape) {
  using Key = std::uint64_t;
  Planes<Key> planes(context, shape, 1);
  const KeyFormat format{shape.key};
  const std::size_t capacity = shape.capacity();
  const auto words = generate<Key>(shape.teams() * capacity,
                                   [&](std::size_t) { return format.random(context.random); });
  std::vector<int> orders;
  for (int team = 0; team < shape.teams(); ++team) {
    const bool ranged = format.fraction == 0 && team > 0;
    orders.insert(orders.end(), {(team + 1) % 2, ranged ? planes.below(format.bits / 2) : 0,
                                 ranged ? planes.below(format.bits + 1) : 64});
  }
  planes.run(library_sorts, words, orders, 10, 0);

  for (int team = 0; team < shape.teams(); ++team) {
    const Key* const keys = &words[capacity * team];
    const int* const order = &orders[std::size_t{3} * team];
    const int count = planes.valid(team, shape.capacity());
    const auto sorted_by = [&](const std::function<Key(Key)>& place) {
      auto origins = generate<int>(capacity, [](std::size_t k) { return k; });
      std::ranges::sort(origins.begin(), origins.begin() + count, {},
                        [&](int origin) { return std::pair(place(keys[origin]), origin); });
      return origins;
    };
    const auto check = [&](const char* step, bool pairs, const std::vector<int>& origins) {
      planes.check(step, [&](int p) { return std::vector{keys[origins[p]]}; });
      if (pairs) planes.check(step, [&](int p) { return planes.all(2L * origins[p]); });
    };
    const std::vector<int> ascending = sorted_by([&](Key key) { return format.place(key); });
    planes.select(team);
    check("radix_sort", false, ascending);
    check("radix_sort_pairs", true, sorted_by([&](Key key) {
            const Key place = format.place(key, order[1], order[2]);
            return order[0] != 0 ? ~place : place;
          }));
    check("merge_sort", false, ascending);
    check("merge_sort_pairs", true, sorted_by([&](Key key) { return ~format.place(key); }));

    const auto jumbled = planes.next();
    const auto values = planes.next();
    std::vector<int> seen(capacity);
    for (int p = 0; p < count; ++p) {
      const Key origin = values[p][0] / 2;
      expect(std::cmp_less(origin, count) && keys[origin] == jumbled[p][0] && seen[origin]++ == 0,
             "an inconsistent comparator yields each pair once");
    }

    std::vector<int> ranks(capacity);
    for (int rank = 0; const int origin : sorted_by([](Key key) { return key % 32; }))
      ranks[origin] = rank++;
    std::array<int, 33> starts{};
    for (int p = 0; p < count; ++p) ++starts[keys[p] % 32 + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    planes.check("radix_rank", [&](int p) { return planes.all(ranks[p]); });
    planes.check("digit_start", [&](int p) { return planes.all(starts[p / shape.items % 32]); });
  }
}

void check_functors(Context& context) {
  const Kernel kernel{
      .source = R"cuda(
#include <primjit/thread/functors.cuh>
using namespace primjit;
struct Keyed {
  int key, tag;
  __device__ bool operator<(Keyed other) const { return key < other.key; }
};
__global__ void test(const int* in, int* out) {
  const int a = in[0], b = in[1];
  const float zero = in[2], nan = zero / zero;
  const int results[] = {
      Sum{}(a, b), Product{}(a, b), Difference{}(-a, b), Min{}(a, b), Max{}(a, b),
      BitAnd{}(a, b), BitOr{}(a, -b), BitXor{}(a, b), Equal{}(a, b), Equal{}(zero, -zero),
      Min{}(Keyed{a, 1}, Keyed{a, 2}).tag, Max{}(Keyed{a, 1}, Keyed{a, 2}).tag,
      Min{}(f16(zero), f16(-zero)).bits, bit_cast<int>(Max{}(-zero, zero)),
      Less{}(1e30, Min{}(1.0, double(nan))), Less{}(1e30F, Max{}(nan, zero))};
  for (int result : results) *out++ = result;
})cuda",
      .name = "test",
      .params = {{"in", Type::pointer_to_const(i32)}, {"out", Type::pointer_to(i32)}}};
  constexpr int most = std::numeric_limits<int>::max();
  const std::vector<int> expected{-most + 4, -6, most - 4, 6, most,   6, -1, most - 6,
                                  0,         1,  1,        1, 0x8000, 0, 1,  1};
  const Buffer in = context.device.upload(std::vector{most, 6, 0});
  const Buffer out = context.device.allocate<int>(expected.size());
  context.device.plan(kernel).run({.with = {{"in", in}, {"out", out}}});
  expect_items(out, expected, "results");
}

}  // namespace primjit::conformance

#pragma GCC diagnostic pop
