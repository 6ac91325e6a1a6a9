#include "runtime/bindings/python/result_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <list>
#include <memory>
#include <mutex>

#include "runtime/bindings/python/huge_pages.hpp"
#include "support/fork.hpp"

namespace primjit::python {
namespace {

/// The C library recycles smaller blocks by itself.
constexpr std::size_t least_block_bytes = std::size_t{31} << 20;
constexpr std::size_t most_idle_bytes = std::size_t{128} << 20;

std::size_t in_huge_pages(std::size_t bytes) {
  return (bytes + huge_page_bytes - 1) / huge_page_bytes * huge_page_bytes;
}

/// NumPy may call its allocator without the GIL.
class BlockPool {
 public:
  static BlockPool& instance() {
    static auto* const pool = new BlockPool;
    return *pool;
  }

  /// Null if there is no memory.
  void* take(std::size_t wanted) noexcept {
    if (wanted > PTRDIFF_MAX) return nullptr;
    const std::size_t bytes = in_huge_pages(wanted);
    const std::lock_guard lock(mutex_);
    const auto fitting = std::ranges::find_if(idle_, [&](const Block& block) {
      return block.bytes >= bytes && block.bytes <= bytes + bytes / 8;
    });
    if (fitting != idle_.end()) {
      lent_.splice(lent_.begin(), idle_, fitting);
      return lent_.front().data;
    }
    void* data = map(bytes);
    if (data == nullptr) {
      keep_idle(0);
      data = map(bytes);
    }
    if (data != nullptr) lent_.push_front({data, bytes});
    return data;
  }

  /// False if `data` is no block of the pool's.
  bool give_back(void* data) noexcept {
    const std::lock_guard lock(mutex_);
    const auto block = std::ranges::find(lent_, data, &Block::data);
    if (block == lent_.end()) return false;
    if (block->bytes <= most_idle_bytes && madvise(data, block->bytes, MADV_FREE) == 0) {
      idle_.splice(idle_.begin(), lent_, block);
      keep_idle(most_idle_bytes);
    } else {
      munmap(data, block->bytes);
      lent_.erase(block);
    }
    return true;
  }

  /// 0 if `data` is no block of the pool's.
  std::size_t size_of(void* data) noexcept {
    const std::lock_guard lock(mutex_);
    const auto block = std::ranges::find(lent_, data, &Block::data);
    return block == lent_.end() ? 0 : block->bytes;
  }

 private:
  struct Block {
    void* data;
    std::size_t bytes;
  };

  /// At the start of a huge page, so that all of it can have such pages.
  static void* map(std::size_t bytes) {
    std::size_t room = bytes + huge_page_bytes;
    void* const start =
        mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    void* data = start;
    std::align(huge_page_bytes, bytes, data, room);
    if (data != start) munmap(start, bytes + huge_page_bytes - room);
    munmap(static_cast<char*>(data) + bytes, room - bytes);
    ask_for_huge_pages(data, bytes);
    return data;
  }

  /// Keeps the latest blocks that fit `room`.
  void keep_idle(std::size_t room) {
    idle_.remove_if([&](const Block& block) {
      const bool fits = block.bytes <= room;
      if (fits) {
        room -= block.bytes;
      } else {
        munmap(block.data, block.bytes);
      }
      return !fits;
    });
  }

  /// Each has its latest block first.
  std::list<Block> lent_;
  std::list<Block> idle_;
  detail::ForkSafe<> mutex_;
};

/// Version 1 of NumPy's `PyDataMem_Handler`, which is declared here so that building needs no
/// NumPy.
struct NumPyAllocator {
  std::array<char, 127> name{"primjit"};
  std::uint8_t version = 1;
  void* context = nullptr;
  void* (*allocate)(void*, std::size_t) = [](void* /*context*/, std::size_t bytes) {
    return bytes < least_block_bytes ? std::malloc(bytes) : BlockPool::instance().take(bytes);
  };
  void* (*allocate_zeros)(void*, std::size_t,
                          std::size_t) = [](void* /*context*/, std::size_t count,
                                            std::size_t size) { return std::calloc(count, size); };
  void* (*resize)(void*, void*, std::size_t) = [](void* /*context*/, void* old, std::size_t bytes) {
    const std::size_t old_bytes = BlockPool::instance().size_of(old);
    if (old_bytes == 0) return std::realloc(old, bytes);
    void* const moved = std::malloc(bytes);
    if (moved == nullptr) return moved;
    std::memcpy(moved, old, std::min(bytes, old_bytes));
    BlockPool::instance().give_back(old);
    return moved;
  };
  void (*release)(void*, void*, std::size_t) = [](void* /*context*/, void* data,
                                                  std::size_t /*bytes*/) {
    if (!BlockPool::instance().give_back(data)) std::free(data);
  };
};

/// The part of the table of NumPy's C API that is about allocators, from version 1.22 on.
struct AllocatorApi {
  static constexpr int place = 304;

  /// It returns the allocator before, or null on an error.
  PyObject* (*set)(PyObject* allocator);
  PyObject* (*get)();
  PyObject* const* standard;
};

const AllocatorApi* numpy_api = nullptr;

}  // namespace

ResultMemory::ResultMemory(std::size_t bytes) {
  if (bytes < least_block_bytes) return;
  if (numpy_api == nullptr) {
    const nb::object table = helper("numpy", "empty").attr("__self__").attr("_ARRAY_API");
    auto* const* const entries = static_cast<void**>(nb::borrow<nb::capsule>(table).data());
    numpy_api = reinterpret_cast<const AllocatorApi*>(entries + AllocatorApi::place);
  }
  // A program that has set an allocator may rely on its memory, which might be pinned or shared.
  const nb::object current = nb::steal(numpy_api->get());
  if (!current.is_valid()) throw nb::python_error();
  if (current.ptr() != *numpy_api->standard) return;
  static const nb::handle ours = nb::capsule(new NumPyAllocator, "mem_handler").release();
  outer_ = nb::steal(numpy_api->set(ours.ptr()));
  if (!outer_.is_valid()) throw nb::python_error();
}

ResultMemory::~ResultMemory() {
  if (outer_.is_valid()) Py_DecRef(numpy_api->set(outer_.ptr()));
}

bool ResultMemory::shrink(void* data, std::size_t bytes) {
  const std::size_t all = BlockPool::instance().size_of(data);
  const std::size_t kept = in_huge_pages(bytes);
  // The whole block stays mapped, which counts towards a limit on the address space.
  if (bytes < std::max(huge_page_bytes, all / 16) || all < kept) return false;
  return madvise(static_cast<char*>(data) + kept, all - kept, MADV_DONTNEED) == 0;
}

}  // namespace primjit::python
