"""Whatever goes wrong on one rank is an error on all, after which the group still works."""

import contextlib

import numpy as np
import pytest
import torch
import torch.distributed as dist
from shards import affine, in_full, several, two

import primjit
from primjit import distributed
from primjit.distributed._ranks import exchange_device


@contextlib.contextmanager
def failing(code, *words):
    with pytest.raises(primjit.Error) as caught:
        yield
    assert caught.value.code == code, caught.value
    assert isinstance(caught.value, ValueError) == code.startswith("invalid")
    for word in words:
        assert word in str(caught.value)
    assert distributed.reduce(torch.ones(1)) == dist.get_world_size()


def on_rank_1(odd, usual):
    return odd if dist.get_rank() == 1 else usual


@several
def test_requests_that_disagree(ranks):
    x, rows = torch.ones(6), torch.ones(2, 3)
    scale, table = on_rank_1(2, 3), torch.tensor([on_rank_1(1.0, 2.0)])
    bins = {"bins": 4, "lower": 0, "upper": 1}
    cases = {
        "the function": (on_rank_1("scan", "reduce"), {"in_": x}),
        '\'op\': rank 0 has "sum", and rank 1 has "max"': (
            "reduce",
            {"in_": x, "op": on_rank_1("max", "sum")},
        ),
        "'op'": ("scan", {"in_": x, "op": on_rank_1(lambda a, b: a, lambda a, b: b)}),
        "'type'": ("sort", {"in_": on_rank_1(x.double(), x)}),
        "'axis'": ("reduce", {"in_": rows, "axis": on_rank_1(0, 1)}),
        "the shape": ("scan", {"in_": on_rank_1(rows[:1], rows), "axis": 1}),
        "'reverse'": ("scan", {"in_": x, "reverse": on_rank_1(True, False)}),
        "'init': rank 0 has none": ("reduce", {"in_": x, "init": on_rank_1(1, None)}),
        "'init'": ("scan", {"in_": x, "init": table[0]}),
        "'k'": ("top_k", {"in_": x, "k": scale}),
        "'upper'": ("histogram", {"in_": x, **bins, "upper": scale}),
        "'edges'": ("histogram", {"in_": x, "edges": np.array([0, scale])}),
        "'descending'": ("sort", {"in_": x, "descending": on_rank_1(True, False)}),
        "'values'": ("sort", {"in_": x, "values": on_rank_1(None, x)}),
        "the values that 'op' reads": ("reduce", {"in_": x, "op": lambda a, b: a + b + scale}),
        "the values that 'compare' reads": (
            "sort",
            {"in_": x, "compare": lambda a, b: a * table[0] < b},
        ),
        "'preamble'": ("reduce", {"in_": x, "preamble": "// " + "long " * 500 * scale}),
    }
    for words, (name, keywords) in cases.items():
        with failing("invalid_request", f"the ranks disagree on {words}"):
            getattr(distributed, name)(**keywords)


def test_a_rank_that_fails_to_compile(ranks, tmp_path):
    folder = tmp_path / str(dist.get_rank())
    folder.mkdir()
    value, where = (on_rank_1("lost", "x"), "rank 1") if ranks > 1 else ("lost", "all ranks")
    (folder / "f.h").write_text(f"inline float f(float x) {{ return {value}; }}")
    code = {"preamble": '#include "f.h"', "include_dirs": ["."], "type": "f32"}
    x = torch.ones(5)
    with contextlib.chdir(folder):
        # Rank 1 compiles before the ranks exchange anything, or after, or not until the end.
        for name, shard in (("reduce", x), ("scan", on_rank_1(x[:0], x)), *in_full(("sort", x))):
            with failing("compile_failed", f"{name} failed on {where}", "lost"):
                getattr(distributed, name)(shard, load="f(in)", **code)


@two
def test_bad_input_on_one_rank(ranks):
    x, rows = torch.ones(6), torch.ones(2, 3)
    cases = {
        "a shard is a torch.Tensor, and not ndarray": lambda: distributed.reduce(
            on_rank_1(x.numpy(), x)
        ),
        "a shard is a torch.Tensor, and not None": lambda: distributed.sort(on_rank_1(None, x)),
        "the shard has 1 axes": lambda: distributed.scan(on_rank_1(x, rows), axis=1),
        "'out'": lambda: distributed.scan(x, out=torch.ones(on_rank_1(5, 6))),
        "weights": lambda: distributed.histogram(
            x, 2, lower=0, upper=2, weights=x[: on_rank_1(5, 6)]
        ),
        "values": lambda: distributed.sort(x, values=x[: on_rank_1(5, 6)]),
        "in_1": lambda: distributed.reduce((x, x[: on_rank_1(5, 6)]), affine),
    }
    for words, call in cases.items():
        with failing("invalid_argument", "failed on rank 1", words):
            call()
    with failing("invalid_request", "failed on rank 1", "colour"):
        distributed.reduce(x, **on_rank_1({"colour": 1}, {}))
    with failing("invalid_request", "failed on rank 1", "cannot be translated"):
        distributed.reduce(x, load=on_rank_1(lambda v: {v}, lambda v: v))
    with failing("device_failed", "failed on rank 1"):
        distributed.reduce(torch.tensor([on_rank_1(0, 1)]), load="6 / in", type="i64")


@two
def test_what_has_no_meaning_across_ranks(ranks):
    x = torch.ones(2, 3)
    cases = {
        "takes no 'offsets'": lambda: distributed.reduce(x, offsets=[0, 6]),
        "takes no 'count'": lambda: distributed.scan(x, count=2),
        "takes no 'out'": lambda: distributed.sort(x, out=x),
        "only for shards of one axis": lambda: distributed.sort(x, axis=1),
        "only as out[i]": lambda: distributed.scan(x, store="out[n - 1 - i] = v;"),
        "cannot be a C++ lambda": lambda: distributed.reduce(
            x, load="[](long i) { return i; }", type="i64"
        ),
        "'portable' is for": lambda: distributed.scan(x, determinism="portable"),
    }
    for words, call in cases.items():
        with failing("invalid_request", "failed on all ranks", words):
            call()
    with failing("invalid_argument", "init"):
        distributed.reduce(torch.ones(0), "b != 0 ? b : a")
    with failing("invalid_argument", "'k'"):
        distributed.top_k(x, -1)
    with failing("invalid_request", "vmap"):
        torch.vmap(distributed.scan)(x)


def test_a_call_needs_a_process_group():
    with pytest.raises(primjit.InvalidError, match="init_process_group"):
        distributed.reduce(torch.empty(0))


@pytest.mark.parametrize(
    ("backends", "wanted", "bound", "expected"),
    [
        ("cpu:gloo,cuda:gloo", "cpu", None, "cpu"),
        ("cpu:gloo,cuda:gloo", "cuda:1", None, "cpu"),
        ("cuda:nccl", "cpu", None, "cuda:3"),
        ("cuda:nccl", "cuda:1", None, "cuda:3"),
        ("cuda:nccl", "cpu", "cuda:2", "cuda:2"),
        ("cpu:gloo,cuda:nccl", "cpu", "cuda:2", "cpu"),
        ("cpu:gloo,cuda:nccl", "cuda:3", None, "cuda:3"),
    ],
)
def test_tensors_go_where_the_back_end_takes_them(monkeypatch, backends, wanted, bound, expected):
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    found = exchange_device(backends, torch.device(wanted), bound and torch.device(bound))
    assert found == torch.device(expected)
