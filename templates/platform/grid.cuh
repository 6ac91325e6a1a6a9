// The barrier of a cooperative grid on one word of memory, for CUDA and the simulator.
#pragma once

namespace primjit::platform {

PJ_INLINE bool is_cooperative() { return grid_arrivals() != nullptr; }

/// The blocks' shares add up to 2^31, so the last arrival turns the top bit over and leaves the
/// others at zero. That is how CUDA's own grid group uses the word, and the two can be mixed.
PJ_INLINE void grid_barrier() {
  constexpr u32 top = 1U << 31;
  u32* const arrivals = grid_arrivals();
  if (arrivals == nullptr) refuse_grid_barrier();
  barrier();
  if (thread_index() == 0) {
    // Fences are cumulative: with the barriers around them, these act for the whole block.
    fence<Scope::device>();
    const u32 before = fetch_add(arrivals, block_index() == 0 ? top + 1 - grid_size() : 1);
    while ((atomic_load(arrivals) & top) == (before & top)) back_off<32>();
    fence<Scope::device>();
  }
  barrier();
}

}  // namespace primjit::platform
