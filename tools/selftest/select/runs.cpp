// The primitives over runs of equal keys, against serial loops.
#include <algorithm>
#include <complex>
#include <numeric>

#include "tools/selftest/folds.hpp"

namespace primjit::conformance {
namespace {

/// Keys whose low byte marks the run, and where the runs start and the last one ends.
struct KeyRuns {
  KeyRuns(Random& random, std::size_t count, std::size_t shortest, std::size_t longest) {
    for (std::uint32_t run = 0; keys.size() < count; ++run) {
      edges.push_back(keys.size());
      const std::size_t length = shortest + random() % (longest - shortest + 1);
      for (std::size_t k = 0; k < length && keys.size() < count; ++k) {
        keys.push_back(static_cast<std::uint32_t>(random() << 8) | run % 3);
      }
    }
    edges.push_back(count);
  }

  /// `result(begin, end)` for each run, and then the zeros that an output starts with.
  template <class T, class Result>
  std::vector<T> map(Result result) const {
    std::vector<T> results(keys.size());
    for (std::size_t r = 0; r + 1 < edges.size(); ++r)
      results[r] = static_cast<T>(result(edges[r], edges[r + 1]));
    return results;
  }

  void expect_keys(const Buffer& keys_out, const Buffer& selected) const {
    expect_items<std::int64_t>(selected, {std::ssize(edges) - 1}, "the number of runs");
    expect_items(keys_out,
                 map<std::uint32_t>([&](std::size_t begin, std::size_t) { return keys[begin]; }),
                 "the first keys");
  }

