#include "cache/remote.hpp"

#include <sodium.h>

#include <algorithm>
#include <condition_variable>

#include "cache/entry_table.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

constexpr std::chrono::seconds renewal{1};

/// No primjit writes a lease with more time than this, so nobody is going to release one.
constexpr std::int64_t longest_lease_ms = 60'000;
constexpr std::int64_t shortest_lease_ms = 4000;
constexpr std::size_t max_listed = 64;

// Each script takes the lease's name, a token, a lease's time and the longest time, and returns 1
// if it has acted. A lease that has run out may be another's by now, so they check the token first.
// One that has vanished, as in a failover, is written again.
constexpr std::string_view renew_script =
    "local holder = redis.call('GET', KEYS[1]) "
    "if holder and holder ~= ARGV[1] then return 0 end "
    "redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return 1";
constexpr std::string_view release_script =
    "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end return redis.call('DEL', KEYS[1])";
constexpr std::string_view take_over_script =
    "local left = redis.call('PTTL', KEYS[1]) "
    "if left >= 0 and left <= tonumber(ARGV[3]) then return 0 end "
    "redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return 1";

/// Long enough for a renewal that has to connect first, and finds the server slow.
std::string lease_ms(const Redis& redis) {
  const std::int64_t usual = std::max(8 * redis.address().timeout.count(), shortest_lease_ms);
  const auto stretched = static_cast<std::int64_t>(static_cast<double>(usual) * host_crowding());
  return std::to_string(std::min(stretched, longest_lease_ms));
}

bool run_script(Redis& redis, std::string_view script, std::string_view name,
                std::string_view token) {
  return redis.command({"EVAL", script, "1", name, token, lease_ms(redis),
                        std::to_string(longest_lease_ms)}) == "1";
}

Digest random_digest() {
  Digest digest;
  randombytes_buf(digest.bytes.data(), digest.bytes.size());
  return digest;
}

std::string name_of(const Digest& key, std::string_view rest) {
  return fmt::format("primjit:{}:{}:{}", format_version, key.hex(), rest);
}

const unsigned char* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

}  // namespace

Remote::Remote(std::string_view url, std::string_view secret, std::chrono::seconds expiry,
               FaultHandler on_fault)
    : redis_(RedisAddress::parse(url)),
      expiry_(std::to_string(expiry.count())),
      on_fault_(std::move(on_fault)) {
  if (trim(secret).empty()) {
    fail(ErrorCode::io,
         "the remote tier stays off without PRIMJIT_REMOTE_SECRET: its entries are code, and only "
         "the secret shows who made them");
  }
  if (sodium_init() < 0) fail(ErrorCode::io, "libsodium cannot start");
  crypto_hash_sha256(mac_key_.data(), unsigned_bytes(secret), secret.size());
}

// The first two parts have a fixed length, so the parts cannot be cut differently.
Remote::Mac Remote::mac_of(const Entry& entry) const {
  const std::string message = name_of(entry.key, entry.compiler.hex()) + entry.blob;
  Mac mac{};
  crypto_auth_hmacsha256(mac.data(), unsigned_bytes(message), message.size(), mac_key_.data());
  return mac;
}

std::optional<Entry> Remote::find(const Digest& key, std::optional<Digest> compiler) {
  Entry entry{.key = key, .compiler = compiler.value_or(Digest{})};
  if (!compiler) {
    // This only says where to look; what is found there must still prove itself.
    const std::optional<std::string> latest = redis_.command({"GET", name_of(key, "latest")});
    if (!latest) return std::nullopt;
    latest->copy(entry.compiler.bytes.data(), entry.compiler.bytes.size());
  }
  const std::string name = name_of(key, entry.compiler.hex());
  const std::optional<std::string> value = redis_.command({"GET", name});
  if (!value) return std::nullopt;

  entry.blob = value->substr(std::min(value->size(), sizeof(Mac)));
  if (value->size() < sizeof(Mac) ||
      crypto_verify_32(mac_of(entry).data(), unsigned_bytes(*value)) != 0) {
    fail(ErrorCode::io,
         "{}: {} is not authentic; it is damaged, forged or made with another secret",
         redis_.address().describe(), name);
  }
  return entry;
}

void Remote::put(const Entry& entry) {
  const Mac mac = mac_of(entry);
  const std::string value = std::string(mac.begin(), mac.end()) + entry.blob;
  redis_.command({"SET", name_of(entry.key, entry.compiler.hex()), value, "EX", expiry_});
  redis_.command({"SET", name_of(entry.key, "latest"), entry.compiler.view(), "EX", expiry_});
}

