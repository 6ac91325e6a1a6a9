// Real Redis and Valkey servers on the loopback address, and machines that use them.
#pragma once

#include <atomic>
#include <set>

#include "cache/redis/connection.hpp"
#include "cache/remote.hpp"
#include "tests/common/testing.hpp"

namespace primjit::testing {

/// Returns the port.
std::string bind_to_loopback(const detail::Descriptor& socket);

/// The command in docs/remote.md that makes the user `primjit`, with the password `p@ssword`.
Strings documented_acl();

void run_openssl(Strings arguments);

/// Makes `NAME.pem` and `NAME.key`, and returns the first one's path. `names` is a list such as
/// `DNS:localhost,IP:127.0.0.1`. Without an issuer, it is an authority's.
std::string make_certificate(const Sandbox& sandbox, const std::string& name,
                             const std::string& issuer = "", const std::string& names = "");

struct ServerOptions {
  std::string program = "redis-server";
  /// For TLS: what the server's certificate is valid for. The sandbox's `ca.pem` issues it.
  std::string certified_for{};
  Strings settings{};
};

/// It has the documented user.
class RedisServer {
 public:
  RedisServer(const Sandbox& sandbox, const ServerOptions& options);
  RedisServer(const RedisServer&) = delete;
  RedisServer& operator=(const RedisServer&) = delete;
  ~RedisServer() { kill(); }

  /// As its administrator, and with no redirection followed.
  detail::RedisReply ask(const Strings& command);
  /// The reply's text; a refusal fails the test.
  std::string run(const Strings& command);
  void kill();

  std::string port;
  std::string bus_port;
  pid_t pid = -1;

 private:
  detail::RedisAddress address_;
  detail::Resolver resolver_;
  std::optional<detail::TlsContext> tls_;
  std::optional<detail::RedisConnection> connection_;
};

/// Machines that share a remote. A machine is a cache folder.
struct Fleet : Sandbox {
  std::string url;
  std::atomic<int> machines = 0;

  /// With the documented user. `rest` follows the port.
  static std::string url_of(const RedisServer& server, const std::string& rest = "",
                            const std::string& start = "redis://127.0.0.1");

  /// Its environment.
  Strings new_machine(const std::string& secret = "our secret");
  Config config();
  /// A fault that it cannot throw fails the test.
  std::unique_ptr<detail::Remote> connect() const;
  /// What `doctor` would say of the remote, be it an error or not.
  std::string diagnosis() const;
  /// Where the binary of `sum_command(type)` is kept.
  std::string name_of(Type type) const;
};

/// Three shards, each with a third of the slots.
class RedisCluster {
 public:
  RedisCluster(const Sandbox& sandbox, ServerOptions options);

  RedisServer& operator[](std::size_t node) { return *nodes_.at(node); }
  /// Before any slot is moved.
  static std::size_t shard_of(const std::string& name);

  /// Returns once it has the shard's data and all nodes know it.
  RedisServer& add_replica(std::size_t shard);

  /// Between these two, the slot of `name` is on its way to the last shard, and its keys are there
  /// already. That shard has the highest epoch, so no late gossip can undo a move.
  void start_move(const std::string& name);
  void finish_move(const std::string& name);

 private:
  void introduce(RedisServer& node);
  void await_on_all(const std::function<bool(RedisServer&)>& condition);

  const Sandbox& sandbox_;
  ServerOptions options_;
  std::vector<std::unique_ptr<RedisServer>> nodes_;
  std::set<std::size_t> moved_;
};

/// An entry whose key and content follow from `number`.
detail::Entry numbered_entry(int number);
std::string remote_name_of(const detail::Entry& entry);
bool is_served(detail::Remote& remote, const detail::Entry& entry);

}  // namespace primjit::testing
