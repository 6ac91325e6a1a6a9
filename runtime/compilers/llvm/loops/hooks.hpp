// The calls by which a kernel learns its place and meets other threads. Until it is known whether
// the kernel runs as loops or on fibers, the optimiser sees no more of them than their names.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <optional>

#include "runtime/launch/thread_loops.hpp"

namespace primjit::detail::loops {

using namespace llvm;
// These would otherwise mean primjit's own.
using llvm::Argument, llvm::Function, llvm::Type, llvm::Value;

/// All but `read` are the `pj_on_` functions of templates/platform/sim.cuh.
enum class Hook {
  none,
  /// Gives a member of `abi::SimState` that stays the same while a thread runs.
  read,
  barrier,
  collective,
  back_off,
  trap,
  copy,
  /// It means something only to the scheduler of fibers.
  for_fibers
};

Hook hook_of(const Function& function);
/// The hook that `value` is a call of.
Hook hook_of(const Value* value);

/// Whether `value` is a call at which a thread must let others catch up.
bool is_wait(const Value* value);

/// If `value` is a `Hook::read`, the offset of its member.
std::optional<std::size_t> member_read_by(const Value* value);
/// Whether that member is a part of the thread's index.
bool reads_thread_index(const Value* value);

bool points_to_shared_memory(const Value* pointer);

/// Call this ahead of `simulate`, which would inline the hooks.
void keep_hooks(Module& module);
/// Call this after it.
void hide_hooks(Module& module);
/// Gives the hooks the meaning that they have on fibers.
void inline_hooks(Module& module);

/// The kernel, and the functions that can run only as a part of it, since they lead to a hook or a
/// fence.
SmallPtrSet<Function*, 16> functions_with_hooks(Module& module);
/// Removes those functions, and the hooks.
void erase_hooks(Module& module, const SmallPtrSetImpl<Function*>& with_hooks);

}  // namespace primjit::detail::loops
