// The threads that run an algorithm together, and the tile of items that they hold.
//
// Every algorithm is written once, for a `Team` that is a logical warp or a block. The headers in
// warp/ and block/ give it its public names.
#pragma once

#include <primjit/platform/base.cuh>

namespace primjit {

/// The `count` of a full tile. It is the default, and leaves no bounds check in the code.
inline constexpr struct Whole {
} whole{};

namespace detail {

/// `Width` adjacent lanes that start at a multiple of `Width`.
template <int Width>
struct WarpTeam {
  static_assert(Width >= 1 && (Width & (Width - 1)) == 0, "a warp's width must be a power of two");
  static_assert(Width <= platform::warp_size, "this target's warps have fewer lanes than that");

  using Warp = WarpTeam;
  static constexpr bool is_block = false;
  static constexpr int size = Width;
  static constexpr int warps = 1;
  static constexpr int max_lanes = Width;

  PJ_INLINE static int rank() { return platform::thread_index() & (Width - 1); }
  PJ_INLINE static int warp_index() { return 0; }
  PJ_INLINE static int lanes() { return Width; }
  PJ_INLINE static void sync() { platform::sync_warp(members()); }

  /// The lane of the hardware warp that has rank 0.
  PJ_INLINE static int first_lane() {
    return platform::thread_index() & (platform::warp_size - Width);
  }

  PJ_INLINE static platform::LaneMask members() {
    constexpr platform::LaneMask lanes = ~platform::LaneMask{0} >> (platform::warp_size - Width);
    if constexpr (Width == platform::warp_size) {
      return lanes;
    } else {
      return lanes << first_lane();
    }
  }

  /// Bit `r` is the vote of rank `r`.
  PJ_INLINE static platform::LaneMask ballot(bool vote) {
    return platform::ballot(members(), vote) >> first_lane();
  }

  // A source outside the team gives an unspecified value.
  template <class T>
  PJ_INLINE static T shuffle(const T& value, int source) {
    return exchange<platform::shuffle>(value, first_lane() + source);
  }
  template <class T>
  PJ_INLINE static T shuffle_up(const T& value, int distance) {
    return exchange<platform::shuffle_up>(value, distance);
  }
  template <class T>
  PJ_INLINE static T shuffle_down(const T& value, int distance) {
    return exchange<platform::shuffle_down>(value, distance);
  }
  template <class T>
  PJ_INLINE static T shuffle_xor(const T& value, int bits) {
    return exchange<platform::shuffle_xor>(value, bits);
  }

  /// Lanes within a row are cheaper to reach, at a distance that is a power of two.
  static constexpr int row = lesser(Width, platform::row_lanes);
  PJ_INLINE static int rank_in_row() { return platform::thread_index() & (row - 1); }
  template <class T>
  PJ_INLINE static T shuffle_up_in_row(const T& value, int distance) {
    return exchange<platform::shuffle_up_in_row>(value, distance);
  }
  template <class T>
  PJ_INLINE static T shuffle_down_in_row(const T& value, int distance) {
    return exchange<platform::shuffle_down_in_row>(value, distance);
  }

 private:
  template <auto Shuffle, class T>
  PJ_INLINE static T exchange(const T& value, int operand) {
    static_assert(__is_trivially_copyable(T), "items must be trivially copyable");
    constexpr int count = Words<T>::count;
    u32 word[count] = {};
    PJ_MEMCPY(word, &value, sizeof(T));
    if constexpr (count == 1) {
      word[0] = Shuffle(members(), word[0], operand);
    } else {
      constexpr int copies = count <= 64 ? count : 4;
#pragma unroll copies
      for (int w = 0; w < count; ++w) word[w] = Shuffle(members(), word[w], operand);
    }
    T moved;
    PJ_MEMCPY(&moved, word, sizeof(T));
    return moved;
  }
};

/// A block of `Threads`. Its last warp is short unless the warp size divides that.
template <int Threads>
struct BlockTeam {
  static_assert(Threads >= 1 && Threads <= 1024, "a block has 1 to 1024 threads");

  using Warp = WarpTeam<platform::warp_size>;
  static constexpr bool is_block = true;
  static constexpr int size = Threads;
  static constexpr int warps = divide_up(Threads, Warp::size);
  /// No warp has more lanes, and the first has exactly so many.
  static constexpr int max_lanes = lesser(Threads, Warp::size);

