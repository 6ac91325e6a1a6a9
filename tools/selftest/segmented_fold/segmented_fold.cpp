// Segmented reduce, scan, argmin and argmax, against the standard library on each segment.
#include <cmath>
#include <iterator>
#include <numeric>

#include "runtime/types/types.hpp"
#include "tools/selftest/numbers.hpp"
#include "tools/selftest/segment_layouts.hpp"

namespace primjit::conformance {
namespace {

/// Items on which `op` is exactly associative.
template <class T>
struct Algebra {
  std::function<T(Random&)> make;
  std::function<T(T, T)> op;
  /// Of a built-in.
  std::optional<T> identity{};
};

Algebra<Affine> affine_maps() {
  return {[](Random& random) {
            return Affine{static_cast<std::uint32_t>(random()) | 1U,
                          static_cast<std::uint32_t>(random())};
          },
          [](Affine a, Affine b) { return Affine{a.m * b.m, a.c * b.m + b.c}; }};
}

template <class T>
Algebra<T> small_sums() {
  return {[](Random& random) { return static_cast<T>(random() % 9); }, std::plus<T>{}, T{}};
}

template <class T>
Guarded guarded_items(Context& context, const std::vector<T>& items) {
  Guarded memory(context.device, type_of<T>(), items.size(), context.random() % 2);
  memory.write({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)});
  return memory;
}

template <class T>
void expect_guarded(const Guarded& memory, const std::vector<T>& expected, std::string_view what) {
  const std::string bytes = memory.read();
  expect_same({bytes.data(), expected.size(), type_of<T>()}, expected, what);
}

std::size_t tile_of(const AnyPlan& plan) {
  return static_cast<std::size_t>(plan.binary().block_size()) *
         static_cast<std::size_t>(plan.binary().items_per_thread());
}

std::string_view form_of(const SegmentLayout& layout) {
  if (layout.size == 0) return layout.ends ? "ends" : "offsets";
  return layout.stride > 1 ? "columns" : "rows";
}

SegmentLayout axis_layout(std::size_t outer, std::size_t size, std::size_t stride = 1) {
  return {.name = fmt::format("[{}, {}, {}]", outer, size, stride),
          .count = outer * size * stride,
          .size = size,
          .stride = stride};
}

/// Rows for teams of every size, aligned and not, and columns likewise. On a GPU, the longest
/// take several blocks, and in a scan several tiles in each.
std::vector<SegmentLayout> axis_layouts(std::size_t tile) {
  std::vector<SegmentLayout> layouts{
      axis_layout(3, 4 * tile),        axis_layout(3, 2 * tile + 1),
      axis_layout(2, 21 * tile + 7),   axis_layout(1, tile / 2, 16),
      axis_layout(2, tile / 3 + 1, 7), axis_layout(1, 3 * tile + 1, 2),
      axis_layout(3, 9, 272),          axis_layout(2, 70, 131)};
  if (tile <= 512) layouts.push_back(axis_layout(2, 130 * tile + 3));
  for (const std::size_t size : {2UL, 7UL, 16UL, 32UL, 33UL, 100UL, 256UL, 515UL, 1100UL})
    layouts.push_back(axis_layout(3000 / size + 3, size));
  return layouts;
}

/// The CPU transposes rows of up to 32 items, 64 rows at a time.
std::vector<SegmentLayout> short_row_layouts(std::size_t tile) {
  std::vector<SegmentLayout> layouts{axis_layout(tile / 2 + 1, 3), axis_layout(tile / 10, 32)};
  for (std::size_t size = 1; size <= 33; ++size) {
    for (const std::size_t rows : {std::size_t{1}, 63 + size % 3, 129 + size})
      layouts.push_back(axis_layout(rows, size));
  }
  return layouts;
}

/// Those that the request allows. One that promises rows or columns is given more of them.
template <class R>
std::vector<SegmentLayout> layouts_for(Context& context, const R& request, const AnyPlan& plan) {
  const std::size_t tile = tile_of(plan);
  std::vector<SegmentLayout> layouts = segment_layouts(context, tile);
  if (!std::is_same_v<R, SegmentedScan>) {
    layouts.push_back(sliding_windows(300, 21, 2));
    layouts.push_back(sliding_windows(4, 2 * tile + 1, 7));
  }
  // Long enough to be folded without tiles, with empty and short ones among them.
  layouts.push_back(ragged_layout("long and short", 24, [&](std::size_t s) {
    return context.random() % (s % 3 == 0 ? 3 : 1500);
  }));
  if (context.device.target().family() == Target::Family::cpu)
    std::ranges::copy(short_row_layouts(tile), std::back_inserter(layouts));
  if (request.segment_form.empty()) return layouts;
  std::ranges::copy(axis_layouts(tile), std::back_inserter(layouts));
  std::erase_if(layouts, [&](const SegmentLayout& layout) {
    return form_of(layout) != request.segment_form;
  });
  if (request.segment_form == "columns") layouts.push_back(axis_layout(3, 50));
  return layouts;
}

template <class T, class R>
void check_segments(Context& context, const R& request, const Algebra<T>& algebra,
                    const std::vector<SegmentLayout>& more = {}) {
  constexpr bool scans = std::is_same_v<R, SegmentedScan>;
  const AnyPlan plan = context.device.plan(request);
  auto layouts = layouts_for(context, request, plan);
  layouts.insert(layouts.end(), more.begin(), more.end());
  for (const SegmentLayout& layout : layouts) {
    const auto make = [&](std::size_t /*k*/) { return algebra.make(context.random); };
    const auto items = generate<T>(layout.count, make);
    bool needs_init = layout.size == 0;
    if constexpr (scans) needs_init = request.exclusive;
    std::optional<T> init;
    if ((needs_init && !algebra.identity) || context.random() % 2 == 0) init = make(0);

    const bool in_place = scans && context.random() % 2 == 0;
    auto expected = in_place ? items : generate<T>(scans ? layout.count : layout.segments(), make);
    const Guarded in = guarded_items(context, items);
    const Guarded apart = guarded_items(context, expected);
    const Guarded& out = in_place ? in : apart;
    for (std::size_t s = 0; s < layout.segments(); ++s) {
      std::vector<std::size_t> indices = layout.indices(s);
      if constexpr (scans) {
        if (request.reverse) std::ranges::reverse(indices);
      }
      // Entry `k` of `folds` has the first `k` items, or one more if nothing leads them.
      std::vector<T> folds;
      if (init || algebra.identity) folds.push_back(init ? *init : *algebra.identity);
      std::size_t skipped = folds.size();
      for (const std::size_t i : indices) folds.push_back(items[i]);
      std::partial_sum(folds.begin(), folds.end(), folds.begin(), algebra.op);
      if constexpr (scans) {
        if (request.exclusive) skipped = 0;
        for (std::size_t k = 0; k < indices.size(); ++k) expected[indices[k]] = folds[k + skipped];
      } else {
        expected[s] = folds.back();
      }
    }
    layout.run(
        context.device, plan,
        {{"in", in.view()}, {"out", out.view()}, {"init", init ? Argument(*init) : Argument()}},
        request.offset_type == i32 ? i32 : i64);
    expect_guarded(out, expected, layout.name);
  }
}

/// Offsets that mean nothing must leave the margins of every array alone, and the run must end.
void check_malformed(Context& context, const AnyPlan& plan, Type type, bool per_item) {
  const std::size_t count = 3 * tile_of(plan) + 1;
  const auto last = static_cast<std::int64_t>(count);
  const std::array<std::function<std::int64_t(std::size_t)>, 4> entries{
      [&](std::size_t s) { return s % 2 == 0 ? 0 : last; },
      [&](std::size_t s) { return last - static_cast<std::int64_t>(s); },
      [&](std::size_t) { return static_cast<std::int64_t>(context.random() % (2 * count)) - 99; },
      [&](std::size_t) { return static_cast<std::int64_t>(context.random()); }};
  for (const auto& entry : entries) {
    for (const bool with_ends : {false, true}) {
      SegmentLayout layout{"malformed", count, generate<std::int64_t>(with_ends ? 5 : 900, entry)};
      if (with_ends) layout.ends = generate<std::int64_t>(5, [&](auto s) { return entry(s + 1); });
      // Five entries with `ends` may happen to be sound.
      if (with_ends) layout.ends->back() = last + 1;
      layout.malformed = true;
      // Where segments overlap, several blocks of a scan store to one place, in no order. With
      // these items they all store the same, so a model of weak memory sees no race.
      const Guarded in = guarded(context.device, type, Numbers(count, 0), 0);
      const Guarded out(context.device, type, per_item ? count : layout.segments(), 0);
      layout.run(context.device, plan, {{"in", in.view()}, {"out", out.view()}});
      out.read();
    }
  }
}

template <class R>
void check_segment_extrema(Context& context, const R& request) {
  constexpr bool greatest = std::is_same_v<R, SegmentedArgmax>;
  const Type type = request.type;
  const AnyPlan plan = context.device.plan(request);
  const long double worst = greatest ? detail::lowest_of(type) : detail::highest_of(type);
  for (const SegmentLayout& layout : layouts_for(context, request, plan)) {
    // Few values make ties, and rare ones a winner that can be anywhere.
    const Numbers items = generate<long double>(layout.count, [&](std::size_t) -> long double {
      const auto draw = context.random() % 4000;
      if (draw == 0 && !detail::is_integer(type)) return context.random() % 2 == 0 ? NAN : -NAN;
      if (draw < 4) return greatest ? 100 + draw : -100.0L - draw;
      return std::array{0.0L, -0.0L, greatest ? -1.0L : 1.0L, worst}.at(draw % 4);
    });
    std::vector<std::int64_t> positions;
    Numbers winners;
    for (std::size_t s = 0; s < layout.segments(); ++s) {
      Numbers own;
      for (const std::size_t i : layout.indices(s)) own.push_back(items[i]);
      auto found = std::ranges::find_if(own, [](long double x) { return std::isnan(x); });
      if (found == own.end())
        found = greatest ? std::ranges::max_element(own) : std::ranges::min_element(own);
      positions.push_back(own.empty() ? -1 : found - own.begin());
      winners.push_back(own.empty() ? worst : *found);
    }
    const Guarded in = guarded(context.device, type, items, context.random() % 2);
    const Guarded out(context.device, type, layout.segments(), 0);
    const Guarded index(context.device, i64, layout.segments(), 0);
    const bool wants_items = context.random() % 4 != 0;
    layout.run(context.device, plan,
               {{"in", in.view()},
                {"out", wants_items ? Argument(out.view()) : Argument()},
                {"index", index.view()}});
    expect_guarded(index, positions, layout.name);
    if (wants_items) expect(out.read() == pack(type, winners), layout.name + ": the items' bits");
  }
  if (request.segment_form.empty()) check_malformed(context, plan, type, false);
}

/// Each result is stored once, and `load` and `store` see where they are.
void check_segment_expressions(Context& context) {
  const Device& device = context.device;
  const char* const place = "pj_segment * scale + pj_position * 7 + i";
  const AnyPlan reduce = device.plan(SegmentedReduce{.type = u64,
                                                     .block_size = 64,
                                                     .inputs = no_inputs,
                                                     .params = {{"scale", i64}},
                                                     .load = place,
                                                     .store = "out[i] += v + pj_segment"});
  const AnyPlan scan = device.plan(SegmentedScan{.type = u64,
                                                 .block_size = 64,
                                                 .params = {{"scale", i64}},
                                                 .load = "PLACE",
                                                 .store = "out[i] += v + 3 * (PLACE) + in",
                                                 .defines = {{"PLACE", place}},
                                                 .reverse = true});
  for (SegmentLayout& layout : segment_layouts(context, tile_of(scan))) {
    // The count of a run by offsets is on the device, and cuts the last segments short.
    const std::size_t room = layout.count;
    if (layout.size == 0) layout.count -= layout.count / 5;
    const Buffer on_device = device.upload(std::vector<std::uint64_t>{layout.count});
    const Argument count = layout.size == 0 ? Argument(on_device) : Argument(layout.count);
    std::vector<std::uint64_t> totals(layout.segments());
    std::vector<std::uint64_t> scans(room);
    const Buffer totals_out = device.upload(totals);
    const Buffer scans_out = device.upload(scans);
    for (std::size_t s = 0; s < totals.size(); ++s) {
      const std::vector<std::size_t> indices = layout.indices(s);
      for (std::size_t p = indices.size(); p-- > 0;) {
        const std::uint64_t item = s * 1000 + p * 7 + indices[p];
        scans[indices[p]] = (totals[s] += item) + 3 * item + 5;
      }
      totals[s] += s;
    }
    layout.count = room;
    const Buffer in = device.upload(std::vector<std::uint64_t>(room, 5));
    layout.run(device, scan, {{"in", in}, {"out", scans_out}, {"count", count}, {"scale", 1000}});
    // With no input, nothing bounds a count on the device, so the scratch is that of any count.
    if (layout.size == 0) layout.count = std::size_t{1} << 46;
    layout.run(device, reduce, {{"out", totals_out}, {"count", count}, {"scale", 1000}});
    expect_items(scans_out, scans, layout.name + ": the scans");
    expect_items(totals_out, totals, layout.name + ": the totals");
  }
}

/// Sums that round have the same bits under other schedules and at another alignment.
template <class R>
void check_segment_bits(Context& context, const R& request) {
  const AnyPlan plan = context.device.plan(request);
  const std::size_t tile = tile_of(plan);
  for (const SegmentLayout& layout :
       {ragged_layout("rounding", 30, [&](std::size_t s) { return s == 9 ? 4 * tile : 11 * s; }),
        axis_layout(2, 3 * tile + 1), axis_layout(9, 301), axis_layout(1, 1500, 8)}) {
    const Numbers items = generate<long double>(layout.count, [&](std::size_t) {
      return 1 / (1 + static_cast<float>(context.random() % 999));
    });
    std::array<std::string, 2> results;
    for (const std::size_t offset : {0UL, 1UL}) {
      const Guarded in = guarded(context.device, f32, items, offset);
      const Guarded out = guarded(context.device, f32, items, offset);
      layout.run(context.device, plan, {{"in", in.view()}, {"out", out.view()}});
      results.at(offset) = out.read();
    }
    expect(results[0] == results[1], layout.name + ": the same bits");
  }
  check_malformed(context, plan, f32, std::is_same_v<R, SegmentedScan>);
}

void check_segment_promises(Context& context) {
  const Device& device = context.device;
  const Buffer in = device.upload(std::vector<std::uint32_t>(6));
  const Buffer out = device.upload(std::vector<std::uint32_t>(6));
  const std::array layouts{axis_layout(2, 3), axis_layout(1, 3, 2),
                           SegmentLayout{"offsets", 6, {0, 6}}, sliding_windows(2, 4, 2)};
  for (const SegmentLayout& promised : layouts) {
    const SegmentedReduce request{.type = u32,
                                  .block_size = 128,
                                  .items_per_thread = 8,
                                  .segment_form = std::string(form_of(promised))};
    check_segments(context, request, small_sums<std::uint32_t>());
    const AnyPlan plan = device.plan(request);
    for (const SegmentLayout& given : layouts) {
      if (&given == &promised || (request.segment_form == "columns" && given.size > 0)) continue;
      expect_refusal([&] { given.run(device, plan, {{"in", in}, {"out", out}}); },
                     fmt::format("promises '{}', but this run gives", request.segment_form));
    }
  }
}

void check_segment_refusals(Context& context) {
  const Device& device = context.device;
  const auto plan = device.plan(SegmentedReduce{.type = type_of<Affine>(), .op = affine_op});
  const Buffer in = device.upload(std::vector<Affine>(6));
  const Buffer out = device.upload(std::vector<Affine>(2));
  const Buffer three = device.upload(std::vector<std::int64_t>{0, 2, 6});
  const Buffer narrow = device.upload(std::vector<std::int32_t>{0, 2, 6});
  const View one = three.view().slice(2, 1);
  const auto refuses = [&](std::vector<NamedArgument> arguments, std::string_view text) {
    arguments.insert(arguments.end(), {{"in", in}, {"out", out}});
    expect_refusal([&] { plan.run_named(arguments); }, text);
  };
  refuses({}, "needs 'offsets' or 'segment_size'");
  refuses({{"offsets", three}, {"segment_size", 3}}, "not both");
  refuses({{"offsets", three}, {"segment_stride", 3}}, "'segment_stride' goes with");
  refuses({{"ends", three}, {"segment_size", 3}}, "'ends' goes with");
  refuses({{"offsets", three}, {"ends", one}}, "'offsets' has 3 entries and 'ends' has 1");
  refuses({{"offsets", three.view().slice(0, 0)}}, "'offsets' is empty");
  refuses({{"offsets", 2}}, "must be a view");
  refuses({{"offsets", narrow}}, "'offsets' has items of type i32");
  refuses({{"offsets", three}}, "may be empty, needs 'init'");
  refuses({{"offsets", three}, {"init", out.view().slice(0, 1)}}, "'init' and 'out' overlap");
  refuses({{"segment_size", 0}}, "'segment_size' must be at least 1");
  refuses({{"segment_size", 3}, {"segment_stride", 0}}, "'segment_stride' must be at least 1");
  refuses({{"segment_size", 4}}, "6 is not a multiple of the 'segment_size' of 4");
  refuses({{"segment_size", 2}, {"segment_stride", 2}}, "times the 'segment_stride' of 2");
  refuses({{"segment_size", 2}}, "it has 2 items and needs 3");
  refuses({{"segment_size", 3}, {"count", one}}, "must be on the host");
}

}  // namespace