  std::vector<std::uint32_t> keys;
  std::vector<std::size_t> edges;
};

constexpr const char* same_low_byte = "(a & 255) == (b & 255)";

/// Short runs at every size around the tile's edges; then runs of one item, of exactly a tile, and
/// of several tiles.
void for_each_key_runs(Context& context, const AnyPlan& plan, std::size_t extra,
                       const std::function<void(const KeyRuns&)>& body) {
  const Binary binary = plan.binary();
  for (const std::size_t count : sizes_for(binary, extra)) body({context.random, count, 1, 6});
  const auto tile = static_cast<std::size_t>(binary.block_size()) *
                    static_cast<std::size_t>(binary.items_per_thread());
  body({context.random, 2 * tile + 1, 1, 1});
  body({context.random, 2 * tile + 1, tile, tile});
  body({context.random, std::max(4 * tile, extra), 1, 3 * tile});
  body({context.random, 3 * tile, 3 * tile, 3 * tile});
}

template <class T>
Buffer zeros_for(const Context& context, const KeyRuns& runs) {
  return context.device.upload(std::vector<T>(runs.keys.size()));
}

/// `result(first, last)` is what a run of items gives.
template <class T, class R, class Make, class Result>
void check_by_key(Context& context, R request, std::size_t extra, Make make, Result result) {
  const Device& device = context.device;
  request.key_type = u32;
  request.equal = same_low_byte;
  const auto plan = device.plan(request);
  for_each_key_runs(context, plan, extra, [&](const KeyRuns& runs) {
    const auto items = generate<T>(runs.keys.size(), [&](std::size_t) { return make(); });
    const Buffer keys_out = zeros_for<std::uint32_t>(context, runs);
    const Buffer out = zeros_for<T>(context, runs);
    const Buffer selected = device.upload(std::vector<std::int64_t>{-1});
    plan.run({.keys = device.upload(runs.keys),
              .in = device.upload(items),
              .keys_out = keys_out,
              .out = out,
              .selected = selected});
    runs.expect_keys(keys_out, selected);
    expect_items(out, runs.map<T>([&](std::size_t begin, std::size_t end) {
      return result(items.data() + begin, items.data() + end);
    }),
                 "the runs' results");
  });
}

void check_affine_runs(Context& context, int threads, int items, std::size_t extra = 0) {
  const auto word = [&] { return static_cast<std::uint32_t>(context.random()); };
  check_by_key<Affine>(
      context,
      ReduceByKey{.type = type_of<Affine>(),
                  .op = affine_op,
                  .block_size = threads,
                  .items_per_thread = items},
      extra, [&] { return Affine{word() | 1U, word()}; },
      [](const Affine* first, const Affine* last) {
        return std::accumulate(first + 1, last, *first, [](Affine a, Affine b) {
          return Affine{a.m * b.m, a.c * b.m + b.c};
        });
      });
}

/// Too large for two words of look-back. Small integers, so that no sum rounds.
void check_complex_runs(Context& context) {
  using Complex = std::complex<double>;
  const auto small = [&] { return static_cast<double>(context.random() % 9); };
  check_by_key<Complex>(
      context, ReduceByKey{.type = c128, .determinism = Determinism::none}, 0,
      [&] { return Complex(small(), small()); },
      [](const Complex* first, const Complex* last) { return std::reduce(first, last); });
}

/// Small integers, so that no sum rounds.
template <class T>
void check_run_sums(Context& context) {
  check_by_key<T>(
      context, ReduceByKey{.type = type_of<T>()}, 0,
      [&] { return static_cast<T>(context.random() % 9); },
      [](const T* first, const T* last) { return std::reduce(first, last); });
}

void check_unique_by_key(Context& context) {
  check_by_key<std::uint16_t>(context, UniqueByKey{.type = u16}, 0, std::ref(context.random),
                              [](const auto* first, const auto*) { return *first; });
}

void check_run_lengths(Context& context, int threads, int items, std::size_t extra = 0) {
  const Device& device = context.device;
  const auto plan = device.plan(RunLengthEncode{
      .type = u32, .block_size = threads, .items_per_thread = items, .equal = same_low_byte});
  for_each_key_runs(context, plan, extra, [&](const KeyRuns& runs) {
    const Buffer out = zeros_for<std::uint32_t>(context, runs);
    const Buffer lengths = zeros_for<std::int64_t>(context, runs);
    const Buffer selected = device.upload(std::vector<std::int64_t>{-1});
    plan.run(
        {.in = device.upload(runs.keys), .out = out, .lengths = lengths, .selected = selected});
    runs.expect_keys(out, selected);
    expect_items(lengths, runs.map<std::int64_t>([](std::size_t begin, std::size_t end) {
      return end - begin;
    }),
                 "the lengths");
  });
}

/// With and without `init`, and at times in place.
template <class T, class Make, class Op>
void check_scan_by_key(Context& context, ScanByKey request, std::size_t extra, Make make, Op op) {
  const Device& device = context.device;
  request.key_type = u32;
  request.equal = same_low_byte;
  const auto plan = device.plan(request);
  bool seeded = false;
  for_each_key_runs(context, plan, extra, [&](const KeyRuns& runs) {
    seeded = !seeded || request.exclusive;
    const auto items = generate<T>(runs.keys.size(), [&](std::size_t) { return make(); });
    const T init = make();
    std::vector<T> expected(items.size());
    for (std::size_t r = 0; r + 1 < runs.edges.size(); ++r) {
      const T* const first = items.data() + runs.edges[r];
      const T* const last = items.data() + runs.edges[r + 1];
      T* const to = expected.data() + runs.edges[r];
      if (request.exclusive) {
        std::exclusive_scan(first, last, to, init, op);
      } else if (seeded) {
        std::inclusive_scan(first, last, to, op, init);
      } else {
        std::inclusive_scan(first, last, to, op);
      }
    }
    const Buffer in = device.upload(items);
    const Buffer apart = zeros_for<T>(context, runs);
    const Buffer& out = context.random() % 2 == 0 ? in : apart;
    plan.run({.keys = device.upload(runs.keys),
              .in = in,
              .out = out,
              .init = seeded ? Argument(init) : Argument()});
    expect_items(out, expected, "the runs' scans");
  });
}

void check_affine_scans(Context& context, int threads, int items, std::size_t extra = 0) {
  const auto word = [&] { return static_cast<std::uint32_t>(context.random()); };
  check_scan_by_key<Affine>(
      context,
      {.type = type_of<Affine>(),
       .op = affine_op,
       .block_size = threads,
       .items_per_thread = items},
      extra, [&] { return Affine{word() | 1U, word()}; },
      [](Affine a, Affine b) { return Affine{a.m * b.m, a.c * b.m + b.c}; });
}

/// Small integers, so that no sum rounds.
void check_exclusive_sums(Context& context) {
  check_scan_by_key<float>(
      context, {.type = f32, .exclusive = true}, 0,
      [&] { return static_cast<float>(context.random() % 9); }, std::plus{});
}

/// `load`, a `store` that sees the inputs, a count on the device, and unaligned keys.
void check_fused_scan_by_key(Context& context) {
  constexpr std::size_t count = 20011;
  const Device& device = context.device;
  const Buffer keys = device.upload(
      generate<std::uint8_t>(2 * count + 1, [](std::size_t k) { return (k + 99) / 100; }));
  const Buffer out = device.upload(std::vector<std::int16_t>(2 * count));
  const auto plan = device.plan(
      ScanByKey{.type = i16, .load = "in + 1", .store = "out[i] += v - in", .key_type = u8});
  plan.run({.keys = keys.view().slice(1, 2 * count),
            .in = device.upload(std::vector<std::int16_t>(2 * count, 2)),
            .out = out,
            .count = device.upload(std::vector<std::int64_t>{count})});
  expect_items(out,
               generate<std::int16_t>(
                   2 * count, [](std::size_t i) { return i < count ? i % 100 * 3 + 1 : 0; }),
               "each result is stored once");
}

/// `load`, `store`, a param, a count on the device, unaligned keys, and no secondary output.
void check_fused_runs(Context& context) {
  constexpr std::size_t count = 20011;
  const Device& device = context.device;
  const Buffer keys = device.upload(
      generate<std::uint8_t>(2 * count + 1, [](std::size_t k) { return (k + 99) / 100; }));
  const Buffer out = device.upload(std::vector<std::int32_t>(2 * count));
  const auto plan = device.plan(ReduceByKey{.type = i32,
                                            .op = "max",
                                            .inputs = no_inputs,
                                            .params = {{"scale", i32}},
                                            .load = "i * scale",
                                            .store = "out[i] += v",
                                            .key_type = u8});
  plan.run({.keys = keys.view().slice(1, 2 * count),
            .out = out,
            .count = device.upload(std::vector<std::int64_t>{count}),
            .with = {{"scale", 3}}});
  auto expected = generate<std::int32_t>(
      count / 100 + 1, [&](std::size_t r) { return 3 * std::min(100 * r + 99, count - 1); });
  expected.resize(2 * count);
  expect_items(out, expected, "each result is stored once");
  expect_refusal(
      [&] {
        plan.run({.keys = keys, .keys_out = keys, .out = out, .count = 9, .with = {{"scale", 3}}});
      },
      "'keys' and 'keys_out' overlap");
}

}  // namespace

void add_runs(Cases& cases, const Target& target) {
  cases.insert(cases.end(),
               {{"runs: reduce affine", [](Context& context) { check_affine_runs(context, 0, 0); }},
                {"runs: reduce c128", check_complex_runs},
                {"runs: fused", check_fused_runs},
                {"runs: scan affine", [](Context& context) { check_affine_scans(context, 0, 0); }},
                {"runs: scan exclusive", check_exclusive_sums},
                {"runs: scan fused", check_fused_scan_by_key},
                {"runs: unique", check_unique_by_key},
                {"runs: lengths", [](Context& context) { check_run_lengths(context, 0, 0); }}});
  if (target.family() == Target::Family::cpu) {
    cases.push_back({"runs: sums in vectors", [](Context& context) {
                       check_run_sums<std::uint8_t>(context);
                       check_run_sums<double>(context);
                     }});
    return;
  }
  cases.push_back({"runs: scan many tiles",
                   [](Context& context) { check_affine_scans(context, 70, 1, 7001); }});
  cases.push_back({"runs: many tiles", [](Context& context) {
                     check_affine_runs(context, 70, 1, 7001);
                     check_run_lengths(context, 33, 3, 7001);
                   }});
}

}  // namespace primjit::conformance
