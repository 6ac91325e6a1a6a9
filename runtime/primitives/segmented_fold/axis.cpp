#include "runtime/primitives/segmented_fold/axis.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <primjit/primitives/segmented_fold/layout.cuh>
#include "runtime/primitives/segmented_fold/shares.hpp"
#include "runtime/primitives/segments.hpp"

namespace primjit::detail {
namespace {

/// The last block of a team folds the results of all, and little else runs meanwhile.
constexpr std::int64_t most_team_blocks = 512;
/// Each block of a scan reads the posts of all earlier ones, which must stay small beside a tile.
constexpr std::int64_t most_chained_tiles = 128;
/// Blocks of more steps than this would leave multiprocessors idle at the end of a launch.
constexpr std::int64_t most_steps = 8;

// These two bound the scratch, whatever the size of the input.

/// How many blocks of rows may post a fold.
std::int64_t most_posts(const KernelShape& kernel, std::int64_t count) {
  return std::min<std::int64_t>(2 * (count / kernel.capacity()), 4096);
}

/// How many tails the blocks of columns may leave.
std::int64_t most_tails(const Spec& spec, std::int64_t count) {
  return std::min<std::int64_t>(count / 8, (256L << 10) / segment_fold_layout(spec).size);
}

/// The power of two from 1 to `most` that is nearest above `wanted`.
int lanes_for(std::int64_t wanted, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(wanted, 1, most))));
}

short bits_of(int power_of_two) {
  return static_cast<short>(std::countr_zero(static_cast<unsigned>(power_of_two)));
}

/// What `count` teams have to do: each has `loads`, of which a thread takes `rounds` in a step.
struct TeamWork {
  std::int64_t count;
  std::int64_t loads;
  int rounds;

  /// Doubles a team of `size` until the `resident` blocks are busy and a thread has few steps, but
  /// leaves each thread a whole step. A small team spends the least on joining its threads' folds.
  int team_size(int size, int threads, std::int64_t resident) const {
    const auto steps = [&] { return loads / rounds / size; };
    while (size < threads && steps() >= 2 &&
           (count < parts_of(resident * threads, size) || steps() > most_steps))
      size *= 2;
    return size;
  }
};

std::int64_t grid_for(const abi::AxisShape& axis, std::int64_t teams, int threads) {
  return parts_of(teams, threads >> axis.team_bits) * axis.blocks;
}

/// Among how many blocks each of so many rows is shared.
std::int64_t blocks_per_row(const TeamWork& work, int threads, std::int64_t resident,
                            std::int64_t posts, bool scans) {
  const std::int64_t tile = std::int64_t{threads} * work.rounds;
  const std::int64_t room = posts / work.count;
  if (scans) {
    // A block that has one tile reads it once. More tiles are read twice, which pays only if whole
    // rows would leave most of the device idle.
    const std::int64_t tiles = parts_of(work.loads, tile);
    if (2 * work.count <= resident && tiles <= std::min(room, most_chained_tiles)) return tiles;
    if (3 * work.count > resident) return 1;
  }
  return std::max<std::int64_t>(
      std::min({resident / work.count, work.loads / tile, room, most_team_blocks}), 1);
}

}  // namespace

std::string_view row_kernel(const Spec& spec) {
  return is_segmented_scan(spec) ? "scan_rows" : "fold_rows";
}

std::string_view column_kernel(const Spec& spec) {
  return is_segmented_scan(spec) ? "scan_columns" : "fold_columns";
}

void take_row_scratch(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                      Extent extent) {
  // There are fewer ticket counters than posts.
  scratch.tile_states(
      most_posts(tuning.kernel(row_kernel(spec)), static_cast<std::int64_t>(extent.count)),
      abi::row_words(1, segment_fold_layout(spec).size));
}

