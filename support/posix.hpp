// Owning handles and thin wrappers for the operating system.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace primjit::detail {

/// The variable's value; empty if it is not set.
std::string environment(const char* name);

/// The text for the current `errno`.
std::string errno_text();

/// Tells whether a descriptor's number still stands for what we opened. A daemon closes all
/// descriptors, and the next files that it opens get the same numbers.
class DescriptorIdentity {
 public:
  DescriptorIdentity() = default;
  explicit DescriptorIdentity(int fd);

  bool matches(int fd) const;

 private:
  std::uint64_t device_ = 0;
  std::uint64_t inode_ = 0;
  int mark_ = 0;
};

/// Owns a descriptor. Once the application has closed it, it is never used or closed again.
class Descriptor {
 public:
  Descriptor() = default;
  /// Moves `fd` to another number if it is 0, 1 or 2, which the application takes for its own.
  explicit Descriptor(int fd);
  Descriptor(Descriptor&& other) noexcept
      : fd_(std::exchange(other.fd_, -1)), identity_(other.identity_) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(identity_, other.identity_);
    return *this;
  }
  ~Descriptor();

  /// -1 if there is none, or if it is no longer ours.
  int get() const { return fd_ >= 0 && identity_.matches(fd_) ? fd_ : -1; }
  explicit operator bool() const { return get() >= 0; }

 private:
  int fd_ = -1;
  DescriptorIdentity identity_;
};

/// Locks one byte through the file's open description, until that is closed or its holder
/// dies. The holder may be stopped, so this gives up after `patience`; it returns whether it has
/// the lock. `while_waiting` is called between tries, and may throw.
bool lock_byte(const Descriptor& file, std::int64_t offset, std::chrono::milliseconds patience,
               const std::function<void()>& while_waiting = {});

/// A file that exists only in memory. All of these throw `io`.
Descriptor memory_file(std::string_view contents = {});
/// A name by which this process can open `file` again.
std::string path_of(const Descriptor& file);
/// Gives `take` the whole file, a block at a time.
void read_blocks(const std::filesystem::path& path,
                 const std::function<void(std::string_view)>& take);
/// Refuses a file of more than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t limit = std::string::npos);
/// False, with `errno` set, unless all of them were written.
bool write_all(const Descriptor& file, std::string_view bytes);
/// Replaces a regular file only once `write` has completed the new one, which gets the old one's
/// permissions. A symbolic link stays, and the file that it names is replaced. `write` returns
/// false with `errno` set if it fails.
void replace_file(const std::filesystem::path& path,
                  const std::function<bool(const Descriptor&)>& write);
/// The file that `replace_file` would replace or create.
std::filesystem::path follow_links(std::filesystem::path path);
/// As `replace_file`.
void write_file(const std::filesystem::path& path, std::string_view contents);

/// A private folder, removed with everything in it.
class TemporaryFolder {
 public:
  /// In `TMPDIR` if that exists, else in `/tmp`.
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int owner_;
};

/// The folder `primjit` beside the library, with the worker, the LLVM module and any links to
/// vendors' compilers.
const std::filesystem::path& helper_folder();
/// For a program of a build tree or the kit: the folder with `bin/` and `lib/`.
std::filesystem::path install_prefix();

}  // namespace primjit::detail
