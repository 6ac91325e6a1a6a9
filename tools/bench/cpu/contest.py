"""A contest is one call of primjit's, and the calls by which its peers do the same work."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .libraries import VERSIONS, Array, as_numpy

Work = Callable[[], Any]

DTYPES: dict[str, Any] = {"u8": np.uint8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
DTYPES |= {"f32": np.float32, "f64": np.float64}
ROUNDS = 5
# A library's threads keep spinning for a while after its work, and would slow the next entrant.
PAUSE_SECONDS = 0.03
LEAST_TURN_SECONDS = 0.01
# A peer that takes so many times as long as another is timed once, and takes no further turns.
OUT_OF_CONTENTION = 2.5


class Contest(NamedTuple):
    # It starts with the primitive's name.
    name: str
    ours: Work
    # By "LIBRARY: what it calls". Each returns what `ours` does, or the first part of that.
    peers: dict[str, Work]
    # The relative error by which results may differ. None if the peers only move as many bytes.
    tolerance: float | None = 0

    def installed_peers(self) -> dict[str, Work]:
        return {name: work for name, work in self.peers.items() if VERSIONS[library_of(name)]}

    def check(self) -> None:
        """Raises an AssertionError if a peer's result is not ours."""
        # Copies, since the entrants may write to the same array.
        ours = [part.copy() for part in parts_of(self.ours())]
        for peer, work in self.installed_peers().items():
            theirs = parts_of(work())
            if self.tolerance is None:
                continue
            for mine, other in zip(ours, theirs, strict=False):
                same = mine.shape == other.shape and (
                    np.array_equal(mine, other) or np.allclose(mine, other, self.tolerance, 0)
                )
                if not same:
                    raise AssertionError(f"{self.name} differs from {peer}")


class Inputs:
    """Makes the arrays for contests of `items` items."""

    def __init__(self, items: int) -> None:
        self.items = items
        self.random = np.random.default_rng()

    def integers(self, type: str, low: int, high: int, count: int | None = None) -> Array:
        return Array(
            lambda: self.random.integers(low, high, count or self.items).astype(DTYPES[type])
        )

    def summands(self, type: str) -> Array:
        """Their sums are exact in any order, so results can be compared bit for bit."""
        return self.integers(type, -1, 2)

    def uniform(self, type: str, low: float, high: float) -> Array:
        return Array(lambda: self.random.uniform(low, high, self.items).astype(DTYPES[type]))

    def keys(self, type: str) -> Array:
        """Integers take any value of their type, and floats are normally distributed."""
        dtype = DTYPES[type]
        if type.startswith("f"):
            return Array(lambda: self.random.standard_normal(self.items, dtype))
        limits = np.iinfo(dtype)
        return Array(lambda: self.random.integers(limits.min, limits.max, self.items, dtype, True))

    def output(self, type: str, count: int | None = None) -> Array:
        return Array(lambda: np.zeros(count or self.items, DTYPES[type]))


def rows_of(array: Array, length: int) -> Array:
    return Array(lambda: array.np.reshape(-1, length))


def library_of(peer: str) -> str:
    return peer.partition(":")[0]


def parts_of(result: Any) -> list[Any]:
    return [as_numpy(part).ravel() for part in (result if isinstance(result, tuple) else [result])]


def turn(work: Work) -> float:
    """The mean time of a call. The first call wakes the library's threads, and is not counted."""
    time.sleep(PAUSE_SECONDS)
    work()
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < LEAST_TURN_SECONDS or calls == 0:
        work()
        calls += 1
    return elapsed / calls


def median_seconds(ours: Work, peers: dict[str, Work]) -> tuple[float, dict[str, float]]:
    """The entrants take turns, so that a busy spell hits all alike."""
    mine = [turn(ours)]
    theirs = {name: [turn(work)] for name, work in peers.items()}
    least = min((first for (first,) in theirs.values()), default=0)
    contenders = [name for name in peers if theirs[name][0] < OUT_OF_CONTENTION * least]
    for _ in range(ROUNDS - 1):
        mine.append(turn(ours))
        for name in contenders:
            theirs[name].append(turn(peers[name]))
    return statistics.median(mine), {name: statistics.median(theirs[name]) for name in peers}