  PJ_INLINE static int rank() { return platform::thread_index(); }
  PJ_INLINE static int warp_index() {
    return warps == 1 ? 0 : platform::thread_index() >> (Warp::size == 64 ? 6 : 5);
  }
  PJ_INLINE static void sync() { platform::barrier(); }

  /// How many lanes the calling thread's warp has.
  PJ_INLINE static int lanes() {
    return Threads % max_lanes == 0 || warp_index() < warps - 1 ? max_lanes : Threads % max_lanes;
  }
};

template <class Count>
concept ItemCount = is_same<Count, Whole> || Integer<Count>;

/// `count` cut to the range from 0 to `Capacity`.
template <int Capacity, class Count>
PJ_INLINE int valid_items(Count count) {
  static_assert(ItemCount<Count>, "count must be an integer or primjit::whole");
  if constexpr (!Integer<Count>) {
    return Capacity;
  } else {
    using Wide = decltype(+count);
    return count > Count{0} ? static_cast<int>(lesser<Wide>(count, Capacity)) : 0;
  }
}

/// Item `k` of the calling thread's run is valid if `k` is below this.
template <class Team, int Items, class Count>
PJ_INLINE int own_items(Count count) {
  if constexpr (is_same<Count, Whole>) {
    return Items;
  } else {
    return detail::valid_items<Team::size * Items>(count) - Team::rank() * Items;
  }
}

/// How many threads hold a valid item: `whole`, or an `int` from 0 to the team's size.
template <class Team, int Items, class Count>
PJ_INLINE auto owners(Count count) {
  if constexpr (is_same<Count, Whole>) {
    return count;
  } else {
    return static_cast<int>(divide_up<u32>(detail::valid_items<Team::size * Items>(count), Items));
  }
}

/// What an argument holds: an array is a thread's run of items, anything else a run of one.
template <class Data>
struct Run {
  using Item = Data;
  static constexpr int size = 1;
  PJ_INLINE static Data* begin(Data& data) { return &data; }
};
template <class T, int Items>
struct Run<T[Items]> {
  using Item = T;
  static constexpr int size = Items;
  PJ_INLINE static T* begin(T* data) { return data; }
};

template <class Data>
using ItemOf = typename Run<Data>::Item;
template <class Data>
inline constexpr int run_size = Run<Data>::size;

/// The first item of `data`, which must hold `Items` of `T`.
template <class T, int Items, class Data>
PJ_INLINE T* items_of(Data& data) {
  static_assert(is_same<const ItemOf<Data>, const T>, "the items are not of the scratch's type");
  static_assert(is_same<ItemOf<Data>, T> || is_same<const T, T>, "the items must not be const");
  static_assert(run_size<Data> == Items,
                "the scratch and all arrays of a call must have the same number of items");
  return Run<Data>::begin(data);
}

/// As `items_of`, for flags, ranks and the like, which may be of any integer type.
template <int Items, class Data>
PJ_INLINE auto* integers_of(Data& data) {
  static_assert(Integer<ItemOf<Data>>, "flags, ranks, digits, bins and lengths must be integers");
  return detail::items_of<ItemOf<Data>, Items>(data);
}

/// Room for `Size` items. It has no constructor even if they do, so it can be `__shared__` and a
/// member of a union.
template <class T, int Size>
struct alignas(16) alignas(T) Slots {
  static_assert(__is_trivially_copyable(T), "items must be trivially copyable");
  static_assert(Size >= 1, "a thread holds at least one item");

  PJ_INLINE T& operator[](int index) { return reinterpret_cast<T*>(bytes)[index]; }
  PJ_INLINE const T& operator[](int index) const {
    return reinterpret_cast<const T*>(bytes)[index];
  }

  u8 bytes[Size * sizeof(T)];
};

/// A value from each warp of a team for the others. A lone logical warp needs none.
template <class Team, class T>
struct PerWarp {
  Slots<T, Team::warps> of;
};
template <int Width, class T>
struct PerWarp<WarpTeam<Width>, T> {};

/// Unrolling for a large type gains nothing and costs seconds of compile time. Nor does it pay for
/// a type that is only used outside hot loops, which can say so here.
template <class T>
inline constexpr bool stays_rolled = sizeof(T) > 32;

/// How far to unroll a loop of `steps` whose body moves a `T`.
template <class T>
PJ_INLINE constexpr int unroll_for(int steps) {
  return stays_rolled<T> ? 1 : steps;
}

}  // namespace detail
}  // namespace primjit
