"""Operations along one axis of a matrix, beside PyTorch, CuPy and Triton."""

import functools
import importlib
import itertools
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

import primjit

from ..frameworks.libraries import Array, CannotRunError, CuPy, PyTorch, StreamLibrary

OPERATIONS = ("sum", "log-sum-exp", "top-k", "sort", "scan")
K = 8
# Each shape with its axis. The last two are along columns.
SHAPES = (
    ((1 << 20, 32), 1),
    ((1 << 15, 1024), 1),
    ((8192, 32000), 1),
    ((64, 1 << 17), 1),
    ((32, 1 << 20), 0),
    ((1 << 15, 1024), 0),
)
SMALL_SHAPES = (((96, 32), 1), ((200, 40), 0))
# The calls go round copies of the input that have this size together, and so exceed a GPU's cache.
ROTATED_BYTES = 128 << 20
CHECKED_SEGMENTS = 8


class Case(NamedTuple):
    shape: tuple[int, int]
    axis: int
    type: str
    operation: str

    @property
    def name(self) -> str:
        along = "rows" if self.axis == 1 else "columns"
        return f"{self.type} {self.operation} of the {along} of {list(self.shape)}"


def with_primjit(operation: str, x: Array, axis: int) -> Array:
    if operation == "log-sum-exp":
        # A partial result is the greatest item, and the sum of exp(item - greatest).
        return primjit.reduce(
            inputs={"x": x},
            outputs={"y": x.dtype},
            type="float2",
            load="float2{f32(x), 1.0f}",
            op="""const f32 e = exp(-fabs(a.x - b.x));
                  return a.x > b.x ? float2{a.x, a.y + b.y * e} : float2{b.x, b.y + a.y * e};""",
            commutative=True,
            store="y[i] = v.x + log(v.y);",
            axis=axis,
        )
    if operation == "top-k":
        return primjit.top_k(x, K, descending=True, axis=axis).out
    functions: dict[str, Callable[..., Array]]
    functions = {"sum": primjit.reduce, "sort": primjit.sort, "scan": primjit.scan}
    return functions[operation](x, axis=axis)


def with_array_module(xp: Any, operation: str, x: Array, axis: int) -> Array:
    """`xp` is NumPy or CuPy. Neither has a function for log-sum-exp or top-k."""
    if operation == "log-sum-exp":
        greatest = xp.max(x, axis=axis, keepdims=True)
        total = xp.sum(xp.exp(xp.subtract(x, greatest)), axis=axis, keepdims=True)
        return xp.squeeze(xp.add(greatest, xp.log(total)), axis)
    if operation == "top-k":
        parted = xp.partition(x, -K, axis=axis)
        return xp.flip(xp.sort(parted[:, -K:] if axis == 1 else parted[-K:], axis=axis), axis)
    return {"sum": xp.sum, "sort": xp.sort, "scan": xp.cumsum}[operation](x, axis=axis)


class Peer(ABC):
    name: ClassVar[str]
    library: StreamLibrary

    @abstractmethod
    def __init__(self, on_gpu: bool) -> None: ...

    @staticmethod
    def offers(case: Case) -> bool:
        return True

    @abstractmethod
    def upload(self, items: Array, type: str) -> Array:
        """Rounds NumPy's `float32` items to the type."""

    @abstractmethod
    def download(self, array: Array) -> Array:
        """As NumPy's `float64`."""

    @abstractmethod
    def run(self, operation: str, x: Array, axis: int) -> Array: ...


class PyTorchPeer(Peer):
    name = "PyTorch"

    def __init__(self, on_gpu: bool) -> None:
        self.library = adapter = PyTorch(on_gpu, None)
        self.torch = adapter.torch

    def upload(self, items: Array, type: str) -> Array:
        array = self.library.array(items)
        return array.bfloat16() if type == "bf16" else array

    def download(self, array: Array) -> Array:
        return self.library.host(array.double())

    def run(self, operation: str, x: Array, axis: int) -> Array:
        if operation == "top-k":
            return x.topk(K, axis).values
        if operation == "sort":
            return x.sort(axis).values
        return {"sum": x.sum, "log-sum-exp": x.logsumexp, "scan": x.cumsum}[operation](axis)


