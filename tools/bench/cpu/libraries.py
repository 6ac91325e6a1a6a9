"""The peers. Each is None where it is not installed."""

import functools
import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np


def optional(module: str) -> Any:
    return importlib.import_module(module) if importlib.util.find_spec(module) else None


torch, pl, cl = map(optional, ("torch", "polars", "pyopencl"))


def pocl_queue() -> Any:
    if cl is None:
        return None
    try:
        platforms = cl.get_platforms()
    except cl.LogicError:  # No OpenCL driver is installed.
        return None
    for platform in platforms:
        if platform.name == "Portable Computing Language":
            return cl.CommandQueue(cl.Context(platform.get_devices(cl.device_type.CPU)))
    return None


queue = pocl_queue()

VERSIONS = {
    "NumPy": np.__version__,
    "PyTorch": torch and torch.__version__,
    "Polars": pl and pl.__version__,
    "PoCL": queue and queue.device.driver_version,
}


class Array:
    """One array as each library sees it. A view is made on first use, which is not timed."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self.make = make

    @functools.cached_property
    def np(self) -> Any:
        return self.make()

    @functools.cached_property
    def torch(self) -> Any:
        return torch.from_numpy(self.np)

    @functools.cached_property
    def pl(self) -> Any:
        return pl.Series("x", self.np)

    @functools.cached_property
    def cl(self) -> Any:
        return importlib.import_module("pyopencl.array").to_device(queue, self.np)


def opencl(source: str, out: Array, *arguments: Any, threads: Any, block: Any = None) -> Any:
    """A call that runs the OpenCL kernel `k(out, arguments...)` on PoCL, and waits for it."""

    @functools.cache
    def bound_kernel() -> Any:
        kernel = cl.Program(queue.context, source).build().k
        kernel.set_args(*(a.cl.data if isinstance(a, Array) else a for a in (out, *arguments)))
        return kernel

    def launch() -> Any:
        cl.enqueue_nd_range_kernel(queue, bound_kernel(), threads, block).wait()
        return out.cl

    return launch


@functools.cache
def opencl_fold(kind: str, dtype: Any) -> Any:
    """PyOpenCL's own reduce or scan with `+`."""
    if kind == "scan":
        scan = importlib.import_module("pyopencl.scan")
        return scan.InclusiveScanKernel(queue.context, dtype, "a + b", neutral="0")
    return importlib.import_module("pyopencl.reduction").get_sum_kernel(queue.context, dtype, dtype)


def waited(result: Any) -> Any:
    queue.finish()
    return result


def as_numpy(result: Any) -> Any:
    is_opencl = type(result).__module__.startswith("pyopencl")
    return result.get() if is_opencl else np.asarray(result)
