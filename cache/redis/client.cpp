#include "cache/redis/client.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "cache/redis/slots.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

/// While a slot changes hands, two nodes may point at each other for a moment.
constexpr int max_redirections = 10;
constexpr std::chrono::milliseconds redirection_pause{10};
/// After so many silent nodes in one command, the fault is taken to be the network's.
constexpr int max_silent_nodes = 3;
/// After so many have said that the cluster is down, it is believed.
constexpr std::size_t max_cut_off_nodes = 3;
/// Slots that are moved one by one would otherwise have the map read for each.
constexpr std::chrono::seconds map_interval{1};

}  // namespace

Redis::Redis(RedisAddress address)
    : address_(std::move(address)), mutex_({}, [this] {
        for (Node& node : nodes_) {
          node.resolver.abandon();
          if (node.connection) node.connection->abandon();
        }
      }) {
  const std::lock_guard lock(mutex_);
  for (const Endpoint& seed : address_.seeds) node_at(seed);
}

std::optional<std::string> Redis::command(const RedisCommand& command) {
  const std::lock_guard lock(mutex_);
  auto [reply, node] = route(command);
  if (reply.is_error) {
    throw RedisRefusal(describe(
        *node, fmt::format("it refused {}: {}", command[0], shown_refusal(reply, address_))));
  }
  return std::move(reply.text);
}

std::pair<RedisReply, Redis::Node*> Redis::route(const RedisCommand& command) {
  Node* node = owner_for(command);
  if (node == nullptr) node = any_node();
  if (node == nullptr) node = &nodes_.front();
  bool is_asking = false;
  std::vector<Endpoint> cut_off_nodes;
  for (int redirections = 0, silent = 0;;) {
    const bool was_resting = node->is_resting();
    std::optional<RedisReply> reply = ask(*node, command, is_asking);
    if (!reply) {
      if (!was_resting && node->was_silent && ++silent == max_silent_nodes) {
        for (Node& other : nodes_) {
          if (!other.is_resting())
            other.last_fault = "it is left alone, since others do not answer";
          other.resting_until = node->resting_until;
        }
      }
      // If we were sent here, nobody has taken over yet.
      Node* const other = redirections == 0 ? any_node() : nullptr;
      if (other == nullptr) throw Error(ErrorCode::io, describe(*node, node->last_fault));
      node = other;
      continue;
    }

    // A node that has been taken out of the cluster keeps running, and says this of every key.
    if (reply->code() == "CLUSTERDOWN") {
      cut_off_nodes.push_back(node->endpoint);
      Node* const other = any_node(cut_off_nodes);
      if (other == nullptr || cut_off_nodes.size() == max_cut_off_nodes)
        return {*std::move(reply), node};
      node = other;
      is_asking = false;
      continue;
    }

    const std::optional<Redirection> redirection = Redirection::in(*reply, node->endpoint);
    if ((!redirection && reply->code() != "TRYAGAIN") || ++redirections > max_redirections)
      return {*std::move(reply), node};
    // MOVED and then ASK is no sign of disagreement.
    if (redirections > 2) std::this_thread::sleep_for((redirections - 2) * redirection_pause);
    if (!redirection) continue;

    owners_.resize(slot_count);
    is_asking = redirection->is_for_once;
    const Node* const known = owners_[redirection->slot];
    if (!is_asking && (known == nullptr || known->endpoint != redirection->to) &&
        Clock::now() >= next_map_) {
      if (const auto map = ask(*node, {"CLUSTER", "SLOTS"})) take_map(*map, node->endpoint);
    }
    node = &node_at(redirection->to);
    if (!is_asking) owners_[redirection->slot] = node;
  }
}

