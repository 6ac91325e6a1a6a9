#include "cache/redis/connection.hpp"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cache/redis/slots.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

/// How many timeouts a whole exchange may wait.
constexpr int timeouts_per_exchange = 4;
constexpr std::chrono::seconds longest_idle{60};
/// More than Redis's largest value.
constexpr std::size_t max_value_bytes = std::size_t{513} << 20;
/// For any other reply, of which the map of slots is the largest. hiredis takes quadratic time for
/// a long line, and many times the memory for an array.
constexpr std::size_t max_other_bytes = std::size_t{8} << 20;
/// The map of slots has four levels of arrays.
constexpr int max_array_depth = 7;

/// A server does its handshakes on the thread that answers commands. When many machines connect
/// together, it is therefore silent for long even to those that are through.
Patience patience_with(const RedisAddress& address) {
  const auto whole = timeouts_per_exchange * address.timeout;
  return {address.tls ? whole : address.timeout, whole};
}

/// A cluster often gives its nodes' IP addresses while they all have a certificate for the name in
/// the URL. Whoever has that certificate is given the password in any case.
std::vector<std::string> certified_names(const RedisAddress& address, const Endpoint& endpoint) {
  const bool is_seed = std::ranges::count(address.seeds, endpoint) != 0;
  const std::string& given = address.tls->server_name;
  if (is_seed) return {given.empty() ? endpoint.host : given};
  std::vector<std::string> names{endpoint.host};
  for (const Endpoint& seed : address.seeds) {
    const std::string& name = given.empty() ? seed.host : given;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

std::string formatted(const RedisCommand& command) {
  std::vector<const char*> starts;
  std::vector<std::size_t> lengths;
  for (const std::string_view argument : command) {
    starts.push_back(argument.data());
    lengths.push_back(argument.size());
  }
  char* bytes = nullptr;
  const auto size = redisFormatCommandArgv(&bytes, static_cast<int>(starts.size()), starts.data(),
                                           lengths.data());
  if (size < 0) throw std::bad_alloc();
  const std::unique_ptr<char, void (*)(char*)> owner(bytes, redisFreeCommand);
  return {bytes, static_cast<std::size_t>(size)};
}

/// hiredis allocates whatever an array's header announces, and then takes as long to free it. This
/// reader refuses arrays that no reply has.
redisReader* new_reader() {
  redisReader* const reader = redisReaderCreate();
  if (reader == nullptr) throw std::bad_alloc();
  static const redisReplyObjectFunctions usual = *reader->fn;
  static redisReplyObjectFunctions bounded = [] {
    redisReplyObjectFunctions functions = usual;
    // The type of `size` depends on hiredis's version.
    functions.createArray = [](const redisReadTask* task, auto size) -> void* {
      int depth = 0;
      for (const redisReadTask* level = task; level != nullptr; level = level->parent) ++depth;
      if (depth > max_array_depth || std::cmp_greater(size, slot_count)) return nullptr;
      return usual.createArray(task, size);
    };
    return functions;
  }();
  reader->fn = &bounded;
  return reader;
}

/// By the reply's first few bytes. A value starts with a line that gives its length.
std::size_t max_bytes_of(std::string_view start) {
  const bool is_value = start.starts_with('$') && start.find("\r\n") != std::string_view::npos;
  return is_value ? max_value_bytes : max_other_bytes;
}

RedisReply copy_of(const redisReply& parsed) {
  RedisReply reply{.is_error = parsed.type == REDIS_REPLY_ERROR};
  if (parsed.type == REDIS_REPLY_INTEGER) {
    reply.text = std::to_string(parsed.integer);
  } else if (parsed.str != nullptr) {
    reply.text.emplace(parsed.str, parsed.len);
  }
  for (std::size_t k = 0; k < parsed.elements; ++k)
    reply.items.push_back(copy_of(*parsed.element[k]));
  return reply;
}

}  // namespace

std::string_view RedisReply::code() const {
  constexpr std::array<std::string_view, 17> known{
      "ERR",   "WRONGPASS",  "NOAUTH", "NOPERM",    "DENIED",     "LOADING",
      "BUSY",  "READONLY",   "OOM",    "WRONGTYPE", "MISCONF",    "NOREPLICAS",
      "MOVED", "MASTERDOWN", "ASK",    "TRYAGAIN",  "CLUSTERDOWN"};
  if (!is_error || !text) return {};
  const auto found = std::ranges::find(known, std::string_view(*text).substr(0, text->find(' ')));
  return found != known.end() ? *found : "an unexpected reply";
}

std::string shown_text(std::string_view text) {
  std::string shown = abridged(trim(text), 300);
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

std::string shown_refusal(const RedisReply& reply, const RedisAddress& address) {
  const std::string text = reply.text.value_or("");
  return address.is_revealed_by(text) ? std::string(reply.code()) : shown_text(text);
}

RedisConnection::RedisConnection(const RedisAddress& address, const Endpoint& endpoint,
                                 Resolver& resolver, const TlsContext* tls)
    : address_(address),
      socket_(*resolver.resolve(endpoint, address.timeout), address.timeout),
      reader_(new_reader(), redisReaderFree) {
  if (tls != nullptr) {
    Patience patience = patience_with(address);
    tls_.emplace(*tls, socket_, certified_names(address, endpoint), patience);
  }
  if (!address.user.empty() || !address.password.empty()) log_in();
  if (address.database.empty()) return;
  if (const RedisReply reply = exchange({"SELECT", address.database}); reply.is_error)
    fail(ErrorCode::io, "it refused SELECT: {}", shown_refusal(reply, address));
}

// Whatever the server says to AUTH may repeat the password in any form, so none of it is quoted.
void RedisConnection::log_in() {
  RedisCommand command{"AUTH", address_.user, address_.password};
  if (address_.user.empty()) command.erase(command.begin() + 1);
  if (const RedisReply reply = exchange(command); reply.is_error) {
    fail(ErrorCode::io, "it refused the user or password with {}{}", reply.code(),
         reply.code() == "ERR" ? "; it may need none, or have too many clients" : "");
  }
}

bool RedisConnection::is_usable() const {
  return socket_.is_idle() &&
         (!last_reply_ || std::chrono::steady_clock::now() - *last_reply_ < longest_idle);
}

RedisReply RedisConnection::exchange(const RedisCommand& command) {
  Patience patience = patience_with(address_);
  try {
    if (tls_) {
      tls_->send(formatted(command), patience);
    } else {
      socket_.send(formatted(command), patience);
    }
    return read_reply(patience);
  } catch (const PeerTimeout&) {
    throw;
  } catch (const std::bad_alloc&) {
    // As a fault it ends the connection, on which the reply may still be coming.
    fail(ErrorCode::io, "there is no memory for the exchange");
  } catch (const Error& error) {
    // A server that dislikes the kind of connection may hang up without a word.
    if (last_reply_) throw;
    fail(ErrorCode::io, "{}; it may require {}", error.what(),
         !tls_                                    ? "TLS (rediss://)"
         : address_.tls->certificate_file.empty() ? "a client certificate ('cert' and 'key')"
                                                  : "another client certificate");
  }
}

RedisReply RedisConnection::read_reply(Patience& patience) {
  constexpr std::size_t start_bytes = 32;
  std::string start;
  for (std::size_t total = 0; total < max_bytes_of(start);) {
    const std::string bytes = tls_ ? tls_->receive(patience) : socket_.receive(patience);
    total += bytes.size();
    start.append(bytes, 0, start_bytes - start.size());
    void* parsed = nullptr;
    if (redisReaderFeed(reader_.get(), bytes.data(), bytes.size()) != REDIS_OK ||
        redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK) {
      fail(ErrorCode::io, "its reply is not in Redis's protocol");
    }
    if (parsed == nullptr) continue;
    const std::unique_ptr<void, void (*)(void*)> owner(parsed, freeReplyObject);
    last_reply_ = std::chrono::steady_clock::now();
    // Every later command would get the reply to the one before it.
    if (reader_->pos < reader_->len || (tls_ && tls_->has_more()))
      fail(ErrorCode::io, "it has sent more than one reply to a command");
    return copy_of(*static_cast<const redisReply*>(parsed));
  }
  fail(ErrorCode::io, "its reply is too large");
}

}  // namespace primjit::detail
