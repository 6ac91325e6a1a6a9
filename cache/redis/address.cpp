#include "cache/redis/address.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

constexpr auto url_options = std::to_array<std::string_view>(
    {"cacert", "cert", "key", "sni", "timeout",
     // redis-py's, so that the URL of a Python application will do.
     "db", "username", "password", "socket_timeout", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile",
     "ssl_cert_reqs", "ssl_check_hostname"});

[[noreturn]] void bad_url(std::string_view cause) {
  fail(ErrorCode::io,
       "PRIMJIT_REMOTE {}; it must look like "
       "redis[s]://[[user]:password@]host[:port][,host[:port]...][/database][?option=value&...]",
       cause);
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* const digits = text.data() + at + 1;
    const bool escape = text[at] == '%' && at + 2 < text.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escape ? static_cast<char>(byte) : text[at];
    if (escape) at += 2;
  }
  return decoded;
}

/// Returns what follows the separator at `at`, and leaves in `text` what precedes it.
std::string_view cut_off(std::string_view& text, std::size_t at) {
  if (at == std::string_view::npos) return {};
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

/// A password may have a bare `?`, and an option's value a bare `@`. So the options start at a `?`
/// that a known option follows, or that comes after the last `@`.
std::size_t start_of_options(std::string_view url) {
  std::size_t start = url.find('?', url.rfind('@') + 1);
  const auto look_for = [&](std::string_view text) {
    if (const std::size_t at = url.find(text); at != std::string_view::npos)
      start = std::min(start, url.rfind('?', at));
  };
  for (const std::string_view name : url_options) {
    look_for(fmt::format("?{}=", name));
    look_for(fmt::format("&{}=", name));
  }
  // Even in an unknown option, the rest of a password must not be taken for the host.
  look_for("password=");
  return start;
}

Endpoint parse_endpoint(std::string_view text) {
  Endpoint endpoint{};
  if (const std::size_t colon = text.rfind(':');
      colon != std::string_view::npos && !text.ends_with(']')) {
    const std::int64_t port = parse_integer(cut_off(text, colon)).value_or(0);
    if (port < 1 || port > 65535) bad_url("has a port that is not a number from 1 to 65535");
    endpoint.port = static_cast<int>(port);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  endpoint.host = bracketed ? text.substr(1, text.size() - 2) : text;
  if (!endpoint.is_valid() || (!bracketed && text.find_first_of(":%") != std::string_view::npos))
    bad_url("has a host that is neither a name nor an IP address");
  return endpoint;
}

std::string parse_database(std::string_view text) {
  const std::int64_t database = parse_integer(text).value_or(-1);
  if (database < 0) bad_url("has a database that is not a number from 0 up");
  return database != 0 ? std::to_string(database) : "";
}

std::chrono::milliseconds parse_timeout(std::string_view name, std::string_view text) {
  const double seconds = parse_number(text).value_or(0);
  if (seconds <= 0 || seconds > 3600)
    bad_url(fmt::format("has a '{}' that is not a positive number of seconds, up to 3600", name));
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

/// The application may change its working directory before the file is read.
std::string from_working_directory(const std::string& file) {
  std::error_code no_directory;
  const std::filesystem::path absolute = std::filesystem::absolute(file, no_directory);
  return no_directory ? file : absolute.string();
}

void take_tls_option(TlsOptions& tls, std::string_view name, const std::string& value) {
  if (name == "cacert" || name == "ssl_ca_certs") {
    tls.ca_file = from_working_directory(value);
  } else if (name == "cert" || name == "ssl_certfile") {
    tls.certificate_file = from_working_directory(value);
  } else if (name == "key" || name == "ssl_keyfile") {
    tls.key_file = from_working_directory(value);
  } else if (name == "sni") {
    if (!Endpoint{value}.is_valid()) bad_url("has an 'sni' that is not a host's name");
    tls.server_name = value;
  } else {
    // The other two say whether to verify the server.
    constexpr std::array<std::string_view, 5> yes{"required", "cert_required", "true", "yes", "1"};
    if (std::ranges::count(yes, lower_case(value)) != 0) return;
    fail(ErrorCode::io,
         "PRIMJIT_REMOTE has an '{}' that does not ask for the server to be verified, which "
         "primjit always does; name its authority with 'cacert', and its name with 'sni'",
         name);
  }
}

void take_option(RedisAddress& address, std::string_view name, const std::string& value) {
  if (std::ranges::count(url_options, name) == 0)
    bad_url("has an option that is none of " + join(url_options));
  if (value.empty()) bad_url(fmt::format("has no value for '{}'", name));
  if (name == "timeout" || name == "socket_timeout") {
    address.timeout = parse_timeout(name, value);
  } else if (name == "db") {
    address.database = parse_database(value);
  } else if (name == "username") {
    address.user = value;
  } else if (name == "password") {
    address.password = value;
  } else if (address.tls) {
    take_tls_option(*address.tls, name, value);
  } else {
    bad_url(fmt::format("has '{}', which needs the scheme rediss://", name));
  }
}

/// Takes what precedes the `@`. As for redis-cli, a lone word is the password, unless an option has
/// given that.
void take_credentials(RedisAddress& address, std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos && address.password.empty()) {
    address.password = percent_decoded(text);
    return;
  }
  const std::string_view password = cut_off(text, colon);
  if (!text.empty()) address.user = percent_decoded(text);
  if (!password.empty()) address.password = percent_decoded(password);
}

}  // namespace

bool Endpoint::is_valid() const {
  const auto fits = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view(".-_:%").find(c) != std::string_view::npos;
  };
  // OpenSSL would take a name with a leading dot for all names in that domain.
  return !host.empty() && host[0] != '.' && std::ranges::all_of(host, fits) && port >= 1 &&
         port <= 65535;
}

