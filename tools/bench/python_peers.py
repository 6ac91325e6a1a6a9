"""python -m bench.python_peers [FILTER]: the cost of a call, and fused work beside frameworks."""

import importlib.util
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import primjit

Work = Callable[[], Any]
Contest = tuple[str, Work, str, Work]


def median_seconds(entrants: list[Work], rounds: int, calls: int = 1) -> list[float]:
    """They take turns, so that a busy spell hits all alike."""
    samples: list[list[float]] = [[] for _ in entrants]
    for _ in range(rounds):
        for work, taken in zip(entrants, samples, strict=True):
            start = time.perf_counter()
            for _ in range(calls):
                work()
            taken.append((time.perf_counter() - start) / calls)
    return [statistics.median(taken) for taken in samples]


def report(measure: str, unit: str, ours: float, peer: str, theirs: float, items: int = 0) -> None:
    row = {"measure": measure, "items": items, "unit": unit, "ours": ours, "further": []}
    print(json.dumps({**row, "peer": peer, "theirs": theirs}))


def import_milliseconds(module: str) -> float:
    script = (
        f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", script]) for _ in range(7)]
    return 1e3 * statistics.median(map(float, runs))


def measure_calls() -> None:
    """On one item, so the time is all overhead, that of the C++ call included."""
    x, out = np.ones(1, np.float32), np.ones((), np.float32)
    plan = primjit.plan("reduce", type="f32", device="cpu")
    calls: dict[str, Work] = {
        "plan.run(x, out=out)": lambda: plan.run(x, out=out),
        "plan(x)": lambda: plan(x),
        "primjit.reduce(x)": lambda: primjit.reduce(x),
        "primjit.reduce(x, lambda a, b: a + b)": lambda: primjit.reduce(x, lambda a, b: a + b),
    }
    for name, call in calls.items():
        ours, theirs = median_seconds([call, lambda: np.sum(x)], 11, 10_000)
        report(f"`{name}`", "us", 1e6 * ours, "`np.sum(x)`", 1e6 * theirs)
    ours, theirs = map(import_milliseconds, ("primjit", "numpy"))
    report("`import primjit`", "ms", ours, "`import numpy`", theirs)


def fused_contests(torch: Any, device: str, items: int) -> Iterator[Contest]:
    # Small whole numbers, whose sums are exact in any order.
    x, y = torch.randint(-1, 2, (2, items), dtype=torch.float32, device=device)
    inputs = {"x": x, "y": y}
    yield (
        "reduce of `abs(x - y) * x`",
        lambda: primjit.reduce(inputs=inputs, load="fabs(x - y) * x"),
        "in steps",
        lambda: ((x - y).abs() * x).sum(),
    )
    yield (
        "scan of `x * y`, clamped",
        lambda: primjit.scan(inputs=inputs, load="x * y", store="out[i] = fmax(v, 0.0f)"),
        "in steps",
        lambda: (x * y).cumsum(0).clamp(min=0),
    )


def hold(contest: Contest, device: str, items: int, wait: Work) -> None:
    name, ours, peer, theirs = contest
    if not (ours() == theirs()).all():
        sys.exit(f"{name} differs from PyTorch's")
    seconds = median_seconds([lambda: (ours(), wait()), lambda: (theirs(), wait())], 3)
    rates = [items / each / 1e6 for each in seconds]
    report(f"{device}: f32 {name}", "M items/s", rates[0], f"PyTorch: {peer}", rates[1], items)


def measure_fused(wanted: str) -> None:
    """The GPU kit's rows, on `cpu`."""
    for peer, rows in importlib.import_module("kit.peers.fused").ROWS.items():
        if not importlib.util.find_spec(peer):
            print(f"the comparisons with {peer}, which is not installed")
            continue
        for name, row in rows.items():
            if wanted in name:
                print(json.dumps({"measure": f"cpu: {name}", **row(False, False), "further": []}))


def main(wanted: str = "") -> None:
    if not wanted:
        measure_calls()
    device = None
    if importlib.util.find_spec("torch"):
        import torch

        device, items = ("cuda", 1 << 28) if torch.cuda.is_available() else ("cpu", 1 << 24)
        wait = getattr(torch, device).synchronize
        for contest in fused_contests(torch, device, items):
            if wanted in contest[0]:
                hold(contest, device, items, wait)
        measure_fused(wanted)
    if device != "cuda":
        print("fused primitives on a GPU, which need one and PyTorch")


if __name__ == "__main__":
    main(*sys.argv[1:])
