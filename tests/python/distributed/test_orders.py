"""Argmin, argmax, top-k and sort, against the local functions on the joined array."""

import math
from collections import namedtuple

import pytest
import torch
import torch.distributed as dist
from shards import (
    assert_same,
    check,
    four,
    in_full,
    joined,
    several,
    splits,
    traffic,
    two,
    whole_numbers,
)

from primjit import distributed


def with_ties(*shape):
    """Few different numbers, among them NaNs and both zeros."""
    numbers = torch.tensor([-1.0, -0.0, 0.0, 2.0, math.inf, math.nan, -math.nan])
    return numbers[torch.randint(len(numbers), shape)]


@pytest.mark.parametrize("name", ["argmin", "argmax"])
def test_the_first_extreme_and_its_index_in_the_joined_array(ranks, name):
    late = torch.arange(100.0).sub(70).abs() * (1 if name == "argmin" else -1)
    more = in_full(whole_numbers(100), torch.full([9], math.inf), late[:1])
    for x in (late, with_ties(100), late[:0], *more):
        check(name, x)
    check(name, late.view(10, 10), keepdims=True)


@several
@pytest.mark.full
def test_extremes_along_axes_and_of_computed_items(ranks):
    x = whole_numbers(3, 11, 4)
    check("argmin", x, axis=1)
    check("argmin", x[:, :0], axis=1)
    check("argmin", x, axis=(1, 2), keepdims=True)
    check("argmax", x, load=lambda v, i: v * (i % 50))
    index = torch.zeros((), dtype=torch.int64)
    assert distributed.argmax(torch.tensor([1.0, dist.get_rank() + 2]), index=index).index is index
    assert index == 2 * ranks - 1


def test_top_k(ranks):
    for x in (with_ties(200), *in_full(torch.randn(200), torch.randn(3), torch.randn(0))):
        for k in (0, 7, 150, 300, *in_full(1)):
            check("top_k", x, k)


@several
@pytest.mark.full
def test_top_k_of_the_greatest_with_values(ranks):
    for x in (with_ties(200), torch.randn(200), torch.randn(3), torch.randn(0)):
        check("top_k", x, 7, descending=True, values=torch.arange(len(x)))


@several
@pytest.mark.full
def test_top_k_of_rows(ranks):
    logits = with_ties(3, 20)
    for k in (1, 6, 25):
        check("top_k", logits, k, axis=1, descending=True)


@four
@pytest.mark.full
def test_top_k_of_several_keys_and_values(ranks):
    keys = whole_numbers(90, dtype=torch.int32, below=2), with_ties(90)
    values = torch.arange(90), torch.randn(90)
    check("top_k", keys, 30, descending=(True, False), values=values)


def test_a_sort_is_stable(ranks):
    for length in (0, 5, 5000, *in_full(1, 257)):
        for x in (with_ties(length), *in_full(torch.randn(length), torch.arange(length, 0.0, -1))):
            check("sort", x, values=torch.arange(length))
    check("sort", with_ties(30, 50))


@several
@pytest.mark.full
def test_a_descending_sort_is_stable(ranks):
    check("sort", with_ties(999), axis=0, descending=True)


@two
@pytest.mark.full
def test_a_sort_under_autocast(ranks):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        check("sort", torch.randn(900).half())


@four
@pytest.mark.full
def test_a_sort_of_several_keys_and_values(ranks):
    row = namedtuple("row", "number weight")
    keys = whole_numbers(900, dtype=torch.int32, below=2), with_ties(900)
    check("sort", keys, descending=(True, False), values=row(torch.arange(900), torch.randn(900)))


@four
@pytest.mark.full
def test_other_orders(ranks):
    x, pivot = whole_numbers(2000, dtype=torch.int32, below=500), 17
    check("sort", x, compare=lambda a, b: abs(a - pivot) < abs(b - pivot))
    check("sort", x, begin_bit=2, end_bit=6)
    check("sort", x, load="in * i % 1000", type="i32")
    check("sort", x.view(-1, 2), type="int2", order=["-y"])


@four
@pytest.mark.full
def test_a_comparator_that_is_no_order_loses_no_item(ranks):
    x = torch.randperm(3000, dtype=torch.int32)
    for begin, length in splits(len(x)):
        results = distributed.sort(x[begin : begin + length], compare="(a * 7 + b) % 3 == 0")
        assert_same(joined(results).sort().values, x.sort().values)


@several
def test_a_sort_moves_each_item_once_and_leaves_no_rank_much_over_its_share(ranks):
    for count in (40_000, *in_full(ranks + 1)):
        ramp = torch.arange(count).float()
        mostly_equal = torch.where(torch.rand(count) < 0.9, 1.0, torch.randn(count))
        for x in (
            torch.ones(count),
            mostly_equal,
            -ramp,
            *in_full(torch.randn(count), ramp, ramp % 2),
        ):
            for begin, length in splits(count):
                with traffic() as calls:
                    keys, values = distributed.sort(
                        x[begin : begin + length], values=torch.arange(begin, begin + length)
                    )
                assert len(keys) <= 1.25 * math.ceil(count / ranks)
                assert_same(joined(values), x.argsort(stable=True))
                moved = [size for name, size in calls if name == "all_to_all_single"]
                assert moved == [4 * length, 8 * length]
                # The frames and the samples.
                assert sum(size for _, size in calls) - sum(moved) <= 8192
