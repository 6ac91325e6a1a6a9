// Runs native kernels on oneTBB's threads, within whatever arena the caller is in.
#include <oneapi/tbb/parallel_for.h>
#include <pthread.h>

#include <cstdlib>
#include <thread>

#include "runtime/backends/cpu/block_runner.hpp"
#include "runtime/backends/cpu/kernel_stack.hpp"
#include "runtime/backends/float_mode.hpp"
#include "runtime/backends/host_executor.hpp"
#include "runtime/backends/registry.hpp"
#include "runtime/backends/sim/fiber_kernel.hpp"
#include "runtime/launch/poll.hpp"
#include "runtime/types/targets.hpp"
#include "support/interrupt.hpp"

namespace primjit::detail {
namespace {

// oneTBB does not survive `fork`: a child that enters it may wait for threads that it lacks.
// Nor does it survive its static destructors, after which an exit handler may still call us. Our
// own handler is registered after those, and so runs before them.
std::atomic<bool> without_tbb = false;
void leave_tbb() { without_tbb = true; }
[[maybe_unused]] const int watching_exit = std::atexit(leave_tbb);
[[maybe_unused]] const int watching_forks = pthread_atfork(nullptr, nullptr, leave_tbb);

/// As `platform::Block`.
struct Block {
  unsigned index;
  unsigned grid;
};

/// Calls `work` on up to `threads` threads, the caller's among them. Each call takes blocks until
/// none is left or `abandoned` is set, which this does if one of them throws.
template <class Work>
void on_threads(std::int64_t threads, std::atomic<bool>& abandoned, const Work& work) {
  if (threads == 1) {
    const DefaultFloatMode mode;
    work();
    return;
  }
  std::atomic<int> working = 0;
  tbb::parallel_for(std::int64_t{0}, threads, [&](std::int64_t /*thread*/) {
    try {
      const DefaultFloatMode mode;
      ++working;
      work();
      --working;
      // Only the caller can learn of an interrupt, and it would not while it waited in oneTBB.
      for (int round = 0; is_interruptible() && working > 0 && !abandoned; ++round) {
        check_interrupt();
        if (round < 4096) {
          std::this_thread::yield();
        } else {
          std::this_thread::sleep_for(std::chrono::microseconds(50));
        }
      }
    } catch (...) {
      abandoned = true;
      throw;
    }
  });
}

struct BlockRange {
  std::int64_t first = 0;
  std::int64_t end = 0;

  bool empty() const { return first == end; }
};

/// Takes the next blocks of a launch for one of its `workers`, or none if all are taken. The ranges
/// shrink towards the end, so that the threads finish together.
BlockRange take_blocks(std::atomic<std::int64_t>& next, std::int64_t blocks, std::int64_t workers) {
  for (std::int64_t first = next; first < blocks;) {
    const std::int64_t end = first + std::max<std::int64_t>((blocks - first) / (4 * workers), 1);
    if (next.compare_exchange_weak(first, end)) return {first, end};
  }
  return {};
}

using NativeFunction = void(const void* parameters, Block block);

/// One launch of a native kernel, which its threads share.
struct NativeLaunch {
  NativeFunction* function;
  const void* parameters;
  unsigned grid;
  unsigned threads;
  std::atomic<std::int64_t> next_block{0};
  std::atomic<bool> abandoned{false};

  static void run_blocks(void* shared) {
    NativeLaunch& launch = *static_cast<NativeLaunch*>(shared);
    if (launch.threads == 1) {
      launch.run_range({0, launch.grid});
      return;
    }
    for (;;) {
      const BlockRange range = take_blocks(launch.next_block, launch.grid, launch.threads);
      if (range.empty()) return;
      launch.run_range(range);
    }
  }

  void run_range(BlockRange range) const {
    for (std::int64_t index = range.first; index < range.end; ++index) {
      function(parameters, {static_cast<unsigned>(index), grid});
      // A short block never polls by itself.
      PauseHandler::poll(poll_budget / 8);
    }
  }
};

class CpuKernel final : public LoadedKernel {
 public:
  CpuKernel(const Artifact& artifact, std::size_t index, SharedModule module)
      : module_(std::move(module)),
        function_(reinterpret_cast<NativeFunction*>(
            module_->symbol(artifact.compiled.kernels[index].name))) {
    if (void* const handler = module_->find(abi::fault_handler_symbol))
      *static_cast<abi::FaultHandler**>(handler) = stop_at_fault;
  }

