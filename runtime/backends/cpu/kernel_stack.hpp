// Runs native kernels on a stack of primjit's own. A kernel keeps its tile on the stack, which for
// large types takes megabytes, and the application's thread may have only a few kilobytes.
#pragma once

#include <atomic>

#include <primjit/platform/fault_abi.cuh>

namespace primjit::detail {

/// Calls `work(data)` on such a stack. At each pause of the kernel this returns early if
/// `abandoned` is set, and throws if the thread is interrupted. `work` is then never resumed, so it
/// must own nothing. It must not throw.
void run_on_kernel_stack(void (*work)(void*), void* data, const std::atomic<bool>& abandoned);

/// What a kernel on such a stack calls in place of a trap or a bad division. The kernel is never
/// resumed, and `run_on_kernel_stack` throws `device_failed`.
void stop_at_fault(abi::Fault fault);

}  // namespace primjit::detail
