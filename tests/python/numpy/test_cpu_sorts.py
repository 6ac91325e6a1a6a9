"""The CPU's sorts of numbers against NumPy's stable one, bit for bit, at each width of vectors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import primjit

Keys = NDArray[Any]

# Those of NEON and AVX-512. `None` is this machine's own.
LANES = [4, 16, None]
# Both sides of where the method changes: ranks, the networks, a distribution, the rounds.
SIZES = [0, 1, 2, 16, 17, 33, 64, 65, 129, 700, 1024, 1025, 4096, 4097, 16385, 32768, 32769]


def at_width(lanes: int | None) -> dict[str, Any]:
    return {} if lanes is None else {"defines": {"PRIMJIT_SORT_LANES": str(lanes)}}


def kinds_of_keys(dtype: str, count: int) -> Iterator[Keys]:
    rng = np.random.default_rng(count)
    size = np.dtype(dtype).itemsize
    bits = np.frombuffer(rng.bytes(count * size), f"u{size}")
    skewed = bits >> rng.integers(0, 8 * size, count).astype(bits.dtype)
    yield bits.view(dtype)
    yield bits[rng.integers(0, min(count, 3), count)].view(dtype)
    yield np.where(bits % 4 == 0, ~skewed, skewed).view(dtype)
    # All but a few differ only in their last bits.
    yield np.where(bits % 64 == 0, bits, bits[:1] ^ (bits >> (8 * size - 9))).view(dtype)
    if np.dtype(dtype).kind == "f":
        normal = rng.standard_normal(count).astype(dtype)
        special = np.array([0, -0.0, np.nan, -np.nan, np.inf, -np.inf], dtype)
        yield np.where(bits % 5 == 0, rng.choice(special, count), normal)
        yield np.where(bits % 5 == 0, rng.choice(special[:2], count), normal)
    ordered = np.sort(bits.view(dtype))
    yield ordered
    yield ordered[::-1].copy()


def stable_order(keys: Keys, descending: bool = False) -> NDArray[np.intp]:
    if not descending:
        return np.argsort(keys, kind="stable")
    last: int = keys.shape[-1] - 1
    return last - np.argsort(keys[..., ::-1], kind="stable")[..., ::-1]


def assert_picks(actual: Keys, keys: Keys, order: NDArray[np.intp]) -> None:
    assert actual.tobytes() == np.take_along_axis(keys, order, -1).tobytes(), keys.shape


@pytest.mark.parametrize(
    ("dtype", "descending", "lanes"),
    [("f4", True, lanes) for lanes in LANES]
    + [("i8", False, lanes) for lanes in LANES]
    + [("i4", False, None), ("u4", True, 16), ("u8", True, None), ("f2", False, 4)],
)
def test_keys_of_every_size(dtype: str, descending: bool, lanes: int | None) -> None:
    for count in SIZES:
        for keys in kinds_of_keys(dtype, count):
            result = primjit.sort(keys, descending=descending, **at_width(lanes))
            assert_picks(result, keys, stable_order(keys, descending))


@pytest.mark.parametrize("lanes", LANES)
def test_pairs_in_place_through_several_rounds(lanes: int | None) -> None:
    for count in (20, 1000, 5000, 200_001):
        for keys in kinds_of_keys("f8", count):
            out, moved = keys.copy(), np.arange(count, dtype="i4")
            primjit.sort(out, values=moved, out=out, values_out=moved, **at_width(lanes))
            np.testing.assert_array_equal(moved, stable_order(keys))
            assert_picks(out, keys, moved.astype(np.intp))


@pytest.mark.parametrize("lanes", LANES)
def test_one_key_out_of_order_that_the_sample_misses(lanes: int | None) -> None:
    tile = 16384
    for count in (2 * tile + 1, 2 * tile + 4, 2 * tile + 5, 2 * tile + 17, 3 * tile):
        for place in (1, tile // 2, tile - 1, tile, tile + 1, 2 * tile, count - 1):
            keys = np.arange(count, dtype="f8")
            keys[place] -= 1.5
            out, moved = keys.copy(), np.arange(count, dtype="i4")
            primjit.sort(out, values=moved, out=out, values_out=moved, **at_width(lanes))
            np.testing.assert_array_equal(moved, stable_order(keys))
            assert_picks(out, keys, moved.astype(np.intp))


def test_buckets_of_equal_keys_reach_a_store() -> None:
    keys = np.random.default_rng(1).integers(0, 2, 400_000).astype("i4")
    order = primjit.argsort(keys.copy(), store="out[i] = v + 1", overwrite_input=True)
    np.testing.assert_array_equal(order, stable_order(keys) + 1)


@pytest.mark.parametrize("lanes", LANES)
def test_rows(lanes: int | None) -> None:
    for rows, size in [(99, 2), (999, 5), (37, 16), (70, 33), (50, 64), (20, 65), (3, 16385)]:
        for keys in kinds_of_keys("f8", rows * size):
            matrix = keys.reshape(rows, size)
            order = primjit.argsort(matrix, axis=1, descending=True, **at_width(lanes))
            np.testing.assert_array_equal(order, stable_order(matrix, descending=True))


def test_more_long_segments_than_a_round_takes() -> None:
    # Wide values make for short tiles, of which one thread takes up to four.
    rng = np.random.default_rng(2)
    keys = rng.integers(0, 1 << 14, (130, 32769), dtype="i2")
    values = keys.astype("c16")
    out, moved = primjit.sort(keys, values=values, axis=1)
    np.testing.assert_array_equal(out, np.sort(keys, kind="stable"))
    np.testing.assert_array_equal(moved.real, out)


@pytest.mark.parametrize(("dtype", "lanes"), [("f4", 4), ("i8", 16), ("f8", None)])
def test_top_k(dtype: str, lanes: int | None) -> None:
    for count in (100, 193, 5000, 70_001):
        for keys in kinds_of_keys(dtype, count):
            order = stable_order(keys, descending=True)
            for k in (1, 33, 2040, 2800, 40_000):
                out, index = primjit.top_k(keys, k, descending=True, **at_width(lanes))
                np.testing.assert_array_equal(index, order[:k])
                assert_picks(out, keys, order[:k])


def test_kernels_do_not_call_the_memcpy_that_has_several_versions() -> None:
    code = primjit.plan("sort", type="i32", device="cpu").binary.code
    assert b"\0memmove\0" in code
    assert b"\0memcpy\0" not in code
