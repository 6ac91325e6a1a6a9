"""The package within a process: imports, threads, children and memory."""

import gc
import os
import pickle
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import primjit


def test_importing_opens_nothing(run_python, tmp_path):
    script = """
import os, sys, primjit
print("numpy" in sys.modules, len(os.listdir("/proc/self/task")), open("/proc/self/maps").read())
"""
    cache = tmp_path / "cache"
    printed = run_python("-c", script, env={**os.environ, "PRIMJIT_CACHE_DIR": str(cache)})
    assert printed.startswith("False 1 ")
    assert not [name for name in ("libcuda", "nvrtc", "hip", "LLVM") if name in printed]
    assert not cache.exists()


def test_large_results_reuse_only_memory_that_nothing_refers_to():
    count = 1 << 23
    x = np.arange(count, dtype=np.int32)
    first = primjit.transform(x, load="in + 1")
    assert first.flags.owndata
    address, view = first.ctypes.data, first[::1000]
    del first
    second = primjit.transform(x, load="in + 1")
    assert second.ctypes.data != address
    second[:] = 0
    assert np.array_equal(view, x[::1000] + 1)
    del view
    third = primjit.transform(x, load="in + 1")
    assert third.ctypes.data == address
    third.resize(count + 5, refcheck=False)
    assert np.array_equal(third, np.r_[x + 1, [0] * 5])
    third.resize(3, refcheck=False)
    assert third.tolist() == [1, 2, 3]
    # The program's own arrays still come from NumPy's allocator.
    assert np.empty_like(x).ctypes.data != address


def test_large_results_keep_little_memory_that_they_do_not_use():
    def resident_mib():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") >> 20

    x = np.arange(1 << 23, dtype=np.int32)

    def below(limit):
        return primjit.select(x, params={"limit": limit}, predicate="v < limit")

    below(0)
    before = resident_mib()
    kept = []
    for limit in [5, 1 << 19, (1 << 19) + 1, 1 << 20] * 3:
        assert len(below(len(x))) == len(x)
        kept.append(below(limit))
    assert all(np.array_equal(each, x[: len(each)]) for each in kept)
    assert resident_mib() - before < 64
    full = [below(len(x)) for _ in range(8)]
    del full
    assert resident_mib() - before < 64 + 128


def test_a_few_results_keep_little_address_space():
    x = np.zeros(1 << 24, np.int32)
    x[: 1 << 19] = 1
    few = primjit.select(x, params={"limit": 0}, predicate="v > limit")
    assert len(few) == 1 << 19
    assert few.base is None


def test_large_results_come_from_the_programs_own_allocator(run_python):
    script = """
import ctypes, numpy as np, primjit
from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object

pointer_in = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
core = np.empty.__self__
table = (c_void_p * 306).from_address(pointer_in(core._ARRAY_API, None))
set_allocator = PYFUNCTYPE(py_object, py_object)(table[304])
standard = PYFUNCTYPE(py_object)(table[305])()

x = np.zeros(1 << 23, np.int32)
print(core.get_handler_name(primjit.transform(x, load="in + 1")))
name = b"mem_handler"
set_allocator(capsule(pointer_in(standard, name), name, None))
print(core.get_handler_name(primjit.transform(x, load="in + 1")))
"""
    assert run_python("-c", script).split() == ["primjit", "default_allocator"]


def test_the_tools_are_imported_when_they_are_asked_for(run_python):
    script = """
import sys, primjit
print("primjit._tools" in sys.modules, "tune" in dir(primjit), hasattr(primjit, "tunes"))
from primjit import *
print(tune.__name__)
"""
    assert run_python("-c", script) == "False True False\ntune\n"


def test_the_command(run_python):
    assert run_python("-m", "primjit", "run", "reduce", "--type", "i32", "in=1,2") == "out = 3\n"


def test_a_run_releases_the_gil():
    # The kernel announces itself, and then waits for an answer that only Python can give.
    flags = np.zeros(2, np.int32)
    store = """atomicAdd(flags, 1);
               for (i64 k = 0; k < 2000000000 && atomicAdd(flags + 1, 0) == 0; ++k) {}
               atomicAdd(flags, atomicAdd(flags + 1, 0));"""
    thread = threading.Thread(
        target=lambda: primjit.for_each([0], params={"flags": ("i32*", flags)}, store=store)
    )
    thread.start()
    while thread.is_alive() and flags[0] == 0:
        pass
    flags[1] = 10
    thread.join()
    assert flags[0] == 11


def test_a_daemon_thread_does_not_spoil_the_exit(run_python):
    script = """
import threading, numpy, primjit
x, running = numpy.ones(200000, "i8"), threading.Event()
def work():
    while True:
        primjit.reduce(x)
        running.set()
threading.Thread(target=work, daemon=True).start()
print(running.wait())
"""
    assert run_python("-c", script) == "True\n"


def test_threads_share_a_plan():
    plan = primjit.plan("reduce", type=np.int64)
    totals = {}

    def work(size):
        totals[size] = {int(plan(np.ones(size, np.int64))) for _ in range(200)}

    threads = [threading.Thread(target=work, args=(size,)) for size in (1, 1000, 100_000)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {size: {size} for size in (1, 1000, 100_000)}


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(run_python, tmp_path, method):
    script = tmp_path / "pool.py"
    script.write_text("""
import multiprocessing, sys, numpy, primjit
def work(plan, n):
    x = numpy.arange(n)
    return int(plan(x)), int(primjit.reduce(x, load=f"in * {n}"))
if __name__ == "__main__":
    plan = primjit.plan("reduce", type="i64")
    work(plan, 1000000)
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(pool.starmap(work, [(plan, 1000000), (plan, 3)]))
""")
    env = {**os.environ, "PRIMJIT_CACHE_DIR": str(tmp_path / "cache")}
    printed = run_python(script, method, env=env)
    assert printed == "[(499999500000, 499999500000000000), (3, 9)]\n"


def test_results_and_errors_pickle():
    found = pickle.loads(pickle.dumps(primjit.argmin(np.array([4, 2], np.int32))))
    assert (found.out, found.index) == (2, 1)
    with pytest.raises(primjit.Error) as caught:
        primjit.plan("reduce", type="f65")
    assert pickle.loads(pickle.dumps(caught.value)).code == "invalid_request"


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_a_million_calls_leak_nothing():
    x = np.arange(8, dtype=np.int32)
    plan = primjit.plan("reduce", type="i32")

    def call(rounds):
        for _ in range(rounds):
            plan(x)
            plan(x[::2], init=3)
            primjit.argmin(x)
            primjit.select(x, predicate="v > 0")

    def fail(rounds):
        for _ in range(rounds):
            with pytest.raises(primjit.Error):
                plan(x, out=x.astype(float))

    call(1000)
    before = resident_bytes(), sys.getrefcount(x), sys.getrefcount(x.dtype)
    call(250_000)
    # Less than a byte a call.
    assert resident_bytes() - before[0] < 1_000_000
    assert (sys.getrefcount(x), sys.getrefcount(x.dtype)) == before[1:]

    fail(1000)
    gc.collect()
    assert sys.getrefcount(x) == before[1]
