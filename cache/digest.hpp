// XXH3-128 digests: keys, ids and checksums.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>

namespace primjit::detail {

struct Digest {
  /// In xxHash's canonical order, which is the same on every host.
  std::array<char, 16> bytes{};

  static Digest of(std::string_view data, std::uint64_t seed = 0);
  /// Throws `io`.
  static Digest of_file(const std::filesystem::path& path);

  std::string_view view() const { return {bytes.data(), bytes.size()}; }
  std::string hex() const;
  /// 64 of the bits, for hash tables and lock offsets.
  std::uint64_t word() const {
    std::uint64_t result = 0;
    std::memcpy(&result, bytes.data(), sizeof result);
    return result;
  }

  friend auto operator<=>(const Digest&, const Digest&) = default;
};

/// Digests a sequence of labelled fields. Each label and value is preceded by its length, so no two
/// different sequences give the same bytes.
class Hasher {
 public:
  Hasher& add(std::string_view label, std::string_view value);
  Digest digest() const { return Digest::of(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace primjit::detail
