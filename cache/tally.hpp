// Counters that add up over all processes of a store. They are kept in a small file beside it,
// since a commit per process would cost more than its hits do.
#pragma once

#include <filesystem>
#include <span>

namespace primjit::detail {

/// Adds to the file's counters. It does nothing where the folder is missing or the file is busy.
void add_to_tally(const std::filesystem::path& folder,
                  std::span<const std::uint64_t> amounts) noexcept;
/// Counters that the file does not have are left as they are.
void read_tally(const std::filesystem::path& folder, std::span<std::uint64_t> totals);
void reset_tally(const std::filesystem::path& folder);

}  // namespace primjit::detail
