// The autotuner's choice for a request on one model of device, as an entry of the cache. It is
// kept, shipped and evicted like a binary. docs/formats.md has the format.
#pragma once

#include "cache/entry.hpp"
#include "runtime/description/choice.hpp"

namespace primjit::detail {

struct Winner {
  std::string model;
  /// The empty one records that the tables have won again.
  Choice choice;
  /// In microseconds since 1970; 0 if its record does not say.
  std::int64_t tuned_at = 0;

  /// The rule for two of one request and model: the later holds, or else the smaller shape.
  bool supersedes(const Winner& other) const;

  /// All models' entries share it. An AMD target's features do not count.
  static Digest key_for(const Digest& request_id, const Target& target);
  static bool is_in(const Entry& entry);
  /// Throws `io`.
  static Winner from(const Entry& entry);

  Entry entry(const Spec& spec, const Target& target) const;
};

}  // namespace primjit::detail
