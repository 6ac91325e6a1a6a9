// The tile shapes of the segmented sorts and of top-k.
#include <algorithm>
#include <bit>

#include "runtime/primitives/segmented_sort/segmented_sort.hpp"

namespace primjit::detail::sorting {
namespace {

/// A thread of a select reads a run of up to 64 bytes from the inputs together.
int select_run(const Spec& spec) {
  if (spec.items_per_thread != 0)
    return std::min({requested_items(spec), 16, 64 / static_cast<int>(spec.type.size())});
  std::size_t bytes = 0;
  for (const Variable& input : spec.inputs) bytes += input.type.size();
  return static_cast<int>(
      std::bit_floor(std::clamp<std::size_t>(64 / std::max(bytes, spec.type.size()), 1, 16)));
}

Tuning gpu_segment_tuning(const Spec& spec, const Target& target) {
  const TuningRow& row = row_for(target, segment_table);
  const auto key = static_cast<int>(spec.type.size());
  // A thread sorts its run in a number of steps that is the square of its length.
  const int run = std::min(
      {row.bytes_per_thread / key, 136 / (key + static_cast<int>(payload_bytes(spec))), 11});
  const bool stages_payload = payload_of(spec) == Payload::values;
  const int item = std::max(key, stages_payload ? static_cast<int>(payload_bytes(spec)) : 0);
  Tuning tuning = fitting_tuning(
      spec, target, row, std::max(run, 1), true,
      [&](abi::BlockShape block, int) { return abi::piece_sort_shared_bytes(block, item); });
  // A plan's block sees the segments of several groups, so that most groups come out full.
  const int planners = is_segmented(spec) ? std::min(4 * tuning.threads, 1024) : 64;
  tuning.kernels = {{"sort_pieces", tuning.threads, tuning.items},
                    {"sort_merges", tuning.threads, tuning.items},
                    {"sort_plan", planners, 1}};
  if (!is_top_k(spec)) tuning.kernels.push_back({"sort_transpose", 256, 1});
  if (can_select(spec)) {
    tuning.chunk_items = select_run(spec);
    // Teams of any power of two must divide a block, which has whole warps.
    const auto streamers = static_cast<int>(
        std::bit_floor(static_cast<unsigned>(std::clamp(tuning.threads, 64, 256))));
    tuning.kernels.insert(tuning.kernels.end(), {{"top_stream", streamers, tuning.chunk_items},
                                                 {"top_count", tuning.threads, tuning.chunk_items},
                                                 {"top_keep", tuning.threads, tuning.chunk_items}});
  }
  tuning.compile_apart({"sort_pieces", "sort_plan"});
  tuning.compile_apart({"top_count", "top_keep"});
  tuning.compile_apart({"top_stream"});
  return tuning;
}

Tuning cpu_segment_tuning(const Spec& spec) {
  Tuning tuning{.items = cpu_tile_items(spec)};
  tuning.kernels = compares(spec) ? std::vector<KernelShape>{{"sort_pieces", 1, tuning.items}}
                                  : sample_sort_kernels(tuning.items);
  if (compares(spec) || is_top_k(spec)) tuning.kernels.push_back({"sort_merges", 1, tuning.items});
  tuning.kernels.push_back({"sort_plan", 1, 8192});
  if (!is_top_k(spec)) tuning.kernels.push_back({"sort_transpose", 1, 1});
  if (can_select(spec)) {
    tuning.kernels.insert(tuning.kernels.end(),
                          {{"top_count", 1, 16384}, {"top_pick", 1, 1}, {"top_keep", 1, 16384}});
  }
  return tuning;
}

}  // namespace

std::int64_t most_streamed(const Spec& spec, const Tuning& tuning) {
  if (!is_top_k(spec)) return 0;
  if (tuning.get<abi::SegmentSortTuning>().on_cpu != 0)
    return std::max<std::int64_t>((tuning.capacity() - abi::window_slack) / 2, 0);
  if (std::ranges::none_of(tuning.kernels, is_stream)) return 0;
  // Most of a buffer must be free after a sort, or sorts would be too frequent.
  const int slots =
      tuning.kernel("top_stream").threads * abi::candidates_per_thread(spec.type.size());
  return std::min<std::int64_t>(slots / 4, tuning.capacity() / 2);
}

Tuning segment_tuning(const Spec& spec, const Target& target) {
  const bool on_cpu = target.family() == Target::Family::cpu;
  Tuning tuning = on_cpu ? cpu_segment_tuning(spec) : gpu_segment_tuning(spec, target);
  const std::size_t widest = std::max({spec.type.size(), payload_bytes(spec), std::size_t{8}});
  tuning.set(abi::SegmentSortTuning{
      .payload = describe_payload(spec),
      .on_cpu = on_cpu,
      .segmented = is_segmented(spec),
      .top_k = is_top_k(spec),
      .tile_items = static_cast<int>(tuning.capacity()),
      .granule_items = on_cpu ? 1 : tuning.items,
      .select_items =
          can_select(spec) ? static_cast<int>(tuning.kernel("top_count").capacity()) : 0,
      .transpose_items = static_cast<int>(std::max<std::size_t>(16896 / widest, 1))});
  return tuning;
}

}  // namespace primjit::detail::sorting
