// What a primitive tells the runtime about itself. Its host code is the same for every device.
#pragma once

#include "runtime/core/tuning.hpp"

namespace primjit::detail {

struct FieldInfo {
  std::string_view name;
  bool is_flag;
  /// Whether it holds any number of items.
  bool is_list;
};

/// The fields of the public request struct `R`.
template <class R>
std::vector<FieldInfo> fields_of() {
  std::vector<FieldInfo> fields;
  R{}.for_each_field([&]<class T>(std::string_view name, const T& /*value*/) {
    constexpr bool is_list =
        std::is_same_v<T, std::vector<std::string>> || std::is_same_v<T, Headers>;
    fields.push_back({name, std::is_same_v<T, bool>, is_list});
  });
  return fields;
}

/// Enqueues the work of one run, whose arguments are checked and bound.
class Launcher {
 public:
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  /// How many blocks of the kernel the device runs at once.
  virtual std::int64_t resident_blocks() const = 0;
  /// The most blocks of one launch.
  virtual std::int64_t max_blocks() const = 0;

  /// Gives later launches a zeroed `thread::TileStates` with so many slots.
  virtual void provide_tile_states(std::int64_t slots) = 0;
  virtual void launch(std::int64_t blocks) = 0;

 protected:
  Launcher() = default;
  ~Launcher() = default;
};

struct Primitive {
  /// Also the name of its templates, `device/NAME.cuh` and `cpu/NAME.cuh`, and of their function.
  std::string_view name;
  std::vector<FieldInfo> (*fields)();
  /// Whether it has `op` and `init`.
  bool folds;
  /// Whether an output has one item per input item, and not one in all.
  bool result_per_item;

  /// Every table that `tune` draws on.
  std::array<std::span<const TuningRow>, 2> tables;
  Tile (*tune)(const Spec& spec, const Target& target);

  /// The most slots that `run` asks for with up to `count` items; 0 if it needs no scratch.
  std::int64_t (*tile_slots)(const Tile& tile, std::int64_t count);
  /// Null for `kernel`, whose arguments say how it is launched.
  void (*run)(Launcher& launcher, const Tile& tile, std::int64_t count);
};

}  // namespace primjit::detail
