#include "cache/entry.hpp"

#include <zstd.h>

#include "support/fail.hpp"

namespace primjit::detail {
namespace {

constexpr int compression_level = 3;
constexpr std::size_t max_content_bytes = std::size_t{1} << 30;

std::size_t check(std::size_t result) {
  if (ZSTD_isError(result) != 0) fail(ErrorCode::io, "zstd: {}", ZSTD_getErrorName(result));
  return result;
}

Digest checksum_of(const Entry& entry) {
  return Hasher()
      .add("key", entry.key.view())
      .add("compiler", entry.compiler.view())
      .add("request_id", entry.request_id.view())
      .add("target", entry.target)
      .add("request", entry.request)
      .add("blob", entry.blob)
      .digest();
}

}  // namespace

void Entry::compress(std::string_view content) {
  blob.resize(ZSTD_compressBound(content.size()));
  blob.resize(check(
      ZSTD_compress(blob.data(), blob.size(), content.data(), content.size(), compression_level)));
}

void Entry::seal() { checksum = checksum_of(*this); }

bool Entry::intact() const { return checksum == checksum_of(*this); }

std::string Entry::content() const {
  // The codes for "unknown" and "invalid" are far above the limit too.
  const unsigned long long size = ZSTD_getFrameContentSize(blob.data(), blob.size());
  if (size > max_content_bytes) fail(ErrorCode::io, "an entry's blob is not a valid zstd frame");
  std::string content(size, '\0');
  content.resize(check(ZSTD_decompress(content.data(), content.size(), blob.data(), blob.size())));
  return content;
}

}  // namespace primjit::detail
