"""Reduces and scans: of a whole array, of rows and columns, and of segments."""

import functools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import primjit

from .contest import DTYPES, Contest, Inputs, rows_of
from .libraries import Array, opencl, opencl_fold, torch, waited

CORES = len(os.sched_getaffinity(0))
ROW_SUMS = """
kernel void k(global float* out, global const float* x) {
  const size_t row = get_global_id(0);
  float sum = 0;
  for (int j = 0; j < LENGTH; ++j) sum += x[row * LENGTH + j];
  out[row] = sum;
}"""


@functools.cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES)


def copy_in_parallel(out: Any, x: Any) -> Any:
    """NumPy calls memcpy, and releases the GIL meanwhile."""
    list(pool().map(np.copyto, np.array_split(out, CORES), np.array_split(x, CORES)))
    return out


def whole_folds(inputs: Inputs, type: str) -> Iterator[Contest]:
    x, keys, out = inputs.summands(type), inputs.keys(type), inputs.output(type)
    dtype = DTYPES[type]
    yield Contest(
        f"reduce of {type}",
        lambda: primjit.reduce(x.np, type=type),
        {
            "NumPy: sum": lambda: x.np.sum(dtype=dtype),
            "PyTorch: sum": lambda: x.torch.sum(dtype=x.torch.dtype),
            "Polars: sum": lambda: x.pl.sum(),
            "PoCL: PyOpenCL's reduce": lambda: waited(opencl_fold("reduce", np.dtype(dtype))(x.cl)),
        },
    )
    yield Contest(
        f"reduce of {type}, max",
        lambda: primjit.reduce(keys.np, "max"),
        {
            "NumPy: max": lambda: keys.np.max(),
            "PyTorch: amax": lambda: keys.torch.amax(),
            "Polars: max": lambda: keys.pl.max(),
        },
    )
    yield extreme_of(keys, type, primjit.argmin if type == "i32" else primjit.argmax)

    def scan() -> Any:
        return primjit.scan(x.np, out=out.np)

    yield Contest(
        f"scan of {type}",
        scan,
        {
            "NumPy: cumsum": lambda: x.np.cumsum(dtype=dtype, out=out.np),
            "PyTorch: cumsum": lambda: torch.cumsum(x.torch, 0, out=out.torch),
            "Polars: cum_sum": lambda: x.pl.cum_sum(),
            "PoCL: PyOpenCL's scan": lambda: waited(opencl_fold("scan", dtype)(x.cl, out.cl)),
        },
    )
    if inputs.items >= 1 << 20:
        yield Contest(
            f"scan of {type}, beside a copy",
            scan,
            {
                "NumPy: memcpy on each core": lambda: copy_in_parallel(out.np, x.np),
                "PyTorch: copy_": lambda: out.torch.copy_(x.torch),
            },
            tolerance=None,
        )


def extreme_of(x: Array, type: str, function: Callable[..., Any]) -> Contest:
    name = function.__name__
    in_polars = name.replace("arg", "arg_")
    return Contest(
        f"{name} of {type}",
        lambda: function(x.np).index,
        {
            f"NumPy: {name}": lambda: getattr(x.np, name)(),
            f"PyTorch: {name}": lambda: getattr(x.torch, name)(),
            f"Polars: {in_polars}": lambda: getattr(x.pl, in_polars)(),
        },
    )


def row_folds(inputs: Inputs, x: Array, keys: Array, length: int) -> Iterator[Contest]:
    count = inputs.items // length
    rows, key_rows = rows_of(x, length), rows_of(keys, length)
    sums, out = inputs.output("f32", count), rows_of(inputs.output("f32"), length)
    ones = Array(lambda: np.ones(length, np.float32))
    yield Contest(
        f"segmented_reduce of f32, rows of {length}",
        lambda: primjit.reduce(rows.np, axis=1, out=sums.np),
        {
            "NumPy: sum": lambda: rows.np.sum(1, out=sums.np),
            "NumPy: einsum": lambda: np.einsum("ij->i", rows.np, out=sums.np),
            "PyTorch: sum": lambda: torch.sum(rows.torch, 1, out=sums.torch),
            "PyTorch: mv": lambda: torch.mv(rows.torch, ones.torch, out=sums.torch),
            "Polars: arr.sum": lambda: rows.pl.arr.sum(),
            "PoCL: a thread for each row": opencl(
                ROW_SUMS.replace("LENGTH", str(length)), sums, x, threads=(count,)
            ),
        },
    )
    yield Contest(
        f"segmented_scan of f32, rows of {length}",
        lambda: primjit.scan(rows.np, axis=1, out=out.np),
        {
            "NumPy: cumsum": lambda: rows.np.cumsum(1, out=out.np),
            "PyTorch: cumsum": lambda: torch.cumsum(rows.torch, 1, out=out.torch),
        },
    )
    function, name = (primjit.argmin, "argmin") if length < 32 else (primjit.argmax, "argmax")
    yield Contest(
        f"segmented_{name} of f32, rows of {length}",
        lambda: function(key_rows.np, axis=1).index,
        {
            f"NumPy: {name}": lambda: getattr(key_rows.np, name)(1),
            f"PyTorch: {name}": lambda: getattr(key_rows.torch, name)(1),
        },
    )


def contests(inputs: Inputs) -> Iterator[Contest]:
    for type in ("i32", "f32"):
        yield from whole_folds(inputs, type)
    x, keys = inputs.summands("f32"), inputs.keys("f32")
    for length in (4, 256):
        yield from row_folds(inputs, x, keys, length)
    columns = rows_of(x, 256)
    yield Contest(
        "segmented_reduce of f32, 256 columns",
        lambda: primjit.reduce(columns.np, axis=0),
        {"NumPy: sum": lambda: columns.np.sum(0), "PyTorch: sum": lambda: columns.torch.sum(0)},
    )
    cuts = inputs.integers("i64", 1, inputs.items, inputs.items // 16)
    offsets = Array(lambda: np.unique(np.r_[0, cuts.np, inputs.items]))
    yield Contest(
        "segmented_reduce of f32, about 16 each",
        lambda: primjit.reduce(x.np, offsets=offsets.np),
        {
            "NumPy: add.reduceat": lambda: np.add.reduceat(x.np, offsets.np[:-1]),
            "PyTorch: segment_reduce": lambda: torch.segment_reduce(
                x.torch, "sum", offsets=offsets.torch
            ),
        },
    )
