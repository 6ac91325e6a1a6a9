"""The scan's gradient, and an error in place of any other.

A scan's results depend on other ranks' shards only through their totals. So the backward pass takes
three steps, of which the first and the last are gradients of local calls:

1. From this rank's results to its own operands, and to the totals of the earlier ranks.
2. A sum over the ranks gives the gradient of each total.
3. From this rank's total to its own operands.

All three are one node of autograd. As separate nodes, a rank whose results use no total would skip
the sum, and a rank that fails would leave the others waiting in it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree

from .._calls import Call, pack, unpack
from .._errors import bad_request
from .._gradients.steps import is_real
from ._ranks import Ranks, never_compiled
from ._shard import Shard
from ._totals import last_of_scan, scan_after, senders_of_scan, total_by_reduce

Gradients = list[Tensor | None]


class _Refused(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, reason: str, results: list[Tensor], *operands: Tensor) -> Any:
        ctx.reason = reason
        return tuple(x.detach() for x in results)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor) -> Any:
        raise bad_request(ctx.reason)


def refusing_gradients(results: Any, operands: Sequence[Tensor], reason: str) -> Any:
    """The results, for whose gradient autograd raises and does not give a silent zero."""
    arrays, structure = _pytree.tree_flatten(results)
    tied = iter(_Refused.apply(reason, [x for x in arrays if x is not None], *operands))
    return _pytree.tree_unflatten([x if x is None else next(tied) for x in arrays], structure)


def _pull_back(
    results: Sequence[Tensor], cotangents: Sequence[Tensor | None], sources: Sequence[Tensor]
) -> Gradients:
    pairs = zip(results, cotangents, strict=True)
    live = [(x, g) for x, g in pairs if g is not None and x.requires_grad and x.numel()]
    wanted = [x for x in sources if x.requires_grad]
    if not live:
        return [None] * len(sources)
    outputs, grads = zip(*live, strict=True)
    found = iter(torch.autograd.grad(outputs, wanted, grads, allow_unused=True))
    return [next(found) if x.requires_grad else None for x in sources]


def _own_total(shard: Shard) -> list[Tensor]:
    """As a reduce would give it, but of equal extremes the scan's latest must get the gradient."""
    is_ordered = shard.is_reverse or shard.built_in in ("min", "max")
    if is_ordered and shard.built_in != "sum":
        return last_of_scan(shard, shard.own())
    return total_by_reduce(shard)


def _scan_gradients(
    shard: Shard, operands: list[Tensor], totals: list[Tensor], cotangents: Sequence[Tensor | None]
) -> Gradients:
    found = _pull_back(unpack(scan_after(shard, totals)), cotangents, operands + totals)
    found, of_totals = found[: len(operands)], found[len(operands) :]
    if not any(x.requires_grad for x in totals):
        return found

    stacked = torch.zeros((len(totals), *totals[0].shape), dtype=torch.float64, device=shard.device)
    for k, gradient in enumerate(of_totals):
        if gradient is not None:
            stacked[k] = gradient
    stacked = shard.ranks.sum(stacked)

    counts, rank = senders_of_scan(shard), shard.ranks.rank
    if not counts[rank]:
        return found
    own = stacked.narrow(1 + shard.axis, sum(counts[:rank]), 1)
    rounded = [g.to(x.dtype) for g, x in zip(own, totals, strict=True)]
    more = _pull_back(_own_total(shard), rounded, operands)
    return [b if a is None else a if b is None else a + b for a, b in zip(found, more, strict=True)]


class _Scan(torch.autograd.Function):  # type: ignore[misc]
    """It keeps the operands and the totals, and the backward pass runs the local calls again."""

    @staticmethod
    def forward(ctx: Any, fixed: tuple[Any, ...], *operands: Tensor) -> Any:
        ctx.shard, ctx.call, totals, results = fixed
        ctx.gpu = ctx.shard.ranks.device_for(ctx.shard.device)
        ctx.save_for_backward(*operands, *totals)
        ctx.set_materialize_grads(False)
        return tuple(x.detach() for x in results)

    @staticmethod
    @never_compiled
    def backward(ctx: Any, *cotangents: Tensor | None) -> Any:
        needed = ctx.needs_input_grad[1:]
        with Ranks(ctx.shard.ranks.group, "scan's gradient", ctx.gpu) as ranks, torch.enable_grad():
            # Under checkpointing this runs the forward pass again, so it comes before any frame.
            saved = ctx.saved_tensors
            ranks.agree({"which scan this is the gradient of": ctx.shard.serial_number})
            given, gathered = saved[: len(needed)], saved[len(needed) :]
            operands = [x.detach().requires_grad_(k) for x, k in zip(given, needed, strict=True)]
            types = zip(gathered, ctx.shard.parts.types.values(), strict=False)
            totals = [x.detach().requires_grad_(is_real(item.name)) for x, item in types]
            shard = ctx.shard.with_keywords(ctx.call.bind(operands))
            shard.ranks = ranks
            found = _scan_gradients(shard, operands, totals, cotangents)
        # Every rank gives each operand a gradient, so that they can all sum those of a parameter.
        found = [
            torch.zeros_like(x) if gradient is None and x.requires_grad else gradient
            for x, gradient in zip(operands, found, strict=True)
        ]
        if torch.is_grad_enabled():
            sources = [*given, *(g for g in cotangents if g is not None)]
            found = refusing_gradients(
                found, sources, "a distributed scan has no second derivative"
            )
        return None, *found


def with_scan_gradient(shard: Shard, totals: list[Tensor], results: Any) -> Any:
    call, operands = Call.of("scan", shard.keywords, lambda x: isinstance(x, Tensor))
    fixed = shard.with_keywords({}), call, totals, unpack(results)
    return pack(getattr(results, "_fields", ()), _Scan.apply(fixed, *operands))
