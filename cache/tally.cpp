#include "cache/tally.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "support/posix.hpp"

namespace primjit::detail {
namespace {

constexpr const char* tally_name = "counters";

void read_into(const Descriptor& file, std::span<std::uint64_t> totals) {
  [[maybe_unused]] const ssize_t got = ::pread(file.get(), totals.data(), totals.size_bytes(), 0);
}

}  // namespace

void add_to_tally(const std::filesystem::path& folder,
                  std::span<const std::uint64_t> amounts) noexcept {
  if (std::ranges::count(amounts, 0U) == std::ssize(amounts)) return;
  const Descriptor file(
      ::open((folder / tally_name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!lock_byte(file, 0, std::chrono::milliseconds(200))) return;
  std::vector<std::uint64_t> totals(amounts.size());
  read_into(file, totals);
  for (std::size_t k = 0; k < totals.size(); ++k) totals[k] += amounts[k];
  [[maybe_unused]] const ssize_t written =
      ::pwrite(file.get(), totals.data(), amounts.size_bytes(), 0);
}

void read_tally(const std::filesystem::path& folder, std::span<std::uint64_t> totals) {
  read_into(Descriptor(::open((folder / tally_name).c_str(), O_RDONLY | O_CLOEXEC)), totals);
}

void reset_tally(const std::filesystem::path& folder) { ::unlink((folder / tally_name).c_str()); }

}  // namespace primjit::detail