void run_rows(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  const Spec& spec = args.spec();
  const bool scans = is_segmented_scan(spec);
  const SegmentShape shape(args);
  const auto own = tuning.get<abi::SegmentFoldTuning>();
  const KernelShape& kernel = tuning.kernel(row_kernel(spec));
  const std::int64_t resident = launcher.resident_blocks(kernel.name);
  const TeamWork work{shape.count, shape.size / tuning.chunk_items, own.rounds};

  // A team loads a cache line at a time. For a shorter row it has a lane for every half step, but
  // at least two, which load a whole sector.
  const std::int64_t wanted = std::max(parts_of(work.loads, std::max(own.rounds / 2, 1)),
                                       std::min<std::int64_t>(work.loads, 2));
  const int team = work.team_size(lanes_for(wanted, std::min(own.line_lanes, kernel.threads)),
                                  kernel.threads, resident);
  const int lanes = std::min(team, own.warp_size);
  std::int64_t blocks = 1;
  if (team == kernel.threads && work.loads > 0)
    blocks = blocks_per_row(work, team, resident, most_posts(kernel, args.count()), scans);

  abi::SegmentStep step{};
  step.segments = shape.count;
  if (scans) {
    const std::int64_t tile = std::int64_t{team} * own.rounds;
    step.share = std::max<std::int64_t>(parts_of(work.loads, blocks * tile), 1) * tile;
    blocks = std::max<std::int64_t>(parts_of(work.loads, step.share), 1);
  } else {
    const int levels = team / lanes;
    const std::int64_t round = std::int64_t{lanes} * tuning.chunk_items;
    step.share = parts_of(shape.size, blocks * levels * round) * round;
    step.parts = static_cast<int>(parts_of(shape.size, step.share));
    blocks = parts_of(step.parts, levels);
  }
  step.axis.team_bits = bits_of(team);
  step.axis.lane_bits = bits_of(lanes);
  step.axis.blocks = static_cast<int>(blocks);
  if (blocks > 1) {
    const long words = abi::row_words(blocks, segment_fold_layout(spec).size);
    launcher.use_tile_states(launcher.scratch().tile_states(shape.count, words));
  }
  launcher.launch_all(step, &abi::SegmentStep::first_block,
                      grid_for(step.axis, shape.count, kernel.threads), kernel.name);
}

void take_column_scratch(ScratchLayout& scratch, const Spec& spec, const Tuning& /*tuning*/,
                         Extent extent) {
  const std::int64_t tails = most_tails(spec, static_cast<std::int64_t>(extent.count));
  scratch.take(tails, static_cast<std::size_t>(segment_fold_layout(spec).size), 16);
  scratch.tile_states(std::min(tails, most_team_blocks), 1);
}

void run_columns(Launcher& launcher, const Tuning& tuning, const RunArguments& args) {
  const Spec& spec = args.spec();
  const bool scans = is_segmented_scan(spec);
  const SegmentShape shape(args);
  const auto own = tuning.get<abi::SegmentFoldTuning>();
  const KernelShape& kernel = tuning.kernel(column_kernel(spec));
  const std::int64_t resident = launcher.resident_blocks(kernel.name);

  // A band is a cache line wide. If its rows are not aligned, a whole warp loads them item by item.
  const int line = std::min(shape.stride % own.column_chunk == 0
                                ? own.line_lanes * tuning.chunk_items / own.column_chunk
                                : own.warp_size,
                            kernel.threads);
  const int lanes = lanes_for(parts_of(shape.stride, own.column_chunk), line);
  const std::int64_t columns = std::int64_t{lanes} * own.column_chunk;
  abi::SegmentStep step{};
  step.segments = shape.count;
  step.axis.bands = parts_of(shape.stride, columns);
  const TeamWork work{shape.count / shape.stride * step.axis.bands, shape.size * lanes, own.rounds};
  // The levels of a narrower band make up the line.
  const int team = work.team_size(lanes * lanes_for(shape.size / own.rounds, line / lanes),
                                  kernel.threads, resident);
  const int levels = team / lanes;

  const std::int64_t tile = std::int64_t{levels} * own.rounds;
  std::int64_t blocks = 1;
  // A scan reads shared columns twice, and each block the tails of all before it.
  if (team == kernel.threads && (!scans || 3 * work.count <= resident)) {
    blocks = std::max<std::int64_t>(
        std::min({std::min(resident, most_team_blocks) / work.count, shape.size / tile,
                  most_tails(spec, args.count()) / columns / work.count,
                  static_cast<std::int64_t>(std::sqrt(shape.size))}),
        1);
  }
  step.share = blocks > 1 ? parts_of(shape.size, blocks * tile) * tile : shape.size;
  blocks = parts_of(shape.size, step.share);
  step.axis.team_bits = bits_of(team);
  step.axis.lane_bits = bits_of(lanes);
  step.axis.blocks = static_cast<int>(blocks);

  const std::int64_t grid = grid_for(step.axis, work.count, kernel.threads);
  const auto launch = [&] {
    launcher.launch_all(step, &abi::SegmentStep::first_block, grid, kernel.name);
  };
  if (blocks > 1) {
    const auto fold_bytes = static_cast<std::size_t>(segment_fold_layout(spec).size);
    step.tails = launcher.scratch().take(grid * columns, fold_bytes, 16).data;
    if (scans) {
      step.tails_only = 1;
      launch();
      step.tails_only = 0;
    } else {
      launcher.use_tile_states(launcher.scratch().tile_states(work.count, 1));
    }
  }
  launch();
}

}  // namespace primjit::detail
