// Passes a value of any type between the threads of a block. Each call has one barrier.
#pragma once

#include <primjit/block/threads.cuh>

namespace primjit::detail {

template <class Team, class T>
struct PerThread {
  Slots<T, Team::size> of;

  template <class Data>
  PJ_INLINE T pass(const Data& value, u32 source) {
    of[Team::rank()] = *detail::items_of<const T, 1>(value);
    Team::sync();
    return of[static_cast<int>(source)];
  }
};

}  // namespace primjit::detail

namespace primjit::block {

template <class T, int Threads>
using ShuffleScratch = detail::PerThread<detail::BlockTeam<Threads>, T>;

/// The value of thread `source`, modulo the block's size.
template <class T, int Threads, class Data>
PJ_INLINE T shuffle(ShuffleScratch<T, Threads>& scratch, const Data& value, int source) {
  const int rest = source % Threads;
  return scratch.pass(value, rest < 0 ? rest + Threads : rest);
}

/// The value of the thread `distance` below, or the caller's own if there is none.
template <class T, int Threads, class Data>
PJ_INLINE T shuffle_up(ShuffleScratch<T, Threads>& scratch, const Data& value, u32 distance) {
  const u32 own = rank();
  return scratch.pass(value, distance <= own ? own - distance : own);
}

/// The value of the thread `distance` above, or the caller's own if there is none.
template <class T, int Threads, class Data>
PJ_INLINE T shuffle_down(ShuffleScratch<T, Threads>& scratch, const Data& value, u32 distance) {
  const u32 own = rank();
  return scratch.pass(value, distance < Threads - own ? own + distance : own);
}

}  // namespace primjit::block
