"""Reduce, scan and histogram, against the local functions on the joined array."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist
from shards import (
    affine,
    assert_same,
    check,
    four,
    in_full,
    several,
    splits,
    traffic,
    two,
    whole_numbers,
)

import primjit
from primjit import distributed


def maps(*shape):
    """Affine maps on integers that wrap, whose order always shows."""
    return 2 * torch.randint(99, shape) + 1, torch.randint(99, shape)


def test_built_in_operators(ranks):
    x = whole_numbers(1001)
    for length in (1001, 0, *in_full(1, 3)):
        for op in ("sum", *in_full("max")):
            check("reduce", x[:length], op)
        check("reduce", x[:length], init=7)
        check("scan", x[:length])
        check("scan", x[:length], init=7, exclusive=True, reverse=True)
    check("reduce", x.view(7, 11, 13), keepdims=True)
    check("scan", x.view(7, 11, 13))


@two
def test_an_exclusive_sum_starts_from_plus_zero_on_every_rank(ranks):
    for x in (torch.full([21], -0.0), whole_numbers(21)):
        for reverse in (True, *in_full(False)):
            check("scan", x, exclusive=True, reverse=reverse)


def test_an_operator_that_does_not_commute_sees_the_ranks_in_order(ranks):
    items = maps(301)
    check("reduce", items, affine)
    check("reduce", items, affine, init=(3, 5))
    check("scan", items, affine)
    check("scan", items, affine, init=(3, 5))


@several
@pytest.mark.full
def test_such_an_operator_in_reverse_and_exclusive_scans(ranks):
    items = maps(301)
    check("scan", items, affine, reverse=True)
    check("scan", items, affine, init=(3, 5), exclusive=True)


def test_a_scan_is_the_serial_recurrence(ranks):
    decay, gain = maps(40)
    state, states = 0, []
    for a, b in zip(decay.tolist(), gain.tolist(), strict=True):
        states.append(state := (state * a + b) % 2**64)
    for begin, length in splits(40):
        own = slice(begin, begin + length)
        h = distributed.scan((decay[own], gain[own]), affine)[1]
        assert [value % 2**64 for value in h.tolist()] == states[own]


def test_a_sharded_axis(ranks):
    x = whole_numbers(3, 17, 5)
    check("reduce", x, axis=1)
    check("scan", x, axis=1)
    # More totals than a frame holds.
    check("reduce", whole_numbers(20, 9, 30), axis=1)


@several
@pytest.mark.full
def test_other_axes_and_an_init_for_each_row(ranks):
    x = whole_numbers(3, 17, 5)
    check("reduce", x, axis=-2, keepdims=True, init=whole_numbers(3, 5))
    check("reduce", x, axis=(2, 1))
    check("scan", x, axis=1, init=whole_numbers(3, 1, 5))
    check("scan", x[0, :, 0].contiguous(), axis=0)
    check("scan", x[:0], axis=1)
    check("reduce", x[:, :0], axis=1)


@four
@pytest.mark.full
def test_axes_that_are_not_neighbours(ranks):
    x = whole_numbers(9, 2, 5)
    check("reduce", x, axis=(0, 2))
    check("scan", x, "b != 0 ? b : a", axis=(0, 2), reverse=True)


@several
@pytest.mark.full
def test_a_recurrence_with_a_broadcast_input_and_a_state_for_each_row(ranks):
    decay, gain = maps(2, 19, 3)
    check("scan", (decay[0, 0], gain), affine, axis=1, reverse=True, init=(1, decay[:, 0]))


@four
@pytest.mark.full
def test_nans_and_zeros(ranks):
    x = torch.tensor([0.0, -0.0, 0.0, 0.0, 0.0, math.nan, 1.0, -math.inf])
    for items in (x, x[:2], x[1:4]):
        check("reduce", items, "max")
        check("scan", items, "min")
    zeros = torch.full([8, 2], -0.0)
    for along in ({}, {"axis": 0}):
        check("reduce", zeros, **along)
        check("scan", zeros, **along)
        check("scan", zeros, exclusive=True, **along)


@four
@pytest.mark.full
def test_the_types_of_the_results(ranks):
    check("reduce", torch.full([1000], 200, dtype=torch.uint8))
    check("reduce", torch.arange(99) > 97, np.logical_or)
    check("reduce", whole_numbers(50) * 1j)
    # A rank's total that was rounded to 16 bits would lose the small numbers.
    x = torch.ones(1003, dtype=torch.bfloat16)
    x[0], x[-1] = 4096, -4096
    check("reduce", x)
    check("scan", x)
    check("reduce", x, type="bf16")
    for init in ([0.1, 2049.0], torch.tensor([0.1, 2049.0])):
        check("scan", torch.ones(9, 2).half(), axis=0, type="f16", init=init)
    check("reduce", x.float() + 2**-10, type="bf16", load="in")


@two
def test_init_and_the_stored_value_keep_a_narrow_type(ranks):
    x = torch.full([21], 47, dtype=torch.bfloat16)
    # The items' sum is 987, but neither that nor 987 + 300 is a `bf16`.
    narrow = {"type": "bf16", "outputs": {"out": "f32"}, "store": "out[i] = v;"}
    for name in ("reduce", *in_full("scan")):
        check(name, x, init=300.9, **narrow)
        check(name, x, init=-987.0, **narrow)


@four
@pytest.mark.full
def test_structs_lie_along_the_last_axis(ranks):
    points = whole_numbers(21, 2)
    op = "float2{a.x + b.x, b.y != 0 ? b.y : a.y}"
    check("reduce", points, op, type="float2")
    check("scan", points, op, type="float2", reverse=True)
    check("reduce", points.view(torch.uint8), op, type="float2")
    check("reduce", points[:, 0], op, type="float2", load="{in, in}")


@two
def test_code_sees_the_indices_of_the_joined_array(ranks):
    x, table = whole_numbers(57, dtype=torch.int64), torch.randint(99, [57])
    check("reduce", x, load=lambda v, i, n: v * table[i] + n)


@two
def test_a_macro_in_a_header_on_disk_sees_those_indices(ranks):
    # Every rank must name the same file.
    preamble = f'#include "{Path(__file__).resolve().parent / "place.h"}"'
    check(
        "reduce", whole_numbers(57, dtype=torch.int64), load="PLACE", preamble=preamble, type="i64"
    )


@four
@pytest.mark.full
def test_cpp_sees_those_indices_in_every_field(ranks):
    x, table = whole_numbers(57, dtype=torch.int64), torch.randint(99, [57])
    check(
        "scan",
        x,
        "a + b + n",
        load="for (int i = 0; i < 2; ++i) in += i;\nreturn in * PLACE; // i",
        defines={"PLACE": "i"},
        type="i64",
    )
    check("scan", x, store="out[i] = 1000 * v + i - n;")
    check(
        "reduce",
        inputs={"x": x, "y": table},
        load="x * y",
        store="out[i] = 99 * v / n;",
        type="i64",
    )
    cube = whole_numbers(3, 7, 2, dtype=torch.int64)
    check("scan", cube, load="in + 100 * i + 7 * pj_position + pj_segment + n", axis=1, type="i64")


@several
@pytest.mark.full
def test_given_outputs(ranks):
    x = whole_numbers(40)
    for begin, length in splits(40):
        own, total = x[begin : begin + length].clone(), torch.zeros((), dtype=torch.float64)
        assert distributed.reduce(own, out=total) is total
        assert total == x.sum()
        assert distributed.scan(own, out=own) is own
        assert_same(own, x.cumsum(0)[begin : begin + length])


@four
@pytest.mark.full
def test_the_gpu_templates_on_a_simulator(ranks):
    check("scan", whole_numbers(50), device="sim32")


def pairwise(x):
    while len(x) > 1:
        even = len(x) // 2 * 2
        x = torch.cat([x[0:even:2] + x[1:even:2], x[even:]])
    return x[0]


@pytest.mark.parametrize(
    "dtype", [torch.float32, pytest.param(torch.float64, marks=pytest.mark.full)]
)
def test_a_portable_sum_has_the_same_bits_however_it_is_sharded(ranks, dtype):
    rank = dist.get_rank()
    for length in (3, 257, 200_001, *in_full(1, 2, 7, 255, 256, 1000, 4097)):
        x = torch.randn(length, dtype=dtype) * 10 ** torch.randint(6, [length])
        assert_same(primjit.reduce(x, determinism="portable"), pairwise(x))
        check("reduce", x, determinism="portable", init=0.1)
        for _ in (1, *in_full(2, 3, 4)):
            cuts = [0, *sorted(torch.randint(length + 1, [ranks - 1]).tolist()), length]
            total = distributed.reduce(x[cuts[rank] : cuts[rank + 1]], determinism="portable")
            assert_same(total, pairwise(x))


@four
@pytest.mark.full
def test_a_portable_sum_of_special_and_computed_items(ranks):
    for items in ([], [-0.0] * 5, [math.inf, 1, 2, -math.inf], [3e38] * 7, [1e-45] * 9):
        check("reduce", torch.tensor(items), determinism="portable")
    x, y = torch.randn(50, 77).T, torch.randn(77, 1)
    check("reduce", (x, y), load=lambda x, y, i: x * y * np.float32(i), determinism="portable")


def test_histograms(ranks):
    x = torch.randn(1000)
    x[::7] = math.nan
    check("histogram", x, 10, lower=-2, upper=2)
    check("histogram", x[:0], 10, lower=-2, upper=2)


@several
@pytest.mark.full
def test_histograms_with_edges_and_weights(ranks):
    x = torch.randn(1000)
    check("histogram", x, edges=[-1, 0, 0.5, math.inf])
    check(
        "histogram",
        x,
        4,
        lower=-2,
        upper=2,
        weights=whole_numbers(1000, dtype=torch.bfloat16, below=200),
    )


@four
@pytest.mark.full
def test_a_histogram_with_channels_and_a_store(ranks):
    pixels = torch.randint(256, (100, 3), dtype=torch.uint8)
    check(
        "histogram",
        pixels,
        8,
        lower=0,
        upper=256,
        channels=3,
        outputs={"out": "f32"},
        store="out[i] = f32(v) / n + i;",
    )


@several
def test_folds_exchange_as_much_for_long_shards_as_for_short_ones(ranks):
    def exchanged(length):
        x = whole_numbers(length + dist.get_rank())
        rows = whole_numbers(20, length // 100 + 1, 30)
        with traffic() as calls:
            distributed.reduce(x)
            distributed.reduce(x, determinism="portable")
            distributed.reduce(rows, axis=1)
            distributed.scan(maps(length), affine)
            distributed.scan(rows, axis=1)
            distributed.histogram(x, 10, lower=-2, upper=2)
            distributed.argmin(x)
            distributed.top_k(x, 5)
            distributed.scan(x.requires_grad_()).sum().backward()
        return calls

    short = exchanged(10)
    assert {name for name, _ in short} == {"all_gather_single", "all_reduce"}
    assert exchanged(100_000) == short
    assert max(size for _, size in short) == 20 * 30 * 4


@four
def test_sub_groups(ranks):
    rank = dist.get_rank()
    groups = [dist.new_group(members) for members in ([0, 3], [1, 2])]
    own, other = groups if rank in (0, 3) else groups[::-1]
    x = torch.tensor([float(rank)], requires_grad=True)
    assert distributed.reduce(x.detach() + 1, group=own) == 5
    running = distributed.scan(x, group=own)
    assert running.tolist() == [[0], [1], [3], [3]][rank]
    running.backward()
    assert x.grad.tolist() == [[2], [2], [1], [1]][rank]
    assert distributed.sort(-x.detach(), group=own).tolist() == [[-3], [-2], [-1], [0]][rank]
    with pytest.raises(primjit.InvalidError, match="not a member"):
        distributed.reduce(x, group=other)
