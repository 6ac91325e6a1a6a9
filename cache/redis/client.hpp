// A client of Redis or Valkey, as one server or as a cluster, on which no call waits long.
//
// It takes the server for a single one until a reply sends it elsewhere. It then reads the map of
// the slots, and sends each command to its key's node. If that node is down, it sends the command
// to any other, whose redirection names the node that has taken over.
#pragma once

#include <chrono>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "cache/redis/connection.hpp"
#include "primjit/error.hpp"
#include "support/fork.hpp"

namespace primjit::detail {

/// The server has answered with an error.
class RedisRefusal : public Error {
 public:
  explicit RedisRefusal(const std::string& message) : Error(ErrorCode::io, message) {}
};

/// Thread-safe. It connects on first use, and again after a fault or a fork.
class Redis {
 public:
  /// How long a node that has failed is left alone.
  static constexpr std::chrono::seconds rest{30};

  explicit Redis(RedisAddress address);

  const RedisAddress& address() const { return address_; }

  /// The reply as text; nothing for nil. Throws `io`, and does so at once if the node is resting.
  /// The key must be the first argument, or a script's first key.
  std::optional<std::string> command(const RedisCommand& command);

  /// For a diagnosis: names that start with `stem`, one for each shard of a cluster and one for
  /// the slots that no shard has. Empty if the server gives no map of slots.
  std::vector<std::string> name_for_each_shard(std::string_view stem);
  /// Whether the server has shown itself to be a cluster.
  bool is_cluster();

 private:
  using Clock = std::chrono::steady_clock;

  struct Node {
    Endpoint endpoint;
    Resolver resolver{};
    std::unique_ptr<RedisConnection> connection{};
    Clock::time_point resting_until{};
    std::string last_fault{};
    bool was_silent = false;

    bool is_resting() const { return Clock::now() < resting_until; }
  };

  /// Follows redirections, and goes around nodes that are down. Returns who has answered too.
  std::pair<RedisReply, Node*> route(const RedisCommand& command);
  /// Nothing if the node is down; it is resting then.
  std::optional<RedisReply> ask(Node& node, const RedisCommand& command, bool after_asking = false);
  /// The node of the key's slot, as far as that is known.
  Node* owner_for(const RedisCommand& command);
  /// One that is neither resting nor among `except`, and connected if possible.
  Node* any_node(const std::vector<Endpoint>& except = {});
  Node& node_at(const Endpoint& endpoint);
  /// Takes a reply to CLUSTER SLOTS, and forgets the nodes that are neither in it nor in the URL.
  void take_map(const RedisReply& reply, const Endpoint& from);
  std::string describe(const Node& node, std::string_view fault) const;

  const RedisAddress address_;
  std::optional<TlsContext> tls_;
  /// The URL's come first.
  std::list<Node> nodes_;
  /// For each slot, its node or null. Empty unless the server is a cluster.
  std::vector<Node*> owners_;
  Clock::time_point next_map_{};
  ForkSafe<> mutex_;
};

}  // namespace primjit::detail
