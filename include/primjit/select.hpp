/// @file
/// The select, partition and unique primitives.
#pragma once

#include "primjit/request.hpp"

namespace primjit {

/// The arguments of select and unique.
struct SelectArguments {
  Argument in{};        ///< The input, unless the request names its own.
  Argument out{};       ///< Room for every item. It may be `in`.
  Argument selected{};  ///< One `i64`: how many were kept. Discarded if not given.
  Argument count{};     ///< The number of items: a host value or a one-element view.

  PRIMJIT_ARGUMENTS(in, out, selected, count)
};

/// Keeps the items for which `predicate` holds, in their order.
struct Select {
  static constexpr std::string_view primitive = "select";
  using Arguments = SelectArguments;

  Type type{};  ///< The item.
  PRIMJIT_COMMON_MEMBERS;
  std::string predicate{};  ///< C++ for whether to keep item `v`. It also sees `i` and the inputs.

  PRIMJIT_FIELDS(type, PRIMJIT_COMMON_FIELDS, predicate)
};

/// The arguments of partition.
struct PartitionArguments {
  Argument in{};   ///< The input, unless the request names its own.
  Argument out{};  ///< The parts, one after the other; with `rejected`, only the first.
  /// An `i64` for each predicate: the size of its part. Discarded if not given.
  Argument selected{};
  Argument count{};     ///< The number of items: a host value or a one-element view.
  Argument out2{};      ///< The part of `predicate2`. It goes with `rejected`.
  Argument rejected{};  ///< The items that no predicate takes. Giving it saves a pass over `in`.

  PRIMJIT_ARGUMENTS(in, out, selected, count, out2, rejected)
};

/// Splits the items into those that `predicate` takes, those that `predicate2` takes, and the rest.
/// Every part keeps its order.
struct Partition {
  static constexpr std::string_view primitive = "partition";
  using Arguments = PartitionArguments;

  Type type{};  ///< The item.
  PRIMJIT_COMMON_MEMBERS;
  std::string predicate{};   ///< As for Select.
  std::string predicate2{};  ///< Optional; asked about the items that `predicate` turns down.

  PRIMJIT_FIELDS(type, PRIMJIT_COMMON_FIELDS, predicate, predicate2)
};

/// Keeps the first of each run of equal items.
struct Unique {
  static constexpr std::string_view primitive = "unique";
  using Arguments = SelectArguments;

  Type type{};  ///< The item.
  PRIMJIT_COMMON_MEMBERS;
  std::string equal{};  ///< C++ for whether `b` repeats `a`, the item before it; by default `==`.

  PRIMJIT_FIELDS(type, PRIMJIT_COMMON_FIELDS, equal)
};

}  // namespace primjit