  // Not the number of cores, on which results must not depend; enough to keep any machine busy.
  std::int64_t resident_blocks() const override { return 512; }
  std::int64_t concurrent_blocks() const override {
    const int threads = without_tbb ? 1 : tbb::this_task_arena::max_concurrency();
    // A block for each of so few would all run on the caller's.
    return threads > 1 && threads <= serial_blocks ? 2 * threads : threads;
  }
  std::int64_t max_blocks() const override { return std::int64_t{1} << 20; }

  KernelLimits limits() const override { return {1, 0, 0, {max_blocks(), 1, 1}}; }
  std::int64_t cooperative_blocks(int /*threads*/, std::size_t /*bytes*/) const override {
    return 0;
  }

  void launch(const Geometry& geometry, std::span<void*> parameters,
              Stream /*stream*/) const override {
    const unsigned grid = geometry.grid[0];
    const unsigned threads =
        grid <= serial_blocks || without_tbb
            ? 1
            : std::min(grid, static_cast<unsigned>(tbb::this_task_arena::max_concurrency()));
    NativeLaunch launch{function_, parameters[0], grid, threads};
    on_threads(threads, launch.abandoned,
               [&] { run_on_kernel_stack(NativeLaunch::run_blocks, &launch, launch.abandoned); });
  }

 private:
  /// Waking a thread takes about as long as so many tiles do.
  static constexpr int serial_blocks = 2;

  SharedModule module_;
  NativeFunction* function_;
};

/// A user's kernel that needs fibers: each host thread runs one block after another on fibers.
class CpuFiberKernel final : public sim::FiberKernel {
 public:
  using FiberKernel::FiberKernel;

 private:
  void run(const sim::Launch& launch) const override {
    sim::BlockQueue queue;
    // Each thread of a block may hold a stack, which bounds how many blocks run at once.
    const std::int64_t workers =
        without_tbb
            ? 1
            : std::min({launch.blocks(), cooperative_blocks(static_cast<int>(launch.threads()), 0),
                        std::int64_t{tbb::this_task_arena::max_concurrency()}});
    on_threads(workers, queue.abandoned, [&] { sim::Scheduler(launch).run_in_order(queue); });
  }
};

/// One host thread's part in a launch of a kernel that was compiled into loops.
struct LoopWorker {
  loops::BlockRunner runner;
  sim::BlockQueue& queue;
  std::int64_t blocks;
  std::int64_t workers;
  /// The blocks that it has taken and not yet started.
  BlockRange taken{};
  bool needs_fibers = false;

  static void run_blocks(void* worker) {
    LoopWorker& self = *static_cast<LoopWorker*>(worker);
    while (!self.needs_fibers) {
      if (self.taken.empty()) self.taken = take_blocks(self.queue.next, self.blocks, self.workers);
      if (self.taken.empty()) return;
      self.needs_fibers = !self.runner.run(self.taken.first++);
    }
  }
};

/// A user's kernel that was compiled into loops over the threads of a block.
class CpuLoopKernel final : public sim::FiberKernel {
 public:
  using FiberKernel::FiberKernel;

 private:
  static const loops::KernelTable& table_of(const HostModule& module) {
    return *static_cast<const loops::KernelTable*>(module.symbol(loops::table_symbol));
  }

  void run(const sim::Launch& launch) const override {
    const loops::KernelTable& table =
        launch.module == &module() ? table_ : table_of(*launch.module);
    sim::BlockQueue queue;
    const std::int64_t workers =
        without_tbb
            ? 1
            : std::min<std::int64_t>(launch.blocks(), tbb::this_task_arena::max_concurrency());
    on_threads(workers, queue.abandoned, [&] {
      if (queue.next == launch.blocks()) return;
      LoopWorker worker{{table, launch}, queue, launch.blocks(), workers};
      while (!queue.abandoned) {
        run_on_kernel_stack(LoopWorker::run_blocks, &worker, queue.abandoned);
        if (!std::exchange(worker.needs_fibers, false)) return;
        worker.runner.finish_on_fibers(queue);
      }
    });
  }

  const loops::KernelTable& table_ = table_of(module());
};

class CpuExecutor final : public HostExecutor {
 public:
  CpuExecutor() : HostExecutor("cpu", "host threads", Target(host_target_name())) {}

  LoadedKernels load(const Artifact& artifact) override {
    const SharedModule module = module_of(artifact);
    if (module->find(loops::table_symbol) != nullptr)
      return load_each<CpuLoopKernel>(artifact, module, 32);
    if (artifact.compiled.has_users_kernel())
      return load_each<CpuFiberKernel>(artifact, module, 32);
    return load_each<CpuKernel>(artifact, module);
  }
};

}  // namespace

Executor& cpu_executor() {
  static auto* const executor = new CpuExecutor;
  return *executor;
}

}  // namespace primjit::detail
