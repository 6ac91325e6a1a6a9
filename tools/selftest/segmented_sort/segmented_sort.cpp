// Segmented sort and argsort.
#include "tools/selftest/segmented_sort/segment_sorter.hpp"

namespace primjit::conformance {
namespace sorts {
namespace {

void float_segments(Context& context) {
  SegmentSorter sorter(context, SegmentedSort{.type = f32, .value_type = u32});
  const std::size_t tile = sorter.tile();
  sorter.check(long_and_short(tile), {.in_place = true});
  sorter.check(ragged_layout("tiny", 2500, [&](std::size_t) { return context.random() % 14; }));
  sorter.check(ragged_layout("each size", 140, std::identity()), {.data = Data::skewed});
  sorter.check(axis_layout(2, 100, 37), {.in_place = true});
  sorter.check(axis_layout(1, tile + 3, 3), {.in_place = true});
  sorter.check(axis_layout(1, tile / 6, 35));
  sorter.check(axis_layout(2, tile + 1, 2), {.extras = false});
  sorter.check(axis_layout(3, 2 * tile + 5, 1), {.in_place = true});
  if (context.device.target().family() != Target::Family::cpu) return;
  // Rows side by side in vectors, and segments that take the rounds of a sample sort.
  sorter.check(axis_layout(301, 13, 1), {.in_place = true});
  sorter.check(axis_layout(1, 33'000, 2), {.in_place = true});
  sorter.check(long_and_short(33'000), {.data = Data::skewed});
}

void integer_segments(Context& context) {
  SegmentSorter sorter(context, SegmentedSort{.type = u16,
                                              .block_size = 48,
                                              .items_per_thread = 3,
                                              .descending = true,
                                              .value_type = Type("double2"),
                                              .overwrite_input = true,
                                              .offset_type = i32});
  for (const SegmentLayout& layout : segment_layouts(context, sorter.tile())) sorter.check(layout);
  const SegmentLayout mixed = long_and_short(sorter.tile());
  for (const Data data : other_data) sorter.check(mixed, {.data = data});
  for (const std::pair<int, int>& bits : {std::pair{9, 9}, {3, 14}})
    sorter.check(mixed, {.bits = bits});
  // The count ends in the middle of a long segment.
  SegmentLayout cut = mixed;
  cut.count = 7 * sorter.tile();
  sorter.check(cut, {.spare = mixed.count - cut.count});
  sorter.survive_offsets();
  // So many tiles that a block takes several with one ticket.
  sorter.check(axis_layout(230, 2 * sorter.tile() + 1, 1));
}

void fused_positions(Context& context) {
  SegmentSorter sorter(
      context,
      SegmentedArgsort{.type = f64,
                       .block_size = 64,
                       .items_per_thread = 2,
                       .params = {{"where", Type::pointer_to(i64)}},
                       .load = "where[i] == (pj_segment << 20 | pj_position) ? in : 0",
                       .store = "if (where[i] == (pj_segment << 20 | pj_position)) out[i] = v",
                       .descending = true,
                       .value_type = i32});
  for (const SegmentLayout& layout : segment_layouts(context, sorter.tile())) sorter.check(layout);
}

void compared_segments(Context& context) {
  SegmentSorter sorter(
      context,
      SegmentedSort{.type = type_of<Affine>(),
                    .block_size = 33,
                    .items_per_thread = 2,
                    .params = {{"mask", u32}},
                    .compare = "if (mask == 0) return (a.m * 40503U + b.c) >> 13 & 1;"
                               "const u32 x = a.m & mask, y = b.m & mask;"
                               "return pj_segment % 2 == 0 ? x < y : y < x;",
                    .value_type = Type::structure("Page", {{"words", u32, 1024}})},
      masked(0xf0));
  sorter.mask = 0xf0;
  sorter.alternates = true;
  // The CPU's tiles hold thousands of pages.
  const std::size_t tile = sorter.tile();
  const bool small = tile < 100;
  sorter.check(small ? long_and_short(tile) : axis_layout(1, tile + 1, 1));
  sorter.check(small ? axis_layout(2, 2 * tile + 1, 3) : axis_layout(1, 50, 3));
  expect_refusal([&] { sorter.check(axis_layout(1, 2, 1), {.in_place = true}); },
                 "cannot be sorted in place");
  if (small) sorter.survive_offsets();
  sorter.mask = 0;
  sorter.check(small ? long_and_short(tile) : axis_layout(1, tile + 99, 1), {.malformed = true});
}

}  // namespace
}  // namespace sorts

void add_segmented_sorts(Cases& cases) {
  cases.insert(
      cases.end(),
      {{"segmented_sort: f32 pairs", sorts::float_segments},
       {"segmented_sort: every layout of descending u16 pairs", sorts::integer_segments},
       {"segmented_sort: positions, with load and store", sorts::fused_positions},
       {"segmented_sort: structs by a comparator, with large values", sorts::compared_segments}});
}

}  // namespace primjit::conformance
