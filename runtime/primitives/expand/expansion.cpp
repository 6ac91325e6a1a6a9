#include "runtime/primitives/expand/expansion.hpp"
#include <primjit/primitives/expand/layout.cuh>
#include <primjit/primitives/select/layout.cuh>
#include "runtime/primitives/index_checks.hpp"
#include "support/fail.hpp"

namespace primjit::detail {

Tuning expansion_tuning(const Spec& spec, const Target& target, int store_items) {
  const bool on_cpu = target.family() == Target::Family::cpu;
  Tuning tuning{.items = 2048};
  if (!on_cpu) {
    constexpr int end_bytes = sizeof(std::int64_t);
    const TuningRow& row = row_for(target, expansion_table);
    tuning = {.threads = spec.block_size != 0 ? spec.block_size : row.threads,
              .items = spec.items_per_thread != 0 ? spec.items_per_thread
                                                  : row.bytes_per_thread / end_bytes,
              .back_off_ns = row.back_off_ns};
    tuning = fit_shared_memory(spec, target, tuning, 1, [](abi::BlockShape block, int) {
      return abi::expansion_shared_bytes(block);
    });
  }
  tuning.kernels = {{std::string(spec.primitive->name), tuning.threads, tuning.items},
                    {"measure_runs", tuning.threads, tuning.items}};
  // A block with less to do would mostly repeat its neighbours' scans.
  tuning.set(
      abi::ExpansionTuning{.least_share = static_cast<int>(tuning.capacity()) * (on_cpu ? 16 : 1),
                           .store_items = store_items,
                           .on_cpu = on_cpu});
  return tuning;
}

ScratchArray take_tile_totals(ScratchLayout& scratch, const Spec& /*spec*/, std::int64_t tiles) {
  return scratch.tile_states(tiles, abi::count_words(1));
}

void launch_expansion(Launcher& launcher, const Tuning& tuning, const RunArguments& args,
                      std::int64_t room) {
  const std::int64_t tiles = tuning.tiles_for(args.count());
  launcher.use_tile_states(take_tile_totals(launcher.scratch(), args.spec(), tiles));
  // With no runs there is still a total to report.
  launcher.launch_in_turns(std::max<std::int64_t>(tiles, 1), "measure_runs");
  if (tiles == 0 || room == 0) return;
  const auto own = tuning.get<abi::ExpansionTuning>();
  // The empty end of a tile is no reason to wake a thread.
  const std::int64_t runs = own.on_cpu != 0 ? args.count() : tiles * tuning.capacity();
  const std::int64_t shares = parts_of(runs + room, own.least_share);
  launcher.launch(std::min(shares, 2 * launcher.resident_blocks()));
}

std::span<const std::int64_t> words_on_host(const RunArguments& args, std::string_view name,
                                            std::int64_t count) {
  return {static_cast<const std::int64_t*>(args.view(name).data()),
          static_cast<std::size_t>(std::min(count, args.length(name)))};
}

void require_lengths(const RunArguments& args, std::string_view name, std::int64_t count) {
  const auto words = words_on_host(args, name, count);
  if (const std::size_t bad = first_outside(words, INT64_MAX); bad != words.size())
    bad_argument("{}[{}] is {}, but cannot be negative", name, bad, words[bad]);
}

}  // namespace primjit::detail
