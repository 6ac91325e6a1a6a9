"""Users' kernels. Each has one body, which is compiled as CUDA here and as OpenCL by PoCL."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

import primjit

from .contest import Contest, Inputs
from .libraries import Array, opencl

BLOCK = 256
IN_CUDA = """
#define SHARED __shared__
#define BARRIER __syncthreads()
__global__ void k(float* y, const float* x, int n) {
  const int thread = threadIdx.x, block = blockIdx.x, i = blockIdx.x * blockDim.x + threadIdx.x;
"""
IN_OPENCL = """
#define SHARED local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
kernel void k(global float* y, global const float* x, int n) {
  const int thread = get_local_id(0), block = get_group_id(0), i = get_global_id(0);
"""
LINEAR = "if (i < n) y[i] = 2 * x[i] + 1; }"
BLOCK_SUM = """
  SHARED float part[256];
  part[thread] = i < n ? x[i] : 0;
  BARRIER;
  for (int step = 128; step > 0; step /= 2) {
    if (thread < step) part[thread] += part[thread + step];
    BARRIER;
  }
  if (thread == 0) y[block] = part[0];
}"""
STENCIL = """
  SHARED float tile[258];
  tile[thread + 1] = x[i];
  if (thread == 0) tile[0] = i > 0 ? x[i - 1] : 0;
  if (thread == 255) tile[257] = i + 1 < n ? x[i + 1] : 0;
  BARRIER;
  y[i] = tile[thread] - 2 * tile[thread + 1] + tile[thread + 2];
}"""


def contest_of(name: str, body: str, y: Array, x: Array, items: int) -> Contest:
    @functools.cache
    def plan() -> Any:
        return primjit.plan("kernel", source=IN_CUDA + body, name="k", device="cpu")

    def ours() -> Any:
        plan()(y.np, x.np, items, grid=items // BLOCK, block=BLOCK)
        return y.np

    count = np.int32(items)
    theirs = opencl(IN_OPENCL + body, y, x, count, threads=(items,), block=(BLOCK,))
    return Contest(f"kernel, {name}", ours, {"PoCL: the same kernel": theirs})


def contests(inputs: Inputs) -> Iterator[Contest]:
    x, y, items = inputs.summands("f32"), inputs.output("f32"), inputs.items
    yield contest_of("2 * x + 1", LINEAR, y, x, items)
    yield contest_of("a block sum", BLOCK_SUM, inputs.output("f32", items // BLOCK), x, items)
    yield contest_of("a stencil in shared memory", STENCIL, y, x, items)
