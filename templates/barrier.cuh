// A split barrier with the meaning of `cuda::barrier`, and copies that complete on it.
// docs/library/barrier.md is the reference.
#pragma once

#include <primjit/barrier/barrier.cuh>
#include <primjit/barrier/memcpy_async.cuh>
