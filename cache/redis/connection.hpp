// A connection to one node of Redis or Valkey. hiredis writes and parses the protocol.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cache/redis/tls.hpp"

struct redisReader;

namespace primjit::detail {

/// Every argument is sent as it is, whatever bytes it has.
using RedisCommand = std::vector<std::string_view>;

struct RedisReply {
  /// Of a string, a number or an error; nothing for nil or an array.
  std::optional<std::string> text{};
  std::vector<RedisReply> items{};
  bool is_error = false;

  /// An error's first word, if it is a well-known one. Any other may be anything, so it is not
  /// shown.
  std::string_view code() const;
};

/// Not thread-safe. A fault is an `io` error, after which the connection is of no use.
class RedisConnection {
 public:
  /// Connects to `endpoint`, logs in and selects the database. `tls` is null for plain TCP.
  RedisConnection(const RedisAddress& address, const Endpoint& endpoint, Resolver& resolver,
                  const TlsContext* tls);

  /// A refusal is a reply and no fault.
  RedisReply exchange(const RedisCommand& command);

  /// False if the server has hung up, or has said something unasked that would pass for the next
  /// reply. False too after so long a pause that a firewall may have dropped it in silence.
  bool is_usable() const;
  /// For a forked child. It calls nothing that may need a lock of another thread.
  void abandon() { socket_.close(); }

 private:
  void log_in();
  RedisReply read_reply(Patience& patience);

  const RedisAddress& address_;
  Socket socket_;
  std::optional<TlsSession> tls_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  std::optional<std::chrono::steady_clock::time_point> last_reply_;
};

/// A server's words as one short line of ASCII, for a message.
std::string shown_text(std::string_view text);
/// An error's text, or only its code if the text has a part of the password.
std::string shown_refusal(const RedisReply& reply, const RedisAddress& address);

}  // namespace primjit::detail
