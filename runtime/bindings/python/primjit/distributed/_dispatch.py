"""The one way from the distributed functions to their algorithms."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from .. import _core
from .._calls import leaves, unpack
from .._errors import bad_argument, bad_request
from .._options import Options
from .._tuple_sorts import with_order
from . import _candidates, _histogram, _sample_sort, _totals
from ._expressions import names_in
from ._gradients import refusing_gradients, with_scan_gradient
from ._items import Keywords
from ._ranks import Ranks
from ._shard import Shard

_ALGORITHMS: dict[str, Callable[[Shard], Any]] = {
    "reduce": _totals.reduce,
    "argmin": _candidates.extreme,
    "argmax": _candidates.extreme,
    "top_k": _candidates.top_k,
    "histogram": _histogram.histogram,
    "sort": _sample_sort.sort,
}

# The local functions' keywords that have no meaning across ranks, with the reasons.
_REFUSED = {
    **dict.fromkeys(
        ["offsets", "ends", "offset_type", "segment_size", "segment_stride", "segment_form"],
        "its segments lie along 'axis'",
    ),
    "count": "slice the shard instead",
    "scratch": "it makes several runs, which allocate their own",
    "stream": "it runs on PyTorch's current stream, as the collectives do",
    "backward": "write a torch.autograd.Function instead",
}
_REFUSED_BY_SORT = dict.fromkeys(
    ["out", "values_out", "outputs", "store"], "the data decides how many results a rank gets"
)


def _checked(primitive: str, given: Keywords) -> Keywords:
    """Flat, and without those that are None."""
    if "descending" in given and not isinstance(given["descending"], bool):
        given = with_order(given)
    every = given | given["options"]
    keywords = {k: v for k, v in every.items() if v is not None and k not in ("options", "group")}
    refused = _REFUSED | _REFUSED_BY_SORT if primitive == "sort" else _REFUSED
    for name in filter(keywords.__contains__, refused):
        raise bad_request(f"a distributed {primitive} takes no '{name}': {refused[name]}")
    for name in keywords.keys() - given.keys() - Options.__annotations__.keys():
        raise bad_request(f"a distributed {primitive} has no keyword '{name}'")
    for name in ("in_", "inputs", "values", "weights"):
        if any(hasattr(x, "to_local") for x in leaves(keywords.get(name))):
            raise bad_argument(f"'{name.rstrip('_')}' is a DTensor; pass its to_local()")
    return keywords


def _refuse_what_cannot_run(shard: Shard) -> None:
    keywords = shard.keywords
    if shard.primitive == "sort" and shard.axes is not None:
        if len(shard.shape) > 1:
            raise bad_request(
                "a distributed sort takes 'axis' only for shards of one axis, since each row "
                "would be divided differently among the ranks"
            )
        del keywords["axis"]
    has_positions = shard.primitive in ("argmin", "argmax", "top_k")
    if has_positions and "pj_position" in names_in(keywords.get("store", ""), {}):
        raise bad_request(
            f"a distributed {shard.primitive}'s 'store' has no pj_position; use 'index'"
        )
    # Autograd would not know of the write, and would give a wrong gradient for that output.
    writes_given = any(isinstance(x, tuple) for x in keywords["outputs"].values())
    if shard.is_differentiated and (writes_given or "values_out" in keywords):
        raise bad_argument(
            f"a distributed {shard.primitive} takes no '{'out' if writes_given else 'values_out'}' "
            "if a tensor requires a gradient; use what it returns, or torch.no_grad()"
        )


def _run(ranks: Ranks, values: Keywords, primitive: str, keywords: Keywords) -> Any:
    shard = Shard(ranks, primitive, keywords, values)
    _refuse_what_cannot_run(shard)
    # Under autocast, `torch.cat` refuses some types of float.
    with torch.no_grad(), torch.autocast(shard.device.type, enabled=False):
        if primitive == "scan":
            totals = _totals.gather_for_scan(shard)
            results = _totals.scan_after(shard, totals)
        else:
            results = _ALGORITHMS[primitive](shard)
    # What autograd raises from here on is its own affair: checkpointing ends a forward pass so.
    ranks.finish()
    if not (shard.is_differentiated and unpack(results)):
        return results
    if primitive == "scan":
        return with_scan_gradient(shard, totals, results)
    reason = f"a distributed {primitive} has no gradient; only the scan has one"
    return refusing_gradients(results, shard.tensors(), reason)


def call(primitive: str, given: Keywords) -> Any:
    """`given` are a function's arguments, with the common ones under `options`."""
    with Ranks(given["group"], primitive) as ranks:
        keywords = _checked(primitive, given)
        # The extension takes no tuples for these.
        names = ("values", "values_out") if "descending" in given else ()
        values = {name: keywords.pop(name) for name in names if name in keywords}
        return _core.call_with(primitive, keywords, partial(_run, ranks, values))
