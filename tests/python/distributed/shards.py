"""Ways to shard an array over the ranks of the default group, and what the tests ask of each."""

import contextlib
import os
from unittest import mock

import pytest
import torch
import torch.distributed as dist

import primjit
from primjit import distributed

several = pytest.mark.parametrize("ranks", [2, 4])
two = pytest.mark.parametrize("ranks", [2, pytest.param(4, marks=pytest.mark.full)])
four = pytest.mark.parametrize("ranks", [4])


def in_full(*cases):
    """Only `ctest -C full` has these. With more ranks than cores, a collective is slow."""
    return cases if os.environ.get("PRIMJIT_TEST_FULL") else ()


# The ranks' shares, in proportion.
_SHARES = {
    1: [[1]],
    2: [[1, 6], *in_full([0, 1], [1, 1], [1, 0])],
    4: [
        [5, 1, 0, 9],
        *in_full([1, 1, 1, 1], [5, 1, 9, 2], [0, 3, 0, 2], [2, 0, 1, 0], [0, 0, 1, 0]),
    ],
}


def splits(length):
    """For each way to shard, this rank's start and length."""
    rank = dist.get_rank()
    for shares in _SHARES[dist.get_world_size()]:
        begin, end = (length * sum(shares[:k]) // sum(shares) for k in (rank, rank + 1))
        yield begin, end - begin


def shard_of(value, axis, begin, length):
    """For the tensors in tuples and dictionaries too. One that lacks the axis is broadcast."""
    if isinstance(value, dict):
        return {name: shard_of(x, axis, begin, length) for name, x in value.items()}
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(shard_of(x, axis, begin, length) for x in value)
    is_sharded = isinstance(value, torch.Tensor) and value.ndim > axis
    return value.narrow(axis, begin, length) if is_sharded else value


def tensors_in(value):
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple):
        return [x for each in value for x in tensors_in(each)]
    return [value] if isinstance(value, torch.Tensor) else []


def bits(x):
    return x.detach().clone(memory_format=torch.contiguous_format).reshape(-1).view(torch.uint8)


def assert_same(ours, theirs):
    """Bit for bit, with the same types, shapes and names."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
        return
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert not ours.numel() or torch.equal(bits(ours), bits(theirs)), f"{ours}\nis not\n{theirs}"


def joined(value):
    """The results of all ranks, one after another."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(joined, value))
    every = [None] * dist.get_world_size()
    dist.all_gather_object(every, (bits(value).numpy(), len(value)))
    data = torch.cat([torch.from_numpy(each) for each, _ in every])
    if not len(data):
        return value
    return data.view(value.dtype).view(sum(n for _, n in every), *value.shape[1:])


def check(name, in_=None, *arguments, **keywords):
    """The function must give what the local one does, however the array is sharded."""
    expected = getattr(primjit, name)(in_, *arguments, **keywords)
    sharded = {"in_": in_} | {
        k: keywords[k] for k in ("inputs", "values", "weights") if k in keywords
    }
    whole = max(tensors_in(sharded), key=torch.Tensor.dim)
    axes = keywords.get("axis", 0)
    axis = min(k % whole.ndim for k in (axes if isinstance(axes, tuple) else [axes]))
    for begin, length in splits(whole.shape[axis]):
        own = keywords | shard_of(sharded, axis, begin, length)
        results = getattr(distributed, name)(own.pop("in_"), *arguments, **own)
        if name == "sort":
            assert_same(joined(results), expected)
        elif name != "scan":
            assert_same(results, expected)
        elif "axis" in keywords:
            assert_same(results, shard_of(expected, axis, begin, length))
        else:
            assert_same(joined(results), expected)


@contextlib.contextmanager
def traffic():
    """Lists the collectives, each with the bytes that this rank puts in.

    It fails for any other use of the group, and for a tensor that NCCL would not take.
    """
    calls = []
    sent = {"all_gather_single": 1, "all_to_all_single": 1, "all_reduce": 0}

    def counting(name):
        original = getattr(dist.ProcessGroup, name.replace("all_reduce", "allreduce"))

        def method(group, *arguments, **keywords):
            tensors = tensors_in(tuple(tuple(x) if isinstance(x, list) else x for x in arguments))
            for x in tensors:
                assert x.is_contiguous()
                assert x.dtype in (torch.uint8, torch.int64, torch.float64)
            calls.append((name, tensors[sent[name]].nbytes))
            return original(group, *arguments, **keywords)

        return method

    def refuse(*arguments, **keywords):
        raise AssertionError("a collective that is not counted")

    words = (
        "gather",
        "reduce",
        "scatter",
        "toall",
        "to_all",
        "send",
        "recv",
        "broadcast",
        "barrier",
    )
    methods = {
        name: refuse
        for name in dir(dist.ProcessGroup)
        if name[:2] != "__" and any(w in name for w in words)
    }
    methods |= {name.replace("all_reduce", "allreduce"): counting(name) for name in sent}
    with mock.patch.multiple(dist.ProcessGroup, **methods):
        yield calls


def whole_numbers(*shape, dtype=torch.float32, below=9):
    """Their sums are exact in any order."""
    return torch.randint(-below if dtype.is_signed else 0, below, shape).to(dtype)


def affine(p, q):
    return p[0] * q[0], p[1] * q[0] + q[1]
