// The client's side of TLS, by OpenSSL. Every fault is an `io` error.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "cache/redis/socket.hpp"

struct ssl_ctx_st;
struct ssl_st;
struct bio_st;

namespace primjit::detail {

/// Whom we trust, and who we are. The first one in a process loads OpenSSL.
class TlsContext {
 public:
  /// Reads the files.
  explicit TlsContext(const TlsOptions& options);

 private:
  friend class TlsSession;

  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

/// OpenSSL sees only buffers, so that the socket's rules for waits and signals hold here too.
/// Destroying a session sends nothing, since a forked child shares it with its parent.
class TlsSession {
 public:
  /// Shakes hands. The server's certificate must be trusted, and valid for one of `names`. Each is
  /// a host's name or an IP address, and the first name is sent as the SNI.
  TlsSession(const TlsContext& context, Socket& socket, std::span<const std::string> names,
             Patience& patience);

  void send(std::string_view bytes, Patience& patience);
  /// At least one byte.
  std::string receive(Patience& patience);
  /// Whether more has come in with what was last received. If so, a byte of it is lost.
  bool has_more();

 private:
  /// Repeats `step` until it succeeds, and carries the bytes that it gives or needs.
  void drive(const std::function<int()>& step, Patience& patience);

  Socket& socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
  // The session owns these.
  bio_st* incoming_ = nullptr;
  bio_st* outgoing_ = nullptr;
};

}  // namespace primjit::detail
