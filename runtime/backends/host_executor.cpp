#include "runtime/backends/host_executor.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>

#include "runtime/backends/cpu/math/table.hpp"
#include "runtime/launch/poll.hpp"
#include "runtime/types/vector_math.hpp"
#include "support/fail.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

/// The loader takes a path that it has seen for the same library, and descriptor numbers are
/// reused. So each load spells its path differently: a counter, in binary, as `./` and `.//`.
std::string unique_path(const Descriptor& file) {
  static std::atomic<std::uint64_t> loads = 0;
  std::string path = "/proc/self/fd/";
  for (std::uint64_t bits = ++loads; bits != 0; bits /= 2) path += bits % 2 != 0 ? ".//" : "./";
  return path + std::to_string(file.get());
}

thread_local PauseHandler* current_handler = nullptr;

}  // namespace

PauseHandler::PauseHandler() : outer_(std::exchange(current_handler, this)) {}
PauseHandler::~PauseHandler() { current_handler = outer_; }
PauseHandler* PauseHandler::current() { return current_handler; }

void PauseHandler::poll(int cost) {
  PauseHandler* const handler = current_handler;
  if (handler == nullptr) return;
  handler->cost_ += cost;
  if (handler->cost_ < poll_budget) return;
  handler->cost_ = 0;
  handler->pause();
}

HostModule::HostModule(std::string_view code) : handle_(nullptr, dlclose) {
  // Binaries name no libraries, and find math and 128-bit division in the global scope.
  [[maybe_unused]] static const void* const libm = dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
  [[maybe_unused]] static const void* const libgcc =
      dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL);
  const Descriptor file = memory_file(code);
  handle_.reset(dlopen(unique_path(file).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!handle_) fail(ErrorCode::device_failed, "cannot load the binary: {}", dlerror());
  if (void* const poll = find(poll_symbol)) *static_cast<PollFunction**>(poll) = PauseHandler::poll;
  if (void* const math = find(math_symbol)) *static_cast<const void**>(math) = vector_math_table;
}

void* HostModule::find(const std::string& name) const { return dlsym(handle_.get(), name.c_str()); }

void* HostModule::symbol(const std::string& name) const {
  void* const address = find(name);
  if (address == nullptr) fail(ErrorCode::device_failed, "the binary has no symbol {}", name);
  return address;
}

ModuleCopies::Loan::Loan(ModuleCopies& copies) : copies_(copies) {
  if (const std::lock_guard lock(copies.mutex_); !copies.idle_.empty())
    module_.splice(module_.end(), copies.idle_, copies.idle_.begin());
  if (module_.empty()) module_.push_back(std::make_shared<const HostModule>(copies.code_));
}

ModuleCopies::Loan::~Loan() {
  const std::lock_guard lock(copies_.mutex_);
  copies_.idle_.splice(copies_.idle_.begin(), module_);
}

void* HostExecutor::allocate(std::size_t bytes) {
  // A sort's scratch is as large as its input and touched once. In small pages, faulting it in
  // would take about as long as the sort.
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const bool large = bytes >= huge_page;
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? huge_page : 256, bytes) != 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} on {}", format_bytes(bytes), name());
  }
  if (large) madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  return memory;
}

void HostExecutor::release(void* memory) noexcept { std::free(memory); }

}  // namespace primjit::detail