std::string Endpoint::describe() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

RedisAddress RedisAddress::parse(std::string_view url) {
  url = trim(url);
  const std::size_t separator = url.find("://");
  const std::string scheme = lower_case(url.substr(0, separator));
  const bool secure = scheme == "rediss" || scheme == "valkeys";
  if (separator == std::string_view::npos || (!secure && scheme != "redis" && scheme != "valkey"))
    bad_url("does not start with redis://, rediss://, valkey:// or valkeys://");
  url.remove_prefix(separator + 3);

  RedisAddress address;
  if (secure) address.tls.emplace();
  const std::string_view options = cut_off(url, start_of_options(url));
  const std::size_t at = url.rfind('@');
  const std::string_view credentials = at != std::string_view::npos ? url.substr(0, at) : "";
  url.remove_prefix(at + 1);
  while (url.ends_with('/')) url.remove_suffix(1);
  if (const std::string_view path = cut_off(url, url.find('/')); !path.empty())
    address.database = parse_database(path);

  for (std::string_view name : split(options, '&')) {
    const std::string value = percent_decoded(cut_off(name, name.find('=')));
    take_option(address, name, value);
  }
  if (secure && address.tls->certificate_file.empty() && !address.tls->key_file.empty())
    bad_url("has 'key' without 'cert'");
  take_credentials(address, credentials);
  for (const std::string_view seed : split(url, ',')) address.seeds.push_back(parse_endpoint(seed));
  if (address.seeds.empty()) bad_url("has no host");
  return address;
}

std::string RedisAddress::describe() const {
  std::vector<std::string> hosts;
  hosts.reserve(seeds.size());
  for (const Endpoint& seed : seeds) hosts.push_back(seed.describe());
  return "Redis at " + join(hosts, ",");
}

bool RedisAddress::is_revealed_by(std::string_view text) const {
  // A server may cut the password short, or escape some of its characters.
  const std::size_t part = std::min<std::size_t>(password.size(), 6);
  for (std::size_t at = 0; part != 0 && at + part <= password.size(); ++at) {
    if (text.find(password.substr(at, part)) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace primjit::detail
