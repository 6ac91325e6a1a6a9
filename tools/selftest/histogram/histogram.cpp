// histogram, against a search among edges that are worked out exactly.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/types/types.hpp"
#include "tools/selftest/numbers.hpp"

namespace primjit::conformance {
namespace {

/// Runs one request on any samples and bins.
class HistogramTrial {
 public:
  HistogramTrial(Context& context, const Histogram& request, Type counts)
      : device_(context.device),
        random_(context.random),
        type_(request.type),
        counts_(counts),
        channels_(static_cast<std::size_t>(request.channels)),
        plan_(device_.plan(request)) {}

  void sizes_and_skew() {
    const Binary binary = plan_.binary();
    const std::size_t tile = static_cast<std::size_t>(binary.block_size()) *
                             static_cast<std::size_t>(binary.items_per_thread());
    const Numbers edges = even_edges(7, 1, 99);
    for (const std::size_t size : {std::size_t{0}, std::size_t{1}, tile - 1, tile, 3 * tile + 1})
      even(edges, generate<long double>(size, [&](auto) { return small(110); }));

    // Either side of what a GPU's and a processor's block can hold.
    for (const std::size_t all : {256U, 8192U, 8200U, 65536U, 1U << 17U}) {
      const std::size_t bins = all / channels_;
      const Numbers fine = even_edges(bins, 0, static_cast<long double>(bins));
      Numbers samples = generate<long double>(
          20000, [&](std::size_t k) { return small(k % 2 == 0 ? 3 : bins + 9); });
      even(fine, samples);
      std::ranges::sort(samples);
      if (all > 8192)
        given_edges(generate<long double>(bins + 1, [&](auto k) { return fit(k); }), samples);
      if (all == 256 || all > 65536) even(fine, Numbers(5000, 1));
    }
    // Enough samples that a processor's blocks count in bytes. Those of the first and the last bins
    // wrap, and so does that of the dropped samples.
    if (device_.target().family() == Target::Family::cpu && type_.size() >= 4) {
      const std::size_t bins = 66000 / channels_;
      even(even_edges(bins, 0, static_cast<long double>(bins)),
           generate<long double>(200000, [&](std::size_t k) {
             return k % 5 == 0 ? small(2) : k % 5 == 1 ? small(3) + fit(bins - 2) : small(bins);
           }));
    }
  }

  /// Samples on every edge and on both sides of it.
  void ranges() {
    const long double lowest = detail::lowest_of(type_);
    const long double highest = detail::highest_of(type_);
    if (detail::is_integer(type_)) {
      for (const std::size_t bins : {1U, 3U, 256U, 1000U}) {
        around(even_edges(bins, lowest, highest + 1));
        around(even_edges(bins, lowest, highest));
        around(even_edges(bins, highest - 1, highest + 1));
        if (type_.size() < 8) around(even_edges(bins, -0x1p33L - 5, 0x1p34L));
        const Numbers ends = any_numbers(type_, 2, random_);
        around(even_edges(bins, std::ranges::min(ends), std::ranges::max(ends) + 1));
      }
      return;
    }
    const int reach = type_ == f64 ? 1021 : type_ == f16 ? 13 : 125;
    for (const long double unit : {1.0L, std::ldexp(1.0L, reach), std::ldexp(1.0L, -reach - 4)}) {
      around(even_edges(2, -unit, unit));
      around(even_edges(48, 0, 3 * unit));
      around(even_edges(49, -7 * unit, 5.25L * unit));
      around(even_edges(5120, 2 * unit, 7 * unit));
    }
    if (type_ == f64) around(even_edges(11, 0x1p52L + 1, 0x1p52L + 12));
  }

  void edges() {
    for (const std::size_t bins : {1U, 2U, 37U}) {
      Numbers edges;
      for (std::size_t c = 0; c < channels_; ++c) {
        Numbers own = any_numbers(type_, bins + 1, random_);
        std::ranges::replace_if(own, [](long double x) { return std::isnan(x); }, INFINITY);
        if (bins > 2) own[1] = own[2];
        std::ranges::sort(own);
        edges.insert(edges.end(), own.begin(), own.end());
      }
      const Numbers samples = neighbours_of(edges);
      given_edges(edges, samples, bins);
      edges.resize(bins + 1);
      given_edges(edges, samples);

      // Malformed edges: no sample is counted twice, or outside the bins.
      Numbers jumbled = any_numbers(type_, bins + 1, random_);
      jumbled[0] = 1;
      jumbled[1] = 0;
      const Guarded noise = guarded(device_, type_, jumbled);
      Numbers counts;
      expect_refusal_on_host(
          device_, [&] { counts = run(bins, samples, {.edges = noise.view()}); },
          "'edges' must ascend");
      expect(std::reduce(counts.begin(), counts.end()) <= samples.size(), "no count from nowhere");
    }
  }

