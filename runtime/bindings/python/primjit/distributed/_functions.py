"""The signatures. Each is that of the local function, with `group` and without ragged segments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, Unpack

from .._options import (
    Array,
    ArrayLike,
    Axes,
    Determinism,
    Expression,
    Options,
    Output,
    TypeLike,
    Value,
)
from .._results import Results
from ._dispatch import call
from ._ranks import never_compiled

# A `torch.distributed.ProcessGroup`, or None for the default one.
Group: TypeAlias = Any


@never_compiled
def reduce(
    in_: ArrayLike | None = None,
    op: Expression = "sum",
    *,
    axis: Axes | None = None,
    keepdims: bool = False,
    init: Value = None,
    out: Output | None = None,
    commutative: bool = False,
    determinism: Determinism | None = None,
    group: Group = None,
    **options: Unpack[Options],
) -> Array:
    """Gives every rank what `primjit.reduce` gives for the joined array.

    The shards join along `axis`, or along the lowest of a tuple of axes. Every rank passes the same
    `init`, which is applied once. A `portable` sum has the same bits however it is sharded.
    """
    return call("reduce", locals())


@never_compiled
def scan(
    in_: ArrayLike | None = None,
    op: Expression = "sum",
    *,
    axis: Axes | None = None,
    init: Value = None,
    out: Output | None = None,
    exclusive: bool = False,
    reverse: bool = False,
    commutative: bool = False,
    determinism: Determinism | None = None,
    group: Group = None,
    **options: Unpack[Options],
) -> Array:
    """Gives each rank its own items' part of what `primjit.scan` gives for the joined array.

    Its gradient is that of the sum of the ranks' losses, so every rank must run the backward pass.
    """
    return call("scan", locals())


@never_compiled
def argmin(
    in_: ArrayLike | None = None,
    *,
    axis: Axes | None = None,
    keepdims: bool = False,
    out: Output | None = None,
    index: Output | None = None,
    group: Group = None,
    **options: Unpack[Options],
) -> Results:
    """Gives every rank `(out, index)` as `primjit.argmin` does. `index` is in the joined array."""
    return call("argmin", locals())


@never_compiled
def argmax(
    in_: ArrayLike | None = None,
    *,
    axis: Axes | None = None,
    keepdims: bool = False,
    out: Output | None = None,
    index: Output | None = None,
    group: Group = None,
    **options: Unpack[Options],
) -> Results:
    """Gives every rank `(out, index)` as `primjit.argmax` does. `index` is in the joined array."""
    return call("argmax", locals())


@never_compiled
def histogram(
    in_: ArrayLike | None = None,
    bins: int | None = None,
    *,
    lower: float | None = None,
    upper: float | None = None,
    edges: ArrayLike | None = None,
    channels: int | None = None,
    edge_type: TypeLike = None,
    weights: ArrayLike | None = None,
    weight_type: TypeLike = None,
    out: Output | None = None,
    group: Group = None,
    **options: Unpack[Options],
) -> Array:
    """Gives every rank what `primjit.histogram` gives for the joined samples and weights.

    With `channels`, the length of each shard must be a multiple of that.
    """
    return call("histogram", locals())


@never_compiled
def top_k(
    in_: ArrayLike | None = None,
    k: int | None = None,
    *,
    axis: int | None = None,
    values: ArrayLike | None = None,
    compare: Expression | None = None,
    descending: bool | Sequence[bool] = False,
    order: Sequence[str] | None = None,
    out: Output | None = None,
    values_out: Output | None = None,
    index: Output | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    value_type: TypeLike = None,
    overwrite_input: bool = False,
    group: Group = None,
    **options: Unpack[Options],
) -> Results:
    """Gives every rank what `primjit.top_k` gives for the joined array, with its indices."""
    return call("top_k", locals())


@never_compiled
def sort(
    in_: ArrayLike | None = None,
    *,
    axis: int | None = None,
    values: ArrayLike | None = None,
    compare: Expression | None = None,
    descending: bool | Sequence[bool] = False,
    order: Sequence[str] | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    value_type: TypeLike = None,
    overwrite_input: bool = False,
    group: Group = None,
    **options: Unpack[Options],
) -> Array:
    """Gives each rank the next stretch of what `primjit.sort` gives for the joined array.

    The data decides how long the stretches are, but none is over a quarter longer than an even
    share. `axis` is only for shards of one axis.
    """
    return call("sort", locals())
