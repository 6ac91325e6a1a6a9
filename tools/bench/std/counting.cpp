#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for.h>

#include "tools/bench/std/contest.hpp"
#include "tools/bench/std/vectorised.hpp"

namespace primjit::bench {
namespace {

constexpr int sample_bits = 24;

/// Even bins up to a power of two, so that nothing is divided. Each thread has 32-bit counters of
/// its own, which are added up at the end.
template <class T>
void count_on_each_thread(std::span<const T> in, std::span<std::int64_t> out) {
  tbb::enumerable_thread_specific<std::vector<std::uint32_t>> own(out.size());
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, in.size()), [&](const auto& range) {
    constexpr T upper = 1 << sample_bits;
    std::uint32_t* const counts = own.local().data();
    const std::size_t bins = out.size();
    [[maybe_unused]] const float scale = static_cast<float>(bins) / static_cast<float>(upper);
    for (const T x : in.subspan(range.begin(), range.size())) {
      if constexpr (std::is_integral_v<T>) {
        if (x < upper) ++counts[x * bins >> sample_bits];
      } else {
        if (x >= 0 && x < upper) ++counts[static_cast<int>(x * scale)];
      }
    }
  });
  std::ranges::fill(out, 0);
  for (const std::vector<std::uint32_t>& counts : own)
    std::ranges::transform(out, counts, out.begin(), std::plus<>());
}

template <class T>
void counting_of(const Arena& arena) {
  // Whole numbers, on which the peer's histogram is exact too.
  auto in =
      random_items<T>(arena.items, [](std::uint32_t bits) { return bits % (1 << sample_bits); });
  std::vector<std::int64_t> ours(1);
  std::vector<std::int64_t> theirs(1);
  const auto agree = [&] { return ours == theirs; };
  const Type type = type_of<T>();

  const auto argmin = arena.device.plan(Argmin{.type = type});
  arena.hold(
      {fmt::format("{} argmin", type.name()),
       [&] { argmin.run({.in = in, .index = ours}); },
       {{"std::min_element",
         [&] { theirs[0] = std::min_element(par_unseq, in.begin(), in.end()) - in.begin(); }},
        {vectorised, [&] { theirs[0] = Vectorised<T>::argmin(in); }}},
       agree});

  const auto argmax = arena.device.plan(Argmax{.type = type});
  arena.hold(
      {fmt::format("{} argmax", type.name()),
       [&] { argmax.run({.in = in, .index = ours}); },
       {{"std::max_element",
         [&] { theirs[0] = std::max_element(par_unseq, in.begin(), in.end()) - in.begin(); }}},
       agree});

  const auto histogram = arena.device.plan(Histogram{.type = type});
  const auto bin = [&](std::size_t bins, const char* data) {
    ours.resize(bins);
    theirs.resize(bins);
    arena.hold({fmt::format("{} histogram, {} bins, {}", type.name(), bins, data),
                [&] {
                  histogram.run(
                      {.in = in, .out = ours, .bins = bins, .lower = 0, .upper = 1 << sample_bits});
                },
                {{"a loop on each thread", [&] { count_on_each_thread<T>(in, theirs); }}},
                agree});
  };
  for (const std::size_t bins : {1U << 8, 1U << 16, 1U << 20}) bin(bins, "uniform");
  // Not a power of two wide, which for floats the peer would round differently.
  if (std::is_integral_v<T>) bin(1000, "uniform");
  std::ranges::fill(in, T{12345});
  bin(256, "constant");
}

}  // namespace

void counting_contests(const Arena& arena) {
  counting_of<std::uint32_t>(arena);
  counting_of<float>(arena);
}

}  // namespace primjit::bench
