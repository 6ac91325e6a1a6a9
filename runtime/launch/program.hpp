// A binary with its record, and a request joined to one.
#pragma once

#include "primjit/binary.hpp"
#include "runtime/codegen/parameter_layout.hpp"
#include "runtime/description/any_spec.hpp"
#include "runtime/description/scratch.hpp"
#include "runtime/description/tuning.hpp"

namespace primjit::detail {

/// A parameter of a user's kernel, as its compiler saw it. `PJ_ENTRY` writes these words.
struct Parameter {
  enum class Kind : std::uint32_t { other, signed_integer, floating, pointer, unsigned_integer };
  enum class Number : std::uint32_t { unknown, boolean, integer, f16, bf16, f32, f64 };

  std::uint32_t bytes = 0;
  Kind kind = Kind::other;
  /// Of what a pointer points to; 0 for `void`.
  std::uint32_t element_bytes = 0;
  /// The first number in the value, or in the item that it points to.
  Number number = Number::unknown;
};

/// What a compiler returns.
struct CompiledCode {
  std::string code;
  /// Its name and version.
  std::string compiler;
  /// As `cuDriverGetVersion` counts; 0 if any will do.
  int minimum_driver = 0;
  std::vector<KernelInfo> kernels;
  /// The symbol `pj_signature`, which only a user's kernel has: the number of its parameters, a
  /// `Parameter` for each, and the numbers in each. See docs/formats.md.
  std::vector<std::uint32_t> signature{};

  bool has_users_kernel() const { return !signature.empty(); }
  /// Throws unless there is one at `index`.
  Parameter parameter(std::size_t index) const;
};

/// Launches read the tile from here, never from today's tuning tables.
struct Artifact {
  Digest key;
  Digest request_id;
  std::string target;
  Origin origin = Origin::compiled;
  CompiledCode compiled;
  Tuning tuning;
  std::string template_hash;
  int launch_abi = launch_abi_version;
  /// Of the vendor's headers that it was compiled with, if any.
  std::string vendor_hash{};
  /// Whether `target` stands in for the one in the key, which the compiler did not know.
  bool stands_in = false;
};

/// The content of a cache entry: the record as a line of JSON, then the code.
std::string encode(const Artifact& artifact);
/// Throws `io`. What precedes `compiled` is left for the caller, except a stand-in's `target`.
Artifact decode(std::string_view content);

struct Program {
  AnySpec spec;
  /// The binary's, which may stand in for the one that was asked for.
  Target target;
  ParameterLayout layout;
  std::shared_ptr<const Artifact> artifact;

  /// If the binary is the autotuner's winner, the tile that it has taken the place of.
  std::optional<Tuning> untuned{};

  /// Measures what a run takes.
  ScratchLayout scratch(Extent extent) const;
  /// Whether scratch of this size is too small only because the binary is tuned. The caller could
  /// not know that, so the run then finds its own.
  bool is_short_by_tuning(std::size_t bytes, Extent extent) const;
};

}  // namespace primjit::detail
