// Throughput on `cpu`, against the parallel standard algorithms on the same threads.
#include <oneapi/tbb/info.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "primjit/primjit.hpp"
#include "support/fail.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"
#include "tools/bench/bench.hpp"
#include "tools/bench/cpu_peers.hpp"

namespace primjit::bench {
namespace {

constexpr std::size_t count = std::size_t{1} << 26;

/// Random multiples of 2^-24 of the range, on which the peer's histogram is exact too.
template <class T>
void measure_counting(Report& report, const Device& device) {
  using Peer = StandardAlgorithms<T, false>;
  constexpr T upper = 1 << 24;
  const Type type = type_of<T>();
  std::vector<T> in(count);
  std::minstd_rand random(std::random_device{}());
  for (T& item : in) item = static_cast<T>(random() % (1 << 24));
  std::vector<std::int64_t> ours(1);
  std::vector<std::int64_t> theirs(1);
  const auto compare = [&](const std::string& name, const char* peer,
                           const std::function<void()>& our_work,
                           const std::function<void()>& their_work) {
    const std::vector<double> seconds =
        medians(5, {[&] { return seconds_of(our_work); }, [&] { return seconds_of(their_work); }});
    if (ours != theirs) detail::fail(ErrorCode::device_failed, "{} differs from its peer's", name);
    report.rows.push_back({fmt::format("cpu, {} {}, 2^26 items", type.name(), name), "M items/s",
                           count / seconds[0] / 1e6, peer, count / seconds[1] / 1e6});
  };

  const auto argmin = device.plan(Argmin{.type = type});
  const auto find = [&] { argmin.run({.in = in, .index = ours}); };
  compare("argmin", "std::min_element, par_unseq", find,
          [&] { theirs[0] = static_cast<std::int64_t>(Peer::argmin(in)); });
  compare("argmin", "the same, -fopenmp-simd", find,
          [&] { theirs[0] = static_cast<std::int64_t>(StandardAlgorithms<T, true>::argmin(in)); });

  const auto histogram = device.plan(Histogram{.type = type});
  const auto bin = [&](std::size_t bins, const char* data) {
    ours.resize(bins);
    theirs.resize(bins);
    compare(
        fmt::format("histogram, {} bins, {}", bins, data), "a loop on each thread",
        [&] { histogram.run({.in = in, .out = ours, .bins = bins, .lower = 0, .upper = upper}); },
        [&] { Peer::histogram(in, upper, theirs); });
  };
  for (const std::size_t bins : {1U << 8, 1U << 16, 1U << 20}) bin(bins, "uniform");
  // Not a power of two wide, which for floats the peer would round differently.
  if (std::is_integral_v<T>) bin(1000, "uniform");
  std::ranges::fill(in, T{12345});
  bin(256, "constant");
}

template <class T>
void measure_type(Report& report, const Device& device) {
  using Peer = StandardAlgorithms<T, false>;
  using SimdPeer = StandardAlgorithms<T, true>;
  // -1, 0 or 1: every order of summation is then exact, and results can be compared bit for bit.
  std::vector<T> in(count);
  std::minstd_rand random(std::random_device{}());
  for (T& item : in) item = static_cast<T>(static_cast<int>(random() % 3) - 1);
  std::vector<T> ours(count);
  std::vector<T> theirs(count);

  const Type type = type_of<T>();
  const auto compare =
      [&](const char* name, const auto& plan,
          const std::vector<std::pair<const char*, std::function<void()>>>& peers) {
        const auto rate = [](const std::function<void()>& work) {
          return [work] { return count / seconds_of(work) / 1e6; };
        };
        std::vector<std::function<double()>> samples{
            rate([&] { plan.run({.in = in, .out = ours}); })};
        for (const auto& peer : peers) samples.emplace_back(rate(peer.second));
        const std::vector<double> rates = medians(15, samples);
        if (ours != theirs)
          detail::fail(ErrorCode::device_failed, "{} {} differs from its peer's", type.name(),
                       name);
        for (std::size_t k = 0; k < peers.size(); ++k) {
          report.rows.push_back({fmt::format("cpu, {} {}, 2^26 items", type.name(), name),
                                 "M items/s", rates[0], peers[k].first, rates[k + 1]});
        }
      };
  compare("reduce", device.plan(Reduce{.type = type}),
          {{"std::reduce, par_unseq", [&] { theirs[0] = Peer::reduce(in); }},
           {"the same, -fopenmp-simd", [&] { theirs[0] = SimdPeer::reduce(in); }}});
  compare("scan", device.plan(Scan{.type = type}),
          {{"std::inclusive_scan, par_unseq", [&] { Peer::scan(in, theirs); }},
           {"the same, -fopenmp-simd", [&] { SimdPeer::scan(in, theirs); }},
           {"std::inclusive_scan, serial", [&] { Peer::serial_scan(in, theirs); }}});
  compare("transform", device.plan(Transform{.type = type, .load = "2 * in + 1"}),
          {{"std::transform, par_unseq", [&] { Peer::transform(in, theirs); }}});
}

/// In place, as the peers sort. The smaller size shows whether the time per item is flat.
void measure_sorts(Report& report, const Device& device) {
  const auto radix = device.plan(Sort{.type = u32});
  const auto merge = device.plan(Sort{.type = u32, .compare = "a < b"});
  for (const std::size_t size : {1'000'000U, 10'000'000U}) {
    std::vector<std::uint32_t> in(size);
    std::ranges::generate(in, std::mt19937(std::random_device{}()));
    std::array<std::vector<std::uint32_t>, 4> sorted;
    const auto rate = [&](std::size_t k,
                          const std::function<void(std::span<std::uint32_t>)>& sort) {
      return [&, k, sort] {
        sorted.at(k) = in;
        return static_cast<double>(size) / seconds_of([&] { sort(sorted.at(k)); }) / 1e6;
      };
    };
    const std::vector<double> rates =
        medians(5, {rate(0, [&](auto keys) { radix.run({.in = keys, .out = keys}); }),
                    rate(1, [&](auto keys) { merge.run({.in = keys, .out = keys}); }),
                    rate(2, [](auto keys) { parallel_sort(keys, true); }),
                    rate(3, [](auto keys) { parallel_sort(keys, false); })});
    if (sorted[0] != sorted[2] || sorted[1] != sorted[2]) {
      detail::fail(ErrorCode::device_failed, "a sort differs from its peer's");
    }
    for (const std::size_t k : {0U, 1U}) {
      const std::string measure = fmt::format("cpu, u32 sort{}, {} M items",
                                              k == 0 ? "" : " with compare", size / 1'000'000);
      report.rows.push_back({measure, "M items/s", rates[k], "std::stable_sort, par", rates[2]});
      report.rows.push_back({measure, "M items/s", rates[k], "std::sort, par", rates[3]});
    }
  }
}

/// Half of the items are kept, at random, and then one in 64, where a branch is well predicted.
void measure_selections(Report& report, const Device& device) {
  using Peer = StandardSelections;
  using Items = std::vector<std::uint32_t>;
  const auto select = device.plan(Select{.type = u32, .predicate = "v % 2 != 0"});
  const auto partition = device.plan(Partition{.type = u32, .predicate = "v % 2 != 0"});
  const auto unique = device.plan(Unique{.type = u32});
  const auto encode = device.plan(RunLengthEncode{.type = u32});
  const auto unique_by_key = device.plan(UniqueByKey{.type = u32});
  const auto reduce_by_key = device.plan(ReduceByKey{.type = u32});
  constexpr std::size_t size = count / 2;
  Items in(size);
  Items ours(size);
  Items theirs(size);
  Items others(size);
  std::vector<std::int64_t> lengths(size);
  std::vector<std::int64_t> kept(1);
  for (const unsigned one_in : {2U, 64U}) {
    // An item is odd where a run starts.
    std::mt19937 random(std::random_device{}());
    std::ranges::generate(in, [&] { return random() % one_in == 0 ? 1U : 0U; });
    Items keys(size);
    std::partial_sum(in.begin(), in.end(), keys.begin());
    for (std::size_t k = 0; k < size; ++k) in[k] += 2 * keys[k];

    const auto compare = [&](const char* name, const std::function<void()>& run, const char* peer,
                             const std::function<std::int64_t()>& run_peer) {
      std::int64_t expected = 0;
      const std::vector<double> rates =
          medians(5, {[&] { return size / seconds_of(run) / 1e6; },
                      [&] { return size / seconds_of([&] { expected = run_peer(); }) / 1e6; }});
      if (kept[0] != expected ||
          !std::equal(ours.begin(), ours.begin() + expected, theirs.begin())) {
        detail::fail(ErrorCode::device_failed, "{} differs from its peer's", name);
      }
      report.rows.push_back({fmt::format("cpu, u32 {}, 1 in {} of 2^25 items", name, one_in),
                             "M items/s", rates[0], peer, rates[1]});
    };
    const auto split = [&] { return Peer::partition_copy(in, theirs, others); };
    const auto first_keys = [&] { return Peer::unique_copy(keys, theirs); };
    compare(
        "select", [&] { select.run({.in = in, .out = ours, .selected = kept}); },
        "std::copy_if, par_unseq", [&] { return Peer::copy_if(in, theirs); });
    compare(
        "partition", [&] { partition.run({.in = in, .out = ours, .selected = kept}); },
        "std::partition_copy, par_unseq", split);
    compare(
        "partition with rejected",
        [&] { partition.run({.in = in, .out = ours, .selected = kept, .rejected = others}); },
        "std::partition_copy, par_unseq", split);
    compare(
        "unique", [&] { unique.run({.in = keys, .out = ours, .selected = kept}); },
        "std::unique_copy, par_unseq", first_keys);
    // The standard library has nothing like these three, so their peer does a part of the work.
    constexpr const char* keys_only = "std::unique_copy of the keys alone";
    compare(
        "run_length_encode",
        [&] { encode.run({.in = keys, .out = ours, .lengths = lengths, .selected = kept}); },
        keys_only, first_keys);
    const ByKeyArguments pairs{
        .keys = keys, .in = in, .keys_out = ours, .out = others, .selected = kept};
    compare("unique_by_key", [&] { unique_by_key.run(pairs); }, keys_only, first_keys);
    compare("reduce_by_key", [&] { reduce_by_key.run(pairs); }, keys_only, first_keys);
  }
}

std::string processor_name() {
  const std::string processors = detail::read_file("/proc/cpuinfo");
  for (const std::string_view line : detail::split(processors, '\n')) {
    if (line.starts_with("model name"))
      return std::string(detail::trim(line.substr(line.find(':') + 1)));
  }
  return "unnamed processor";
}

}  // namespace

void measure_cpu(Report& report) {
  const Device device = Runtime({.use_store = false}).device("cpu");
  if (device.target().name() == "x86-64-v2") {
    report.skipped.emplace_back("cpu: the peers are built for AVX2, which this processor lacks");
    return;
  }
  measure_counting<std::uint32_t>(report, device);
  measure_counting<float>(report, device);
  measure_type<std::uint32_t>(report, device);
  measure_type<float>(report, device);
  measure_sorts(report, device);
  measure_selections(report, device);
  report.context.push_back(fmt::format("cpu: {}, {}, {} threads; peers built by GCC {}",
                                       processor_name(), device.target().name(),
                                       tbb::info::default_concurrency(), __VERSION__));
}

}  // namespace primjit::bench
