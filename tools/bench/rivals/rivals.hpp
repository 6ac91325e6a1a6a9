// For each request, the source of the kernels that CUB needs for the same call on sm_90. None of
// it compiles with `-minimal`. In a source, `KERNEL(name<...>)` instantiates one of CUB's kernels.
#pragma once

#include <string>
#include <vector>

#include "primjit/primjit.hpp"
#include "runtime/engine/engine.hpp"

namespace primjit::bench {

/// The kernel that does nearly all of the work.
struct MainKernel {
  /// Any part of its symbol.
  std::string name{};
  int threads = 0;
  int items = 0;
  /// Whether a block takes many tiles.
  bool strides = false;
};

struct Rival {
  std::string name;
  Request request;
  std::string cub;
  /// CUB's, if its machine code is compared with ours.
  MainKernel main{};
};
using Rivals = std::vector<Rival>;

/// For sm_90. Nothing if the build was given no CUB, or the NVRTC in use has no headers.
std::optional<detail::Recipe> cub_recipe(detail::Engine& engine, const std::string& source);

void add_fold_rivals(Rivals& rivals);
void add_sort_rivals(Rivals& rivals);
void add_move_rivals(Rivals& rivals);
void add_selection_rivals(Rivals& rivals);
void add_segmented_rivals(Rivals& rivals);
void add_counting_rivals(Rivals& rivals);

inline Rivals all_rivals() {
  Rivals rivals;
  add_fold_rivals(rivals);
  add_sort_rivals(rivals);
  add_move_rivals(rivals);
  add_selection_rivals(rivals);
  add_segmented_rivals(rivals);
  add_counting_rivals(rivals);
  return rivals;
}

}  // namespace primjit::bench
