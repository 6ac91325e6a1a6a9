// One launch that does the work of several: its tasks come in phases, and each task sees all that
// the earlier phases wrote.
//
// The tasks of all phases are numbered in order, and blocks draw the numbers as tickets. A block
// therefore only waits for blocks that are running, so the grid need not be resident all at once.
#pragma once

#include <primjit/primitives/segmented_sort/layout.cuh>

namespace primjit::gpu {

/// All threads of all blocks make the same calls. The counts start as zeros.
class Phases {
 public:
  /// Here and not in registers, which the tasks need.
  struct Storage {
    /// The block's next task, counted from the current phase's first.
    u64 ticket;
    /// How many tasks the earlier phases have, and how many of this one the block has done.
    u64 earlier;
    u64 done;
  };

  PJ_INLINE Phases(Storage& storage, abi::PhaseCounts& counts)
      : storage_(storage), counts_(counts) {
    if (leads()) storage = {platform::fetch_add(&counts.drawn, 1), 0, 0};
  }

  /// One phase. Some block calls `work(task)` for each of the `tasks`.
  template <class Work>
  PJ_INLINE void run(u32 tasks, Work work) const {
    if (leads() && storage_.ticket < tasks) {
      while (platform::atomic_load(&counts_.done) < storage_.earlier) platform::back_off<200>();
      platform::fence<platform::Scope::device>();
    }
#pragma unroll 1
    for (;;) {
      platform::barrier();
      if (storage_.ticket >= tasks) break;
      work(static_cast<u32>(storage_.ticket));
      platform::barrier();
      if (leads()) {
        storage_.ticket = platform::fetch_add(&counts_.drawn, 1) - storage_.earlier;
        ++storage_.done;
      }
    }
    platform::barrier();
    if (!leads()) return;
    if (storage_.done != 0) {
      platform::fence<platform::Scope::device>();
      platform::fetch_add(&counts_.done, storage_.done);
    }
    storage_ = {storage_.ticket - tasks, storage_.earlier + tasks, 0};
  }

 private:
  PJ_INLINE static bool leads() { return platform::thread_index() == 0; }

  Storage& storage_;
  abi::PhaseCounts& counts_;
};

}  // namespace primjit::gpu
