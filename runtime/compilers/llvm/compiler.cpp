// Compiles for the CPU and the simulator with Clang, and links a shared object with LLD. This is a
// module of its own, so that only the workers that need LLVM load it.
#include "runtime/compilers/compiler.hpp"

#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <dlfcn.h>
#include <lld/Common/Driver.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <unistd.h>
#include <clang/Basic/Version.inc>

#include "runtime/compilers/llvm/loops/hooks.hpp"
#include "runtime/compilers/llvm/loops/keep_rolled.hpp"
#include "runtime/compilers/llvm/passes.hpp"
#include "runtime/types/vector_math.hpp"
#include "support/fail.hpp"
#include "support/posix.hpp"

LLD_HAS_DRIVER(elf)

namespace primjit::detail {
namespace {

/// The compiler sees the recipe's files and no others.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files_of(const Recipe& recipe) {
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  llvm::cantFail(llvm::errorCodeToError(files->setCurrentWorkingDirectory("/")));
  files->addFile(source_name, 0, llvm::MemoryBuffer::getMemBufferCopy(recipe.source));
  for (const Header& header : recipe.headers) {
    files->addFile(header.name, 0, llvm::MemoryBuffer::getMemBufferCopy(header.text));
  }
  return files;
}

/// The options are the process's, so it first resets those that an earlier compile has set.
void set_back_end_options() {
  llvm::cl::ResetAllOptionOccurrences();
  const std::array options{"primjit",
                           // This pass turns selects into branches, on the bet that they are
                           // predictable. In a kernel they follow the data.
                           "-x86-cmov-converter=false",
                           // It moves the prologue down into the function, where x86's loop that
                           // probes a large frame overwrites r11 even if that is in use.
                           "-enable-shrink-wrap=false"};
  llvm::cl::ParseCommandLineOptions(static_cast<int>(options.size()), options.data());
}

/// Gives Clang its files and a place for its messages, as each version wants them.
void connect(clang::CompilerInstance& instance,
             const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem>& files,
             clang::DiagnosticConsumer& printer) {
#if CLANG_VERSION_MAJOR >= 22
  instance.setVirtualFileSystem(files);
  instance.createDiagnostics(&printer, /*ShouldOwnClient=*/false);
  instance.createFileManager();
#elif CLANG_VERSION_MAJOR >= 20
  instance.createDiagnostics(*files, &printer, /*ShouldOwnClient=*/false);
  instance.createFileManager(files);
#else
  instance.createDiagnostics(&printer, /*ShouldOwnClient=*/false);
  instance.createFileManager(files);
#endif
}

/// A function as a pass over the whole module.
struct OwnPass : llvm::PassInfoMixin<OwnPass> {
  std::function<void(llvm::Module&, llvm::ModuleAnalysisManager&)> change;

  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) const {
    change(module, analyses);
    return llvm::PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

std::string emit_object(const Recipe& recipe, SharedSizes& shared_bytes) {
  std::vector<const char*> arguments{"-x",         "c++", "-nostdsysteminc", "-nobuiltininc",
                                     "-fdeclspec", "-I.", source_name};
  for (const std::string& flag : recipe.flags) arguments.push_back(flag.c_str());

  const unsigned math_bytes = math_vector_bytes(recipe.target);
  std::string log;
  llvm::raw_string_ostream log_stream(log);
  llvm::SmallString<0> object;
  clang::CompilerInstance instance;
  instance.setVerboseOutputStream(log_stream);
#if CLANG_VERSION_MAJOR >= 21
  clang::TextDiagnosticPrinter printer(log_stream, instance.getDiagnosticOpts());
#else
  clang::TextDiagnosticPrinter printer(log_stream, &instance.getDiagnosticOpts());
#endif
  const auto files = files_of(recipe);
  connect(instance, files, printer);
  bool compiled = clang::CompilerInvocation::CreateFromArgs(instance.getInvocation(), arguments,
                                                            instance.getDiagnostics());
  if (compiled) {
    set_back_end_options();
    // Again, now with the options' warning settings.
    connect(instance, files, printer);
    instance.setOutputStream(std::make_unique<llvm::raw_svector_ostream>(object));
    const bool on_cpu = !recipe.target.starts_with("sim");
    const bool may_cut = on_cpu && !recipe.entry.empty();
    instance.getCodeGenOpts().PassBuilderCallbacks.emplace_back([&](llvm::PassBuilder& builder) {
      builder.registerPipelineStartEPCallback([&](llvm::ModulePassManager& passes, auto...) {
        passes.addPass(OwnPass{{}, [&](llvm::Module& module, auto& analyses) {
                                 if (math_bytes != 0) declare_math(module);
                                 define_values(module);
                                 if (may_cut) loops::keep_hooks(module);
                                 shared_bytes = simulate(module, analyses);
                                 if (may_cut) loops::hide_hooks(module);
                               }});
      });
      drop_ranges(builder);
      if (!on_cpu) return;
      if (may_cut) loops::keep_waits_rolled(builder);
      builder.registerOptimizerEarlyEPCallback([&](llvm::ModulePassManager& passes, auto...) {
        if (!may_cut) return;
        passes.addPass(OwnPass{{}, [&](llvm::Module& module, auto& analyses) {
                                 fuse_products(module);
                                 cut_into_loops(module, analyses, builder);
                               }});
      });
      split_pairs(builder);
      prepare_math(builder, math_bytes);
      builder.registerOptimizerLastEPCallback([&](llvm::ModulePassManager& passes, auto...) {
        passes.addPass(OwnPass{{}, guard_stores});
        passes.addPass(OwnPass{{}, add_polls});
        passes.addPass(
            OwnPass{{}, [&](llvm::Module& module, auto&) { bind_math(module, math_bytes); }});
      });
    });
    clang::EmitObjAction action;
    compiled = instance.ExecuteAction(action);
  }
  if (!compiled) throw Error(ErrorCode::compile_failed, log);
  return std::string(object);
}

/// Lists the kernels. A call that the C library cannot serve is reported now, and not by `dlopen`
/// after the binary has been cached.
std::vector<KernelInfo> inspect(const std::string& object) {
  static void* const c_library = dlopen("libm.so.6", RTLD_NOW);
  static void* const arithmetic = dlopen("libgcc_s.so.1", RTLD_NOW);
  using llvm::object::SymbolRef;
  const auto file =
      llvm::cantFail(llvm::object::ObjectFile::createObjectFile({object, source_name}));
  std::vector<KernelInfo> kernels;
  for (const SymbolRef& symbol : file->symbols()) {
    const std::string name = llvm::cantFail(symbol.getName()).str();
    const std::uint32_t flags = llvm::cantFail(symbol.getFlags());
    if ((flags & SymbolRef::SF_Undefined) != 0) {
      if (name != "_GLOBAL_OFFSET_TABLE_" && dlsym(c_library, name.c_str()) == nullptr &&
          dlsym(arithmetic, name.c_str()) == nullptr) {
        fail(ErrorCode::compile_failed, "error: {} is used but never defined",
             llvm::demangle(name));
      }
    } else if ((flags & SymbolRef::SF_Exported) != 0 &&
               llvm::cantFail(symbol.getType()) == SymbolRef::ST_Function) {
      kernels.push_back({.name = name});
    }
  }
  return kernels;
}

std::string link(const std::string& object) {
  const Descriptor input = memory_file(object);
  const Descriptor output = memory_file();
  const std::string input_path = path_of(input);
  const std::array arguments{"ld.lld",           "-shared", "-Bsymbolic", "--threads=1",
                             input_path.c_str(), "-o",      "-"};
  std::string log;
  llvm::raw_string_ostream log_stream(log);
  // LLD creates a named output beside its final place, so only standard output needs no disk.
  const Descriptor saved(dup(STDOUT_FILENO));
  dup2(output.get(), STDOUT_FILENO);
  const lld::Result result =
      lld::lldMain(arguments, log_stream, log_stream, {{lld::Gnu, &lld::elf::link}});
  llvm::outs().flush();
  dup2(saved.get(), STDOUT_FILENO);
  if (!result.canRunAgain) {
    llvm::errs() << log;
    std::_Exit(EXIT_FAILURE);
  }
  if (result.retCode != 0) throw Error(ErrorCode::compile_failed, log);
  return read_file(path_of(output));
}

class Llvm final : public Compiler {
 public:
  Llvm() {
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
  }

  CompiledCode compile(const Recipe& recipe) override {
    SharedSizes shared_bytes;
    const std::string object = emit_object(recipe, shared_bytes);
    std::vector<KernelInfo> kernels = inspect(object);
    for (KernelInfo& kernel : kernels) {
      kernel.shared_bytes =
          static_cast<int>(std::min<std::uint64_t>(shared_bytes[kernel.name], INT_MAX));
    }
    return {.code = link(object),
            .compiler = "Clang " CLANG_VERSION_STRING,
            .kernels = std::move(kernels)};
  }
};

}  // namespace

Compiler* primjit_open_llvm() { return new Llvm; }

}  // namespace primjit::detail
