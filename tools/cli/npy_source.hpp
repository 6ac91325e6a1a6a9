// The bytes of an `.npy` file, read in blocks so that the file is never held beside its array.
#pragma once

#include <algorithm>
#include <cstdio>
#include <memory>
#include <optional>

#include "support/fail.hpp"
#include "support/posix.hpp"

namespace primjit::cli {

inline constexpr std::size_t npy_block_bytes = std::size_t{1} << 20;

/// A file that is read once from start to end, so that it may be a pipe.
class NpySource {
 public:
  /// It owns `file`. `name` is for messages. A pipe has no `size`.
  NpySource(std::FILE* file, std::string name, std::optional<std::size_t> size)
      : file_(file, std::fclose), name_(std::move(name)), size_(size) {
    if (file == nullptr) refuse();
  }

  /// The next `size` bytes, or as many as are left.
  std::string take(std::size_t size) {
    std::string bytes;
    bytes.reserve(size);
    // In blocks, since a header may promise far more than there is.
    while (bytes.size() < size && std::feof(file_.get()) == 0) {
      const std::size_t start = bytes.size();
      bytes.resize(std::min(start + npy_block_bytes, size));
      bytes.resize(start + std::fread(&bytes[start], 1, bytes.size() - start, file_.get()));
      if (std::ferror(file_.get()) != 0) refuse();
    }
    position_ += bytes.size();
    return bytes;
  }

  /// Ends the header, which has `promised` so many bytes of data.
  void start_data(std::size_t promised) {
    start_ = position_;
    promised_ = promised;
    if (size_) require_size(*size_);
  }

  /// The next `size` bytes of the data. Throws unless the file ends where its header says.
  std::string take_data(std::size_t size) {
    std::string bytes = take(size);
    if (bytes.size() < size || position_ == start_ + promised_) {
      while (std::feof(file_.get()) == 0) take(npy_block_bytes);
      require_size(position_);
    }
    return bytes;
  }

 private:
  [[noreturn]] void refuse() const {
    detail::fail(ErrorCode::io, "cannot read {}: {}", name_, detail::errno_text());
  }

  void require_size(std::size_t file_size) const {
    if (const std::size_t size = file_size - start_; size != promised_) {
      detail::bad_argument("it {}: its header promises {} bytes of data, and it has {}",
                           size < promised_ ? "is truncated" : "holds more than one array",
                           promised_, size);
    }
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string name_;
  std::optional<std::size_t> size_;
  std::size_t position_ = 0;
  std::size_t start_ = 0;
  std::size_t promised_ = 0;
};

}  // namespace primjit::cli
