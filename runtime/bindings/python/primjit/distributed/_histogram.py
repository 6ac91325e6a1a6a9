"""Each rank counts its own samples, and an all-reduce adds the counts before they are converted."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._translate.values import kind_of
from ._shard import SOURCE, Shard

_BINS = ("bins", "lower", "upper", "edges", "channels", "edge_type", "weights", "weight_type")
# The type in which a histogram sums weights of each kind.
_WIDE = {"b": "i64", "i": "i64", "u": "u64", "f": "f64", "c": "c128"}


def histogram(shard: Shard) -> Any:
    wide = _WIDE[kind_of(_core.Type(shard.request.get("weight_type", "i64")).name)]
    counts = _core.run("histogram", shard.own() | shard.only(*_BINS) | {"outputs": {"out": wide}})
    counts = shard.ranks.sum(counts)
    if "store" not in shard.keywords and shard.keywords["outputs"] == {"out": _core.Type(wide)}:
        return counts
    converting = {"in_": counts, "type": wide} | shard.only(*SOURCE) | shard.results()
    return _core.run("transform", converting)