 private:
  long double fit(long double number) const {
    if (detail::is_integer(type_))
      return std::clamp(number, detail::lowest_of(type_), detail::highest_of(type_));
    return unpack(type_, pack(type_, {type_ == f16 ? std::min(number, 65504.0L) : number}))[0];
  }
  long double small(std::size_t limit) { return fit(random_() % limit); }

  /// For integers, each is the least one in its bin. For floats, the callers keep them exact.
  Numbers even_edges(std::size_t bins, long double lower, long double upper) const {
    __extension__ using Wide = unsigned __int128;
    return generate<long double>(bins + 1, [&](std::size_t k) {
      if (!detail::is_integer(type_)) return lower + (upper - lower) * k / bins;
      const Wide distance = (static_cast<Wide>(upper - lower) * k + bins - 1) / bins;
      return lower + static_cast<long double>(distance);
    });
  }

  Numbers neighbours_of(const Numbers& edges) {
    Numbers samples = any_numbers(type_, 1000, random_);
    samples.insert(samples.end(), {detail::lowest_of(type_), detail::highest_of(type_)});
    if (!detail::is_integer(type_)) samples.insert(samples.end(), {NAN, -0.0L});
    const std::size_t size = type_.size();
    for (const long double edge : edges) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, pack(type_, {fit(edge)}).data(), size);
      for (std::uint64_t near : {bits - 1, bits, bits + 1}) {
        if (type_ == boolean) near %= 2;
        // Between others, so that few batches have more than one that is near an edge.
        samples.push_back(detail::read_number(type_, &near).real);
        if (edges.size() < 100) samples.insert(samples.end(), 130, detail::highest_of(type_));
      }
    }
    return samples;
  }

  void around(const Numbers& edges) { even(edges, neighbours_of(edges)); }

  void even(const Numbers& edges, const Numbers& samples) {
    const auto bound = [&](long double x) {
      if (!detail::is_integer(type_) || x == 0x1p64L) return Argument(static_cast<double>(x));
      return x < 0 ? Argument(static_cast<std::int64_t>(x))
                   : Argument(static_cast<std::uint64_t>(x));
    };
    const std::size_t bins = edges.size() - 1;
    compare(edges, bins, samples,
            {.bins = bins, .lower = bound(edges.front()), .upper = bound(edges.back())});
  }

  void given_edges(const Numbers& edges, const Numbers& samples, std::size_t bins = 0) {
    const Guarded memory = guarded(device_, type_, edges);
    compare(edges, bins != 0 ? bins : edges.size() - 1, samples,
            {.bins = bins != 0 ? Argument(bins) : Argument(), .edges = memory.view()});
  }

  void compare(const Numbers& edges, std::size_t bins, const Numbers& samples,
               const HistogramArguments& arguments) {
    Numbers expected(bins * channels_);
    for (std::size_t i = 0; i < samples.size() / channels_ * channels_; ++i) {
      const std::size_t channel = i % channels_;
      const auto own =
          std::span(edges).subspan(edges.size() > bins + 1 ? channel * (bins + 1) : 0, bins + 1);
      const auto above =
          static_cast<std::size_t>(std::ranges::upper_bound(own, samples[i]) - own.begin());
      if (above >= 1 && above <= bins) ++expected[channel * bins + above - 1];
    }
    const Numbers counts = run(bins, samples, arguments);
    const auto [ours, theirs] = std::ranges::mismatch(counts, expected);
    if (ours == counts.end()) return;
    throw Mismatch(fmt::format("of {} samples in {} bins from {} to {}, bin {} has {} and not {}",
                               samples.size(), bins, edges.front(), edges.back(),
                               ours - counts.begin(), *ours, *theirs));
  }

  Numbers run(std::size_t bins, const Numbers& samples, HistogramArguments arguments) {
    const Guarded in = guarded(device_, type_, samples, random_() % 2);
    const Guarded out(device_, counts_, bins * channels_, 1);
    arguments.in = in.view();
    arguments.out = out.view();
    arguments.count = samples.size() / channels_ * channels_;
    plan_.run(arguments);
    return unpack(counts_, out.read());
  }

  const Device& device_;
  Random& random_;
  Type type_;
  Type counts_;
  std::size_t channels_;
  Plan<Histogram> plan_;
};

