// Chooses a folder for the store that is on this node, and that nobody else can write.
#pragma once

#include <filesystem>
#include <string>

namespace primjit::detail {

struct Placement {
  std::filesystem::path folder;
  /// Why it is not the folder that was wished for; empty if it is.
  std::string moved_because;
};

/// `chosen` is the user's folder, or empty for the default. A default that will not do is replaced
/// by a node-local folder, and a chosen one only if it is on a network file system. It creates
/// nothing, and throws `io` if there is no place.
Placement place_store(const std::filesystem::path& chosen, bool trust_others);

/// Why another user could have written `path`; empty if none could, or if it does not exist.
std::string distrust(const std::filesystem::path& path);

}  // namespace primjit::detail
