"""The package on a GPU: its results on the emulator, and what it asks of the driver."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from kit.frameworks.__main__ import checks_for
from kit.frameworks.libraries import CuPy

import primjit

BUILD = Path(primjit.__file__).parents[2]
DOUBLE = BUILD / "lib/test/cuda"
TOOLS = Path(__file__).parents[3] / "tools"
PRELUDE = """
import sys, numpy, primjit, cupy_stand_in as cupy
items = numpy.arange(50000, dtype="i4") % 7
x = cupy.asarray(items)
def show(call):
    with cupy.cuda.Stream() as stream:
        call()
        cupy.default_pool.sizes.clear()
        cupy.driver.primjit_double_log()
        result = call()
    log = cupy.driver.primjit_double_log().decode().replace(str(stream.ptr), "CURRENT")
    print(type(result).__module__, len(cupy.default_pool.sizes), log)
    return result.get()
"""

pytestmark = pytest.mark.skipif(not DOUBLE.exists(), reason="needs CUDA's headers")


def run_script(launcher, script, **variables):
    paths = os.pathsep.join([str(Path(__file__).parent), str(TOOLS), os.environ["PYTHONPATH"]])
    done = subprocess.run(
        [*launcher, sys.executable, "-c", script],
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONPATH": paths, **variables},
    )
    # The launcher reports each of the driver's rules that a call breaks on standard error.
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def emulated(script):
    return run_script([BUILD / "bin/primjit-emulate", "sm_90"], script)


def on_two_gpus(script):
    """Without the launcher, the double has a second GPU but computes nothing."""
    return run_script([], script, LD_LIBRARY_PATH=str(DOUBLE))


@pytest.mark.parametrize("name", checks_for(CuPy, on_gpu=True))
def test_a_check_of_the_gpu_kit_passes(name):
    emulated(f"""
import sys, cupy_stand_in
from kit.frameworks.__main__ import main
sys.modules["cupy"] = cupy_stand_in
sys.argv[1:] = "cupy", "--case", {name!r}
sys.exit(main())
""")


def test_a_call_follows_the_stream_and_the_allocator():
    log = emulated(f"""{PRELUDE}
sys.modules["cupy"] = cupy
# The last call repeats these, on another stream.
primjit.scan(x), primjit.scan(x)
assert (show(lambda: primjit.scan(x)) == items.cumsum()).all()
""")
    # The output and the scratch.
    assert log.startswith("cupy_stand_in 2 ")
    assert "pj_scan on 0, stream CURRENT\n" in log
    assert not [word for word in ("Synchronize", "cuMemFree") if word in log]


def test_a_call_waits_for_a_library_whose_stream_is_unknown():
    log = emulated(f"""{PRELUDE}
out = cupy.empty(items.shape, "i4")
assert (show(lambda: primjit.scan(x, out=out)) == items.cumsum()).all()
""")
    assert "pj_scan on 0, stream 0\n" in log
    assert log.index("cuLaunchKernel") < log.index("cuStreamSynchronize")


def test_a_call_takes_a_stream_in_every_form():
    logs = emulated(f"""{PRELUDE}
import weakref
sys.modules["cupy"] = cupy
side = cupy.cuda.Stream(non_blocking=True)
class Foreign:
    def __cuda_stream__(self):
        return 0, side.ptr
plan, out = primjit.plan("scan", type="i32"), cupy.empty(items.shape, "i4")
for call in (
    lambda: primjit.scan(x, stream=side),
    lambda: primjit.scan(x, lambda a, b: a + b, stream=side.ptr),
    lambda: plan(x, stream=Foreign()),
    lambda: plan.run(x, out=out, stream=side) or out,
):
    cupy.driver.primjit_double_log()
    result = call()
    print(cupy.driver.primjit_double_log().decode().replace(str(side.ptr), "SIDE"), end="|")
    with side:
        assert (result.get() == items.cumsum()).all()

kept = weakref.ref(dropped := cupy.asarray(items))
plan(dropped, stream=side)
del dropped
plan(x, stream=side)
assert kept() is not None
for event in cupy.events:
    event.done = True
plan(x, stream=side)
assert kept() is None

side.begin_capture(2)
result = plan(x, stream=side)
side.end_capture().launch(side)
with side:
    assert (result.get() == items.cumsum()).all()
assert primjit.check(plan, x[:500], schedules=1) == []
""").split("|")[:-1]
    assert len(logs) == 4
    for log in logs:
        assert log.index("cuStreamWaitEvent") < log.index("pj_scan on 0, stream SIDE\n")
        assert "Synchronize" not in log


def test_any_library_takes_a_stream():
    log = on_two_gpus(f"""{PRELUDE}
side, out = cupy.cuda.Stream(), cupy.empty(items.shape, "i4")
primjit.scan(x, out=out, stream=side)
print(cupy.driver.primjit_double_log().decode().replace(str(side.ptr), "SIDE"))
try:
    primjit.scan(x, out=out, stream=cupy.cuda.ExternalStream(side.ptr, 0))
except ValueError as error:
    print(error)
