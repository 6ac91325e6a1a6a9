// How long the network is waited for.
//
// A timeout is weighed against a compile, which is what giving up costs. On a host with far more
// running threads than cores, as when hundreds of processes start together, a compile takes that
// much longer, and so does a server on the same host. If all gave up and compiled, they would make
// it worse. So there the clock of a wait runs slow.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "primjit/error.hpp"

namespace primjit::detail {

/// The peer has not answered in time.
class PeerTimeout : public Error {
 public:
  explicit PeerTimeout(const std::string& message) : Error(ErrorCode::io, message) {}
};

/// How long one exchange may wait. Only waiting counts, so a process that is itself slow or stopped
/// does not blame the peer.
struct Patience {
  std::chrono::nanoseconds each_wait;
  /// Ends an exchange with a peer that trickles.
  std::chrono::nanoseconds left;
};

/// By how much the clock runs slow just now: 1 while a thread gets a quarter of a core, and in
/// proportion below that, up to 64.
double host_crowding();

/// Calls `is_ready_within` with short times until it returns true, and returns how much of `limit`
/// that took. Nothing if all of it has passed.
std::optional<std::chrono::nanoseconds> wait_for_peer(
    std::chrono::nanoseconds limit,
    const std::function<bool(std::chrono::milliseconds)>& is_ready_within);

}  // namespace primjit::detail