class TritonPeer(PyTorchPeer):
    name = "Triton"

    def __init__(self, on_gpu: bool) -> None:
        super().__init__(on_gpu)
        self.kernels = importlib.import_module(".triton_rows", __package__)

    @staticmethod
    def offers(case: Case) -> bool:
        # Triton sorts only what one block holds.
        return case.operation not in ("top-k", "sort") or case.shape[case.axis] <= 4096

    def run(self, operation: str, x: Array, axis: int) -> Array:
        return self.kernels.run(operation, x, axis, K)


class CuPyPeer(Peer):
    name = "CuPy"

    def __init__(self, on_gpu: bool) -> None:
        self.library = adapter = CuPy(on_gpu, None)
        self.cupy = adapter.cupy

    def upload(self, items: Array, type: str) -> Array:
        if type == "f32":
            return self.library.array(items)
        try:
            bfloat16 = importlib.import_module("ml_dtypes").bfloat16
            array = self.library.array(items.astype(bfloat16))
            array.__dlpack__()
        except (BufferError, ImportError, TypeError, ValueError) as error:
            raise CannotRunError(f"this CuPy cannot hand over bf16: {error}") from error
        return array

    def download(self, array: Array) -> Array:
        return self.library.host(array).astype(np.float64)

    def run(self, operation: str, x: Array, axis: int) -> Array:
        return with_array_module(self.cupy, operation, x, axis)


PEERS: dict[str, type[Peer]] = {"torch": PyTorchPeer, "cupy": CuPyPeer, "triton": TritonPeer}


def cases(peer: type[Peer], small: bool) -> list[Case]:
    every = itertools.product(SMALL_SHAPES if small else SHAPES, ("f32", "bf16"), OPERATIONS)
    return list(filter(peer.offers, (Case(*shape, *rest) for shape, *rest in every)))


@functools.lru_cache(maxsize=1)
def random_items(shape: tuple[int, int]) -> Array:
    return np.random.default_rng(1).random(shape, np.float32) * 8 - 4


def check(peer: Peer, case: Case, x: Array) -> None:
    """Holds the results for the last few segments against NumPy's, in `float64`."""

    def last(array: Array, is_matrix: bool = True) -> Array:
        part = np.s_[-CHECKED_SEGMENTS:]
        return peer.download(array[:, part] if is_matrix and case.axis == 0 else array[part])

    expected = with_array_module(np, case.operation, last(x), case.axis)
    exact = case.operation in ("top-k", "sort")
    tolerance = 0 if exact else np.abs(expected).max() * (2**-7 if case.type == "bf16" else 1e-3)
    results = {"primjit": with_primjit(case.operation, x, case.axis)}
    # A peer may add in bf16, which no tolerance covers.
    if exact or case.type == "f32":
        results[peer.name] = peer.run(case.operation, x, case.axis)
    for name, result in results.items():
        found = last(result, expected.ndim == 2)
        np.testing.assert_allclose(found, expected, 0, tolerance, err_msg=f"{name} is wrong")


def compare(peer: Peer, case: Case, small: bool) -> dict[str, Any]:
    """By the host's clock, so each call's own overhead and its allocations count."""
    items = random_items(case.shape)
    item_bytes = 2 if case.type == "bf16" else 4
    copies = 1 if small else -(-ROTATED_BYTES // (items.size * item_bytes))
    inputs = [peer.upload(items, case.type) for _ in range(copies)]
    check(peer, case, inputs[0])

    def seconds(run: Callable[[str, Array, int], Array], calls: int) -> float:
        peer.library.synchronize()
        start = time.perf_counter()
        for call in range(calls):
            run(case.operation, inputs[call % copies], case.axis)
        peer.library.synchronize()
        return (time.perf_counter() - start) / calls

    sides = (with_primjit, peer.run)
    for side in sides:
        seconds(side, 1)  # This call may compile.
    # A sample lasts about 20 ms.
    calls = [1 if small else min(int(0.02 / seconds(side, 1)) + 1, 50) for side in sides]
    rounds = [list(map(seconds, sides, calls)) for _ in range(1 if small else 5)]
    ours, theirs = (1e6 * statistics.median(samples) for samples in zip(*rounds, strict=True))
    return {"items": items.size, "unit": "us", "ours": ours, "peer": peer.name, "theirs": theirs}
