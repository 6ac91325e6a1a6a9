// How Redis Cluster tells a client where a key is. See its specification, "Redirection and
// resharding".
#pragma once

#include "cache/redis/connection.hpp"

namespace primjit::detail {

inline constexpr std::size_t slot_count = 16384;

/// For a name without a `{tag}`, as all of ours are.
std::size_t slot_of(std::string_view name);

struct Redirection {
  std::size_t slot;
  Endpoint to;
  /// ASK holds for one command, while the slot is being moved. MOVED holds from now on.
  bool is_for_once;

  /// Nothing unless `reply` is a well-formed MOVED or ASK. `from` is the node that sent it.
  static std::optional<Redirection> in(const RedisReply& reply, const Endpoint& from);
};

struct SlotRange {
  std::size_t first;
  std::size_t last;
  /// The primary, and then its replicas.
  std::vector<Endpoint> nodes;

  /// The well-formed ones of a reply to CLUSTER SLOTS.
  static std::vector<SlotRange> in(const RedisReply& reply, const Endpoint& from);
};

}  // namespace primjit::detail
