// What surrounds a user's kernel: CUDA's dialect where the compiler lacks it, and `PJ_ENTRY`, which
// picks the kernel and describes its parameters to the host.
#pragma once

#include <primjit/platform/base.cuh>

#ifdef PJ_SIM
// Part of a function's type, and so what tells a kernel from a device function.
#define PJ_KERNEL_CONVENTION __attribute__((preserve_most))
#else
#define PJ_KERNEL_CONVENTION
#endif

#if !defined(PJ_CUDA) && !defined(PJ_VENDOR_HEADERS)
#include <primjit/lang/dialect.cuh>
#endif

namespace primjit::entry {

struct Parameter {
  enum Kind : u32 { other, integer, floating, pointer };
  u32 bytes;
  Kind kind;
  /// Of what a pointer points to; 0 if that is not known.
  u32 item_bytes;
};

template <class T>
concept Complete = requires { sizeof(T); };

template <class T>
inline constexpr Parameter parameter{sizeof(T),
                                     is_float<T>                  ? Parameter::floating
                                     : Integer<T> || __is_enum(T) ? Parameter::integer
                                                                  : Parameter::other,
                                     0};
template <class T>
inline constexpr Parameter parameter<T*>{sizeof(T*), Parameter::pointer,
                                         sizeof(Choose<Complete<T>, T, char>) * Complete<T>};

template <class T>
inline constexpr bool is_reference = false;
template <class T>
inline constexpr bool is_reference<T&> = true;

template <class... P>
struct Signature {
  static_assert(!(is_reference<P> || ...), "a kernel's parameter cannot be a reference");

  u32 count = sizeof...(P);
  // C++ has no empty arrays.
  Parameter each[sizeof...(P) + 1] = {parameter<P>...};

#ifdef PJ_SIM
  template <class T, T... Index>
  struct Call {
    template <class Kernel>
    PJ_INLINE static void with(Kernel kernel, [[maybe_unused]] void** values) {
      kernel(*static_cast<P*>(values[Index])...);
    }
  };
  using Caller = __make_integer_seq<Call, int, sizeof...(P)>;
#endif
};

template <class... P>
Signature<P...> signature_of(void(PJ_KERNEL_CONVENTION*)(P...));
Signature<> signature_of(...);

template <class... P>
char is_kernel(void(PJ_KERNEL_CONVENTION*)(P...));
long is_kernel(...);

}  // namespace primjit::entry

#define PJ_SIGNATURE(...)                                            \
  using pj_Kernel = decltype(&__VA_ARGS__);                          \
  static_assert(sizeof(primjit::entry::is_kernel(pj_Kernel{})) == 1, \
                #__VA_ARGS__ " is not a __global__ function");       \
  using pj_Signature = decltype(primjit::entry::signature_of(pj_Kernel{}));

#ifdef PJ_SIM
// The compiler replaces `pj_max_threads` by the launch bound of `pj_entry`, if it has one.
#define PJ_ENTRY(...)                                                              \
  PJ_SIGNATURE(__VA_ARGS__)                                                        \
  PJ_EXPORT const pj_Signature pj_signature{};                                     \
  PJ_EXPORT const int pj_max_threads = 1024;                                       \
  PJ_EXPORT const pj_Kernel pj_entry = &__VA_ARGS__;                               \
  PJ_EXPORT void pj_kernel(void** pj_parameters, primjit::abi::SimState* pj_now) { \
    pj_sim = pj_now;                                                               \
    pj_Signature::Caller::with(pj_entry, pj_parameters);                           \
  }
#else
#define PJ_ENTRY(...)                     \
  PJ_SIGNATURE(__VA_ARGS__)               \
  extern "C" {                            \
  __device__ pj_Signature pj_signature{}; \
  }
#endif
