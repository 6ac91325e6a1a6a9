#include "cache/recorder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "support/fail.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"

namespace primjit::detail {

void Recorder::add(std::string_view line) {
  const std::lock_guard lock(mutex_);
  const Digest digest = Digest::of(line);
  if (known_.contains(digest)) return;
  const auto check = [&](bool done) {
    if (!done) fail(ErrorCode::io, "cannot record to {}: {}", file_.string(), errno_text());
  };
  const Descriptor file(::open(file_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  check(static_cast<bool>(file));
  // Without the lock, the worst that happens is a line twice.
  lock_byte(file, 0, std::chrono::seconds(2));

  // A pipe or terminal has no end to seek, and nothing to read.
  const auto size = static_cast<std::size_t>(std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0));
  read_bytes_ = std::min(read_bytes_, size);
  std::string news(size - read_bytes_, '\0');
  check(news.empty() || ::pread(file.get(), news.data(), news.size(),
                                static_cast<off_t>(read_bytes_)) == std::ssize(news));
  for (const std::string_view other : split(news, '\n')) known_.insert(Digest::of(other));
  read_bytes_ += news.rfind('\n') + 1;
  if (known_.contains(digest)) return;

  // An editor, or a writer that was killed, may have left the last line open.
  const std::string text =
      fmt::format("{}{}\n", news.empty() || news.ends_with('\n') ? "" : "\n", line);
  check(::write(file.get(), text.data(), text.size()) == std::ssize(text));
  known_.insert(digest);
}

}  // namespace primjit::detail
