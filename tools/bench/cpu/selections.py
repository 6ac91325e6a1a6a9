"""Selections, and the primitives over runs of equal keys."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import primjit

from .contest import Contest, Inputs
from .libraries import Array, pl, torch


def heads_of(keys: Any) -> Any:
    """Whether each key starts a run."""
    heads = np.empty(len(keys), bool)
    heads[0] = True
    np.not_equal(keys[1:], keys[:-1], out=heads[1:])
    return heads


def selection_of(x: Array, percent: int) -> Contest:
    predicate = f"v < {percent}"
    return Contest(
        f"select of i32, {percent}% by a predicate",
        lambda: primjit.select(x.np, predicate=predicate),
        {
            "NumPy: compress": lambda: x.np.compress(x.np < percent),
            "PyTorch: masked_select": lambda: x.torch.masked_select(x.torch < percent),
            "Polars: filter": lambda: x.pl.filter(x.pl < percent),
        },
    )


def selections(inputs: Inputs) -> Iterator[Contest]:
    x = inputs.integers("i32", 0, 100)
    for percent in (5, 50):
        yield selection_of(x, percent)
    wide, mask = inputs.keys("f64"), Array(lambda: x.np < 50)
    yield Contest(
        "select of f64, 50% by flags",
        lambda: primjit.select(wide.np, params={"keep": mask.np}, predicate="keep[i]"),
        {
            "NumPy: compress": lambda: wide.np.compress(mask.np),
            "PyTorch: masked_select": lambda: wide.torch.masked_select(mask.torch),
            "Polars: filter": lambda: wide.pl.filter(mask.pl),
        },
    )
    yield Contest(
        "partition of i32",
        lambda: primjit.partition(x.np, predicate="v < 50").out,
        {
            "NumPy: compress twice": lambda: np.concatenate(
                (x.np.compress(kept := x.np < 50), x.np.compress(~kept))
            ),
            "Polars: filter twice": lambda: x.pl.filter(kept := x.pl < 50).append(
                x.pl.filter(~kept)
            ),
        },
    )


def runs(inputs: Inputs) -> Iterator[Contest]:
    starts = inputs.integers("u8", 0, 8)
    keys, x = Array(lambda: (starts.np == 0).cumsum(dtype=np.int32)), inputs.summands("f32")

    def table() -> Any:
        return pl.DataFrame({"key": keys.pl.set_sorted(), "x": x.pl})

    def encode() -> Any:
        first = np.flatnonzero(heads_of(keys.np))
        return keys.np[first], np.diff(first, append=inputs.items)

    def reduce_runs() -> Any:
        first = np.flatnonzero(heads_of(keys.np))
        return keys.np[first], np.add.reduceat(x.np, first)

    def scan_runs() -> Any:
        sums, first = x.np.cumsum(), np.flatnonzero(heads_of(keys.np))
        return sums - (sums[first] - x.np[first]).repeat(np.diff(first, append=inputs.items))

    yield Contest(
        "unique of i32, runs of about 8",
        lambda: primjit.unique(keys.np),
        {
            "NumPy: compress": lambda: keys.np.compress(heads_of(keys.np)),
            "PyTorch: unique_consecutive": lambda: torch.unique_consecutive(keys.torch),
            "Polars: unique": lambda: keys.pl.set_sorted().unique(maintain_order=True),
        },
    )
    yield Contest(
        "unique_by_key of i32, runs of about 8",
        lambda: primjit.unique_by_key(keys.np, x.np),
        {
            "NumPy: take": lambda: (
                keys.np.take(first := np.flatnonzero(heads_of(keys.np))),
                x.np.take(first),
            ),
            "Polars: unique": lambda: tuple(
                table().unique("key", keep="first", maintain_order=True)
            ),
        },
    )
    yield Contest(
        "run_length_encode of i32, runs of about 8",
        lambda: primjit.run_length_encode(keys.np),
        {
            "NumPy: flatnonzero and diff": encode,
            "PyTorch: unique_consecutive": lambda: torch.unique_consecutive(
                keys.torch, return_counts=True
            ),
            "Polars: rle": lambda: keys.pl.rle().struct.field("value"),
        },
    )
    yield Contest(
        "reduce_by_key of f32, runs of about 8",
        lambda: primjit.reduce_by_key(keys.np, x.np),
        {
            "NumPy: add.reduceat": reduce_runs,
            "Polars: group_by": lambda: tuple(table().group_by("key", maintain_order=True).sum()),
        },
    )
    yield Contest(
        "scan_by_key of f32, runs of about 8",
        lambda: primjit.scan_by_key(keys.np, x.np),
        {
            "NumPy: cumsum and repeat": scan_runs,
            "Polars: cum_sum over": lambda: table().select(pl.col("x").cum_sum().over("key")),
        },
    )


def contests(inputs: Inputs) -> Iterator[Contest]:
    yield from selections(inputs)
    yield from runs(inputs)
