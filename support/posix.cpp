#include "support/posix.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <random>
#include <thread>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

namespace fs = std::filesystem;

/// A link in `/proc`, such as the one behind `/dev/stdout`, stands for an open file and not a name.
bool is_in_proc(const fs::path& path) {
  struct statfs system{};
  return ::statfs(path.parent_path().c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// Only root can give a file away, and only a member can give it to a group.
bool copy_permissions(const fs::path& from, const struct stat& status, const Descriptor& to) {
  if (::fchown(to.get(), status.st_uid, status.st_gid) != 0) {
    [[maybe_unused]] const int kept = ::fchown(to.get(), static_cast<uid_t>(-1), status.st_gid);
  }
  constexpr const char* access_list = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  if (const ssize_t size = ::getxattr(from.c_str(), access_list, list.data(), list.size());
      size > 0) {
    ::fsetxattr(to.get(), access_list, list.data(), static_cast<std::size_t>(size), 0);
  }
  // Some file systems, such as FAT, have no modes to set.
  return ::fchmod(to.get(), status.st_mode & 07777) == 0 || errno == EPERM || errno == ENOTSUP;
}

}  // namespace

std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string errno_text() { return std::generic_category().message(errno); }

// The inode alone would not do: the application may open the same file, or get the inode of one
// that was deleted. So the open file is also marked, by naming the signal that is its default.
DescriptorIdentity::DescriptorIdentity(int fd) {
  struct stat status{};
  ::fstat(fd, &status);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  ::fcntl(fd, F_SETSIG, SIGIO);
  mark_ = ::fcntl(fd, F_GETSIG);
}

bool DescriptorIdentity::matches(int fd) const {
  const int before = errno;
  struct stat status{};
  const bool same = ::fstat(fd, &status) == 0 && status.st_dev == device_ &&
                    status.st_ino == inode_ && ::fcntl(fd, F_GETSIG) == mark_;
  errno = before;
  return same;
}

Descriptor::Descriptor(int fd) : fd_(fd) {
  if (fd >= 0 && fd <= STDERR_FILENO) {
    fd_ = ::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ::close(fd);
  }
  if (fd_ >= 0) identity_ = DescriptorIdentity(fd_);
}

Descriptor::~Descriptor() {
  if (*this) ::close(fd_);
}

bool lock_byte(const Descriptor& file, std::int64_t offset, std::chrono::milliseconds patience,
               const std::function<void()>& while_waiting) {
  using namespace std::chrono_literals;
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  range.l_start = offset;
  range.l_len = 1;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (auto pause = 1ms; ::fcntl(file.get(), F_OFD_SETLK, &range) != 0;
       pause = std::min(2 * pause, 20ms)) {
    const bool taken = errno == EAGAIN || errno == EACCES;
    if (!taken || std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
    if (while_waiting) while_waiting();
  }
  return true;
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

Descriptor memory_file(std::string_view contents) {
  Descriptor file(memfd_create("primjit", MFD_CLOEXEC));
  if (!file || !write_all(file, contents)) {
    fail(ErrorCode::io, "cannot make a file in memory: {}", errno_text());
  }
  return file;
}

std::string path_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

void read_blocks(const fs::path& path, const std::function<void(std::string_view)>& take) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string block(std::size_t{1} << 16, '\0');
  while (file) {
    const ssize_t got = ::read(file.get(), block.data(), block.size());
    if (got == 0) return;
    if (got < 0 && errno != EINTR) break;
    if (got > 0) take({block.data(), static_cast<std::size_t>(got)});
  }
  fail(ErrorCode::io, "cannot read {}: {}", path.string(), errno_text());
}

std::string read_file(const fs::path& path, std::size_t limit) {
  std::string contents;
  read_blocks(path, [&](std::string_view block) {
    contents += block;
    if (contents.size() > limit)
      fail(ErrorCode::io, "{} is larger than the limit of {}", path.string(), format_bytes(limit));
  });
  return contents;
}

fs::path follow_links(fs::path path) {
  // A loop of links is left for `open` to report.
  for (int hops = 0; hops < 40; ++hops) {
    std::error_code no_link;
    const fs::path target = fs::read_symlink(path, no_link);
    if (no_link || is_in_proc(path)) break;
    path = path.parent_path() / target;
  }
  return path;
}

void replace_file(const fs::path& path, const std::function<bool(const Descriptor&)>& write) {
  const auto check = [&](bool done) {
    if (!done) fail(ErrorCode::io, "cannot write {}: {}", path.string(), errno_text());
  };
  const fs::path target = follow_links(path);
  struct stat old{};
  const bool exists = ::lstat(target.c_str(), &old) == 0;
  // A pipe or a device is written through, and so is a file in a folder that takes no new one.
  if (exists &&
      (!S_ISREG(old.st_mode) || ::access(fs::absolute(target).parent_path().c_str(), W_OK) != 0)) {
    const Descriptor file(::open(target.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    check(file && write(file));
    return;
  }
  const fs::path draft =
      target.parent_path() / fmt::format(".primjit-{:x}-{:x}", getpid(), std::random_device{}());
  const Descriptor file(
      ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666));
  check(static_cast<bool>(file));
  try {
    check(write(file) && (!exists || copy_permissions(target, old, file)) &&
          ::rename(draft.c_str(), target.c_str()) == 0);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
}

void write_file(const fs::path& path, std::string_view contents) {
  replace_file(path, [&](const Descriptor& file) { return write_all(file, contents); });
}

TemporaryFolder::TemporaryFolder() : owner_(getpid()) {
  std::error_code missing;
  const fs::path parent = fs::temp_directory_path(missing);
  std::string name = (missing ? "/tmp" : parent) / "primjit-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    fail(ErrorCode::io, "cannot make the temporary folder {}: {}", name, errno_text());
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (getpid() == owner_) fs::remove_all(path_, ignored);
}

const fs::path& helper_folder() {
  static const fs::path* const helpers = [] {
    Dl_info symbol{};
    link_map* object = nullptr;
    dladdr1(reinterpret_cast<void*>(&errno_text), &symbol, reinterpret_cast<void**>(&object),
            RTLD_DL_LINKMAP);
    // The loader has no name for the main program.
    std::error_code ignored;
    if (object != nullptr && object->l_name[0] != '\0') {
      return new fs::path(fs::canonical(object->l_name, ignored).replace_filename("primjit"));
    }
    // An installed program lies in that folder, and `bin` has a link to it.
    const fs::path own = fs::read_symlink("/proc/self/exe", ignored).parent_path();
    return new fs::path(own.filename() == "primjit" ? own : own.parent_path() / "lib/primjit");
  }();
  return *helpers;
}

// The library may have been loaded by a relative path, which holds only until a `chdir`.
[[maybe_unused]] static const fs::path& found_at_load = helper_folder();

fs::path install_prefix() { return helper_folder().parent_path().parent_path(); }

}  // namespace primjit::detail
