"""Sorts, top-k and merges. NumPy's default sort is not stable, which bare keys cannot show."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import primjit

from .contest import Contest, Inputs, rows_of
from .libraries import Array, pl, torch


def sort_of(name: str, x: Array) -> Contest:
    return Contest(
        f"sort of {name}",
        lambda: primjit.sort(x.np),
        {
            "NumPy: sort": lambda: np.sort(x.np, stable=x.np.itemsize <= 2),
            "PyTorch: sort": lambda: torch.sort(x.torch).values,
            "Polars: sort": lambda: x.pl.sort(),
        },
    )


def row_sort_of(type: str, x: Array, length: int) -> Contest:
    rows = rows_of(x, length)
    return Contest(
        f"segmented_sort of {type}, rows of {length}",
        lambda: primjit.sort(rows.np, axis=1),
        {
            "NumPy: sort": lambda: np.sort(rows.np),
            "PyTorch: sort": lambda: torch.sort(rows.torch).values,
        },
    )


def orders(inputs: Inputs) -> Iterator[Contest]:
    # No two keys are equal, so a peer need not be stable.
    spread = (1 << 31) // inputs.items
    x = Array(lambda: inputs.random.permutation(inputs.items).astype(np.int32) * spread)
    rows = rows_of(x, 256)
    yield Contest(
        "argsort of i32",
        lambda: primjit.argsort(x.np),
        {
            "NumPy: argsort": lambda: x.np.argsort(),
            "PyTorch: argsort": lambda: x.torch.argsort(),
            "Polars: arg_sort": lambda: x.pl.arg_sort(),
        },
    )
    yield Contest(
        "segmented_argsort of i32, rows of 256",
        lambda: primjit.argsort(rows.np, axis=1),
        {
            "NumPy: argsort": lambda: rows.np.argsort(),
            "PyTorch: argsort": lambda: rows.torch.argsort(),
        },
    )


def tops(x: Array) -> Iterator[Contest]:
    rows = rows_of(x, 256)
    yield Contest(
        "top_k of f32, 100",
        lambda: primjit.top_k(x.np, 100).out,
        {
            "NumPy: partition": lambda: np.sort(np.partition(x.np, 100)[:100]),
            "PyTorch: topk": lambda: torch.topk(x.torch, 100, largest=False).values,
            "Polars: bottom_k": lambda: x.pl.bottom_k(100).sort(),
        },
    )
    yield Contest(
        "segmented_top_k of f32, 8 of rows of 256",
        lambda: primjit.top_k(rows.np, 8, axis=1).out,
        {
            "NumPy: partition": lambda: np.sort(np.partition(rows.np, 8)[:, :8]),
            "NumPy: sort": lambda: np.sort(rows.np)[:, :8],
            "PyTorch: topk": lambda: torch.topk(rows.torch, 8, largest=False).values,
        },
    )


def merge_of(x: Array, half: int) -> Contest:
    a, b = Array(lambda: np.sort(x.np[:half])), Array(lambda: np.sort(x.np[half:]))

    def with_numpy(stable: bool) -> Any:
        both = np.concatenate((a.np, b.np))
        both.sort(stable=stable)
        return both

    return Contest(
        "merge of i32",
        lambda: primjit.merge(a.np, b.np),
        {
            "NumPy: sort": lambda: with_numpy(stable=False),
            "NumPy: stable sort": lambda: with_numpy(stable=True),
            "Polars: merge_sorted": lambda: pl.DataFrame(a.pl).merge_sorted(
                pl.DataFrame(b.pl), "x"
            ),
        },
    )


def contests(inputs: Inputs) -> Iterator[Contest]:
    keys = {type: inputs.keys(type) for type in ("i16", "i32", "i64", "f32", "f64")}
    for type, x in keys.items():
        yield sort_of(type, x)
    yield sort_of("i32, 100 different keys", inputs.integers("i32", 0, 100))
    yield row_sort_of("i32", keys["i32"], 256)
    for length in (16, 256):
        yield row_sort_of("f32", keys["f32"], length)
    yield from orders(inputs)
    yield from tops(keys["f32"])
    yield merge_of(keys["i32"], inputs.items // 2)
