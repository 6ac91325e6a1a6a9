"""ranks.py [FILTER [ITEMS]]: `primjit.distributed` on two ranks against one, for `primjit bench`.

Each rank is a process with one core and one thread, and they exchange through Gloo on loopback. The
one rank has the whole array, of which each of the two has a half.
"""

import importlib.util
import json
import multiprocessing
import multiprocessing.connection
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import primjit

ITEMS = 1 << 27
ROUNDS = 7

# Takes a shard, an array like it to write to, and a group.
Work = Callable[[Any, Any, Any], Any]


def compose(earlier: tuple[float, float], later: tuple[float, float]) -> tuple[float, float]:
    return earlier[0] * later[0], earlier[1] * later[0] + later[1]


# `primjit.distributed` imports PyTorch when it is first used.
CONTESTS: dict[str, Work] = {
    "reduce": lambda x, _, group: primjit.distributed.reduce(x, group=group),
    "portable reduce": lambda x, _, group: primjit.distributed.reduce(
        x, determinism="portable", group=group
    ),
    "reduce of affine maps": lambda x, _, group: primjit.distributed.reduce(
        (x, x), compose, group=group
    )[1],
    "scan": lambda x, _, group: primjit.distributed.scan(x, group=group),
    "scan into `out`": lambda x, out, group: primjit.distributed.scan(x, out=out, group=group),
    "scan of affine maps": lambda x, _, group: primjit.distributed.scan(
        (x, x), compose, group=group
    )[1],
}


def measure(rank: int, core: int, store: Path, wanted: str, items: int) -> None:
    # The threads that Gloo and oneTBB start inherit this.
    os.sched_setaffinity(0, {core})
    import torch
    import torch.distributed as dist

    torch.set_num_threads(1)
    dist.init_process_group("gloo", store.as_uri(), rank=rank, world_size=2)
    alone = dist.new_group([0])
    # Small whole numbers, whose sums are exact in any order.
    period = torch.randint(-1, 2, [1021], generator=torch.Generator().manual_seed(1)).float()
    period = torch.cat([period, -period])
    whole = period.repeat(items // len(period) + 1)[:items]
    # The one rank is rank 0. In a scan, the half that depends on the other is the second.
    half = whole[items // 2 :] if rank else whole[: items // 2]
    out = torch.empty(len(half) if rank else items)
    entrants = [(half, out[: len(half)], None), (whole, out, alone)]

    def seconds(work: Work, entrant: int) -> float:
        dist.barrier()
        if entrant > 0 and rank > 0:
            return 0
        start = time.perf_counter()
        results = work(*entrants[entrant])
        taken = time.perf_counter() - start
        last[entrant] = float(results.reshape(-1)[-1])
        return taken

    for name, work in CONTESTS.items():
        if wanted not in name:
            continue
        last = torch.zeros(2)
        rounds = [[seconds(work, k) for k in range(2)] for _ in range(1 + ROUNDS)][1:]
        dist.broadcast(last[:1], 1)
        if rank == 0 and last[0] != last[1]:
            sys.exit(f"{name} differs between two ranks and one")
        # A call ends with a collective, so rank 0's time covers both ranks.
        if rank == 0:
            ours, theirs = (
                items / statistics.median(each) / 1e6 for each in zip(*rounds, strict=True)
            )
            row = {"measure": f"two ranks: f32 {name}", "items": items, "unit": "M items/s"}
            row |= {"ours": ours, "peer": "one rank", "theirs": theirs, "further": []}
            print(json.dumps(row), flush=True)
    dist.barrier()
    dist.destroy_process_group()


def main(wanted: str = "", items: int = ITEMS) -> None:
    if not any(wanted in name for name in CONTESTS):
        return
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2 or not importlib.util.find_spec("torch"):
        print("ranks, which needs two cores and PyTorch")
        return
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    # The ranks are forked, so this serves both.
    importlib.import_module("primjit.distributed")
    with tempfile.TemporaryDirectory() as folder:
        store, context = Path(folder) / "store", multiprocessing.get_context("fork")
        ranks = [
            context.Process(target=measure, args=(rank, core, store, wanted, items), daemon=True)
            for rank, core in enumerate(cores)
        ]
        for process in ranks:
            process.start()
        running: dict[Any, Any] = {process.sentinel: process for process in ranks}
        while running:
            for ended in multiprocessing.connection.wait([*running]):
                (process := running.pop(ended)).join()
                if process.exitcode:
                    sys.exit(f"rank {ranks.index(process)} ended with status {process.exitcode}")


if __name__ == "__main__":
    main("".join(sys.argv[1:2]), *map(int, sys.argv[2:]))