std::vector<Digest> Remote::listed_compilers(const Digest& key) {
  const std::string list = redis_.command({"GET", name_of(key, "list")}).value_or("");
  constexpr std::size_t size = sizeof(Digest::bytes);
  std::vector<Digest> compilers(std::min(list.size() / size, max_listed));
  for (std::size_t k = 0; k < compilers.size(); ++k)
    list.copy(compilers[k].bytes.data(), size, k * size);
  return compilers;
}

void Remote::put_listed(const Entry& entry) {
  put(entry);
  std::string list(entry.compiler.view());
  for (const Digest& other : listed_compilers(entry.key)) {
    if (other != entry.compiler) list += other.view();
  }
  redis_.command({"SET", name_of(entry.key, "list"), list, "EX", expiry_});
}

bool Remote::take_lease(const std::string& name, const std::string& token) {
  if (redis_.command({"SET", name, token, "NX", "PX", lease_ms(redis_)})) return true;
  std::int64_t left = 0;
  try {
    left = parse_integer(redis_.command({"PTTL", name}).value_or("")).value_or(0);
  } catch (const RedisRefusal& refusal) {
    on_fault_(
        fmt::format("{} (so a lease is waited for even if it never expires)", refusal.what()));
  }
  // It is -1 for no expiry.
  return (left < 0 || left > longest_lease_ms) && run_script(redis_, take_over_script, name, token);
}

void Remote::hold_lease(const std::string& name, const std::string& token,
                        const std::stop_token& stop) {
  const auto attempt = [&](std::string_view script, std::string_view action) {
    try {
      run_script(redis_, script, name, token);
    } catch (const Error& error) {
      on_fault_(fmt::format("{} (so a lease is not {})", error.what(), action));
    }
  };
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, stop, renewal, [&] { return stop.stop_requested(); }))
    attempt(renew_script, "renewed, and other machines may compile the same");
  attempt(release_script, "released, and has to run out");
}

std::optional<Remote::Lease> Remote::try_lease(const Digest& key, const Digest& compiler) {
  const std::string name = name_of(key, compiler.hex() + ":lease");
  const std::string token(random_digest().view());
  if (!take_lease(name, token)) return std::nullopt;
  return Lease([this, name, token](const std::stop_token& stop) { hold_lease(name, token, stop); });
}

void Remote::try_commands(const std::string& name) {
  const auto step = [&](std::string_view what, const std::function<bool()>& works) {
    try {
      if (!works()) fail(ErrorCode::io, "{}: its reply is wrong", redis_.address().describe());
    } catch (const Error& error) {
      fail(ErrorCode::io, "a trial {} failed: {}", what, error.what());
    }
  };
  const std::string token(random_digest().view());
  // Whichever step fails, the name expires within minutes. This one also outlasts any lease.
  step("write", [&] { return redis_.command({"SET", name, token, "EX", "300"}) == "OK"; });
  step("read", [&] { return redis_.command({"GET", name}) == token; });
  step("lease", [&] {
    return !redis_.command({"SET", name, token, "NX", "PX", lease_ms(redis_)}) &&
           redis_.command({"PTTL", name}) && run_script(redis_, take_over_script, name, token) &&
           run_script(redis_, renew_script, name, token) &&
           run_script(redis_, release_script, name, token);
  });
}

std::string Remote::server_version() {
  std::string info;
  try {
    info = redis_.command({"INFO", "server"}).value_or("");
  } catch (const RedisRefusal&) {
    return "";  // The tier does not need it.
  }
  std::string version;
  for (const std::string_view line : split(info, '\n')) {
    if (redis_.address().is_revealed_by(line)) continue;
    if (line.starts_with("redis_version:") || line.starts_with("valkey_version:"))
      version += fmt::format(", {}", shown_text(line));
  }
  return version;
}

std::string Remote::examine() {
  const std::string server = redis_.address().describe();
  const std::string stem = name_of(random_digest(), "trial");
  // Each node of a cluster has its own users and its own memory.
  const std::vector<std::string> names = redis_.name_for_each_shard(stem);
  for (const std::string& name : names) try_commands(name);
  if (names.empty()) {
    try_commands(stem);
    // A cluster that keeps its map back is all but sure to redirect one of these.
    for (int number = 0; number < 16; ++number)
      redis_.command({"GET", stem + std::to_string(number)});
    if (redis_.is_cluster()) {
      redis_.command({"CLUSTER", "SLOTS"});
      fail(ErrorCode::io, "{}: it is a cluster, but its map of slots cannot be read", server);
    }
  } else {
    redis_.command({"ASKING"});
  }
  return fmt::format(
      "{}{}{}{}; a trial write, read and lease worked", server, redis_.address().tls ? ", TLS" : "",
      names.empty() ? "" : fmt::format(", a cluster, shards: {}", names.size()), server_version());
}

}  // namespace primjit::detail
