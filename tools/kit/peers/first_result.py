"""The time from importing a library to its first result on the GPU, beside NVIDIA's cuda.compute.

Each time is taken in a new process, `python -m kit.peers.first_result SIDE PRIMITIVE`, which has
made its arrays and its context before the clock starts.
"""

import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from typing import Any, NamedTuple

import numpy as np

from ..correctness import SKIPPED_STATUS
from ..frameworks.libraries import Array, CannotRunError, CuPy, PyTorch
from ..step import last_line

ITEMS = 1 << 14
# Where primjit, cuda.compute and the driver keep what they have compiled.
CACHE_VARIABLES = ("PRIMJIT_CACHE_DIR", "CCCL_PCH_CACHE_DIR", "CUDA_CACHE_PATH")


class Case(NamedTuple):
    # Whether an earlier process has filled the caches.
    warm: bool
    primitive: str

    @property
    def name(self) -> str:
        return f"f32 {self.primitive}, {'warm' if self.warm else 'empty'} caches"


CASES = [Case(warm, name) for warm in (False, True) for name in ("reduce", "scan", "sort")]


def with_primjit(primitive: str, x: Array, out: Array) -> None:
    getattr(importlib.import_module("primjit"), primitive)(x, out=out)


def with_cuda_compute(primitive: str, x: Array, out: Array) -> None:
    compute = importlib.import_module("cuda.compute")
    if primitive == "sort":
        order = compute.SortOrder.ASCENDING
        compute.radix_sort(d_in_keys=x, d_out_keys=out, num_items=ITEMS, order=order)
    elif primitive == "scan":
        compute.inclusive_scan(d_in=x, d_out=out, op=compute.OpKind.PLUS, num_items=ITEMS)
    else:
        zero = np.zeros(1, np.float32)
        compute.reduce_into(d_in=x, d_out=out, op=compute.OpKind.PLUS, num_items=ITEMS, h_init=zero)


SIDES = {"primjit": with_primjit, "cuda.compute": with_cuda_compute}


def milliseconds_here(side: str, primitive: str) -> float:
    library = (CuPy if importlib.util.find_spec("cupy") else PyTorch)(on_gpu=True, allocator=None)
    # Small whole numbers, whose sums are exact in any order.
    items = np.random.default_rng(1).integers(-9, 10, ITEMS).astype(np.float32)
    results = {"reduce": items.sum(keepdims=True), "scan": items.cumsum(), "sort": np.sort(items)}
    x, out = library.array(items), library.array(np.full_like(results[primitive], np.nan))
    library.synchronize()
    start = time.perf_counter()
    SIDES[side](primitive, x, out)
    library.synchronize()
    took = time.perf_counter() - start
    np.testing.assert_array_equal(library.host(out), results[primitive], f"{side} is wrong")
    return 1e3 * took


def milliseconds_in_new_process(side: str, case: Case) -> float:
    command = [sys.executable, "-P", "-m", __name__, side, case.primitive]
    with tempfile.TemporaryDirectory() as folder:
        caches = {name: os.path.join(folder, name) for name in CACHE_VARIABLES}
        for _ in range(1 + case.warm):
            done = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | caches)
            answer = last_line(done.stdout.decode())
            if done.returncode == SKIPPED_STATUS:
                raise CannotRunError(answer)
            done.check_returncode()
    return float(answer)


def compare(case: Case) -> dict[str, Any]:
    ours, theirs = (milliseconds_in_new_process(side, case) for side in SIDES)
    return {"items": ITEMS, "unit": "ms", "ours": ours, "peer": "cuda.compute", "theirs": theirs}


if __name__ == "__main__":
    try:
        print(milliseconds_here(*sys.argv[1:]))
    except CannotRunError as error:
        print(error)
        sys.exit(SKIPPED_STATUS)