""")
    assert "pj_scan on 1, stream SIDE\n" in log
    assert log.index("cuLaunchKernel") < log.index("cuStreamSynchronize")
    assert log.endswith("'stream' is one of GPU 0, but the arrays are on GPU 1\n")


INTERFACE = """
from types import SimpleNamespace
def exposed(array, **entries):
    described = {**array.layout.__array_interface__, "version": 3, **entries}
    return SimpleNamespace(__cuda_array_interface__=described, owner=array)
out = cupy.empty(items.shape, "i4")
"""


def test_the_cuda_array_interface_is_read_and_written():
    emulated(f"""{PRELUDE}{INTERFACE}
primjit.scan(exposed(x), out=exposed(out))
assert (out.get() == items.cumsum()).all()
records = numpy.zeros(9, numpy.dtype([("tag", "u1"), ("at", "i4")], align=True))
records["at"] = range(9)
table = exposed(x)
backwards = exposed(cupy.asarray(records)[::-1])
primjit.transform(backwards, load=lambda v: table[v.at], out=exposed(out[:9]))
assert (out.get()[:9] == items[8::-1]).all()
empty = exposed(x[:0], data=(0, False))
primjit.reduce(empty, init=5, out=exposed(out[:1]))
assert out.get()[0] == 5
""")


def test_the_cuda_array_interface_has_a_gpu_and_a_stream():
    log, *errors = on_two_gpus(f"""{PRELUDE}{INTERFACE}
side = cupy.cuda.Stream()
cupy.driver.primjit_double_log()
primjit.scan(exposed(x, stream=side.ptr), out=exposed(out))
print(cupy.driver.primjit_double_log().decode(), end="|")
for entries in (
    dict(mask=exposed(x)),
    dict(data=(out.address, True)),
    dict(data=(items.ctypes.data, False)),
    dict(stream=0),
    dict(version=4),
):
    try:
        primjit.scan(exposed(x), out=exposed(out, **entries))
    except primjit.InvalidError as error:
        print(error, end="|")
""").split("|")[:-1]
    assert "pj_scan on 1, stream 0\n" in log
    assert "broken" not in log
    assert log.index("cuStreamSynchronize") < log.index("cuLaunchKernel")
    causes = ("mask", "read-only", "no memory of a GPU", "'stream' is 0", "version 4")
    for error, cause in zip(errors, causes, strict=True):
        assert "'out'" in error
        assert cause in error


def test_a_call_runs_on_the_gpu_of_its_arrays():
    log = on_two_gpus(PRELUDE + 'sys.modules["cupy"] = cupy; show(lambda: primjit.scan(x))')
    assert "pj_scan on 1, stream CURRENT\n" in log
    assert "broken" not in log


def test_the_pool_keeps_its_memory_until_it_is_trimmed():
    printed = emulated(f"""{PRELUDE}
import ctypes
def free_bytes():
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    cupy.call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value
before = free_bytes()
assert (primjit.scan(x, out=x).get() == items.cumsum()).all()
primjit.trim_scratch("cuda:0", kept_bytes=1 << 30)
print(free_bytes() < before)
primjit.trim_scratch("cuda:0")
print(free_bytes() == before)
""")
    assert printed == "True\nTrue\n"
    with pytest.raises(ValueError, match="cannot be negative"):
        primjit.trim_scratch("cpu", -1)


def test_a_plan_claims_no_gpu_that_its_arrays_are_not_on():
    printed = emulated(f"""{PRELUDE}
cupy.driver.primjit_double_log()
print(primjit.plan("scan", type="f32")((1, 2)), cupy.driver.primjit_double_log())
""")
    assert printed == "[1. 3.] b''\n"


def test_arrays_on_two_devices_are_refused():
    printed = on_two_gpus(f"""{PRELUDE}
try:
    primjit.scan(x, out=numpy.empty_like(items))
except ValueError as error:
    print(error)
""")
    assert printed == "'out' is on cpu, but 'in' is on cuda:1\n"


def test_offsets_are_checked_as_a_list_and_clamped_on_the_gpu():
    script = """
sys.modules["cupy"] = cupy
try:
    primjit.reduce(x, offsets=[0, 3, 60000])
except ValueError as error:
    print(error)
sums = primjit.reduce(x, offsets=cupy.asarray(numpy.array([0, 3, 60000]))).get()
print(sums.tolist() == [3, items.sum() - 3])
"""
    assert emulated(PRELUDE + script).splitlines() == [
        "offsets[2] is 60000, but must be from 0 to 50000, the number of items",
        "True",
    ]


def test_python_functions_give_numpys_results():
    emulated(f"""{PRELUDE}
sys.modules["cupy"] = cupy
table, k = cupy.asarray(numpy.arange(7.0)), 3
def load(v, i):
    total = 0
    for turn in range(v):
        total += (turn - i) // k
    return total, table[-v] % 2.5, numpy.uint64(v) > -i
found = primjit.transform(x[:500], load=load)
table = table.get()
expected = zip(*map(load, items[:500], numpy.arange(500)))
assert [tuple(column.get()) for column in found] == list(expected)
sums, least = primjit.scan((x, x), op=lambda a, b: (a[0] + b[0], min(a[1], b[1])))
assert (sums.get() == items.cumsum()).all() and not least.get().any()
""")
