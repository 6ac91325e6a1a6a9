// The calling thread's warp, and shuffles of any type within it.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit::warp {

/// A warp of a block of `Threads`. The last one is short unless the warp size divides `Threads`.
/// All of its lanes must call a shuffle or ballot; a source outside it gives an unspecified value.
template <int Threads>
struct Warp {
  static constexpr int size = platform::warp_size;
  static constexpr int per_block = divide_up(Threads, size);
  /// No warp has more lanes, and the first has exactly so many.
  static constexpr int max_lanes = lesser(Threads, size);

  PJ_INLINE static int index() { return platform::thread_index() >> (size == 64 ? 6 : 5); }
  PJ_INLINE static int lane() { return platform::thread_index() & (size - 1); }

  PJ_INLINE static platform::LaneMask members() {
    constexpr platform::LaneMask all = ~platform::LaneMask{0};
    if constexpr (Threads % size == 0) {
      return all;
    } else {
      return index() < Threads / size ? all : ~(all << Threads % size);
    }
  }

  PJ_INLINE static platform::LaneMask ballot(bool vote) {
    return platform::ballot(members(), vote);
  }

  template <class T>
  PJ_INLINE static T shuffle(const T& value, int source) {
    return exchange<platform::shuffle>(value, source);
  }
  template <class T>
  PJ_INLINE static T shuffle_up(const T& value, int distance) {
    return exchange<platform::shuffle_up>(value, distance);
  }
  template <class T>
  PJ_INLINE static T shuffle_down(const T& value, int distance) {
    return exchange<platform::shuffle_down>(value, distance);
  }

 private:
  template <auto Shuffle, class T>
  PJ_INLINE static T exchange(const T& value, int operand) {
    auto words = Words<T>::of(value);
#pragma unroll
    for (int w = 0; w < Words<T>::count; ++w) {
      words.word[w] = Shuffle(members(), words.word[w], operand);
    }
    return words.value();
  }
};

/// How far to unroll a loop of `steps` whose body moves a `T`. Unrolling for a large type gains
/// nothing and costs seconds of compile time.
template <class T>
PJ_INLINE constexpr int unroll_for(int steps) {
  return sizeof(T) <= 32 ? steps : 1;
}

}  // namespace primjit::warp
