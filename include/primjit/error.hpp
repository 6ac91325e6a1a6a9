/// @file
/// The one exception type that primjit throws.
#pragma once

#include <stdexcept>
#include <string>

/// Marks what the shared library exports.
#define PRIMJIT_API __attribute__((visibility("default")))

namespace primjit {

/// The kind of an Error. Values are stable; new ones are appended.
enum class ErrorCode {
  invalid_request = 1,  ///< A field of the request is unknown, missing or impossible.
  invalid_argument,     ///< An argument of a call does not match what it is for.
  unknown_target,       ///< No such target, or none that the installed compiler knows.
  unknown_device,       ///< No such device.
  compile_failed,       ///< The compiler rejected the request's code.
  compiler_missing,     ///< A compile was needed, and the compiler or the worker is not installed.
  compiler_crashed,     ///< The compiler's process died.
  compiler_limit,       ///< The compiler ran past its time or memory limit.
  driver_missing,       ///< The GPU driver is not installed or cannot start.
  device_failed,        ///< A driver call, a load or a simulated kernel failed.
  out_of_memory,        ///< The device has no room for an allocation.
  io,                   ///< A file could not be read or written.
  not_cached,           ///< A compile was needed, and the configuration forbids it.
};

/// A failure, with a message that names its cause.
class PRIMJIT_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace primjit
