"""The manual's page, the example, compiled programs and the benchmark."""

import json
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from sequence_parallel import train
from shards import affine

import primjit
from primjit import distributed

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("ranks", [2])
def test_the_manual_gives_what_it_shows(ranks):
    page = (ROOT / "docs/distributed.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```$", page, re.M | re.S)
    assert len(blocks) > 1
    exec("\n".join(blocks), {})


@pytest.fixture(scope="module")
def losses_under_torchrun():
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *rendezvous]
    done = subprocess.run(
        [*torchrun, ROOT / "docs/examples/sequence_parallel.py"],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    found = re.fullmatch(r"On 2 ranks, the loss fell from (\S+) to (\S+)\n", done.stdout)
    return [*map(float, found.groups())]


@pytest.mark.parametrize("ranks", [1])
def test_the_example_learns_under_torchrun_as_on_one_rank(ranks, losses_under_torchrun):
    assert dist.get_world_size() == 1
    first, *_, last = train(torch.device("cpu"))
    assert losses_under_torchrun == pytest.approx([first, last], abs=2e-6, rel=1e-3)
    assert last < first / 10


@pytest.mark.parametrize("ranks", [2])
@pytest.mark.full
def test_torch_compile_breaks_its_graph_at_a_call(ranks):
    def model(decay, x):
        h = distributed.scan((decay, x.sin()), affine, axis=0, init=(1.0, 8.0))[1]
        return h.cos() + distributed.reduce(x.detach(), load=lambda v, i: v * i)

    graphs = []

    def backend(graph, inputs):
        graphs.append({node.target for node in graph.graph.nodes if node.op == "call_method"})
        return graph

    def outcome(function, length):
        decay = torch.tensor([0.5, 1.0], requires_grad=True)
        x = torch.linspace(0, 1, 2 * length).view(length, 2).requires_grad_()
        y = function(decay, x)
        return y, *torch.autograd.grad(y.sum(), [decay, x])

    def training_step(x):
        distributed.scan(x.sin()).sum().backward()

    with warnings.catch_warnings():
        # Dynamo causes this one at any graph break.
        warnings.filterwarnings("ignore", "The .grad attribute")
        compiled = torch.compile(model, backend=backend)
        for lengths in ([3, 2], [3, 0]):
            length = lengths[dist.get_rank()]
            torch.testing.assert_close(outcome(compiled, length), outcome(model, length))
        assert graphs[:2] == [{"sin"}, {"cos", "detach"}]

        graphs.clear()
        x = torch.zeros(2, requires_grad=True)
        torch.compile(training_step, backend=backend)(x)
        assert x.grad.tolist() == [[4, 3], [2, 1]][dist.get_rank()]
        assert graphs == [{"sin"}, {"sum"}]
    with pytest.raises(torch._dynamo.exc.Unsupported):
        torch.compile(lambda x: distributed.scan(x), backend="eager", fullgraph=True)(torch.ones(2))


@pytest.mark.parametrize("ranks", [2])
@pytest.mark.full
def test_torch_export_is_refused(ranks):
    class Model(torch.nn.Module):
        def forward(self, x):
            return distributed.scan(x)

    with pytest.raises(primjit.InvalidError, match=r"torch\.export"):
        torch.export.export(Model(), (torch.ones(2),), strict=False)
    assert distributed.reduce(torch.ones(1)) == ranks


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
@pytest.mark.full
def test_the_benchmark_prints_rows(run_python):
    lines = run_python(ROOT / "tools/bench/ranks.py", "scan", 1 << 14).splitlines()
    rows = [*map(json.loads, lines)]
    assert [row["peer"] for row in rows] == ["one rank"] * 4
    assert all(row["ours"] > 0 and row["theirs"] > 0 for row in rows)


def test_importing_primjit_does_not_import_pytorch(run_python):
    script = "import sys; from primjit import *; import primjit; dir(primjit); print(*sys.modules)"
    assert not {"torch", "primjit.distributed"} & {*run_python("-c", script).split()}
