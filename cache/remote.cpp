#include "cache/remote.hpp"

#include <sodium.h>

#include <condition_variable>

#include "cache/entry_table.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

constexpr std::string_view lease_ms = "4000";
constexpr std::chrono::seconds renewal{1};

// A lease that has run out may be another node's by now, so each step checks the token first.
constexpr std::string_view renew =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end";
constexpr std::string_view release =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

std::string name_of(const Digest& key, std::string_view rest) {
  return fmt::format("primjit:{}:{}:{}", format_version, key.hex(), rest);
}

const unsigned char* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

}  // namespace

Remote::Remote(std::string_view url, std::string_view secret, std::chrono::seconds expiry)
    : redis_(RedisAddress::parse(url)), expiry_(std::to_string(expiry.count())) {
  if (secret.empty()) {
    fail(ErrorCode::io,
         "the remote tier stays off without PRIMJIT_REMOTE_SECRET: its entries are code, and only "
         "the secret shows who made them");
  }
  if (sodium_init() < 0) fail(ErrorCode::io, "libsodium cannot start");
  crypto_hash_sha256(mac_key_.data(), unsigned_bytes(secret), secret.size());
}

std::string Remote::describe() {
  const std::string info = redis_.command({"INFO", "server"}).value_or("");
  std::string description = redis_.address().describe();
  for (const std::string_view line : split(info, '\n')) {
    if (redis_.address().is_revealed_by(line)) continue;
    if (line.starts_with("redis_version:") || line.starts_with("valkey_version:"))
      description += fmt::format(", {}", line);
  }
  return description;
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

std::optional<Remote::Lease> Remote::try_lease(const Digest& key, const Digest& compiler) {
  const std::string name = name_of(key, compiler.hex() + ":lease");
  std::string token(16, '\0');
  randombytes_buf(token.data(), token.size());
  if (!redis_.command({"SET", name, token, "NX", "PX", lease_ms})) return std::nullopt;
  return Lease([this, name, token](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    try {
      while (!sleeper.wait_for(lock, stop, renewal, [&] { return stop.stop_requested(); })) {
        redis_.command({"EVAL", renew, "1", name, token, lease_ms});
      }
      redis_.command({"EVAL", release, "1", name, token});
    } catch (const Error&) {
      return;  // The lease runs out by itself.
    }
  });
}

}  // namespace primjit::detail
