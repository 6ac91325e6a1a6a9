// What a primitive tells the runtime about itself. Its host code is the same for every device.
#pragma once

#include "primjit/binary.hpp"
#include "runtime/description/argument_list.hpp"
#include "runtime/description/choice.hpp"
#include "runtime/description/scratch.hpp"

namespace primjit::detail {

/// Enqueues the work of one run, whose arguments are checked and bound.
class Launcher {
 public:
  // A kernel goes by its name in `Tuning::kernels`. With no name, it is the first or only one.

  /// How many blocks of the kernel the device runs at once.
  virtual std::int64_t resident_blocks(std::string_view kernel = {}) const = 0;
  /// The same, but on `cpu` as few as keep its threads busy, on which no result may depend.
  virtual std::int64_t concurrent_blocks(std::string_view kernel = {}) const = 0;
  /// The most blocks of one launch.
  virtual std::int64_t max_blocks(std::string_view kernel = {}) const = 0;

  /// As `Executor::has_host_memory`.
  virtual bool has_host_memory() const { return false; }

  /// The scratch of this run, with room for what `Primitive::scratch` takes at `extent()`.
  virtual ScratchLayout& scratch() = 0;
  virtual Extent extent() const = 0;
  /// Stream-ordered memory, for a rare need that would inflate every run's scratch. Once a run.
  virtual void* borrow(std::size_t bytes) = 0;
  virtual void zero(ScratchArray piece) = 0;
  /// Zeroes it, and makes it the `launch.scratch` of later launches.
  virtual void use_tile_states(ScratchArray piece) = 0;

  /// What later launches find in `job.step()`, or in its first member if that is a `Step`.
  template <class Step>
  void set_step(const Step& step) {
    set_step_bytes(std::as_bytes(std::span(&step, 1)));
  }
  virtual void launch(std::int64_t blocks, std::string_view kernel = {}) = 0;

  /// For blocks that take tickets. Those count on from launch to launch, so there can be more
  /// tiles than a grid has blocks.
  void launch_in_turns(std::int64_t tiles, std::string_view kernel = {}) {
    const std::int64_t most = max_blocks(kernel);
    for (; tiles > 0; tiles -= most) launch(std::min(tiles, most), kernel);
  }

  /// For blocks that find their tile by index. If a grid is too small for all `blocks`, each launch
  /// is told where it starts through `first`, a member of `step`.
  template <class Step>
  void launch_all(Step& step, long Step::* first, std::int64_t blocks,
                  std::string_view kernel = {}) {
    const std::int64_t most = max_blocks(kernel);
    for (step.*first = 0; step.*first < blocks; step.*first += most) {
      set_step(step);
      launch(std::min(blocks - step.*first, most), kernel);
    }
  }

 protected:
  ~Launcher() = default;

 private:
  virtual void set_step_bytes(std::span<const std::byte> step) = 0;
};

/// A struct in `primjit::abi` that the host fills in for each launch.
struct StepInfo {
  std::string_view name{};
  std::size_t bytes = 0;
};
template <class Step>
inline constexpr StepInfo step_of{abi_name<Step>(), sizeof(Step)};

/// A `Primitive::scratch` for a run that takes one piece, whose size follows from its tiles.
template <ScratchArray (*Take)(ScratchLayout& scratch, const Spec& spec, std::int64_t tiles)>
void scratch_by_tiles(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                      Extent extent) {
  Take(scratch, spec, tuning.tiles_for(static_cast<std::int64_t>(extent.count)));
}

struct Primitive {
  std::string_view name;
  /// `FAMILY/NAME`, for its kernels in `templates/primitives/FAMILY/NAME_gpu.cuh` and
  /// `NAME_cpu.cuh`.
  std::string_view templates{};
  FieldList (*fields)();
  /// Inputs before outputs. The command line prints the outputs in this order.
  std::span<const ArgumentInfo> arguments{};
  /// Whether it has `op`.
  bool folds = false;
  /// Whether that must be associative.
  bool associative = true;
  /// Whether result `i` belongs to item `i`, so that `store` can see the inputs.
  bool store_sees_inputs = false;
  /// Whether its sum of floats can have `Determinism::portable`.
  bool has_portable_sum = false;
  /// For a search of a sorted array: whether a needle goes ahead of the items that equal it.
  bool finds_lower_bound = false;
  /// Whether it has the field `segment_form`, which inference then fills in.
  bool takes_segment_form = false;
  /// Whether `run` calls `check_values` itself on host memory, since a kernel may spare it that.
  bool run_checks_values = false;
  StepInfo step{};

  /// Fills in fields that were left out, where its defaults are not the usual ones.
  void (*complete)(Spec& spec) = nullptr;
  /// Throws `invalid_request` if the request breaks a rule of this primitive's own.
  void (*validate)(const Spec& spec) = nullptr;
  /// Throws `invalid_argument` likewise. It runs before any `ArgumentInfo::length`, when only the
  /// count is checked; on the command line, before the outputs exist.
  void (*check)(const RunArguments& args) = nullptr;
  /// Describes the run if it needs `init` or else an identity, as any `exclusive` one does anyway.
  std::string_view (*needs_init)(const RunArguments& args) = nullptr;
  /// The `Extent::count` of a run, if that is not its count.
  std::int64_t (*extent_count)(const RunArguments& args) = nullptr;
  /// The `Extent::k` of a run.
  std::int64_t (*extent_k)(const RunArguments& args) = nullptr;
  /// The number of segments. Only with it do expressions see `pj_segment` and `pj_position`.
  std::int64_t (*segments)(const RunArguments& args) = nullptr;

  /// Every table that `tune` draws on.
  std::array<std::span<const TuningRow>, 2> tables{};
  Tuning (*tune)(const Spec& spec, const Target& target);
  /// What the autotuner tries beside other shapes and other pauses of look-back.
  std::span<const Variant> variants{};

  /// Takes all that `run` does. A larger extent never takes less.
  void (*scratch)(ScratchLayout& scratch, const Spec& spec, const Tuning& tuning,
                  Extent extent) = nullptr;
  void (*run)(Launcher& launcher, const Tuning& tuning, const RunArguments& args);

  RequestKind kind() const { return {name, fields, arguments, this}; }
  /// Whether it gives one result for all items, or for each segment, by a fold or a search for an
  /// extremum. Such a run may walk its inputs in the order of their memory.
  bool reduces() const {
    const ArgumentInfo* const results = argument(Role::outputs);
    return results != nullptr && (takes_segment_form ? results->length == segments
                                                     : folds && results->length == one_in_all);
  }
  /// The first with this role, or null.
  const ArgumentInfo* argument(Role role) const {
    const auto found = std::ranges::find(arguments, role, &ArgumentInfo::role);
    return found == arguments.end() ? nullptr : &*found;
  }
};

}  // namespace primjit::detail
