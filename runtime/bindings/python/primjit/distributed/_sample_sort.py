"""A stable sort by regular sampling (Shi and Schaeffer's PSRS), for shards of any lengths.

1. Each rank sorts its shard, and takes every `step`-th key as a *sample*.
2. All ranks gather and sort the samples, and take evenly spaced ones as *splitters*.
3. Each rank cuts its items at the splitters, and sends each piece straight to its rank.
4. Each rank sorts the pieces that it receives, which stand in rank order.

Equal keys are ordered by their rank and then by their place in its sorted shard. That makes the
sort stable, and lets a splitter fall within a run of equal keys.

Between two splitters a rank has fewer than `step` items beyond those that its samples stand for. So
with `p` ranks, none receives more than its share and `(p + 1) * step`, which is a quarter more.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _sorts
from .._calls import leaves, unpack
from ._candidates import values_like
from ._shard import Shard

# A share has at least this many samples for each rank, unless it has fewer items.
_OVERSAMPLING = 8


def _places_among(
    shard: Shard, early: list[list[Tensor]], items: list[list[Tensor]], late: list[list[Tensor]]
) -> list[int]:
    """For each splitter, how many of the items go before it. Each piece has all parts of its keys.

    `early` splitters go before equal items, and `late` ones after. A sort finds this and not a
    binary search, since only a sort has all the ways to give an order, such as a range of bits.
    """
    keys = [torch.cat(pieces) for pieces in zip(*early, *items, *late, strict=True)]
    order = _sorts.argsort(**shard.on(keys))
    count = len(order) - len(early) - len(late)
    places = torch.nonzero((order < len(early)) | (order >= len(early) + count)).view(-1)
    before = places - torch.arange(len(places), device=places.device)
    return before[torch.argsort(order[places])].tolist()


def _cuts(shard: Shard, keys: Sequence[Tensor]) -> list[int]:
    """For each splitter, how many of this rank's sorted `keys` do not go after it."""
    ranks = shard.ranks
    share = -(-shard.joined_length // ranks.size)
    step = max(1, share // (_OVERSAMPLING * ranks.size))
    counts = [length // step for length in shard.lengths]
    samples = ranks.gather([x[step - 1 :: step] for x in keys], 0, counts)
    order = _sorts.argsort(**shard.on(samples)).cpu().numpy()
    begin = sum(counts[: ranks.rank])
    end = begin + counts[ranks.rank]
    chosen = [-(-k * len(order) // ranks.size) - 1 for k in range(1, ranks.size)]
    splitters = order[chosen].tolist()

    # This rank's own samples narrow each cut down to the items between two of them.
    cuts = (step * np.cumsum((order >= begin) & (order < end))[chosen]).tolist()
    early = [k for k, sample in enumerate(splitters) if sample < begin]
    late = [k for k, sample in enumerate(splitters) if sample >= end]
    widths = {cuts[k]: min(step - 1, shard.length - cuts[k]) for k in sorted(early + late)}
    if any(widths.values()):
        starts = dict(zip(widths, itertools.accumulate(widths.values(), initial=0), strict=False))
        places = _places_among(
            shard,
            [[x.narrow(0, splitters[k], 1) for x in samples] for k in early],
            [[x.narrow(0, cut, width) for x in keys] for cut, width in widths.items()],
            [[x.narrow(0, splitters[k], 1) for x in samples] for k in late],
        )
        for k, place in zip(early + late, places, strict=True):
            cuts[k] += min(max(place - starts[cuts[k]], 0), widths[cuts[k]])
    # Even under a `compare` that is no order, each item must go to exactly one rank.
    return [*itertools.accumulate(cuts, max)]


def _exchange(shard: Shard, own: dict[str, Any]) -> list[Tensor]:
    """The parts of the keys that this rank receives, and then the values."""
    results = _sorts.sort(**own, **shard.parts.stored())
    keys = unpack(results)[: len(shard.parts)]
    bounds = [0, *_cuts(shard, keys), shard.length]
    counts = [end - begin for begin, end in itertools.pairwise(bounds)]
    values = leaves(results.values_out) if "values" in own else []
    return shard.ranks.all_to_all([*keys, *values], counts)


def sort(shard: Shard) -> Any:
    own = shard.own() | shard.only("values", "value_type", "overwrite_input")
    if shard.is_empty or shard.ranks.size == 1:
        return _sorts.sort(**own, **shard.results())
    arrays, count = _exchange(shard, own), len(shard.parts)
    keys, values = shard.on(arrays[:count]), values_like(shard, arrays[count:])
    return _sorts.sort(**keys, **values, **shard.results())