void histogram_expressions(Context& context) {
  const Device& device = context.device;
  const auto plan = device.plan(Histogram{.type = i32,
                                          .block_size = 33,
                                          .inputs = {{"pair", type_of<Affine>()}},
                                          .outputs = {{"shares", f64}},
                                          .params = {{"shift", i32}},
                                          .load = "i32(pair.m - pair.c) + shift",
                                          .store = "shares[i] += f64(v) / n;",
                                          .channels = 2});
  const auto pairs = generate<Affine>(40000, [&](std::size_t /*k*/) {
    return Affine{static_cast<std::uint32_t>(context.random() % 50), 20};
  });
  const Buffer in = device.upload(pairs);
  const Guarded scratch(device, u8, plan.scratch_bytes({.count = pairs.size(), .segments = 20}), 3);
  for (const std::int64_t count : {2, 1001, 50000}) {
    const std::size_t used = std::min(pairs.size(), static_cast<std::size_t>(count));
    std::vector<double> expected(20);
    for (std::size_t i = 0; i < used; ++i) {
      if (const std::uint32_t x = pairs[i].m - 5; x < 30) ++expected[i % 2 * 10 + x / 3];
    }
    for (double& share : expected) share = 1 + share / static_cast<double>(used);
    const Buffer on_device = device.upload(std::vector{count});
    const Buffer shares = device.upload(std::vector(20, 1.0));
    plan.run({.bins = 10,
              .lower = -10,
              .upper = 20,
              .count = on_device,
              .with = {{"pair", in}, {"shares", shares}, {"shift", 5}},
              .scratch = {scratch.view().data(), scratch.view().count()}});
    expect_items(shares, expected, "the shares");
    scratch.read();
  }
}

/// The count leaves some of a processor's blocks without samples, and their scratch as it was.
void histogram_of_many_bins(Context& context) {
  constexpr std::size_t bins = 70'000;
  const Device& device = context.device;
  const auto plan = device.plan(Histogram{.type = i64, .block_size = 64});
  const auto samples =
      generate<std::int64_t>(3 * bins, [&](std::size_t) { return context.random() % bins; });
  const Buffer in = device.upload(samples);
  for (const std::size_t count : {0UL, 100UL, samples.size()}) {
    std::vector<std::int64_t> expected(bins);
    for (std::size_t i = 0; i < count; ++i) ++expected[static_cast<std::size_t>(samples[i])];
    const Guarded scratch(device, u8, plan.scratch_bytes({samples.size(), bins}), 1);
    const Buffer out = device.allocate(i64, bins);
    plan.run({.in = in,
              .out = out,
              .bins = bins,
              .lower = 0,
              .upper = bins,
              .count = device.upload(std::vector<std::uint64_t>{count}),
              .scratch = {scratch.view().data(), scratch.view().count()}});
    expect_items(out, expected, "the counts");
    scratch.read();
  }
}

void histogram_refusals(Context& context) {
  const Device& device = context.device;
  const Buffer in = device.upload(std::vector{1.0F, 2.0F, 3.0F});
  const Buffer out = device.allocate(i64, 4);
  const auto refused = [&](HistogramArguments arguments, std::string_view text) {
    arguments.in = in;
    arguments.out = out;
    expect_refusal([&] { device.plan(Histogram{.type = f32}).run(arguments); }, text);
  };
  refused({}, "no bins");
  refused({.bins = 0, .lower = 0, .upper = 1}, "no bins");
  refused({.edges = in.view().slice(0, 1)}, "no bins");
  refused({.bins = -1, .lower = 0, .upper = 1}, "'bins' must be");
  refused({.bins = 2, .lower = 1, .upper = 1}, "'lower' must be less than 'upper'");
  refused({.bins = 2, .lower = 1, .upper = 1 + 1e-12}, "'lower' must be less than 'upper'");
  refused({.bins = 2, .lower = NAN, .upper = 1}, "'lower' must be finite");
  refused({.bins = 2, .lower = 0}, "'upper' is missing");
  refused({.bins = 2, .lower = 0, .upper = in.view().slice(0, 1)}, "on the host");
  refused({.lower = 0, .edges = in}, "not both");
  refused({.bins = 3, .edges = in}, "'edges' has 3 items");
  refused({.bins = 5, .lower = 0, .upper = 1}, "'out' is too short");
  refused({.bins = 1L << 40, .lower = 0, .upper = 1}, "the limit is");
}

}  // namespace

void add_histogram(Cases& cases) {
  const auto add = [&](Histogram request, Type counts = i64) {
    if (counts != i64) request.outputs = {{"out", counts}};
    cases.push_back({fmt::format("histogram: {} in {} channels, block size {}", request.type.name(),
                                 request.channels, request.block_size),
                     [=](Context& context) {
                       HistogramTrial trial(context, request, counts);
                       trial.sizes_and_skew();
                       trial.ranges();
                       trial.edges();
                     }});
  };
  add({.type = f32});
  add({.type = f64, .block_size = 31});
  add({.type = u8, .block_size = 100, .channels = 4}, u32);
  add({.type = i32, .block_size = 48, .items_per_thread = 7, .channels = 3});
  add({.type = i64, .block_size = 64});
  add({.type = u64, .block_size = 1});
  cases.push_back({"histogram: expressions and a count on the device", [](Context& context) {
                     histogram_expressions(context);
                     if (context.device.target().family() == Target::Family::cpu)
                       histogram_of_many_bins(context);
                   }});
  cases.push_back({"histogram: refusals", histogram_refusals});
}

}  // namespace primjit::conformance
