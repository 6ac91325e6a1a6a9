// One executor against its driver's double.
#include <dlfcn.h>

#include <algorithm>
#include <thread>

#include <primjit/grid/launch.cuh>
#include "runtime/engine/engine.hpp"
#include "support/fail.hpp"
#include "tests/drivers/vendor.hpp"

namespace primjit::testing {

doubles::Model* model() {
  const auto find = reinterpret_cast<decltype(&primjit_double_model)>(
      dlsym(RTLD_DEFAULT, "primjit_double_model"));
  return find != nullptr ? find() : nullptr;
}

bool executes() { return model() == nullptr || model()->emulation; }

int large_count() { return model() == nullptr ? 3000000 : 150000; }

Device gpu(int index) { return Runtime().device(fmt::format("{}:{}", vendor, index)); }

namespace {

/// Starts a test with an empty log, and ends it by checking that no rule was broken.
struct Watched {
  doubles::Model& log = *model();

  Watched() { log.launches.clear(); }
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;
  ~Watched() {
    for (const std::string& violation : std::exchange(log.violations, {})) FAIL_CHECK(violation);
  }

  /// The calls that `work` makes to enqueue, wait, allocate or load.
  std::string work_of(const std::function<void()>& work) const {
    log.calls.clear();
    work();
    std::string summary;
    for (const std::string& call : log.calls) {
      for (const auto& [part, word] : {std::pair{"FromPool", "borrow "},
                                       {"FreeAsync", "return "},
                                       {"Memset", "zero "},
                                       {"Launch", "launch "},
                                       {"Synchronize", "wait "},
                                       {"Load", "load "},
                                       {"MemAlloc_", "allocate "},
                                       {"Memcpy", "copy "}}) {
        if (has(call, part)) summary += word;
      }
    }
    return summary;
  }
};

template <class T>
T parameter_at(const doubles::Launch& launch, std::size_t offset) {
  T value{};
  std::memcpy(static_cast<void*>(&value), &launch.parameters.at(0).at(offset), sizeof value);
  return value;
}

}  // namespace

TEST_SUITE_BEGIN("double");

TEST_CASE_FIXTURE(Watched, "the device and its target come from the driver") {
  const Runtime runtime;
  CHECK(runtime.devices().size() == 5);
  for (const int index : {0, 1}) {
    const UsingDevice current(index);
    CHECK(runtime.device().name() == fmt::format("{}:{}", vendor, index));
    CHECK(runtime.device().plan(Reduce{.type = f32}).binary().target().name() ==
          double_targets.at(static_cast<std::size_t>(index)));
  }
  CHECK_ERROR(unknown_device, "the driver reports 2 GPUs", gpu(2));
}

TEST_CASE_FIXTURE(Watched, "the kernel gets the parameters that its binary declares") {
  const Device device = gpu();
  const Scan request{.type = f64,
                     .block_size = 96,
                     .items_per_thread = 2,
                     .params = {{"k", i16}},
                     .load = "in * k"};
  const auto plan = device.plan(request);
  const Buffer data = device.allocate(f64, 1000);
  const Buffer scratch = device.allocate(u8, plan.scratch_bytes({.count = 1000}) + 1);
  const View odd = scratch.view().slice(1, scratch.view().count() - 1);
  plan.run({.in = data,
            .out = data,
            .init = 2.5,
            .with = {{"k", -7}},
            .scratch = {odd.data(), odd.count()}});

  REQUIRE(log.launches.size() == 1);
  const doubles::Launch& launch = log.launches[0];
  const detail::ParameterLayout layout =
      detail::Engine({}).program(Request(request).json(), device.target())->layout;
  CHECK(launch.kernel == "pj_scan");
  CHECK(launch.shape.grid[0] == 6);
  CHECK(launch.shape.block[0] == 96);
  CHECK(launch.parameters.at(0).size() == layout.size);
  CHECK(parameter_at<void*>(launch, layout.inputs) == data.view().data());
  CHECK(parameter_at<std::int16_t>(launch, layout.params[0] + 8) == -7);
  CHECK(parameter_at<double>(launch, layout.init + 8) == 2.5);
  const auto head = parameter_at<abi::Launch>(launch, 0);
  CHECK(head.count == 1000);
  // A counter, and two words for each of six tiles.
  std::vector<std::uint8_t> words(13 * sizeof *head.scratch);
  scratch.read(words, reinterpret_cast<std::uintptr_t>(head.scratch) -
                          reinterpret_cast<std::uintptr_t>(scratch.view().data()));
  CHECK(std::ranges::all_of(words, [](std::uint8_t byte) { return byte == 0; }));
}

TEST_CASE_FIXTURE(Watched, "each kernel of a binary is launched with its own block size") {
  const Device device = gpu();
  const auto plan = device.plan(Sort{.type = u16, .block_size = 96, .items_per_thread = 2});
  const Buffer data = device.allocate(u16, 1000);
  plan.run({.in = data, .out = data});
  std::string seen;
  for (const doubles::Launch& launch : log.launches) {
    seen += fmt::format("{} {}x{}, ", launch.kernel, launch.shape.grid[0], launch.shape.block[0]);
  }
  CHECK(seen == "pj_sort_count 1x256, pj_sort_sweep 6x96, pj_sort_sweep 6x96, ");
}

TEST_CASE_FIXTURE(Watched, "a segmented sort or top-k makes few launches, however long the rows") {
  const Device device = gpu();
  const Buffer in = device.upload(std::vector<std::uint16_t>(40'000));
  const Buffer out = device.allocate(u16, 40'000);
  const Buffer offsets = device.upload(std::vector<std::int64_t>{0, 5, 40'000});
  const auto launched = [&] {
    std::string seen;
    for (const doubles::Launch& launch : log.launches) seen += launch.kernel + " ";
    log.launches.clear();
    return seen;
  };
  const auto sort =
      device.plan(SegmentedSort{.type = u16, .block_size = 64, .items_per_thread = 3});
  sort.run({.in = in, .out = out, .segment_size = 20'000});
  CHECK(launched() == "pj_sort_pieces pj_sort_merges ");
  sort.run({.in = in, .out = out, .offsets = offsets});
  CHECK(launched() == "pj_sort_plan pj_sort_pieces pj_sort_merges ");

  const auto top = device.plan(SegmentedTopK{.type = u16, .block_size = 64, .items_per_thread = 3});
  for (const int size : {40, 400}) {
    top.run({.in = in, .out = out, .k = 4, .segment_size = size});
    CHECK(launched() == "pj_top_stream ");
  }
  top.run({.in = in, .out = out, .k = 150, .segment_size = 20'000});
  CHECK(launched() == "pj_top_count pj_top_count pj_top_keep pj_sort_pieces ");
}

TEST_CASE_FIXTURE(Watched, "a user's kernel is launched as asked, within the device's limits") {
  const Device device = gpu();
  const auto plan =
      device.plan(Kernel{.source = R"(__global__ void other() {}
        template <class T> __global__ void __launch_bounds__(512) k(char tag, T* out, double2 pair) {
          __shared__ T items[256];
          items[threadIdx.x] = tag + pair.y;
          __syncthreads();
          out[0] = items[out[1] > 0];
        })",
                         .name = "k",
                         .template_args = {"float"},
                         .params = {{"tag", i8}, {"out", "f32*"}, {"pair", "double2"}}});
  const Buffer out = device.allocate(f32, 2);
  const std::array pair{1.0, 2.0};
  const UsingDevice current(0);
  const Stream stream = make_stream();
  const auto run = [&](Dimensions grid, Dimensions block, std::size_t bytes, bool cooperative) {
    plan.run(
        {.grid = grid,
         .block = block,
         .shared_bytes = bytes,
         .cooperative = cooperative,
         .with = {{"out", out}, {"tag", 65}, {"pair", Argument::value(pair.data(), "double2")}}},
        stream);
  };
  const std::size_t capacity = std::string_view(vendor) == "cuda" ? 232448 : 65536;
  CHECK(work_of([&] { run({7, 5, 3}, {8, 4, 2}, capacity - 1024, false); }) == "launch ");
  CHECK(work_of([&] { run({10, 4}, 64, 0, true); }) == "launch ");

  REQUIRE(log.launches.size() == 2);
  const doubles::Launch& launch = log.launches[0];
  CHECK(launch.kernel.starts_with("_Z1kIfE"));
  CHECK(launch.stream == stream.handle);
  CHECK(launch.shape.grid == std::array{7U, 5U, 3U});
  CHECK(launch.shape.block == std::array{8U, 4U, 2U});
  CHECK(launch.shape.shared_bytes == capacity - 1024);
  const auto bytes_of = [](const auto& value) {
    return std::string(reinterpret_cast<const char*>(&value), sizeof value);
  };
  CHECK(launch.parameters == Strings{"A", bytes_of(out.view().data()), bytes_of(pair)});
  CHECK(!launch.shape.cooperative);
  CHECK(log.launches[1].shape.cooperative);

  CHECK(plan.cooperative_blocks(64) == 40);
  CHECK(plan.cooperative_blocks(64, capacity / 2) == 10);
  CHECK_ERROR(invalid_argument, "is 10 blocks of 64 threads", run(11, 64, capacity / 2, true));
  CHECK_ERROR(invalid_argument, fmt::format("{}:0 is {}", vendor, capacity),
              run(1, 64, capacity - 1023, false));
  CHECK_ERROR(invalid_argument, "is 512, set by", run(1, 513, 0, false));
  CHECK_ERROR(invalid_argument, "the limit of 65535", run({1, 1, 65536}, 1, 0, false));
  if (std::string_view(vendor) == "hip")
    CHECK_ERROR(invalid_argument, "the limit of 8388607", run(1 << 23, 512, 0, false));
}

TEST_CASE_FIXTURE(Watched, "a run only enqueues, and no more than it must") {
  const Device device = gpu();
  const UsingDevice current(0);
  const Stream stream = make_stream();
  const Buffer data = device.allocate(f32, 1000000);
  const Buffer scratch = device.allocate(u8, 100000);
  const View few = data.view().slice(0, 1000);
  const std::size_t allocations = log.heap.memory.allocation_count();
  for (const auto& plan :
       {device.plan(Request(Reduce{.type = f32})), device.plan(Request(Scan{.type = f32}))}) {
    CHECK(work_of([&] { plan.run({.in = few, .out = few}, stream); }) == "launch ");
    CHECK(work_of([&] { plan.run({.in = data, .out = data, .scratch = scratch}, stream); }) ==
          "zero launch ");
    CHECK(work_of([&] { plan.run({.in = data, .out = data}, stream); }) ==
          "borrow zero launch return ");
    CHECK(log.launches.back().stream == stream.handle);
  }
  CHECK(log.launches[1].shape.grid[0] ==
        2 * doubles::multiprocessors * doubles::blocks_per_multiprocessor);
  CHECK(log.heap.memory.allocation_count() == allocations);
  CHECK(work_of([&] {
          device.plan(Scan{.type = f32}).run({.in = data, .out = data, .count = 0});
        }).empty());
}

TEST_CASE_FIXTURE(Watched, "a plan runs on its own device, whichever is current") {
  const Buffer data = gpu(1).allocate(i32, 100000);
  const UsingDevice current(0);
  const std::uintptr_t before = thread_state();
  gpu(1).plan(Scan{.type = i32}).run({.in = data, .out = data});
  CHECK(log.launches.at(0).device == 1);
  CHECK(thread_state() == before);
}

TEST_CASE_FIXTURE(Watched, "more tiles than a grid can have") {
  const auto plan = gpu().plan(Transform{.type = i64,
                                         .block_size = 64,
                                         .items_per_thread = 1,
                                         .inputs = no_inputs,
                                         .load = "i",
                                         .store = "(void)v"});
  plan.run({.count = std::int64_t{1} << 40});
  CHECK(parameter_at<abi::Launch>(log.launches.at(0), 0).count == std::int64_t{1} << 40);
}

TEST_CASE_FIXTURE(Watched, "a failing call is named, and leaves nothing behind") {
  const Device device = gpu(1);
  const auto plan = device.plan(Scan{.type = i32});
  const Buffer data = device.allocate(i32, 100000);
  const std::size_t allocations = log.heap.memory.allocation_count();
  const std::uintptr_t before = thread_state();
  const std::string launch =
      std::string_view(vendor) == "cuda" ? "cuLaunchKernel" : "hipModuleLaunchKernel";
  log.sabotage = launch;
  CHECK_ERROR(out_of_memory, launch + " failed", plan.run({.in = data, .out = data}));
  CHECK(log.heap.memory.allocation_count() == allocations);
  CHECK(thread_state() == before);
}

TEST_CASE_FIXTURE(Watched, "the double does refuse what the vendor forbids") {
  const Device device = gpu();
  const auto plan = device.plan(Scan{.type = i32});
  const Buffer data = device.allocate(i32, 100000);
  const UsingDevice current(1);
  const Stream foreign = make_stream();
  CHECK_ERROR(device_failed, "failed", plan.run({.in = data, .out = data}, foreign));
  CHECK(!capture(foreign, [&] {
    CHECK_ERROR(device_failed, "Synchronize failed", data.read<std::int32_t>());
  }));
  std::vector<std::uint8_t> on_host(100000);
  CHECK_ERROR(device_failed, "Memset",
              plan.run({.in = data, .out = data, .scratch = {on_host.data(), on_host.size()}}));
  CHECK(std::exchange(log.violations, {}).size() == 3);
}

TEST_SUITE_END();

// This also runs under primjit-emulate and on a real GPU, where its results are checked as well.
TEST_SUITE_BEGIN("driver");

TEST_CASE("threads share a plan, and keep their own state") {
  const Device device = gpu();
  const auto plan = device.plan(Scan{.type = i32});
  const int count = large_count() / 3;
  const int rounds = model() == nullptr ? 50 : 4;
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int t = 0; t < 8; ++t) {
    threads.emplace_back([&, t] {
      const std::uintptr_t before = thread_state();
      const Buffer in =
          device.upload(std::vector<std::int32_t>(static_cast<std::size_t>(count), t));
      const Buffer out = device.allocate(i32, in.view().count());
      plan.run({.in = in, .out = out});
      CHECK(thread_state() == before);
      const UsingDevice current(0);
      const Stream stream = make_stream();
      device.synchronize();
      for (int round = 0; round < rounds; ++round)
        plan.run({.in = in, .out = out, .init = round}, stream);
      device.synchronize(stream);
      if (executes()) CHECK(out.read<std::int32_t>().back() == rounds - 1 + count * t);
    });
  }
}

TEST_SUITE_END();

}  // namespace primjit::testing
