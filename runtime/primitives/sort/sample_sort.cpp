#include "runtime/primitives/sort/sample_sort.hpp"

#include <algorithm>
#include <bit>

namespace primjit::detail::sorting {
namespace {

/// The most ranges of a round. They have enough tiles for any machine's threads.
constexpr std::int64_t ranges_per_round = 128;

/// Buckets of half a tile leave room for the sample's errors. With more than the upper limit, their
/// pieces in each tile would be too short to read at speed.
int bucket_bits_for(std::int64_t size, int tile) {
  const std::int64_t buckets =
      std::clamp<std::int64_t>(parts_of(size, tile / 2), 64, std::min(tile / 16, 1024));
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(buckets - 1)));
}

}  // namespace

std::vector<KernelShape> sample_sort_kernels(int items) {
  return {{"sort_numbers", 1, items},
          {"sort_sample", 1, items},
          {"sort_distribute", 1, items},
          {"sort_collect", 1, items}};
}

bool has_sample_sort(const Tuning& tuning) {
  return !tuning.kernels.empty() && tuning.kernels.front().name == "sort_numbers";
}

int sample_sort_tile(const Spec& spec) {
  return abi::sample_sort_tile(spec.type.size() + payload_bytes(spec));
}

SampleSortSpace::SampleSortSpace(ScratchLayout& scratch, const Spec& spec, std::int64_t count) {
  const int tile = sample_sort_tile(spec);
  // Ranges do not overlap, and each has more than a tile.
  const std::int64_t most = count / (tile + 1);
  if (most == 0) return;
  const std::int64_t at_once = std::min(most, ranges_per_round);
  row_length = (std::int64_t{1} << bucket_bits_for(count, tile)) + 1;
  pending = scratch.take(most, sizeof(abi::SortRange));
  ranges = scratch.take(at_once, sizeof(abi::SortRange));
  shares = scratch.take(at_once, sizeof(abi::RangeShares));
  starts = scratch.take((count / tile + at_once) * row_length, sizeof(unsigned short));
}

SampleSortRun::SampleSortRun(const Spec& spec, const SampleSortSpace& space, Buffers keys,
                             Buffers payload, bool last_is_output)
    : tile_(sample_sort_tile(spec)),
      state_{.last_keys = keys.last,
             .last_payload = payload.last,
             .other_keys = keys.other,
             .other_payload = payload.other,
             .last_is_output = last_is_output,
             .pending = space.pending.as<abi::SortRange>(),
             .pending_count = 0,
             .ranges = space.ranges.as<abi::SortRange>(),
             .shares = space.shares.as<abi::RangeShares>(),
             .range_count = 0,
             .tiles = 0,
             .buckets = 0,
             .starts = space.starts.as<unsigned short>(),
             .row_length = space.row_length} {}

void SampleSortRun::finish(Launcher& launcher) {
  while (state_.pending_count > 0) {
    take_ranges();
    launcher.launch(state_.range_count, "sort_sample");
    launcher.launch(std::min(state_.tiles, launcher.max_blocks("sort_distribute")),
                    "sort_distribute");
    launcher.launch(state_.buckets, "sort_collect");
  }
}

void SampleSortRun::take_ranges() {
  state_.range_count = std::min(state_.pending_count, ranges_per_round);
  state_.tiles = 0;
  state_.buckets = 0;
  for (abi::SortRange& range :
       std::span(state_.ranges, static_cast<std::size_t>(state_.range_count))) {
    range = state_.pending[--state_.pending_count];
    range.bucket_bits = bucket_bits_for(range.size, tile_);
    range.first_tile = state_.tiles;
    range.first_bucket = state_.buckets;
    state_.tiles += parts_of(range.size, tile_);
    state_.buckets += std::int64_t{1} << range.bucket_bits;
  }
}

}  // namespace primjit::detail::sorting
