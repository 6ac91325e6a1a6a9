"""beside_frameworks.py MODULE...: imports those in that order, and then uses all three."""

import ctypes
import importlib
import sys
from pathlib import Path

modules = {name: importlib.import_module(name) for name in sys.argv[1:]}
primjit, torch, jax = modules["primjit"], modules["torch"], modules["jax"]
assert Path(primjit.__file__).parent == Path("site/primjit").resolve()

tensor = torch.arange(1 << 20, dtype=torch.float64, requires_grad=True)
sums = primjit.scan(tensor)
assert torch.equal(sums, tensor.cumsum(0))
sums[1].backward()
assert tensor.grad[:3].tolist() == [1, 1, 0]
assert torch.allclose(primjit.transform(tensor.detach(), load="atan(in)"), tensor.atan())
importlib.import_module("primjit.distributed")

array = jax.numpy.array([3, 1, 4, 1, 5])
assert jax.jit(lambda x: primjit.sort(x) + 1)(array).tolist() == [2, 2, 4, 5, 6]

# What the wheel carries is neither offered to the process nor taken for the host's libraries.
assert not hasattr(ctypes.CDLL(None), "TBB_runtime_version")
assert not hasattr(ctypes.CDLL(primjit._core.__file__), "sqlite3_open")
ctypes.CDLL("libtbb.so.12")
mapped = Path("/proc/self/maps").read_text()
assert "/libtbb.so.12" in mapped
assert "/libprimjit-tbb.so" in mapped
