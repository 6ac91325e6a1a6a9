// Shuffles and votes between two regions. They give what `sim::Scheduler::collective` would.
#include <algorithm>
#include <bit>

#include "runtime/backends/cpu/block_runner.hpp"

namespace primjit::detail::loops {
namespace {

constexpr unsigned warp_lanes = 32;
constexpr std::uint32_t whole_warp = ~0U;

/// For each warp, a mask of lanes.
using WarpMasks = std::array<std::uint32_t, most_threads / warp_lanes>;

void add_threads(WarpMasks& masks, unsigned first, unsigned count) {
  while (count != 0) {
    const unsigned lane = first % warp_lanes;
    const unsigned lanes = std::min(count, warp_lanes - lane);
    masks[first / warp_lanes] |= whole_warp >> (warp_lanes - lanes) << lane;
    first += lanes;
    count -= lanes;
  }
}

/// Those of `lanes` whose word is `wanted`.
std::uint32_t lanes_with(const std::uint32_t* words, std::uint32_t lanes, std::uint32_t wanted) {
  std::uint32_t found = 0;
  for (std::uint32_t left = lanes; left != 0; left &= left - 1)
    found |= words[std::countr_zero(left)] == wanted ? left & -left : 0;
  return found;
}

}  // namespace

/// Returns false if a mask names a lane that is at another region, or leaves out its own lane.
bool BlockRunner::operate_in_warps(const RegionEntry& region) {
  WarpMasks present{}, elsewhere{};
  const auto add = [&](WarpMasks& masks, const Group& group) {
    for (const Run& run : group.all()) add_threads(masks, flat(run), run.end - run.begin);
  };
  add(present, running_);
  for (const State state : occupied_) add(elsewhere, parked_[state]);

  for (unsigned first = 0; first < everyone_.threads; first += warp_lanes) {
    const std::uint32_t live = present[first / warp_lanes] | elsewhere[first / warp_lanes];
    // Lanes with different masks take part in different operations.
    for (std::uint32_t left = present[first / warp_lanes]; left != 0;) {
      std::uint32_t lanes = left;
      if (region.collective != abi::SimCollective::converge) {
        std::uint32_t members = region.members;
        if (members == 0) {
          const std::uint32_t* const masks = &threads_->members[first];
          members = masks[std::countr_zero(left)];
          lanes = lanes_with(masks, left, members);
        }
        if ((members & live) != lanes) return false;
      }
      complete(region.collective, first, lanes);
      left &= ~lanes;
    }
  }
  return true;
}

void BlockRunner::complete(abi::SimCollective kind, unsigned first_thread, std::uint32_t lanes) {
  using enum abi::SimCollective;
  if (kind == sync) return;
  const std::uint32_t* const words = &threads_->word[first_thread];
  const std::uint32_t* const sources = &threads_->source[first_thread];
  std::uint32_t* const results = &threads_->result[first_thread];
  if (kind == shuffle && lanes == whole_warp) {
    std::uint32_t all_sources = 0;
    for (unsigned lane = 0; lane < warp_lanes; ++lane) all_sources |= sources[lane];
    if (all_sources < warp_lanes) {
#pragma GCC unroll 32
      for (unsigned lane = 0; lane < warp_lanes; ++lane) results[lane] = words[sources[lane]];
      return;
    }
  }
  const std::uint32_t common = kind == ballot ? lanes_with(words, lanes, 1) : lanes;
  for (std::uint32_t left = lanes; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    if (kind == shuffle) {
      const std::uint32_t source = sources[lane];
      const bool takes_part = source < warp_lanes && (lanes >> source & 1U) != 0;
      results[lane] = takes_part ? words[source] : sim::absent_lanes_word;
    } else {
      results[lane] = kind == match ? lanes_with(words, lanes, words[lane]) : common;
    }
  }
}

}  // namespace primjit::detail::loops
