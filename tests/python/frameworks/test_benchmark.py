"""`primjit bench cpu` has a contest for each primitive, and compares like with like."""

import os

import numpy as np
import pytest
from bench.cpu import libraries, suite
from bench.cpu.contest import Contest

from primjit import _core

CONTESTS = list(suite.contests(1 << 11))


@pytest.mark.skipif(not os.environ.get("CI"), reason="only CI must have them all")
def test_every_peer_is_installed():
    assert [name for name, version in libraries.VERSIONS.items() if not version] == []


def test_every_primitive_has_a_contest():
    assert {each.name.split()[0].rstrip(",") for each in CONTESTS} == set(_core.registry())


# PoCL's compiler prints remarks, of which PyOpenCL warns.
@pytest.mark.filterwarnings("ignore:Non-empty compiler output")
@pytest.mark.parametrize("contest", CONTESTS, ids=lambda contest: contest.name)
def test_the_peers_agree(contest):
    contest.check()


def test_a_peer_that_disagrees_stops_the_benchmark():
    out = np.zeros(3)
    contest = Contest("sort", lambda: out, {"NumPy: add": lambda: np.add(out, 1e-9, out=out)})
    with pytest.raises(AssertionError, match="sort differs from NumPy: add"):
        suite.row_of(contest, 3)


def test_a_row_is_against_the_fastest_peer(monkeypatch):
    times = {"NumPy: slow": 8.0, "NumPy: quick": 4.0, "Polars: quickest": 3.0}
    monkeypatch.setattr(suite, "median_seconds", lambda *_: (2.0, times))
    row = suite.row_of(Contest("sort", list, dict.fromkeys(times, list)), 6_000_000)
    assert (row["peer"], row["ours"], row["theirs"]) == ("Polars: quickest", 3, 2)
    assert row["further"] == [("NumPy", 2), ("Polars", 1.5)]
