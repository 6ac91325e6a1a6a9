// Compiles a user's kernel for the CPU into loops over the threads of a block, if it safely can.
// Start with runtime/launch/thread_loops.hpp, which says what comes out.
//
// The steps come after LLVM has inlined and simplified the code of one thread, and ahead of its
// vectoriser. They work on a copy of the kernel, so the original is left for fibers:
//
// 1. prepare.hpp makes one function of it, and obstacles.hpp looks for a reason to give up.
// 2. regions.hpp cuts that into regions.
// 3. uniformity.hpp and strides.hpp find the values that need no array with an item for each
// thread.
// 4. frame.hpp lays out the arrays for the others.
// 5. region_function.hpp writes a function for each region.
#include <llvm/IR/DebugInfo.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compilers/llvm/loops/obstacles.hpp"
#include "runtime/compilers/llvm/loops/prepare.hpp"
#include "runtime/compilers/llvm/loops/region_function.hpp"
#include "runtime/compilers/llvm/passes.hpp"

namespace primjit::detail::loops {
namespace {

constexpr std::size_t most_regions = 2000;
constexpr std::size_t most_bytes_of_a_thread = 64 << 10;
constexpr const char* too_large = "it is too large";

void export_table(const CutKernel& kernel, ArrayRef<Constant*> entries) {
  Module& module = *kernel.flow.function.getParent();
  IRBuilder<> at(module.getContext());
  const auto define = [&](const char* name, Constant* value, GlobalValue::LinkageTypes linkage) {
    auto* const variable = cast<GlobalVariable>(module.getOrInsertGlobal(name, value->getType()));
    variable->setInitializer(value);
    variable->setConstant(true);
    variable->setLinkage(linkage);
    return variable;
  };
  const auto word = [&](std::size_t number) { return at.getInt32(static_cast<unsigned>(number)); };
  Constant* const regions = define(
      "pj_regions",
      ConstantArray::get(ArrayType::get(entries.front()->getType(), entries.size()), entries),
      GlobalValue::InternalLinkage);
  static_assert(sizeof(KernelTable) == 32);
  define(table_symbol,
         ConstantStruct::getAnon(
             {regions, word(entries.size()), word(kernel.regions.all().front().state),
              word(kernel.frame.block_bytes()), word(kernel.frame.thread_bytes()),
              word(kernel.frame.local_bytes())}),
         GlobalValue::ExternalLinkage);
}

/// Returns the function of the first region.
Function* write_regions(CutKernel& kernel, RunPasses run_passes) {
  IRBuilder<> at(kernel.flow.function.getContext());
  const auto write = [&](const Region& region, bool is_whole_loop) {
    Function* const function = RegionWriter(kernel, region, is_whole_loop).write();
    run_passes(*function,
               "mem2reg,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
               "loop-mssa(licm,simple-loop-unswitch)");
    return function;
  };
  std::vector<Constant*> entries(kernel.regions.all().size());
  Function* function = nullptr;
  for (const Region& region : reverse(kernel.regions.all())) {
    Constant* whole_loop = ConstantPointerNull::get(at.getPtrTy());
    if (region.whole_loop != nullptr) whole_loop = write(region, true);
    function = write(region, false);
    const RegionEntry entry = entry_of(region);
    static_assert(sizeof entry == 32);
    entries[region.state] = ConstantStruct::getAnon(
        {function, whole_loop, at.getInt32(static_cast<unsigned>(entry.wait)),
         at.getInt32(static_cast<unsigned>(entry.collective)), at.getInt32(entry.members)});
  }
  export_table(kernel, entries);
  return function;
}

/// The options are the process's, until the next compile resets them.
void set_options(const Regions& regions) {
  // In a parallel loop, LLVM would join a thread's strided accesses into one even if an access to
  // the same memory lay between them.
  std::vector<const char*> options{"primjit", "-enable-interleaved-mem-accesses=false"};
  // Strength reduction takes a fifth of the time, and finds little in loops over threads.
  if (regions.all().size() > 4) options.push_back("-disable-lsr");
  cl::ParseCommandLineOptions(static_cast<int>(options.size()), options.data());
}

/// Returns the reason why it cannot, or null.
const char* cut(Module& module, RunPasses run_passes) {
  const SmallPtrSet<Function*, 16> with_hooks = functions_with_hooks(module);
  if (const char* const obstacle = obstacle_in_calls(module, with_hooks)) return obstacle;

  StripDebugInfo(module);
  Function* const original = module.getFunction("pj_kernel");
  ValueToValueMapTy originals;
  const auto erase = [](Function* function) { function->eraseFromParent(); };
  std::unique_ptr<Function, decltype(erase)> copy(CloneFunction(original, originals));
  if (!flatten(*copy, with_hooks, run_passes)) return too_large;
  if (const char* const obstacle = obstacle_in_body(*copy)) return obstacle;
  normalise(*copy, run_passes);

  Function* first = nullptr;
  {
    const Flow flow(*copy);
    separate_counters(flow);
    CutKernel kernel(flow);
    if (kernel.regions.all().size() > most_regions) return too_large;
    if (kernel.frame.local_bytes() + kernel.frame.thread_bytes() / most_threads >
            most_bytes_of_a_thread ||
        kernel.frame.local_alignment() > alignof(ThreadFrame)) {
      return "its threads keep too much local memory while they wait for each other";
    }
    first = write_regions(kernel, run_passes);
    set_options(kernel.regions);
  }
  copy.reset();
  // The binary's record knows the kernel by this name.
  first->takeName(original);
  first->setLinkage(GlobalValue::ExternalLinkage);
  erase_hooks(module, with_hooks);
  return nullptr;
}

void export_reason(Module& module, const char* reason) {
  GlobalVariable* const text = IRBuilder<>(module.getContext())
                                   .CreateGlobalString(reason, "pj_why_fibers", 0, &module, false);
  text->setLinkage(GlobalValue::ExternalLinkage);
  text->setSection(reason_section);
}

}  // namespace
}  // namespace primjit::detail::loops

namespace primjit::detail {

void cut_into_loops(llvm::Module& module, llvm::ModuleAnalysisManager& analyses,
                    llvm::PassBuilder& builder) {
  auto& of_functions =
      analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
  of_functions.clear();
  const auto run_passes = [&](llvm::Function& function, llvm::StringRef names) {
    llvm::FunctionPassManager passes;
    llvm::cantFail(builder.parsePassPipeline(passes, names));
    passes.run(function, of_functions);
    of_functions.clear(function, function.getName());
  };
  if (const char* const obstacle = loops::cut(module, run_passes)) {
    loops::inline_hooks(module);
    loops::export_reason(module, obstacle);
  }
}

}  // namespace primjit::detail
