// Compiles only if our tables of hiprtc and comgr agree with AMD's headers.
#include <amd_comgr.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "runtime/compilers/rtc_api.hpp"
#include "tests/drivers/abi_check.hpp"

#define CHECK_RTC(Result, ours, nvrtc, name, parameters) \
  PRIMJIT_CHECK_FUNCTION(Result, name, parameters)
PRIMJIT_RTC_FUNCTIONS(CHECK_RTC)
PRIMJIT_COMGR_FUNCTIONS(PRIMJIT_CHECK_FUNCTION)
