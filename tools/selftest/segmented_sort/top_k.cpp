// Top-k, plain and segmented.
#include "tools/selftest/segmented_sort/segment_sorter.hpp"

namespace primjit::conformance {
namespace sorts {
namespace {

/// The edges of k and of a tile, on the host and the device.
void check_k_and_count(SegmentSorter& sorter) {
  const std::size_t tile = sorter.tile();
  const std::size_t count = 4 * tile + 3;
  for (const std::size_t k : {std::size_t{0}, std::size_t{1}, tile, tile + 1, count, count + 5}) {
    sorter.check(count, {.k = k});
  }
  for (const std::size_t items : {std::size_t{0}, std::size_t{1}, tile, tile + 1})
    sorter.check(items, {.k = 7});
  for (const Data data : other_data)
    sorter.check(count, {.k = data == Data::constant ? tile : 50, .data = data});
  sorter.check(count, {.k = 2 * tile + 9, .data = Data::skewed});
  sorter.check(count, {.k = tile + 9, .extras = false});
  sorter.check(0, {.k = 7, .spare = 5});
  sorter.check(3, {.k = 7, .spare = 2 * tile});
  sorter.check(tile + 5, {.k = 2 * tile, .spare = 2 * tile});
}

void greatest_floats(Context& context) {
  const TopK request{.type = f32, .descending = true, .value_type = u32};
  SegmentSorter sorter(context, request);
  check_k_and_count(sorter);
  // Several spans. The last has fewer than k items, or only one is left by a count on the device.
  for (const Data data : {Data::random, Data::reversed, Data::constant, Data::finite})
    sorter.check_path("top-k: join", std::size_t{32768 + 30}, {.k = 100, .data = data});
  sorter.check(5000, {.k = 256, .data = Data::finite, .spare = 30'000});
  sorter.check_path("top-k: part skipped", std::size_t{40'000}, {.k = 600, .data = Data::sorted});
  // With a small k, the CPU's tiles are far longer than those of the binary.
  if (context.device.target().family() == Target::Family::cpu) sorter.check(1'100'000, {.k = 99});

  const auto plan = context.device.plan(request);
  const Buffer keys = context.device.allocate(f32, 8);
  const Buffer values = context.device.allocate(u32, 8);
  const Buffer out = context.device.allocate(f32, 2);
  const auto refuses = [&](const TopKArguments& arguments, std::string_view text) {
    expect_refusal([&] { plan.run(arguments); }, text);
  };
  refuses({.in = keys, .out = out, .values = values}, "'k' (i64) is missing");
  refuses({.in = keys, .out = out, .values = values, .k = -1}, "'k' must be from 0");
  refuses({.in = keys, .out = out, .values = values, .k = 3}, "it has 2 items and needs 3");
  refuses({.in = keys, .out = keys, .values = values, .k = 3}, "'in' and 'out' overlap");
  expect(plan.scratch_bytes({.count = 1 << 30, .k = 100}) < std::size_t{1} << 24,
         "a small k needs little scratch");
}

/// `store` undoes what `load` does.
void least_integers(Context& context) {
  SegmentSorter sorter(context,
                       TopK{.type = u64,
                            .block_size = 33,
                            .items_per_thread = 3,
                            .load = "~in",
                            .store = "out[i] = ~v",
                            .descending = true},
                       [](const char* key) {
                         return ~static_cast<std::uint64_t>(detail::read_number(u64, key).real);
                       });
  check_k_and_count(sorter);
  // Hundreds of tiles, and so few values that ties outlast every digit.
  const std::size_t count = std::min<std::size_t>(200 * sorter.tile(), 60'000);
  for (const std::pair<int, int>& bits : {std::pair{9, 9}, {3, 6}, {20, 33}, {0, 63}}) {
    sorter.check(count, {.k = sorter.tile() + 50, .bits = bits});
  }
  sorter.check(count, {.k = count / 3, .data = Data::skewed});
  sorter.check_path("top-k: join", count, {.k = 40, .bits = std::pair{3, 6}});
  sorter.check_path("top-k: spare tiles", std::size_t{110'000}, {.k = 2 * sorter.tile()});
}

void compared_keys(Context& context) {
  SegmentSorter sorter(
      context,
      TopK{.type = type_of<Affine>(),
           .block_size = 48,
           .items_per_thread = 2,
           .params = {{"mask", u32}},
           .compare = "mask != 0 ? (a.m & mask) < (b.m & mask) : (a.m ^ b.c) >> 13 & 1",
           .descending = true,
           .value_type = Type::structure("Record", {{"words", u32, 25}})},
      masked(0xff0));
  sorter.mask = 0xff0;
  check_k_and_count(sorter);
  sorter.mask = 0;
  for (const std::size_t k : {std::size_t{9}, 2 * sorter.tile() + 1}) {
    sorter.check(7 * sorter.tile() + 3, {.k = k, .malformed = true});
  }
}

void check_segment_tops(Context& context, SegmentSorter& sorter) {
  const std::size_t tile = sorter.tile();
  for (const SegmentLayout& layout : segment_layouts(context, tile)) sorter.check(layout, {.k = 4});
  const SegmentLayout mixed = long_and_short(tile);
  for (const std::size_t k : {std::size_t{0}, tile, 2 * tile + 5}) sorter.check(mixed, {.k = k});
  for (const Data data : other_data) sorter.check(mixed, {.k = tile / 2 + 1, .data = data});
  sorter.check(axis_layout(2, 3 * tile, 2), {.k = tile + 1});
  for (const Data data : other_data) sorter.check(mixed, {.k = 9, .data = data});
  sorter.survive_offsets(3);
  sorter.survive_offsets(2 * tile);
}

void rows_of_halves(Context& context) {
  SegmentSorter sorter(
      context, SegmentedTopK{.type = f16,
                             .block_size = 40,
                             .items_per_thread = 4,
                             .params = {{"where", Type::pointer_to(i64)}},
                             .load = "where[i] == (pj_segment << 20 | pj_position) ? in : f16(0)",
                             .descending = true,
                             .value_type = u16,
                             .offset_type = i32});
  check_segment_tops(context, sorter);
}

/// A stream compares floats with the bound as they are, and not by their codes.
void least_doubles(Context& context) {
  SegmentSorter sorter(context, SegmentedTopK{.type = f64, .block_size = 64});
  for (const Data data : {Data::random, Data::finite, Data::tiny})
    sorter.check_path("top-k: full buffer", axis_layout(2, 1501, 1), {.k = 60, .data = data});
  // The bound is a zero, an infinity or a NaN.
  for (int round = 0; round < 20; ++round)
    sorter.check(axis_layout(1, 900, 1), {.k = 20, .data = round < 9 ? Data::tiny : Data::skewed});
  // With offsets, short segments are streamed too if they have enough items on average.
  sorter.check_path("top-k: full buffer", ragged_layout("each size", 200, std::identity()),
                    {.k = 3, .data = Data::finite});
  sorter.check(long_and_short(sorter.tile()), {.k = 2, .data = Data::finite});
  // A select's tiles start before rows that are not aligned.
  sorter.check(axis_layout(5, 2 * sorter.tile() - 1, 1), {.k = 100, .data = Data::finite});
  sorter.check(axis_layout(9, 1023, 1), {.k = 100});
}

/// The width of a GPU's teams follows from the rows' number and size, and from k.
void equal_rows(Context& context) {
  SegmentSorter sorter(context, SegmentedTopK{.type = bf16, .descending = true});
  for (const std::size_t size : {1U, 32U, 40U, 131U, 512U}) {
    for (const std::size_t k : {1U, 16U})
      sorter.check_path("top-k: extraction", axis_layout(4000 / size + 2, size, 1), {.k = k});
  }
  sorter.check_path("top-k: extraction", axis_layout(2, 70, 19), {.k = 5, .data = Data::skewed});
  sorter.check(axis_layout(9, 100, 1), {.k = 17});
  for (const Data data : other_data)
    sorter.check_path("top-k: full buffer", axis_layout(3, 1001, 1), {.k = 9, .data = data});
  for (const Data data : {Data::finite, Data::tiny})
    sorter.check_path("top-k: full buffer", axis_layout(2, 2003, 1), {.k = 60, .data = data});
  sorter.check_path("top-k: full buffer", axis_layout(1, 700, 11), {.k = 3, .extras = false});
  sorter.check_path("top-k: join", axis_layout(2, 17'001, 1), {.k = 512});
}

/// So many that teams are narrower than a warp. The largest k takes a radix select, unless the rows
/// are too many for tiles this small.
void many_long_rows(Context& context) {
  SegmentSorter sorter(context, SegmentedTopK{.type = i32, .block_size = 2, .items_per_thread = 3});
  sorter.check_path("top-k: join", axis_layout(2, 5000, 2), {.k = 3});
  sorter.check_path("top-k: full buffer", axis_layout(1300, 100, 1), {.k = 3});
  for (const std::size_t rows : {300U, 4100U}) sorter.check(axis_layout(rows, 8, 1), {.k = 7});
}

void compared_tops(Context& context) {
  SegmentSorter sorter(context,
                       SegmentedTopK{.type = u32,
                                     .block_size = 32,
                                     .items_per_thread = 3,
                                     .params = {{"mask", u32}},
                                     .compare = masked_compare},
                       masked(0xff0));
  sorter.mask = 0xff0;
  check_segment_tops(context, sorter);
}

}  // namespace
}  // namespace sorts

void add_top_k(Cases& cases) {
  cases.insert(cases.end(), {{"top_k: the greatest f32 pairs", sorts::greatest_floats},
                             {"top_k: u64 keys and bit ranges", sorts::least_integers},
                             {"top_k: structs by a comparator", sorts::compared_keys},
                             {"segmented_top_k: f16 pairs", sorts::rows_of_halves},
                             {"segmented_top_k: the least f64", sorts::least_doubles},
                             {"segmented_top_k: equal rows of bf16", sorts::equal_rows},
                             {"segmented_top_k: many long rows", sorts::many_long_rows},
                             {"segmented_top_k: by a comparator", sorts::compared_tops}});
}

}  // namespace primjit::conformance
