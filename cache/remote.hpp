// The tier that the nodes of a cluster share. docs/formats.md has its keys and values.
#pragma once

#include <thread>

#include "cache/entry.hpp"
#include "cache/redis.hpp"

namespace primjit::detail {

/// Thread-safe. It keeps an entry's key, compiler and blob. Every fault is an `io` error, and so is
/// a value that was not made with our secret for the key that it was found under.
class Remote {
 public:
  /// Throws if the URL is malformed or the secret empty; it does not connect yet.
  Remote(std::string_view url, std::string_view secret, std::chrono::seconds expiry);

  /// Asks the server for its version.
  std::string describe();

  /// Of any compiler if none is given. The entry's other members are left empty.
  std::optional<Entry> find(const Digest& key, std::optional<Digest> compiler);
  void put(const Entry& entry);

  /// The right to compile a key, as the thread that renews it. It runs out within seconds if its
  /// holder dies or stops.
  using Lease = std::jthread;
  /// Nothing if another node has it.
  std::optional<Lease> try_lease(const Digest& key, const Digest& compiler);

 private:
  using Mac = std::array<unsigned char, 32>;

  Mac mac_of(const Entry& entry) const;

  Redis redis_;
  std::array<unsigned char, 32> mac_key_{};
  std::string expiry_;
};

}  // namespace primjit::detail
