// What PRIMJIT_REMOTE says: where the server is, and how to log in. docs/remote.md has its form.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace primjit::detail {

struct Endpoint {
  /// A name, or an IP address without brackets.
  std::string host;
  int port = 6379;

  /// Whether it can be a host's name or address. Anything else may be a misplaced password.
  bool is_valid() const;
  std::string describe() const;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// The files have absolute paths. Each member may be empty.
struct TlsOptions {
  std::string ca_file{};
  std::string certificate_file{};
  std::string key_file{};
  /// Stands for the URL's hosts in the handshake and in the check of certificates.
  std::string server_name{};
};

struct RedisAddress {
  /// The URL's hosts: one server, or some nodes of a cluster.
  std::vector<Endpoint> seeds{};
  std::string user{};
  std::string password{};
  /// Empty for database 0, which needs no SELECT.
  std::string database{};
  std::optional<TlsOptions> tls{};
  /// How long the name server or a node may stay silent.
  std::chrono::milliseconds timeout{500};

  /// Throws `io`, and never quotes the URL.
  static RedisAddress parse(std::string_view url);
  /// Without the credentials.
  std::string describe() const;
  /// Whether `text` has the password or a part of it, and so must not be shown.
  bool is_revealed_by(std::string_view text) const;
};

}  // namespace primjit::detail
