// One cached item, in the form in which it is kept on disk.
#pragma once

#include <string>

#include "cache/digest.hpp"

namespace primjit::detail {

struct Entry {
  Digest key;
  /// The fingerprint of the compiler. Entries of one key by different compilers live side by side.
  Digest compiler;
  Digest request_id;
  std::string target;
  std::string request;
  /// Covers every other member, so a blob that ends up in the wrong row is caught as well.
  Digest checksum{};
  /// One zstd frame.
  std::string blob{};

  /// Sets `blob` and `checksum`; the other members must be final.
  void seal(std::string_view content);
  bool intact() const;
  /// What was sealed. Needs `intact`.
  std::string content() const;
};

}  // namespace primjit::detail
