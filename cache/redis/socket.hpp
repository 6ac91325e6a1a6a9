// TCP on which every wait is bounded, the one for a name too. Every fault is an `io` error.
#pragma once

#include <netdb.h>

#include <chrono>
#include <future>
#include <memory>

#include "cache/redis/address.hpp"
#include "cache/redis/patience.hpp"
#include "support/posix.hpp"

namespace primjit::detail {

/// Looks up one endpoint, as often as it is needed.
class Resolver {
 public:
  using Addresses = std::shared_ptr<const addrinfo>;

  /// A look-up cannot be cancelled, so it has a thread of its own. If it takes too long it goes on,
  /// and the next call takes its answer.
  Addresses resolve(const Endpoint& endpoint, std::chrono::milliseconds timeout);
  /// For a forked child, which lacks that thread.
  void abandon() { pending_ = {}; }

 private:
  struct Answer {
    Addresses addresses;
    int status;
  };

  static Answer look_up(const Endpoint& endpoint, int flags);

  std::future<Answer> pending_;
};

/// It raises no SIGPIPE, and no child that runs another program inherits it.
class Socket {
 public:
  /// To the first of the addresses that accepts.
  Socket(const addrinfo& addresses, std::chrono::milliseconds timeout);

  void send(std::string_view bytes, Patience& patience);
  /// At least one byte.
  std::string receive(Patience& patience);

  /// Whether it is open at both ends, with nothing to read. The application may have closed it.
  bool is_idle() const;
  /// It tells the peer nothing while another process has the socket.
  void close() { descriptor_ = Descriptor(); }

 private:
  /// After a call that has failed with `errno`: waits until it can succeed, or throws.
  void await(short event, Patience& patience);

  Descriptor descriptor_;
};

}  // namespace primjit::detail
