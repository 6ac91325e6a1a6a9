// Gives kernels on the host the default arithmetic, whatever the application has set.
#pragma once

#ifndef __aarch64__
#include <xmmintrin.h>
#endif

#include <cstdint>

namespace primjit::detail {

/// While this lives, its thread keeps subnormal numbers, rounds to nearest, and traps on no float
/// exception.
///
/// These are settings of each thread. PyTorch's `set_flush_denormal` changes one, as does loading a
/// library that was linked with `-ffast-math`. An item's result would then depend on which thread
/// computes it.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if (differs()) write(default_mode);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (differs()) write(saved_);
  }

 private:
#ifdef __aarch64__
  static constexpr std::uint64_t default_mode = 0, status_bits = 0;
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  static constexpr std::uint64_t default_mode = _MM_MASK_MASK, status_bits = _MM_EXCEPT_MASK;
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#endif

  bool differs() const { return (saved_ & ~status_bits) != default_mode; }

  std::uint64_t saved_ = read();
};

}  // namespace primjit::detail
