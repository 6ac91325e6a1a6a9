#include "cache/redis/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <span>
#include <thread>

#include "support/fail.hpp"

namespace primjit::detail {
namespace {

/// How long one of a name's addresses is tried before the next joins it, as in RFC 8305.
constexpr std::chrono::milliseconds head_start{100};

/// As `wait_for_peer`, until any of them is ready.
std::optional<std::chrono::nanoseconds> poll_for(std::span<pollfd> sockets,
                                                 std::chrono::nanoseconds limit) {
  return wait_for_peer(limit, [&](std::chrono::milliseconds slice) {
    const int ready = ::poll(sockets.data(), sockets.size(), static_cast<int>(slice.count()));
    if (ready < 0 && errno != EINTR) throw Error(ErrorCode::io, errno_text());
    return ready > 0;
  });
}

/// The thread takes none of the application's signals.
void run_detached(std::packaged_task<void()> task) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::string fault;
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error& error) {
    fault = error.what();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!fault.empty()) fail(ErrorCode::io, "cannot start a thread to look up its name: {}", fault);
}

}  // namespace

Resolver::Answer Resolver::look_up(const Endpoint& endpoint, int flags) {
  addrinfo wanted{};
  wanted.ai_flags = AI_NUMERICSERV | flags;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int status =
      getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found);
  if (status != 0) return {nullptr, status};
  return {Addresses(found, freeaddrinfo), 0};
}

Resolver::Addresses Resolver::resolve(const Endpoint& endpoint, std::chrono::milliseconds timeout) {
  if (Addresses numeric = look_up(endpoint, AI_NUMERICHOST).addresses) return numeric;
  if (!pending_.valid()) {
    std::packaged_task<Answer()> task([endpoint] { return look_up(endpoint, 0); });
    std::future<Answer> answer = task.get_future();
    run_detached(std::packaged_task<void()>(std::move(task)));
    pending_ = std::move(answer);
  }
  const auto is_answered = [&](std::chrono::milliseconds slice) {
    return pending_.wait_for(slice) == std::future_status::ready;
  };
  if (!wait_for_peer(timeout, is_answered))
    throw PeerTimeout(fmt::format("its name was not resolved within {} ms", timeout.count()));
  const Answer answer = pending_.get();
  if (!answer.addresses)
    fail(ErrorCode::io, "its name cannot be resolved: {}", gai_strerror(answer.status));
  return answer.addresses;
}

Socket::Socket(const addrinfo& addresses, std::chrono::milliseconds timeout) {
  std::vector<Descriptor> tries;
  std::vector<pollfd> pending;
  std::chrono::nanoseconds left = timeout;
  int cause = 0;
  for (const addrinfo* next = &addresses; !descriptor_;) {
    if (next != nullptr) {
      const addrinfo& to = *std::exchange(next, next->ai_next);
      Descriptor made(::socket(to.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
      if (!made ||
          (::connect(made.get(), to.ai_addr, to.ai_addrlen) != 0 && errno != EINPROGRESS)) {
        cause = errno;
        continue;
      }
      pending.push_back({made.get(), POLLOUT, 0});
      tries.push_back(std::move(made));
    }
    if (pending.empty()) throw Error(ErrorCode::io, std::generic_category().message(cause));

    const auto limit =
        next != nullptr ? std::min<std::chrono::nanoseconds>(left, head_start) : left;
    if (!poll_for(pending, limit)) {
      left -= limit;
      if (left.count() == 0)
        throw PeerTimeout(fmt::format("it accepted no connection within {} ms", timeout.count()));
      continue;
    }
    const auto done = std::ranges::find_if(pending, &pollfd::revents);
    const auto socket = tries.begin() + (done - pending.begin());
    socklen_t size = sizeof cause;
    if (::getsockopt(done->fd, SOL_SOCKET, SO_ERROR, &cause, &size) != 0) cause = errno;
    if (cause == 0) descriptor_ = std::move(*socket);
    tries.erase(socket);
    pending.erase(done);
  }
  const int on = 1;
  ::setsockopt(descriptor_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

bool Socket::is_idle() const {
  char byte = 0;
  return descriptor_ && ::recv(descriptor_.get(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

void Socket::await(short event, Patience& patience) {
  if (errno == EINTR) return;
  if (errno != EAGAIN) throw Error(ErrorCode::io, errno_text());
  const auto limit = std::min(patience.each_wait, patience.left);
  pollfd socket{descriptor_.get(), event, 0};
  const auto spent = poll_for({&socket, 1}, limit);
  if (!spent)
    throw PeerTimeout(limit == patience.each_wait ? "it does not answer" : "it answers too slowly");
  patience.left -= *spent;
}

void Socket::send(std::string_view bytes, Patience& patience) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(descriptor_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) {
      await(POLLOUT, patience);
    } else {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    }
  }
}

std::string Socket::receive(Patience& patience) {
  std::string bytes(std::size_t{1} << 16, '\0');
  ssize_t size = 0;
  while ((size = ::recv(descriptor_.get(), bytes.data(), bytes.size(), 0)) < 0)
    await(POLLIN, patience);
  if (size == 0) throw Error(ErrorCode::io, "it closed the connection");
  bytes.resize(static_cast<std::size_t>(size));
  return bytes;
}

}  // namespace primjit::detail
