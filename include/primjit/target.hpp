/// @file
/// What a binary is compiled for.
#pragma once

#include <string>
#include <string_view>

#include "primjit/error.hpp"

namespace primjit {

/// An architecture: `sm_90`, `gfx942`, `gfx90a:xnack-`, `sim32`, `sim64`, `x86-64-v3`, `aarch64`,
/// or `cpu` for this host's. Naming one needs no device.
class PRIMJIT_API Target {
 public:
  enum class Family { cuda, hip, sim, cpu };

  /// Throws `unknown_target` for a malformed name. Whether the installed compiler knows a
  /// well-formed one shows when it compiles.
  explicit Target(std::string_view name);

  /// The canonical spelling.
  const std::string& name() const { return name_; }
  Family family() const { return family_; }
  /// The number of lanes in a warp; 1 on a CPU.
  int warp_size() const;

  friend bool operator==(const Target&, const Target&) = default;

 private:
  std::string name_;
  Family family_ = Family::cpu;
};

}  // namespace primjit
