"""Argmin, argmax and top-k: each rank finds its own best items, and all choose among those.

These *candidates* stand in rank order, and both choices are stable, so ties go as they would in the
joined array.
"""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch import Tensor

from .. import _core, _sorts
from .._calls import leaves, unpack
from ._items import Keywords
from ._shard import Shard


def values_like(shard: Shard, arrays: list[Tensor]) -> Keywords:
    """The keywords with which a call moves these arrays in place of the user's `values`."""
    if not arrays:
        return {}
    given = shard.keywords["values"]
    make = getattr(given, "_make", tuple) if isinstance(given, tuple) else operator.itemgetter(0)
    return {"values": make(arrays), **shard.only("value_type")}


def _with_joined_index(shard: Shard, results: Any, places: Tensor) -> Any:
    """In `results`, `index` counts among the candidates, which come from those `places`."""
    chosen = unpack(results)[-1]
    shape = [-1 if k == shard.axis else size for k, size in enumerate(shard.kept)]
    found = torch.take_along_dim(places, chosen.clamp(min=0).reshape(shape), shard.axis)
    index = torch.where(chosen < 0, chosen, found.reshape(chosen.shape))
    if "index" in shard.keywords:
        index = _core.run(
            "transform", {"in_": index, "type": "i64", "out": shard.keywords["index"]}
        )
    return index if results is chosen else results._replace(index=index)


def extreme(shard: Shard) -> Any:
    """For argmin and argmax."""
    primitive, ending = shard.primitive, shard.only("keepdims") | shard.results()
    if shard.is_empty or shard.ranks.size == 1:
        return _core.run(primitive, shard.own() | ending | shard.only("index"))
    counts = [min(length, 1) for length in shard.lengths]
    best, index = _core.run(primitive, shard.own())
    own = [
        x.reshape(shard.kept).narrow(shard.axis, 0, counts[shard.ranks.rank])
        for x in (best, index + shard.first)
    ]
    best, places = shard.ranks.gather(own, shard.axis, counts)
    if shard.axes is None:
        # For `keepdims`.
        best = best.reshape(-1, *[1] * (len(shard.shape) - 1))
    return _with_joined_index(shard, _core.run(primitive, shard.on([best]) | ending), places)


def top_k(shard: Shard) -> Any:
    own = shard.own() | shard.only("values", "value_type", "overwrite_input")
    ending = shard.only("k", "values_out") | shard.results()
    k: Any = shard.keywords.get("k")
    is_valid = hasattr(k, "__index__") and not isinstance(k, bool) and operator.index(k) > 0
    # The local function also says what is wrong with any other `k`.
    if shard.is_empty or shard.ranks.size == 1 or not is_valid:
        return _sorts.top_k(**own, **ending, **shard.only("index"))
    counts = [min(operator.index(k), length) for length in shard.lengths]
    best = _sorts.top_k(**own, **shard.parts.stored(), k=counts[shard.ranks.rank])
    count = len(shard.parts)
    arrays = [
        *unpack(best)[:count],
        *leaves(getattr(best, "values_out", ())),
        best.index + shard.first,
    ]
    *arrays, places = shard.ranks.gather(arrays, shard.axis, counts)
    results = _sorts.top_k(
        **shard.on(arrays[:count]), **values_like(shard, arrays[count:]), **ending
    )
    return _with_joined_index(shard, results, places)
