#include "runtime/engine/winner.hpp"

#include <tuple>

#include "support/fail.hpp"
#include "support/json.hpp"

namespace primjit::detail {
namespace {

std::string_view without_features(std::string_view target) {
  return target.substr(0, target.find(':'));
}

Digest winners_key(const Digest& request_id, std::string_view target) {
  return Hasher()
      .add("winners", request_id.view())
      .add("target", without_features(target))
      .digest();
}

}  // namespace

bool Winner::supersedes(const Winner& other) const {
  if (tuned_at != other.tuned_at) return tuned_at > other.tuned_at;
  const auto shape = [](const Choice& of) {
    return std::tie(of.block_size, of.items_per_thread, of.variant);
  };
  return shape(choice) < shape(other.choice);
}

Digest Winner::key_for(const Digest& request_id, const Target& target) {
  return winners_key(request_id, target.name());
}

bool Winner::is_in(const Entry& entry) {
  return entry.key == winners_key(entry.request_id, entry.target);
}

Winner Winner::from(const Entry& entry) {
  try {
    const Json record = Json::parse(entry.content());
    return {record.at("model"),
            {record.at("block_size"), record.at("items_per_thread"), record.at("variant")},
            record.value("tuned_at", std::int64_t{0})};
  } catch (const Json::exception& error) {
    fail(ErrorCode::io, "a winner's record cannot be read: {}", error.what());
  }
}

Entry Winner::entry(const Spec& spec, const Target& target) const {
  Entry entry{.key = key_for(spec.id, target),
              .compiler = Digest::of(model),
              .request_id = spec.id,
              .target = std::string(without_features(target.name())),
              .request = spec.canonical};
  Json record{{"model", model},
              {"block_size", choice.block_size},
              {"items_per_thread", choice.items_per_thread},
              {"variant", choice.variant}};
  if (tuned_at != 0) record["tuned_at"] = tuned_at;
  entry.compress(to_text(record));
  entry.seal();
  return entry;
}

}  // namespace primjit::detail