void add_segmented(Cases& cases, const Target& target) {
  const auto add = [&](std::string_view name, std::function<void(Context&)> body) {
    cases.push_back({fmt::format("segmented folds: {}", name), std::move(body)});
  };
  add("reduce f32", [](Context& context) {
    const SegmentedReduce request{.type = f32};
    check_segments(context, request, small_sums<float>());
    check_segment_bits(context, request);
  });
  add("reduce affine", [](Context& context) {
    check_segments(context, SegmentedReduce{.type = type_of<Affine>(), .op = affine_op},
                   affine_maps());
    check_segment_refusals(context);
  });
  add("scan f32", [](Context& context) {
    check_segments(context, SegmentedScan{.type = f32}, small_sums<float>());
    check_segment_bits(context, SegmentedScan{.type = f32});
  });
  add("scan u8, exclusive", [](Context& context) {
    check_segments(
        context, SegmentedScan{.type = u8, .block_size = 33, .exclusive = true, .offset_type = i32},
        small_sums<std::uint8_t>());
  });
  add("scan affine, reverse", [](Context& context) {
    check_segments(
        context,
        SegmentedScan{
            .type = type_of<Affine>(), .op = affine_op, .block_size = 70, .reverse = true},
        affine_maps());
  });
  add("argmin f32", [](Context& context) {
    check_segment_extrema(context, SegmentedArgmin{.type = f32, .block_size = 96});
  });
  add("argmax i64", [](Context& context) {
    check_segment_extrema(context, SegmentedArgmax{.type = i64, .block_size = 5});
  });
  add("expressions", check_segment_expressions);
  add("promised forms", check_segment_promises);
  if (target.family() == Target::Family::cpu) {
    // The division stops the run if an operand is no item.
    add("no operand from beyond the rows", [](Context& context) {
      const Algebra<std::uint16_t> latest{
          [](Random& random) { return static_cast<std::uint16_t>(random() | 1U); },
          [](std::uint16_t, std::uint16_t b) { return b; }};
      const char* const op = "a / a * (b / b) * b";
      check_segments(context, SegmentedReduce{.type = u16, .op = op, .segment_form = "rows"},
                     latest);
      check_segments(context, SegmentedScan{.type = u16, .op = op, .segment_form = "rows"}, latest);
    });
    return;
  }
  for (const std::string form : {"rows", "columns"}) {
    add(form + ", in order", [form](Context& context) {
      const Type affine = type_of<Affine>();
      check_segments(context,
                     SegmentedReduce{.type = affine,
                                     .op = affine_op,
                                     .block_size = 128,
                                     .items_per_thread = 4,
                                     .segment_form = form},
                     affine_maps());
      check_segments(context,
                     SegmentedScan{.type = affine,
                                   .op = affine_op,
                                   .block_size = 128,
                                   .items_per_thread = 4,
                                   .reverse = true,
                                   .segment_form = form},
                     affine_maps());
    });
    add(form + ", of bytes", [form](Context& context) {
      check_segments(
          context,
          SegmentedScan{.type = u8, .block_size = 16, .exclusive = true, .segment_form = form},
          small_sums<std::uint8_t>());
      check_segment_extrema(
          context,
          SegmentedArgmax{
              .type = f16, .block_size = 64, .items_per_thread = 16, .segment_form = form});
    });
  }
  // With such tiles a share has many, and a segment many shares.
  add("tiny tiles", [](Context& context) {
    const std::vector<SegmentLayout> large{
        ragged_layout("long", 400, [](std::size_t s) { return s % 100 == 1 ? 9000 : s % 7; }),
        scattered_layout(context.random,
                         ragged_layout("many", 9000, [](std::size_t s) { return s % 4; })),
        {.name = "long columns", .count = 30000, .size = 5000, .stride = 3},
        {.name = "many rows", .count = 30000, .size = 15}};
    const SegmentedReduce reduce{.type = u32, .block_size = 3, .items_per_thread = 2};
    check_segments(context, reduce, small_sums<std::uint32_t>(), large);
    const SegmentedScan scan{.type = type_of<Affine>(),
                             .op = affine_op,
                             .block_size = 2,
                             .items_per_thread = 1,
                             .exclusive = true};
    check_segments(context, scan, affine_maps(), large);
  });
}

}  // namespace primjit::conformance
