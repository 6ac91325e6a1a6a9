// The warp and block library but for its sorts, against serial references.
#include <numeric>

#include "tools/selftest/library.hpp"

// Positions are `int`, as in the kernels.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"

namespace primjit::conformance {
namespace {

/// Everything but the sorts, on items of WORDS words.
constexpr const char* library_tiles = R"cuda(
// Its constructors would keep a plain array of them out of a union.
struct Item {
  u32 w[WORDS];
  __device__ Item() : Item(7) {}
  __device__ explicit Item(u32 all) { for (u32& word : w) word = all; }
};

extern "C" __global__ void __launch_bounds__(SIZE * TEAMS)
test(const u32* words, const int* numbers, const int* counts, u32* out, u32* padding_seen) {
  __shared__ union {
    level::ExchangeScratch<Item, SIZE, ITEMS> stage;
    level::RunLengthScratch<Item, SIZE, ITEMS> runs;
    u32 bins[capacity];
#if !WARP
    block::ReduceScratch<Item, SIZE> reduce;
    block::ReduceScratch<u32, SIZE> sum;
    block::ScanScratch<Item, SIZE> scan;
    block::ShuffleScratch<Item, SIZE> shuffle;
    block::DiscontinuityScratch<Item, SIZE> flags;
    block::DifferenceScratch<Item, SIZE> difference;
#endif
  } shared[TEAMS];
  Team<Item> team{reinterpret_cast<Item*>(out)};
  auto& s = shared[team.local];
  const auto count = team.count(counts);
  const Item* tile = reinterpret_cast<const Item*>(words) + team.index * capacity;
  const int* own = numbers + team.index * 2 * capacity + team.start;
  int ranks[ITEMS], small[ITEMS], flags[ITEMS];
  EACH(k) ranks[k] = own[k], small[k] = own[capacity + k];

  // Valid words are odd, and the padding is not.
  const Item fill(2), lead(0x50003);
  const auto watch = [=](const Item& a, const Item& b) {
    if ((a.w[0] & b.w[0] & 1) == 0) *padding_seen = 1;
  };
  const auto compose = [=](Item a, const Item& b) {
    watch(a, b);
    for (int j = 0; j < WORDS; ++j)
      a.w[j] = (a.w[j] & 0xffff0000) * (b.w[j] & 0xffff) + (b.w[j] & 0xffff0000) + (a.w[j] * b.w[j] & 0xffff);
    return a;
  };
  const auto covers = [=](const Item& a, const Item& b) { return watch(a, b), (a.w[0] & ~b.w[0] & 6) == 0; };

  Item in[ITEMS], x[ITEMS];
  const auto reset = [&]() -> auto& { EACH(k) x[k] = in[k]; return x; };
  level::load(s.stage, tile, in, count, fill);
  team.emit(in);
  level::load_blocked<SIZE>(tile, x, count, fill);
  team.emit(x);
  level::load_striped<SIZE>(tile, x, count, fill);
  team.emit(x);
  level::store_striped<SIZE>(team.next_plane(), x, count);
  level::store_blocked<SIZE>(team.next_plane(), in, count);
  // What an earlier step left in the scratch must not pass for the next one's result.
  const auto wiped = [&]() -> auto& {
    team.sync();
#pragma unroll 1
    for (u32 w = team.rank; w < sizeof(s.stage) / 4; w += SIZE) reinterpret_cast<u32*>(&s)[w] = 0;
    team.sync();
    return s.stage;
  };
  level::store(wiped(), team.next_plane(), in, count);
  level::striped_to_blocked(wiped(), x);
  team.emit(x);
  level::blocked_to_striped(wiped(), x);
  team.emit(x);
  level::scatter_to_blocked(wiped(), reset(), ranks, count);
  team.emit(x);
  level::scatter_to_striped(wiped(), reset(), ranks, count);
  team.emit(x);

  team.emit_one(CALL(reduce, s.reduce, in, compose, count));
  const Item first = CALL(reduce_to_first, s.reduce, in, compose, count);
  team.emit_one(team.rank == 0 ? first : fill);
  team.emit_one(CALL(reduce, s.sum, in[0].w[0], Sum{}, count));
  team.emit_one(CALL(inclusive_scan, s.scan, reset(), compose, count));
  team.emit(x);
  team.emit_one(CALL(inclusive_scan, s.scan, reset(), lead, compose, count));
  team.emit(x);
  team.emit_one(CALL(exclusive_scan, s.scan, reset(), lead, compose, count));
  team.emit(x);

  const Item* outside = team.index % 2 ? tile : nullptr;
  CALL(flag_heads, s.flags, in, flags, covers, count, outside);
  team.emit(flags);
  CALL(flag_tails, s.flags, in, flags, covers, count, outside);
  team.emit(flags);
  CALL(difference_left, s.difference, reset(), compose, count, outside);
  team.emit(x);
  CALL(difference_right, s.difference, reset(), compose, count, outside);
  team.emit(x);

  const Item one = tile[team.rank];
  team.emit_one(CALL(shuffle, s.shuffle, one, ranks[0] - 3));
  team.emit_one(CALL(shuffle_up, s.shuffle, one, team.index));
  team.emit_one(CALL(shuffle_down, s.shuffle, one, team.index));
#if WARP
  team.emit_one(warp::shuffle_xor<SIZE>(one, team.index));
  team.emit_one(warp::segmented_reduce<SIZE>(one, small[0] == 0, compose, count));
#endif

  level::histogram<SIZE>(s.bins, lesser(capacity, 5), small, count);
  EACH(k) flags[k] = team.start + k < 5 ? s.bins[team.start + k] : 0;
  team.emit(flags);

  const int decoded = level::set_runs(s.runs, in, small, count);
  team.emit_one(decoded);
#pragma unroll 1
  for (int first = 0; first < 3 * capacity; first += capacity) {
    EACH(k) x[k] = fill, flags[k] = -1;
    level::decode_runs(s.runs, x, flags, first);
    team.emit(x);
    team.emit(flags);
  }
}
)cuda";

using WordPlanes = Planes<std::uint32_t>;
using TileItem = WordPlanes::Item;
using MaybeItem = std::optional<TileItem>;

/// Each word is an affine map on 16 bits, whose factor is the low half.
TileItem compose_words(TileItem a, const TileItem& b) {
  for (std::size_t j = 0; j < a.size(); ++j)
    a[j] = ((a[j] >> 16) * b[j] + (b[j] >> 16)) << 16 | (a[j] * b[j] & 0xffff);
  return a;
}

/// One team's part of the first kernel.
struct TileCheck {
  WordPlanes& planes;
  const TeamShape& shape;
  int team;
  /// The tile as it lies in memory.
  std::vector<TileItem> tile;
  const int* ranks;
  const int* small = ranks + shape.capacity();
  int count = planes.valid(team, shape.capacity());
  int threads = planes.valid(team, shape.size);

