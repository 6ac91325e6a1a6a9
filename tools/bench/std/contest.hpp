// What a family of primitives enters for the benchmark on `cpu`. These files are built with -O3
// and AVX2, so a peer can be written in place.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <execution>
#include <functional>
#include <numeric>
#include <random>

#include "primjit/primjit.hpp"

namespace primjit::bench {

using std::execution::par;
using std::execution::par_unseq;

struct Peer {
  std::string name;
  std::function<void()> work;
  /// Not timed.
  std::function<void()> prepare{};
  /// It only moves as many bytes, and has no results.
  bool is_limit = false;
};

/// One primitive and its peers, on the same input.
struct Contest {
  std::string name;
  std::function<void()> ours;
  std::vector<Peer> peers;
  /// Whether our results are those of the peer that ran last.
  std::function<bool()> agree;
  /// Before `ours`, and not timed.
  std::function<void()> prepare{};
};

/// A family is called for each size, and must name its contests alike.
struct Arena {
  Device device;
  std::size_t items;
  std::function<void(const Contest&)> hold;
};

/// `make` turns 32 random bits into an item.
template <class T, class Make>
std::vector<T> random_items(std::size_t count, Make make) {
  std::mt19937 random(std::random_device{}());
  std::vector<T> items(count);
  for (T& item : items) item = static_cast<T>(make(static_cast<std::uint32_t>(random())));
  return items;
}

void fold_contests(const Arena& arena);
void counting_contests(const Arena& arena);
void segmented_contests(const Arena& arena);
void sort_contests(const Arena& arena);
void merge_contests(const Arena& arena);
void move_contests(const Arena& arena);
void segmented_sort_contests(const Arena& arena);
void selection_contests(const Arena& arena);

}  // namespace primjit::bench
