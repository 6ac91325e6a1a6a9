#include "tools/cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "support/posix.hpp"

namespace primjit::cli {

Progress::Progress(std::size_t total)
    : visible_(isatty(STDERR_FILENO) != 0 && detail::environment("TERM") != "dumb" && total != 0),
      total_(total) {
  draw();
}

Progress::~Progress() { erase(); }

void Progress::advance() {
  const std::lock_guard lock(mutex_);
  ++done_;
  if (done_ == total_ || Clock::now() - drawn_ > std::chrono::milliseconds(50)) draw();
}

void Progress::say(std::string_view message) {
  const std::lock_guard lock(mutex_);
  erase();
  fmt::print(stderr, "primjit: {}\n", message);
  draw();
}

void Progress::erase() const {
  if (visible_) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

void Progress::draw() {
  if (!visible_) return;
  constexpr std::size_t width = 30;
  drawn_ = Clock::now();
  const double each =
      std::chrono::duration<double>(drawn_ - started_).count() / static_cast<double>(done_);
  fmt::print(
      stderr, "\r[{:<{}}] {}/{}{}\x1b[K", std::string(done_ * width / total_, '#'), width, done_,
      total_,
      done_ == 0 ? "" : fmt::format(", {:.0f} s left", each * static_cast<double>(total_ - done_)));
}

}  // namespace primjit::cli
