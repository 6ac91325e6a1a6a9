// Whether a function of our tables is called the way that the vendor's header declares it.
#pragma once

#include <type_traits>

namespace primjit::abi_check {

/// Our `void*` stands for any pointer and for `CUdeviceptr`, and our integers for enumerations and
/// one-word structs.
template <class Ours, class Theirs>
constexpr bool same_shape() {
  if constexpr (std::is_pointer_v<Ours> && std::is_same_v<Theirs, unsigned long long>) {
    return std::is_void_v<std::remove_pointer_t<Ours>> && sizeof(Ours) == sizeof(Theirs);
  } else if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs>) {
    return false;
  } else if constexpr (!std::is_pointer_v<Ours>) {
    return sizeof(Ours) == sizeof(Theirs) &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  } else if constexpr (std::is_void_v<std::remove_pointer_t<Ours>>) {
    return true;
  } else {
    return same_shape<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  }
}

template <class Ours, class Theirs>
inline constexpr bool matches = false;

template <class R, class... A, class S, class... B>
  requires(sizeof...(A) == sizeof...(B))
inline constexpr bool matches<R(A...), S(B...)> = same_shape<R, S>() && (same_shape<A, B>() && ...);

static_assert(matches<int(void**, unsigned), unsigned(float**, int)>);
static_assert(!matches<int(int), int(long)> && !matches<int(int*), int(long*)>);
static_assert(!matches<int(void**), int(unsigned long long)> && !matches<int(void*), int(long)>);
static_assert(!matches<int(long), int(char*)> && !matches<int(int), int(int, int)>);

}  // namespace primjit::abi_check

#define PRIMJIT_CHECK_FUNCTION(Result, name, parameters) \
  static_assert(primjit::abi_check::matches<Result parameters, decltype(name)>, #name);