  TileItem in(int p) const { return p < count ? tile[p] : planes.all(2); }

  void moves() const {
    const auto blocked = [&](int p) { return in(p); };
    const auto stripe = [&](int p) { return p % shape.items * shape.size + p / shape.items; };
    const auto striped = [&](int p) { return in(stripe(p)); };
    planes.check("load", blocked);
    planes.check("load_blocked", blocked);
    planes.check("load_striped", striped);
    for (const char* step : {"store_striped", "store_blocked", "store"})
      planes.check(step, [&](int p) { return p < count ? tile[p] : planes.all(0xa5a5a5a5); });
    planes.check("striped_to_blocked", blocked);
    planes.check("blocked_to_striped", striped);
    std::vector<int> origin(shape.capacity());
    for (int p = 0; p < shape.capacity(); ++p) origin[ranks[p]] = p;
    planes.check("scatter_to_blocked", [&](int p) { return in(p < count ? origin[p] : p); });
    planes.check("scatter_to_striped",
                 [&](int p) { return in(stripe(p) < count ? origin[stripe(p)] : p); });
  }

  void folds() const {
    std::vector<TileItem> through(count);
    std::partial_sum(tile.begin(), tile.begin() + count, through.begin(), compose_words);
    const auto total = [&](int) { return count > 0 ? MaybeItem(through.back()) : std::nullopt; };
    const auto led = [&](int items) {
      const TileItem lead = planes.all(0x50003);
      return items > 0 ? compose_words(lead, through[items - 1]) : lead;
    };
    std::uint32_t sum = 0;
    for (int t = 0; t < threads; ++t) sum += in(t * shape.items)[0];

    planes.check("reduce", total);
    planes.check("reduce_to_first", [&](int p) { return p == 0 ? total(p) : std::nullopt; });
    planes.check("sum", [&](int) { return count > 0 ? MaybeItem(planes.all(sum)) : std::nullopt; });
    planes.check("inclusive_scan's total", total);
    planes.check("inclusive_scan", [&](int p) { return p < count ? through[p] : in(p); });
    for (const int own : {1, 0}) {
      planes.check("a scan's next prefix", [&](int) { return led(count); });
      planes.check("a scan with a prefix", [&](int p) { return p < count ? led(p + own) : in(p); });
    }
  }

  void neighbours() const {
    const auto at = [&](int p) {
      return p >= 0 && p < count ? tile[p] : team % 2 != 0 ? MaybeItem(tile[0]) : std::nullopt;
    };
    const auto differ = [](const MaybeItem& a, const MaybeItem& b) {
      return !a || !b || ((*a)[0] & ~(*b)[0] & 6) != 0;
    };
    planes.check("flag_heads",
                 [&](int p) { return planes.all(p < count && differ(at(p - 1), at(p))); });
    planes.check("flag_tails",
                 [&](int p) { return planes.all(p < count && differ(at(p), at(p + 1))); });
    for (const int side : {-1, 1}) {
      planes.check(side < 0 ? "difference_left" : "difference_right", [&](int p) {
        const MaybeItem other = at(p + side);
        return p < count && other ? compose_words(tile[p], *other) : in(p);
      });
    }
  }

