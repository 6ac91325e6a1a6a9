"""The scan's gradients, against those of the local scan on the joined array."""

from unittest import mock

import pytest
import torch
import torch.distributed as dist

# Autograd imports it, which would take each rank seconds.
import torch.fx.experimental.symbolic_shapes
from shards import affine, four, in_full, several, shard_of, splits, two
from torch.testing import assert_close

import primjit
from primjit import distributed
from primjit.distributed import _ranks


def rand(*shape):
    return 0.2 + 0.7 * torch.rand(shape, dtype=torch.float64)


def check_gradients(function, sharded, shared=(), axis=0):
    """`function` takes a scan and the operands. All ranks have the whole of those `shared`."""
    operands = [x.clone().requires_grad_() for x in (sharded, *shared)]
    whole = function(primjit.scan, *operands)
    weights = torch.randint(1, 9, whole.shape).to(whole.dtype)
    expected = torch.autograd.grad(whole, operands, weights)
    for split in splits(sharded.shape[axis]):
        own = [x.clone().requires_grad_() for x in (shard_of(sharded, axis, *split), *shared)]
        results = function(distributed.scan, *own)
        assert_close(results, shard_of(whole, axis, *split))
        found = torch.autograd.grad(results, own, shard_of(weights, axis, *split))
        assert_close(found[0], shard_of(expected[0], axis, *split))
        for part, total in zip(found[1:], expected[1:], strict=True):
            dist.all_reduce(part := part.contiguous())
            assert_close(part, total)


def test_a_sum(ranks):
    for length in (23, 0, *in_full(1)):
        check_gradients(lambda scan, x: scan(x), rand(length))


@several
@pytest.mark.full
def test_exclusive_sums_and_products(ranks):
    check_gradients(lambda scan, x: scan(x, "prod", exclusive=True), rand(23))
    check_gradients(
        lambda scan, x, init: scan(x, init=init, exclusive=True, reverse=True), rand(23), [rand()]
    )


@two
def test_a_recurrence(ranks):
    def recurrence(scan, x, decay):
        return scan((decay, x), affine, axis=1)[1]

    check_gradients(recurrence, rand(2, 13, 3).float(), [rand(3).float()], axis=1)


@pytest.mark.full
def test_a_recurrence_with_parameters_and_a_first_state(ranks):
    def recurrence(scan, x, decay, state):
        return scan((decay, x), affine, axis=1, init=(1.0, state))[1]

    check_gradients(recurrence, rand(2, 13, 3), [rand(3), rand(2, 3)], axis=1)


@four
@pytest.mark.full
def test_in_reverse_through_a_load_that_captures_a_tensor(ranks):
    def recurrence(scan, x, gain):
        return scan(x, affine, load=lambda v, i: (v, gain * v + i), reverse=True)[1]

    check_gradients(recurrence, rand(17), [rand()])


@four
@pytest.mark.full
def test_an_operator_that_captures_a_tensor(ranks):
    def compound(scan, x, rate):
        return scan(x, lambda a, b: a + b + rate * a * b)

    check_gradients(compound, rand(9), [rand()])


@four
@pytest.mark.full
def test_the_latest_of_equal_extremes_gets_the_gradient(ranks):
    check_gradients(
        lambda scan, x: scan(x, "max"), torch.tensor([1.0, 2, 2, 1, 2, 2, 0, 2, 1, 1, 3, 3, 0])
    )


@two
def test_a_loss_that_only_the_last_rank_has(ranks):
    x = rand(3).requires_grad_()
    h = distributed.scan(x)
    loss = h[-1] if dist.get_rank() == ranks - 1 else h[:0].sum()
    loss.backward()
    assert x.grad.tolist() == [1, 1, 1]


@two
def test_a_backward_pass_exchanges_on_the_device_of_its_forward_pass(ranks):
    loss = distributed.scan(rand(3).requires_grad_()).sum()
    with mock.patch.object(_ranks, "exchange_device", wraps=_ranks.exchange_device) as choose:
        loss.backward()
    assert {bound for (_, _, bound), _ in choose.call_args_list} == {torch.device("cpu")}


@two
def test_a_backward_pass_can_run_twice(ranks):
    x = rand(3).requires_grad_()
    loss = distributed.scan(x).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    later = 3 * (ranks - dist.get_rank())
    assert x.grad.tolist() == [2 * (later - k) for k in range(3)]


@two
def test_no_gradient_is_a_silent_zero(ranks):
    x = rand(3).requires_grad_()
    for function in (distributed.reduce, distributed.sort, lambda x: distributed.argmin(x).out):
        with pytest.raises(primjit.InvalidError, match="has no gradient"):
            function(x.float()).sum().backward()
    for items, out in ((x, rand()), (x.detach(), x.sum())):
        with pytest.raises(primjit.InvalidError, match="takes no 'out' if a tensor requires"):
            distributed.reduce(items, out=out)
    (slope,) = torch.autograd.grad(distributed.scan(x).square().sum(), x, create_graph=True)
    with pytest.raises(primjit.InvalidError, match="no second derivative"):
        slope.sum().backward()
    with pytest.raises(primjit.InvalidError, match="'op' is C\\+\\+"):
        distributed.scan(x, "a * b + a + b").sum().backward()


@two
def test_a_backward_pass_that_goes_wrong_on_one_rank_raises_on_all(ranks):
    is_odd_one = dist.get_rank() == 1
    x = rand(3).requires_grad_()
    first, second = distributed.scan(x).sum(), distributed.scan(x).sum()
    with pytest.raises(primjit.InvalidError, match="disagree on which scan"):
        (first if is_odd_one else second).backward()
    with pytest.raises(primjit.InvalidError, match="disagree on the function"):
        distributed.scan(x) if is_odd_one else first.backward()
    y = x.clone()
    loss = distributed.scan(y).sum()
    if is_odd_one:
        y += 1
    with pytest.raises(primjit.InvalidError, match=r"on rank 1: .*inplace operation"):
        loss.backward()
    with pytest.raises(primjit.InvalidError, match="disagree on whether a tensor requires"):
        distributed.scan(x.detach() if is_odd_one else x)
