"""`check`, `tune`, `prewarm` and `size`, on the calls that users write anyway."""

import doctest
import json
import os
import socket
from pathlib import Path

import numpy as np
import pytest

import primjit

ITEMS = np.arange(300, dtype="i4") % 7
FLIP = """__global__ void flip(int* data) {
  __shared__ int tile[4];
  tile[threadIdx.x] = data[threadIdx.x];
  data[threadIdx.x] = tile[3 - threadIdx.x];
}"""


def test_check_finds_the_manuals_broken_lambda():
    page = Path(__file__).parents[3] / "docs/check.md"
    assert doctest.testfile(str(page), module_relative=False) == (0, 3)


def test_check_runs_sound_calls_and_stops_at_the_first_bug():
    data, steps = np.arange(4, dtype="i4"), []

    def program(shift):
        steps.append(primjit.transform(data[::-1], load=lambda v: v + shift).tolist())
        primjit.kernel(FLIP, "flip", params={"data": data}, block=4)
        steps.append("after")

    race = {each.kind: each for each in primjit.check(program, shift=2, schedules=1)}["race"]
    assert str(race).startswith("race: two threads use shared tile[")
    assert json.loads(race.request)["name"] == "flip"
    assert {place["line"] for place in race.places} == {3, 4}
    assert (steps, data.tolist()) == ([[5, 4, 3, 2]], [0, 1, 2, 3])


def test_check_tries_the_operator_of_a_load_that_knows_its_segment():
    fields = {"segment_size": 20, "load": "in + pj_segment + pj_position", "op": "a - b"}
    found = primjit.check("reduce", ITEMS[:40], schedules=1, **fields)
    assert "associativity" in {each.kind for each in found}


def test_tune_leaves_the_arrays_as_one_run_does():
    x = ITEMS.copy()
    (report,) = primjit.tune(
        "transform", x, load=lambda v: v + 1, out=x, device="sim32", budget=0.001
    )
    assert report.winner in report.candidates
    assert report.candidates[0].seconds > 0
    assert (x == ITEMS + 1).all()


def test_a_bundle_serves_the_calls_that_it_was_made_from(tmp_path, run_python):
    program = """
import numpy, primjit
def program(x):
    halves = primjit.transform(x, load="in * 0.5")
    return primjit.reduce(halves, load="in + 1", op=lambda a, b: max(a, b))
x = numpy.arange(8)[::-1]
"""
    scope = {}
    exec(program, scope)
    # So that all which the process remembers of these calls is there already.
    scope["program"](scope["x"])
    target, bundle = (
        primjit.plan("scan", type="f32", device="cpu").binary.target,
        tmp_path / "a.pjb",
    )
    done = primjit.prewarm(scope["program"], scope["x"], targets=[target], bundle=bundle)
    assert done == (0, 4)
    deployed = {
        **os.environ,
        "PRIMJIT_CACHE_DIR": str(tmp_path / "empty"),
        "PRIMJIT_BUNDLES": str(bundle),
        "PRIMJIT_NO_COMPILE": "1",
    }
    assert run_python("-c", program + "print(program(x))", env=deployed) == "4.5\n"


def test_prewarm_takes_plans_requests_and_manifests(tmp_path):
    manifest = tmp_path / "requests.jsonl"
    manifest.write_text('{"primitive": "transform", "type": "i8"}')
    calls = [
        primjit.plan("transform", type="u8", load=lambda v: v + 1),
        {"primitive": "transform", "type": np.int16},
        manifest,
    ]
    assert sum(primjit.prewarm(calls, targets="sim64")) == 3
    assert primjit.prewarm(calls, targets="sim64") == (0, 3)
    with pytest.raises(primjit.Error, match="no_such_name"):
        primjit.prewarm(primjit.plan("transform", type="u8", load="no_such_name"), targets="sim64")


def test_prewarm_raises_the_kind_of_its_failure(tmp_path, monkeypatch):
    good = primjit.plan("transform", type="u8", load=lambda v: v + 1)
    misspelt = primjit.plan("transform", type="u8", load="no_such_name")
    manifest = tmp_path / "requests.jsonl"
    manifest.write_text('{"primitive": "no_such_primitive"}')
    # The port refuses connections, since nothing listens on it.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PRIMJIT_REMOTE", f"redis://127.0.0.1:{reserved.getsockname()[1]}")
        monkeypatch.setenv("PRIMJIT_REMOTE_SECRET", "our secret")
        for more, code in [
            ([], "io"),
            ([misspelt], "compile_failed"),
            ([manifest], "invalid_request"),
        ]:
            with pytest.raises(primjit.Error, match="not shared") as raised:
                primjit.prewarm([good, *more], targets="sim64")
            assert raised.value.code == code


def test_size_cuts_or_fills_results():
    assert primjit.select(ITEMS, predicate="v > 4", size=3).tolist() == [5, 6, 5]
    count = np.zeros(1, "i8")
    runs = primjit.run_length_encode([7, 7, 8], size=3, fill_value=(-1, 0), selected=count)
    assert [each.tolist() for each in (*runs, count)] == [[7, 8, -1], [2, 1, 0], [2]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: primjit.check(len, ITEMS), "made no call"),
        (lambda: primjit.check(ITEMS), "expected a function"),
        (lambda: primjit.check("scan", ITEMS, schedules=0), "schedules"),
        (lambda: primjit.check(primjit.tune, "scan", ITEMS), "only one of"),
        (lambda: primjit.tune("scan", ITEMS), "cpu"),
        (lambda: primjit.tune("scan", ITEMS, budget=0), "positive number"),
        (lambda: primjit.prewarm("scan", ITEMS, targets="sm_1"), "sm_1"),
        (lambda: primjit.prewarm("absent.jsonl"), "absent.jsonl"),
        (lambda: primjit.scan(ITEMS, stream="side"), "'stream' is a handle"),
        (lambda: primjit.scan(ITEMS, stream=-1), "no handle"),
        (lambda: primjit.scan(ITEMS, size=2), "makes none"),
        (lambda: primjit.unique(ITEMS, size=-1), "negative"),
        (lambda: primjit.unique(ITEMS, fill_value=1), "goes with a 'size'"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(primjit.InvalidError, match=message):
        mistake()
