#include "runtime/backends/cpu/kernel_stack.hpp"

#include <sys/mman.h>

#include <array>
#include <csetjmp>
#include <optional>

#include "runtime/backends/host_executor.hpp"
#include "support/fail.hpp"
#include "support/interrupt.hpp"
#include "support/posix.hpp"

// Calls `function(data, old_top)` with the stack pointer at `top`; the stack that it left is free
// below `old_top`. A fiber would do too, but its switches are calls that never return, after which
// the processor mispredicts the return of every caller. That takes longer than a small run.
extern "C" [[gnu::visibility("hidden")]] void pj_call_on_stack(void* data, void* top,
                                                               void (*function)(void*, void*));
asm(R"(
  .pushsection .text
  .p2align 4
  .globl pj_call_on_stack
  .hidden pj_call_on_stack
  .type pj_call_on_stack, %function
pj_call_on_stack:
  .cfi_startproc)"
#ifdef __x86_64__
    R"(
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  xchg %rsi, %rsp
  call *%rdx
  leave
  .cfi_def_cfa %rsp, 8)"
#else
    R"(
  stp x29, x30, [sp, -16]!
  mov x29, sp
  .cfi_def_cfa x29, 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov sp, x1
  mov x1, x29
  blr x2
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0)"
#endif
    R"(
  ret
  .cfi_endproc
  .size pj_call_on_stack, . - pj_call_on_stack
  .popsection
)");

namespace primjit::detail {
namespace {

/// Borrowed for as long as the object lives. Only the pages that a kernel touches take memory.
class KernelStack {
 public:
  static constexpr std::size_t usable_bytes = std::size_t{32} << 20;

  KernelStack() {
    for (std::size_t k = 0; k < idle.size() && memory_ == nullptr; ++k) {
      if (slot(k).load(std::memory_order_relaxed) != nullptr) memory_ = slot(k).exchange(nullptr);
    }
    if (memory_ != nullptr) return;
    memory_ = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory_ == MAP_FAILED)
      fail(ErrorCode::out_of_memory, "cannot map a stack for a kernel: {}", errno_text());
    madvise(memory_, mapped_bytes, MADV_NOHUGEPAGE);
    mprotect(memory_, stack_guard_bytes, PROT_NONE);
  }
  KernelStack(const KernelStack&) = delete;
  KernelStack& operator=(const KernelStack&) = delete;
  ~KernelStack() {
    for (std::size_t k = 0; k < idle.size(); ++k) {
      if (void* empty = nullptr; slot(k).compare_exchange_strong(empty, memory_)) return;
    }
    munmap(memory_, mapped_bytes);
  }

  void* top() const { return static_cast<char*>(memory_) + mapped_bytes; }

 private:
  static constexpr std::size_t mapped_bytes = stack_guard_bytes + usable_bytes;

  /// Each thread looks in a slot of its own first, so it finds the stack that its cache holds.
  /// Consecutive threads start a cache line apart.
  static std::atomic<void*>& slot(std::size_t k) {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t own = 9 * threads++;
    return idle[(own + k) % idle.size()];
  }

  static inline std::array<std::atomic<void*>, 512> idle{};
  void* memory_ = nullptr;
};

class PausableWork final : public PauseHandler {
 public:
  PausableWork(void (*work)(void*), void* data, const std::atomic<bool>& abandoned)
      : work_(work), data_(data), abandoned_(abandoned) {}

  void run() {
    if (sigsetjmp(way_out_, 0) == 0) pj_call_on_stack(this, stack_.top(), start);
    if (interrupted_) throw Interrupted();
    if (fault_) {
      constexpr std::array causes{"integer division by zero",
                                  "integer division overflows: the lowest value is divided by -1",
                                  "a thread calls trap"};
      fail(ErrorCode::device_failed, "the kernel stopped: {}",
           causes[static_cast<std::size_t>(*fault_)]);
    }
  }

  static void stop(abi::Fault fault) {
    auto& self = static_cast<PausableWork&>(*current());
    self.fault_ = fault;
    self.pause();
  }

 private:
  static void start(void* object, void* callers_top) {
    PausableWork& self = *static_cast<PausableWork*>(object);
    self.callers_top_ = callers_top;
    self.work_(self.data_);
  }

  // The check may run the application's code, which expects the thread's own stack.
  void pause() override { pj_call_on_stack(this, callers_top_, leave_if_asked); }

  static void leave_if_asked(void* object, void* /*kernels_top*/) {
    PausableWork& self = *static_cast<PausableWork*>(object);
    try {
      check_interrupt();
    } catch (const Interrupted&) {
      self.interrupted_ = true;
    }
    if (self.interrupted_ || self.abandoned_ || self.fault_) siglongjmp(self.way_out_, 1);
  }

  void (*work_)(void*);
  void* data_;
  const std::atomic<bool>& abandoned_;
  KernelStack stack_;
  void* callers_top_ = nullptr;
  sigjmp_buf way_out_;
  bool interrupted_ = false;
  std::optional<abi::Fault> fault_;
};

}  // namespace

void run_on_kernel_stack(void (*work)(void*), void* data, const std::atomic<bool>& abandoned) {
  PausableWork(work, data, abandoned).run();
}

void stop_at_fault(abi::Fault fault) { PausableWork::stop(fault); }

}  // namespace primjit::detail