  void shuffles() const {
    const auto per_thread = [&](const char* step, const std::function<TileItem(int)>& expected) {
      planes.check(step, [&](int p) { return expected(p / shape.items); });
    };
    const auto first_item = [&](int t) { return std::ptrdiff_t{t} * shape.items; };
    const int size = shape.size;
    per_thread("shuffle",
               [&](int t) { return tile[(ranks[first_item(t)] - 3 + 3 * size) % size]; });
    per_thread("shuffle_up", [&](int t) { return tile[t >= team ? t - team : t]; });
    per_thread("shuffle_down", [&](int t) { return tile[t + team < size ? t + team : t]; });
    if (!shape.warp) return;
    per_thread("shuffle_xor", [&](int t) { return tile[(t ^ team) % size]; });
    per_thread("segmented_reduce", [&](int t) {
      if (t >= threads) return tile[t];
      while (t > 0 && small[first_item(t)] != 0) --t;
      TileItem total = tile[t];
      while (++t < threads && small[first_item(t)] != 0) total = compose_words(total, tile[t]);
      return total;
    });
  }

  void counts() const {
    planes.check("histogram", [&](int p) {
      return planes.all(p < 5 ? std::count(small, small + count, p) : 0);
    });
    std::vector<std::pair<int, int>> decoded;
    for (int run = 0; run < count; ++run) {
      for (int offset = 0; offset < small[run]; ++offset) decoded.emplace_back(run, offset);
    }
    const auto total = static_cast<int>(decoded.size());
    planes.check("set_runs", [&](int) { return planes.all(total); });
    for (int first = 0; first < 3 * shape.capacity(); first += shape.capacity()) {
      planes.check("decode_runs",
                   [&](int p) { return in(first + p < total ? decoded[first + p].first : count); });
      planes.check("decode_runs' offsets", [&](int p) {
        return planes.all(first + p < total ? decoded[first + p].second : -1);
      });
    }
  }
};

void check_tiles(Context& context, const TeamShape& shape) {
  for (const std::size_t offset : {0U, 1U}) {
    WordPlanes planes(context, shape, shape.words);
    const std::size_t capacity = shape.capacity();
    const auto words = generate<std::uint32_t>(shape.teams() * capacity * shape.words,
                                               [&](std::size_t) { return context.random() | 1; });
    // Per team, a permutation and then small numbers, many of them zero or negative.
    std::vector<int> numbers;
    for (int team = 0; team < shape.teams(); ++team) {
      auto ranks = generate<int>(capacity, [](std::size_t k) { return k; });
      std::ranges::shuffle(ranks, context.random);
      numbers.insert(numbers.end(), ranks.begin(), ranks.end());
      for (std::size_t k = 0; k < capacity; ++k)
        numbers.push_back(planes.below(2 + team % 8) == 0 ? 0 : planes.below(8) - 1);
    }
    expect(!planes.run(library_tiles, words, numbers, shape.warp ? 36 : 34, offset),
           "no operator sees padding");

    auto word = words.begin();
    for (int team = 0; team < shape.teams(); ++team) {
      TileCheck check{planes, shape, team, {}, &numbers[2 * capacity * team]};
      for (std::size_t p = 0; p < capacity; ++p, word += shape.words)
        check.tile.emplace_back(word, word + shape.words);
      planes.select(team);
      check.moves();
      check.folds();
      check.neighbours();
      check.shuffles();
      check.counts();
    }
  }
}

}  // namespace

void add_library(Cases& cases, const Target& target) {
  cases.push_back({"library: function objects", check_functors});
  std::vector<TeamShape> shapes{{false, 48, 2, false, 1, f32}};
  // The CPU runs kernels as the simulator does, so further shapes would show nothing new there.
  if (target.family() != Target::Family::cpu) {
    shapes.insert(shapes.end(), {{false, 1, 3, false, 1, i8},
                                 {false, 7, 1, false, 3, f16},
                                 {false, 96, 4, true, 2, i64},
                                 {false, 256, 3, true, 1, u32},
                                 {false, 1024, 1, false, 2, f64},
                                 {true, 8, 4, false, 2, i16},
                                 {true, target.warp_size(), 1, true, 3, bf16}});
  }
  for (const TeamShape& shape : shapes) {
    const std::string name = fmt::format("library: {} of {} x {}{}", shape.warp ? "warp" : "block",
                                         shape.size, shape.items, shape.whole ? ", whole" : "");
    cases.push_back({name + ": tiles", [=](Context& c) { check_tiles(c, shape); }});
    cases.push_back({fmt::format("{}: {} sorts", name, shape.key.name()),
                     [=](Context& c) { check_sorts(c, shape); }});
  }
}

}  // namespace primjit::conformance

#pragma GCC diagnostic pop
