"""The primitives on an array that is sharded over the ranks of a `torch.distributed` group.

    >>> from primjit import distributed
    >>> total = distributed.reduce(shard, op=compose)     # The same on every rank.
    >>> h = distributed.scan(shard, op=compose, axis=1)   # This rank's part of the results.

Every rank of the group calls the same function on its own shard, which may have any length. The
results are those of the local function on the *joined array*: the shards in the order of their
ranks, along `axis` or else flat. If any rank fails, or the calls disagree, all ranks raise.

To read the source, start with `_ranks`, which has all communication, and then `_shard`.
"""

from ._functions import argmax as argmax
from ._functions import argmin as argmin
from ._functions import histogram as histogram
from ._functions import reduce as reduce
from ._functions import scan as scan
from ._functions import sort as sort
from ._functions import top_k as top_k

__all__ = ["argmax", "argmin", "histogram", "reduce", "scan", "sort", "top_k"]
