// The scratch and the rounds of the CPU's sample sort, which the plain and the segmented sorts of
// numbers share. templates/primitives/sort/sample_sort_cpu.cuh describes it.
#pragma once

#include <primjit/primitives/sort/layout_cpu.cuh>
#include "runtime/primitives/sort/sorting.hpp"

namespace primjit::detail::sorting {

/// The first of them starts the sort. All have one shape, and so can share their code.
std::vector<KernelShape> sample_sort_kernels(int items);
bool has_sample_sort(const Tuning& tuning);
int sample_sort_tile(const Spec& spec);

/// What the rounds note down, for ranges that have `count` items between them.
struct SampleSortSpace {
  SampleSortSpace() = default;
  SampleSortSpace(ScratchLayout& scratch, const Spec& spec, std::int64_t count);

  ScratchArray pending;
  ScratchArray ranges;
  ScratchArray shares;
  ScratchArray starts;
  std::int64_t row_length = 0;
};

/// One run. The kernels share its state with the host, which reads it between their launches.
class SampleSortRun {
 public:
  /// The payload's buffers are null if it does not move.
  SampleSortRun(const Spec& spec, const SampleSortSpace& space, Buffers keys, Buffers payload,
                bool last_is_output);
  SampleSortRun(const SampleSortRun&) = delete;
  SampleSortRun& operator=(const SampleSortRun&) = delete;
  ~SampleSortRun() = default;

  /// For the step, which the caller sets.
  abi::SampleSort* state() { return &state_; }

  /// Makes rounds until no range is left of those that `sort_numbers` has put off.
  void finish(Launcher& launcher);

 private:
  void take_ranges();

  int tile_;
  abi::SampleSort state_;
};

}  // namespace primjit::detail::sorting
