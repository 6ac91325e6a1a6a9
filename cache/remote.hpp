// The tier that the nodes of a cluster share. docs/formats.md has its keys and values.
#pragma once

#include <functional>
#include <thread>

#include "cache/entry.hpp"
#include "cache/redis/client.hpp"

namespace primjit::detail {

/// Thread-safe. It keeps an entry's key, compiler and blob. Every fault is an `io` error, and so is
/// a value that was not made with our secret for the key that it was found under.
class Remote {
 public:
  /// Takes, from any thread, the faults of leases that no call can throw.
  using FaultHandler = std::function<void(std::string_view)>;

  /// Throws if the URL is malformed or the secret blank; it does not connect yet.
  Remote(std::string_view url, std::string_view secret, std::chrono::seconds expiry,
         FaultHandler on_fault);

  /// Tries every command that the tier uses, on every shard, and describes the server.
  std::string examine();

  /// Of any compiler if none is given. The entry's other members are left empty.
  std::optional<Entry> find(const Digest& key, std::optional<Digest> compiler);
  void put(const Entry& entry);

  /// Puts it, and adds its compiler to the key's list. Of two that add at once, one may be lost.
  void put_listed(const Entry& entry);
  /// Anyone who can write to the server can change this, so it only says where to look.
  std::vector<Digest> listed_compilers(const Digest& key);

  /// The right to compile a key, as the thread that renews it. It runs out within seconds if its
  /// holder dies or stops.
  using Lease = std::jthread;
  /// Nothing if another machine has it.
  std::optional<Lease> try_lease(const Digest& key, const Digest& compiler);

 private:
  using Mac = std::array<unsigned char, 32>;

  Mac mac_of(const Entry& entry) const;
  bool take_lease(const std::string& name, const std::string& token);
  /// Renews it until `stop`, and then releases it.
  void hold_lease(const std::string& name, const std::string& token, const std::stop_token& stop);
  void try_commands(const std::string& name);
  /// Empty if the server does not tell.
  std::string server_version();

  Redis redis_;
  std::array<unsigned char, 32> mac_key_{};
  std::string expiry_;
  FaultHandler on_fault_;
};

}  // namespace primjit::detail
