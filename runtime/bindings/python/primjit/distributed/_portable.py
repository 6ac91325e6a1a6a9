"""The portable sum across ranks, with the brackets of the template `reduce/pairwise_sum.cuh`.

Those are a binary tree over the indices, in which any run of 2^k items that starts at a multiple of
2^k is a subtree. A shard is cut into the fewest such runs, at most two of each length. A local
portable sum gives each of them, and every rank then adds up the top of the tree.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from .. import _core
from ._expressions import PREFIX
from ._items import is_scalar
from ._shard import Shard

# A count has at most 47 bits. A rank always sends this many sums, whatever its shard's length.
_MOST_SUBTREES = 2 * 47


def _subtrees(begin: int, end: int) -> Iterator[tuple[int, int]]:
    """The start and the length of each."""
    while begin < end:
        fitting = 1 << (end - begin).bit_length() - 1
        length = min(fitting, begin & -begin) if begin else fitting
        yield begin, length
        begin += length


def _own_sums(shard: Shard) -> Tensor:
    (sums,) = shard.empty_parts([_MOST_SUBTREES])
    sums.zero_()
    own, flat = shard.own(), {}
    for name, (item, array) in own["inputs"].items():
        last = () if is_scalar(item) else array.shape[-1:]
        flat[name] = item, array.expand(*shard.shape, *last).reshape(shard.length, *last)
    for k, (begin, length) in enumerate(_subtrees(shard.first, shard.first + shard.length)):
        start = begin - shard.first
        own["inputs"] = {
            name: (item, x[start : start + length]) for name, (item, x) in flat.items()
        }
        if f"{PREFIX}first" in own.get("params", ()):
            own["params"] = own["params"] | {f"{PREFIX}first": begin}
        _core.run("reduce", own | {"out": sums[k]})
    return sums


def portable_total(shard: Shard) -> Tensor:
    """The sum of the joined array, which has items, as an array of one."""
    ranks = shard.ranks
    (gathered,) = ranks.gather([_own_sums(shard)], 0, [_MOST_SUBTREES] * ranks.size)
    rows = gathered.cpu().numpy().reshape(ranks.size, _MOST_SUBTREES)
    ranges = itertools.pairwise(itertools.accumulate(shard.lengths, initial=0))
    # The subtrees that still lack their right neighbour, the longest first.
    pending: list[tuple[int, np.floating]] = []
    with np.errstate(all="ignore"):
        for row, (begin, end) in zip(rows, ranges, strict=True):
            for (_, length), total in zip(_subtrees(begin, end), row, strict=False):
                while pending and pending[-1][0] == length:
                    length, total = 2 * length, pending.pop()[1] + total
                pending.append((length, total))
        total = pending.pop()[1]
        while pending:
            total = pending.pop()[1] + total
    return torch.from_numpy(np.array([total])).to(shard.device)
