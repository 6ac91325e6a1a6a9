// What the cases of the warp and block library share. One kernel text serves both levels.
//
// A team is a block or a logical warp, and has its own tile and count. Each step of a kernel writes
// a plane of one tile per team, and the host checks the planes in the same order.
#pragma once

#include <algorithm>
#include <optional>

#include "tools/selftest/harness.hpp"

// Positions are `int`, as in the kernels.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"

namespace primjit::conformance {

/// Expects the macros WARP, SIZE, ITEMS, TEAMS (per block) and WHOLE.
inline constexpr const char* library_prelude = R"cuda(
using namespace primjit;
#if WARP
namespace level = warp;
#define CALL(name, scratch, ...) warp::name<SIZE>(__VA_ARGS__)
#else
namespace level = block;
#define CALL(name, scratch, ...) block::name(scratch, __VA_ARGS__)
#endif
#define EACH(k) for (int k = 0; k < ITEMS; ++k)
constexpr int capacity = SIZE * ITEMS;

template <class T>
struct Team {
  T* planes;
#if WARP
  const int local = warp::index<SIZE>(), rank = warp::rank<SIZE>();
  __device__ void sync() { warp::sync<SIZE>(); }
#else
  const int local = 0, rank = block::rank();
  __device__ void sync() { block::sync(); }
#endif
  const int index = blockIdx.x * TEAMS + local, start = rank * ITEMS;

  __device__ auto count(const int* counts) {
#if WHOLE
    return whole;
#else
    return counts[index];
#endif
  }
  __device__ T* next_plane() {
    sync();
    planes += gridDim.x * TEAMS * capacity;
    return planes + (index - static_cast<int>(gridDim.x) * TEAMS) * capacity;
  }
  template <class U>
  __device__ void emit(const U (&items)[ITEMS]) {
    T* plane = next_plane();
    EACH(k) plane[start + k] = T(items[k]);
  }
  template <class U>
  __device__ void emit_one(const U& value) {
    T* plane = next_plane();
    EACH(k) plane[start + k] = T(value);
  }
};
)cuda";

struct TeamShape {
  bool warp;
  int size;
  int items;
  /// Whether the kernel passes `whole`, and not a count.
  bool whole;
  /// The size of an item, but for the sorts.
  int words;
  /// For the sorts.
  Type key;

  int capacity() const { return size * items; }
  int teams_per_block() const { return warp ? std::max(64 / size, 2) : 1; }
  int teams() const { return std::max(8, teams_per_block()); }
};

/// Launches one of the kernels, and then hands out what it wrote, step by step.
template <class Word>
class Planes {
 public:
  using Item = std::vector<Word>;

  Planes(Context& context, const TeamShape& shape, int words)
      : context_(context), shape_(shape), words_(words) {
    const int full = shape.capacity();
    counts_ = {full, full - 1, 1, 0, full + 5, -3};
    while (std::ssize(counts_) < shape.teams()) counts_.push_back(below(full + 1));
  }

  int below(int limit) { return static_cast<int>(context_.random() % static_cast<Word>(limit)); }
  /// How many of `capacity` are valid in a team.
  int valid(int team, int capacity) const {
    return shape_.whole ? capacity : std::clamp(counts_[team], 0, capacity);
  }

  /// The items start `offset` words past an aligned address. Returns whether padding was seen.
  bool run(const char* kernel, const std::vector<Word>& items, const std::vector<int>& numbers,
           int planes, std::size_t offset) {
    const Device& device = context_.device;
    const Type word = type_of<Word>();
    const std::string source = fmt::format(
        "#include <primjit/{}.cuh>\n#define WARP {:d}\n#define SIZE {}\n#define ITEMS {}\n"
        "#define TEAMS {}\n#define WHOLE {:d}\n#define WORDS {}\n#define KEY {}\n{}{}",
        shape_.warp ? "warp" : "block", shape_.warp, shape_.size, shape_.items,
        shape_.teams_per_block(), shape_.whole, words_, shape_.key.name(), library_prelude, kernel);
    Guarded in(device, word, items.size(), offset);
    in.write({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Word)});
    const Guarded out(device, word, items.size() * planes, offset);
    const Buffer given = device.upload(numbers);
    const Buffer counts = device.upload(counts_);
    const Buffer seen = device.upload(std::vector<std::uint32_t>{0});

    // The block has as many dimensions as its size allows.
    const int threads = shape_.size * shape_.teams_per_block();
    const int y = threads % 2 == 0 ? 2 : 1;
    const int z = threads % 3 == 0 ? 3 : 1;
    device
        .plan(Kernel{.source = source,
                     .name = "test",
                     .params = {{"words", Type::pointer_to(word)},
                                {"numbers", Type::pointer_to(i32)},
                                {"counts", Type::pointer_to(i32)},
                                {"out", Type::pointer_to(word)},
                                {"padding_seen", Type::pointer_to(u32)}}})
        .run({.grid = shape_.teams() / shape_.teams_per_block(),
              .block = {threads / y / z, y, z},
              .with = {{"words", in.view()},
                       {"numbers", given},
                       {"counts", counts},
                       {"out", out.view()},
                       {"padding_seen", seen}}});
    written_ = out.read();
    return seen.read<std::uint32_t>()[0] != 0;
  }

  Item all(std::int64_t value) const { return Item(words_, static_cast<Word>(value)); }

  /// Makes the first plane of `team` the next.
  void select(int team) {
    team_ = team;
    plane_ = 0;
  }

  std::vector<Item> next() {
    std::vector<Item> items(shape_.capacity(), all(0));
    const std::size_t bytes = words_ * sizeof(Word);
    std::size_t at = (plane_++ * shape_.teams() + team_) * items.size() * bytes;
    for (Item& item : items) at += written_.copy(reinterpret_cast<char*>(item.data()), bytes, at);
    return items;
  }

  /// Checks the next plane at each position for which `expected` has an item.
  void check(const char* step, const std::function<std::optional<Item>(int)>& expected) {
    const std::vector<Item> items = next();
    for (int p = 0; p < shape_.capacity(); ++p) {
      const std::optional<Item> item = expected(p);
      if (!item || *item == items[p]) continue;
      expect_same(
          items[p], *item,
          fmt::format("{}, team {} with count {}, position {}", step, team_, counts_[team_], p));
    }
  }

 private:
  Context& context_;
  TeamShape shape_;
  int words_;
  std::vector<int> counts_;
  std::string written_;
  std::size_t team_ = 0;
  std::size_t plane_ = 0;
};

void check_functors(Context& context);
void check_sorts(Context& context, const TeamShape& shape);

}  // namespace primjit::conformance

#pragma GCC diagnostic pop
