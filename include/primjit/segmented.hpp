/// @file
/// Reduce, scan, argmin and argmax of each segment of the items.
#pragma once

#include "primjit/segments.hpp"

namespace primjit {

/// The arguments of segmented_reduce and segmented_scan.
struct SegmentedArguments {
  Argument in{};     ///< The items, unless the request names its own inputs.
  Argument out{};    ///< A result for each segment, or in a scan for each item.
  Argument init{};   ///< The leftmost operand of each segment: a host value or a one-element view.
  Argument count{};  ///< The number of items, likewise.
  PRIMJIT_SEGMENT_MEMBERS;

  PRIMJIT_ARGUMENTS(in, out, init, count, PRIMJIT_SEGMENT_ARGUMENTS)
};

/// Folds the items of each segment into one. An empty segment gives `init` or the identity.
struct SegmentedReduce {
  static constexpr std::string_view primitive = "segmented_reduce";
  using Arguments = SegmentedArguments;

  Type type{};       ///< The accumulator.
  std::string op{};  ///< As for Reduce.
  PRIMJIT_COMMON_MEMBERS;
  bool commutative = false;  ///< Lets a custom operator be reordered.
  Determinism determinism = Determinism::run_to_run;
  Type offset_type{};  ///< Of `offsets` and `ends`: `i64` (the default) or `i32`.
  /// Promises that every run gives `rows`, `columns`, `offsets` or `ends`, so that only the kernels
  /// for that form of segments are compiled. By default it is `any`.
  std::string segment_form{};

  PRIMJIT_FIELDS(type, op, PRIMJIT_COMMON_FIELDS, commutative, determinism, offset_type,
                 segment_form)
};

/// Folds every prefix of each segment.
struct SegmentedScan {
  static constexpr std::string_view primitive = "segmented_scan";
  using Arguments = SegmentedArguments;

  Type type{};       ///< The accumulator.
  std::string op{};  ///< As for Scan.
  PRIMJIT_COMMON_MEMBERS;
  bool commutative = false;  ///< Lets a custom operator be reordered.
  Determinism determinism = Determinism::run_to_run;
  bool exclusive = false;      ///< Leaves item `i` out of result `i`.
  bool reverse = false;        ///< Runs from each segment's last item to its first.
  Type offset_type{};          ///< As for SegmentedReduce.
  std::string segment_form{};  ///< Likewise.

  PRIMJIT_FIELDS(type, op, PRIMJIT_COMMON_FIELDS, commutative, determinism, exclusive, reverse,
                 offset_type, segment_form)
};

/// The arguments of segmented_argmin and segmented_argmax. Of `out` and `index`, one may be left
/// out.
struct SegmentedArgminArguments {
  Argument in{};     ///< The items, unless the request names its own inputs.
  Argument out{};    ///< The item that was found in each segment.
  Argument index{};  ///< Its position in the segment, an `i64`; -1 if that is empty.
  Argument count{};  ///< The number of items: a host value or a one-element view.
  PRIMJIT_SEGMENT_MEMBERS;

  PRIMJIT_ARGUMENTS(in, out, index, count, PRIMJIT_SEGMENT_ARGUMENTS)
};

/// Finds in each segment the first NaN, or else the first of the least items.
struct SegmentedArgmin {
  static constexpr std::string_view primitive = "segmented_argmin";
  using Arguments = SegmentedArgminArguments;

  Type type{};  ///< What is compared: an integer or a real float.
  PRIMJIT_COMMON_MEMBERS;
  Type offset_type{};          ///< As for SegmentedReduce.
  std::string segment_form{};  ///< Likewise.

  PRIMJIT_FIELDS(type, PRIMJIT_COMMON_FIELDS, offset_type, segment_form)
};

/// Finds in each segment the first NaN, or else the first of the greatest items.
struct SegmentedArgmax {
  static constexpr std::string_view primitive = "segmented_argmax";
  using Arguments = SegmentedArgminArguments;

  Type type{};  ///< As for SegmentedArgmin.
  PRIMJIT_COMMON_MEMBERS;
  Type offset_type{};          ///< As for SegmentedReduce.
  std::string segment_form{};  ///< Likewise.

  PRIMJIT_FIELDS(type, PRIMJIT_COMMON_FIELDS, offset_type, segment_form)
};

}  // namespace primjit