std::optional<RedisReply> Redis::ask(Node& node, const RedisCommand& command, bool after_asking) {
  while (!node.is_resting()) {
    if (node.connection && !node.connection->is_usable()) node.connection.reset();
    const bool is_reused = node.connection != nullptr;
    try {
      if (!is_reused) {
        if (address_.tls && !tls_) tls_.emplace(*address_.tls);
        node.connection = std::make_unique<RedisConnection>(address_, node.endpoint, node.resolver,
                                                            tls_ ? &*tls_ : nullptr);
      }
      if (after_asking) {
        if (RedisReply reply = node.connection->exchange({"ASKING"}); reply.is_error) return reply;
      }
      RedisReply reply = node.connection->exchange(command);
      // After a failover, the old primary is a replica and the name leads to the new one.
      if (!is_reused || reply.code() != "READONLY") return reply;
    } catch (const Error& error) {
      node.was_silent = dynamic_cast<const PeerTimeout*>(&error) != nullptr;
      // Servers close idle connections, which shows at once and deserves another try.
      if (!is_reused || node.was_silent) {
        node.last_fault = error.what();
        node.resting_until = Clock::now() + rest;
        tls_.reset();  // The certificates may have been renewed by the next try.
      }
    }
    node.connection.reset();
  }
  return std::nullopt;
}

Redis::Node* Redis::owner_for(const RedisCommand& command) {
  const std::size_t key = command[0] == "EVAL" ? 3 : 1;
  return owners_.empty() || key >= command.size() ? nullptr : owners_[slot_of(command[key])];
}

Redis::Node* Redis::any_node(const std::vector<Endpoint>& except) {
  Node* found = nullptr;
  for (Node& node : nodes_) {
    if (node.is_resting() || std::ranges::count(except, node.endpoint) != 0) continue;
    if (node.connection) return &node;
    // One that has never failed is the better guess.
    if (found == nullptr || node.resting_until < found->resting_until) found = &node;
  }
  return found;
}

Redis::Node& Redis::node_at(const Endpoint& endpoint) {
  const auto found = std::ranges::find(nodes_, endpoint, &Node::endpoint);
  return found != nodes_.end() ? *found : nodes_.emplace_back(Node{endpoint});
}

void Redis::take_map(const RedisReply& reply, const Endpoint& from) {
  next_map_ = Clock::now() + map_interval;
  // Without a map, the redirections show the slots one by one.
  const std::vector<SlotRange> ranges = SlotRange::in(reply, from);
  if (ranges.empty()) return;
  std::set<const Node*> kept;
  for (const Endpoint& seed : address_.seeds) kept.insert(&node_at(seed));
  owners_.assign(slot_count, nullptr);
  for (const SlotRange& range : ranges) {
    for (const Endpoint& endpoint : range.nodes) kept.insert(&node_at(endpoint));
    std::ranges::fill(std::span(owners_).subspan(range.first, range.last + 1 - range.first),
                      &node_at(range.nodes[0]));
  }
  nodes_.remove_if([&](const Node& node) { return !kept.contains(&node); });
}

std::vector<std::string> Redis::name_for_each_shard(std::string_view stem) {
  const std::lock_guard lock(mutex_);
  const auto [map, node] = route({"CLUSTER", "SLOTS"});
  if (SlotRange::in(map, node->endpoint).empty()) return {};
  take_map(map, node->endpoint);
  std::set<const Node*> lacking(owners_.begin(), owners_.end());
  std::vector<std::string> names;
  for (std::size_t number = 0; !lacking.empty(); ++number) {
    std::string name = fmt::format("{}{}", stem, number);
    if (lacking.erase(owners_[slot_of(name)]) != 0) names.push_back(std::move(name));
  }
  return names;
}

bool Redis::is_cluster() {
  const std::lock_guard lock(mutex_);
  return !owners_.empty();
}

std::string Redis::describe(const Node& node, std::string_view fault) const {
  const bool is_seed = std::ranges::count(address_.seeds, node.endpoint) != 0;
  if (is_seed && address_.seeds.size() == 1)
    return fmt::format("{}: {}", address_.describe(), fault);
  // The server has chosen this name, and the fault may repeat it.
  if (!is_seed && address_.is_revealed_by(node.endpoint.host)) {
    return fmt::format("{}, another node: {}", address_.describe(),
                       address_.is_revealed_by(fault) ? "it cannot be used" : fault);
  }
  return fmt::format("{}, node {}: {}", address_.describe(), node.endpoint.describe(), fault);
}

}  // namespace primjit::detail
