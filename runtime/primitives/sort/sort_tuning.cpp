#include "runtime/primitives/sort/sort_tuning.hpp"

#include "runtime/primitives/sort/sample_sort.hpp"
#include "runtime/types/targets.hpp"

namespace primjit::detail::sorting {
namespace {

/// A sort does much for each item of a thread, in loops that are unrolled. With more items it would
/// take minutes to compile.
constexpr int most_items = 32;
static_assert(most_items * max_block_size <= 65535, "ranks and origins have 16 bits");

/// In a radix pass, a thread holds a rank with each key, and later with each payload. With so many
/// registers for those, two blocks of 384 threads are resident.
constexpr int radix_registers = 46;

long radix_item_bytes(const Spec& spec) {
  return static_cast<long>(std::max(spec.type.size(), payload_bytes(spec)));
}

int radix_item_registers(const Spec& spec) {
  return 1 + static_cast<int>(parts_of(radix_item_bytes(spec), 4));
}

/// Such keys take so few registers that a third block is resident.
bool has_small_keys_alone(const Spec& spec) {
  return spec.type.size() <= 4 && payload_of(spec) == Payload::none;
}

int radix_resident_blocks(const Spec& spec, const Tuning& tuning) {
  if (has_small_keys_alone(spec)) return 0;
  const int registers = tuning.items * radix_item_registers(spec);
  return tuning.threads <= 384 && registers <= radix_registers ? 2 : 1;
}

Tuning radix_tuning(const Spec& spec, const Target& target) {
  const TuningRow& row = row_for(target, radix_table);
  const long item = radix_item_bytes(spec);
  const int items =
      std::min(row.bytes_per_thread / std::max(static_cast<int>(item), 4),
               has_small_keys_alone(spec) ? 19 : radix_registers / radix_item_registers(spec));
  Tuning tuning = fitting_tuning(spec, target, row, items, false, [&](abi::BlockShape block, int) {
    return abi::radix_sort_shared_bytes(block, item);
  });
  // Loops over a thread's items are unrolled, so the lesser kernels keep them short.
  tuning.kernels = {{"sort_sweep", tuning.threads, tuning.items},
                    {"sort_count", abi::sort_digits, 8},
                    {"sort_block", std::min(tuning.threads, 384), std::min(tuning.items, 4)}};
  tuning.compile_apart({"sort_count", "sort_block"});
  return tuning;
}

Tuning merge_tuning(const Spec& spec, const Target& target) {
  const TuningRow& row = row_for(target, merge_table);
  Tuning tuning = fitting_tuning(
      spec, target, row, usual_items(spec, row), true, [&](abi::BlockShape block, int) {
        return abi::merge_shared_bytes(block, layout_of(spec.type).size,
                                       payload_of(spec) != Payload::none);
      });
  tuning.kernels = {{"sort_merge", tuning.threads, tuning.items},
                    {"sort_tiles", tuning.threads, tuning.items},
                    {"sort_split", abi::split_threads, 1}};
  tuning.compile_apart({"sort_merge", "sort_split"});
  return tuning;
}

Tuning cpu_sort_tuning(const Spec& spec) {
  const int half = cpu_tile_items(spec);
  if (compares(spec)) {
    return {.items = half, .kernels = {{"sort_merge", 1, half}, {"sort_tiles", 1, half}}};
  }
  if (spec.type.size() > 1) {
    const int tile = sample_sort_tile(spec);
    return {.items = tile, .kernels = sample_sort_kernels(tile)};
  }
  return {.items = 2 * half,
          .kernels = {
              {"sort_sweep", 1, 2 * half}, {"sort_count", 1, 4 * half}, {"sort_block", 1, half}}};
}

}  // namespace

int usual_items(const Spec& spec, const TuningRow& row) {
  const int key = std::max(static_cast<int>(spec.type.size()), 4);
  const int payload = static_cast<int>(payload_bytes(spec));
  // These keep a thread near 80 registers, with which two blocks are resident.
  const int most = payload == 0 ? 19 : std::min(128 / (key + payload), 15);
  return std::max(std::min(row.bytes_per_thread / std::max(key, payload), most), 1);
}

Tuning fitting_tuning(const Spec& spec, const Target& target, const TuningRow& row, int items,
                      bool odd, const SharedBytes& bytes) {
  if (spec.items_per_thread != 0) {
    items = std::min(requested_items(spec), most_items);
  } else if (odd && items % 2 == 0) {
    --items;
  }
  const Tuning tuning{.threads = spec.block_size != 0 ? spec.block_size : row.threads,
                      .items = items,
                      .back_off_ns = row.back_off_ns};
  return fit_shared_memory(spec, target, tuning, odd ? 2 : 1, bytes);
}

int cpu_tile_items(const Spec& spec) {
  const std::size_t item_bytes = std::max<std::size_t>(spec.type.size() + payload_bytes(spec), 4);
  return static_cast<int>(std::max<std::size_t>(65536 / item_bytes, 1));
}

abi::SortPayload describe_payload(const Spec& spec) {
  return {.exists = payload_of(spec) != Payload::none,
          .indices = payload_of(spec) == Payload::indices,
          .argsort = is_argsort(spec)};
}

Tuning sort_tuning(const Spec& spec, const Target& target) {
  const bool on_cpu = target.family() == Target::Family::cpu;
  Tuning tuning = on_cpu           ? cpu_sort_tuning(spec)
                  : compares(spec) ? merge_tuning(spec, target)
                                   : radix_tuning(spec, target);
  if (gathers(spec)) {
    tuning.kernels.push_back(
        {"sort_gather", on_cpu ? 1 : 256, on_cpu ? cpu_tuning(spec, 1024).items : 1});
  }
  const bool finds_splits = compares(spec) && !on_cpu;
  tuning.set(abi::SortTuning{
      .payload = describe_payload(spec),
      .direct_store = stores_directly(spec),
      .tile_items = finds_splits ? static_cast<int>(tuning.capacity()) : 0,
      .resident_blocks = on_cpu || compares(spec) ? 0 : radix_resident_blocks(spec, tuning)});
  return tuning;
}

}  // namespace primjit::detail::sorting
