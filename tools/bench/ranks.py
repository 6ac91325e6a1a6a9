"""ranks.py [FILTER [ITEMS]]: `primjit.distributed` on two ranks against one, for `primjit bench`.

Each rank is a process that computes on one thread, and they exchange through Gloo on loopback. The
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

# They take 1 GiB.
ITEMS = 1 << 28
CHANNELS = 256
ROUNDS = 5

# Takes a shard, an array like it to write to, and a group.
Work = Callable[[Any, Any, Any], Any]


def compose(earlier: tuple[float, float], later: tuple[float, float]) -> tuple[float, float]:
    return earlier[0] * later[0], earlier[1] * later[0] + later[1]


def reduce(items: Any, group: Any, **keywords: Any) -> Any:
    return primjit.distributed.reduce(items, group=group, **keywords)


def scan(items: Any, group: Any, **keywords: Any) -> Any:
    return primjit.distributed.scan(items, group=group, **keywords)


def recurrence(x: Any, group: Any) -> Any:
    steps = x.view(-1, CHANNELS)
    return scan((steps, steps), group, op=compose, axis=0)[1]


CONTESTS: dict[str, Work] = {
    "f32 reduce": lambda x, _, group: reduce(x, group),
    "f32 portable reduce": lambda x, _, group: reduce(x, group, determinism="portable"),
    "f32 reduce of affine maps": lambda x, _, group: reduce((x, x), group, op=compose)[1],
    "f32 scan": lambda x, _, group: scan(x, group),
    "f32 scan into `out`": lambda x, out, group: scan(x, group, out=out),
    "f32 scan of affine maps": lambda x, _, group: scan((x, x), group, op=compose)[1],
    f"f32 scan of affine maps in {CHANNELS} channels": lambda x, _, group: recurrence(x, group),
}


def measure(rank: int, core: int, store: Path, wanted: str, items: int) -> None:
    import torch
    import torch.distributed as dist

    torch.set_num_threads(1)
    dist.init_process_group("gloo", store.as_uri(), rank=rank, world_size=2)
    alone = dist.new_group([0])
    # oneTBB then takes one thread. Gloo's have started and stay free: on one core with their
    # caller, a collective waits for whole time slices.
    os.sched_setaffinity(0, {core})

    # Small whole numbers that add up to 1, so that sums are exact in any order. The two halves are
    # equal, and only rank 0 needs both.
    some = torch.randint(-1, 2, [2 * CHANNELS - 1], generator=torch.Generator().manual_seed(1))
    period = torch.cat([some, torch.tensor([0]), -some, torch.tensor([1])])
    whole = period.float().repeat(items // len(period) // (1 + rank))
    out, half = torch.zeros_like(whole), items // 2
    entrants = [(whole[:half], out[:half], None), (whole, out, alone)]
    last_results = torch.zeros(2)

    def seconds(work: Work, entrant: int) -> float:
        dist.barrier()
        if entrant > 0 and rank > 0:
            return 0
        start = time.perf_counter()
        results = work(*entrants[entrant])
        taken = time.perf_counter() - start
        last_results[entrant] = results.reshape(-1)[-1]
        return taken

    for name, work in CONTESTS.items():
        if wanted not in name:
            continue
        rounds = [[seconds(work, k) for k in range(2)] for _ in range(1 + ROUNDS)][1:]
        dist.broadcast(last_results[:1], 1)
        if rank > 0:
            continue
        if last_results[0] != last_results[1]:
            sys.exit(f"{name} differs between two ranks and one")
        # A call ends with a collective, so rank 0's time covers both ranks.
        ours, theirs = (items / statistics.median(each) / 1e6 for each in zip(*rounds, strict=True))
        row = {"measure": f"two ranks: {name}", "items": items, "unit": "M items/s"}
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
