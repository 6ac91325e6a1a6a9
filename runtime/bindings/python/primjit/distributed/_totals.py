"""Reduce and scan: each rank folds its shard into a *total*, and all ranks gather the totals.

A reduce then folds those in rank order. A scan folds the totals of the earlier ranks into the
`init` of its own shard. An empty shard has no total, so the operator needs no identity.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._calls import unpack
from ._portable import portable_total
from ._shard import Shard


def _shaped(shard: Shard, arrays: Sequence[Tensor], shape: Sequence[int]) -> list[Tensor]:
    """Parts of items in another shape. A struct keeps its last axis."""
    return [
        x.reshape((*shape, *x.shape[x.ndim - more :]))
        for x, more in zip(arrays, shard.parts.item_axes, strict=True)
    ]


def total_by_reduce(shard: Shard) -> list[Tensor]:
    totals = _core.run("reduce", shard.own() | shard.parts.stored())
    return _shaped(shard, unpack(totals), shard.kept)


def last_of_scan(shard: Shard, keywords: dict[str, Any]) -> list[Tensor]:
    """The results with which a scan ends, in the direction of the user's scan."""
    arrays = unpack(_core.run("scan", keywords | shard.only("reverse") | shard.parts.stored()))
    for axis in shard.axes or [0]:
        arrays = [x.narrow(axis, 0 if shard.is_reverse else -1, 1) for x in arrays]
    return arrays


def _total_in_reverse(shard: Shard) -> list[Tensor]:
    """A reduce has no `reverse`, so this is a scan that stores only its last results."""
    totals, own = shard.empty_parts(shard.kept), shard.own()
    pointers = {
        name: (_core.Type({"pointer": item}), array)
        for (name, item), array in zip(shard.parts.types.items(), totals, strict=True)
    }
    position, segment = ("i", "0") if shard.axes is None else ("pj_position", "pj_segment")
    store = f"if ({position} == 0) {{\n{shard.parts.assignments(segment)}\n}}"
    params = dict(own.get("params", ())) | pointers
    _core.run("scan", own | {"reverse": True, "params": params, "store": store})
    return totals


def _gather(shard: Shard, counts: Sequence[int]) -> list[Tensor]:
    """The totals of the ranks whose count is 1, along the axis on which the shards join."""
    if not counts[shard.ranks.rank]:
        shape = [0 if k == shard.axis else size for k, size in enumerate(shard.kept)]
        own = shard.empty_parts(shape)
    elif shard.is_reverse and not (shard.built_in or shard.request.get("commutative")):
        own = _total_in_reverse(shard)
    else:
        own = total_by_reduce(shard)
    return shard.ranks.gather(own, shard.axis, counts)


def reduce(shard: Shard) -> Any:
    ending = shard.only("init", "keepdims") | shard.results()
    if shard.is_empty or shard.ranks.size == 1:
        return _core.run("reduce", shard.own() | ending)
    is_portable = shard.keywords.get("determinism") == "portable"
    if is_portable and shard.axes is None and shard.parts.item.name in ("f32", "f64"):
        totals = [portable_total(shard)]
    else:
        totals = _gather(shard, [min(length, 1) for length in shard.lengths])
    if shard.axes is None:
        # For `keepdims`.
        totals = _shaped(shard, totals, (len(totals[0]), *[1] * (len(shard.shape) - 1)))
    return _core.run("reduce", shard.on(totals) | ending)


def senders_of_scan(shard: Shard) -> list[int]:
    """1 for each rank whose total another needs, which is not so for the last that has items."""
    counts = [0 if shard.is_empty else min(length, 1) for length in shard.lengths]
    if holders := [rank for rank, count in enumerate(counts) if count]:
        counts[holders[0 if shard.is_reverse else -1]] = 0
    return counts


def gather_for_scan(shard: Shard) -> list[Tensor]:
    counts = senders_of_scan(shard)
    return _gather(shard, counts) if any(counts) else []


def scan_after(shard: Shard, totals: Sequence[Tensor]) -> Any:
    """The results for this rank's items. It is local, and autograd can follow it."""
    counts, rank = senders_of_scan(shard), shard.ranks.rank
    start = sum(counts[: rank + 1]) if shard.is_reverse else 0
    earlier = sum(counts[rank + 1 :] if shard.is_reverse else counts[:rank])
    init = shard.only("init")
    if earlier and shard.length:
        prefix = [x.narrow(shard.axis, start, earlier) for x in totals]
        if shard.keywords.get("exclusive") and not init and shard.built_in in ("sum", "prod"):
            # Such a scan starts from the identity, which makes +0 of a sum of -0.
            (items,) = prefix
            left_out = items.narrow(shard.axis, 0, 1)
            items = torch.cat(
                [left_out, items] if shard.is_reverse else [items, left_out], shard.axis
            )
            prefix = last_of_scan(shard, shard.on([items]) | {"exclusive": True})
        elif earlier > 1 or init:
            prefix = last_of_scan(shard, shard.on(prefix) | init)
        prefix = prefix if shard.axes is not None else _shaped(shard, prefix, ())
        init = {"init": shard.parts.as_init(prefix)}
    fields = shard.only("exclusive", "reverse") | init
    return _core.run("scan", shard.own() | fields | shard.results())
