"""Work that finds each item a place: histograms, scatters and searches."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import primjit

from .contest import Contest, Inputs
from .libraries import Array, opencl, queue, torch

COUNT = """
kernel void k(global int* counts, global const int* x) { atomic_inc(counts + x[get_global_id(0)]); }
"""
# The table has 4,096 items, so every search takes the same steps.
SEARCH = """
kernel void k(global long* out, global const int* table, global const int* x) {
  const int key = x[get_global_id(0)];
  int first = 0;
  for (int step = 2048; step > 0; step /= 2) first += table[first + step - 1] BEFORE key ? step : 0;
  out[get_global_id(0)] = first + (table[first] BEFORE key);
}"""


def histogram_of(inputs: Inputs, bins: int) -> Contest:
    x, counts = inputs.integers("i32", 0, bins), inputs.output("i32", bins)
    count = opencl(COUNT, counts, x, threads=(inputs.items,))

    def with_pocl() -> Any:
        counts.cl.fill(0, queue)
        return count()

    return Contest(
        f"histogram of i32, 2^{bins.bit_length() - 1} bins",
        lambda: primjit.histogram(x.np, bins, lower=0, upper=bins),
        {
            "NumPy: bincount": lambda: np.bincount(x.np, minlength=bins),
            "PyTorch: bincount": lambda: torch.bincount(x.torch, minlength=bins),
            "PoCL: atomics": with_pocl,
        },
    )


def bounds_of(inputs: Inputs, function: Callable[..., Any], side: str) -> Contest:
    x, out = inputs.keys("i32"), inputs.output("i64")
    table = Array(lambda: np.sort(inputs.random.choice(x.np, 4096)))
    source = SEARCH.replace("BEFORE", "<" if side == "left" else "<=")
    return Contest(
        f"{function.__name__} of i32, among 4,096",
        lambda: function(table.np, x.np, out=out.np),
        {
            "NumPy: searchsorted": lambda: table.np.searchsorted(x.np, side),
            "PyTorch: searchsorted": lambda: torch.searchsorted(
                table.torch, x.torch, side=side, out=out.torch
            ),
            "Polars: search_sorted": lambda: table.pl.search_sorted(x.pl, side),
            "PoCL: a thread for each item": opencl(source, out, table, x, threads=(inputs.items,)),
        },
    )


def contests(inputs: Inputs) -> Iterator[Contest]:
    for bins in (1 << 8, 1 << 20):
        yield histogram_of(inputs, bins)
    # Multiples of a quarter, which every library puts into the same bins.
    quarters = inputs.integers("f32", 0, 1024)
    floats = Array(lambda: quarters.np / 4)
    yield Contest(
        "histogram of f32, 2^8 bins",
        lambda: primjit.histogram(floats.np, 256, lower=0, upper=256),
        {
            "NumPy: bincount": lambda: np.bincount(floats.np.astype(np.intp), minlength=256),
            "PyTorch: histc": lambda: torch.histc(floats.torch, 256, 0, 256),
        },
    )
    x, index = inputs.summands("f32"), inputs.integers("i64", 0, 4096)
    yield Contest(
        "scatter_reduce of f32, 4,096 places",
        lambda: primjit.scatter_reduce(x.np, index.np, places=4096),
        {
            "NumPy: bincount": lambda: np.bincount(index.np, x.np, 4096),
            "PyTorch: scatter_add_": lambda: torch.zeros(4096).scatter_add_(
                0, index.torch, x.torch
            ),
        },
    )
    yield bounds_of(inputs, primjit.lower_bound, "left")
    yield bounds_of(inputs, primjit.upper_bound, "right")
    falling = Array(lambda: np.arange(inputs.items, dtype=np.int32)[::-1].copy())
    yield Contest(
        "find of i32, the last item",
        lambda: primjit.find(falling.np, predicate="v == 0").index,
        {
            "NumPy: argmax": lambda: (falling.np == 0).argmax(),
            "Polars: index_of": lambda: falling.pl.index_of(0),
        },
    )
