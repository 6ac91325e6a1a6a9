"""The package as a guest: small stacks, Ctrl-C, and what a process leaves behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

# Calls every primitive on a thread of 64 KiB first, and then on the main one.
ON_A_SMALL_STACK = """
import pickle, sys, threading, numpy as np, primjit as pj
words = int(sys.argv[1])
n = 70000 if words == 0 else 700
keys = np.arange(n, dtype="i4") * 7919 % 61
if words == 0:
    x, v = keys, "v"
    fold, less, equal, sample = {}, {}, {}, {}
else:
    x = np.zeros(n, [("w", "i4", (words,))])
    x["w"] = keys[:, None]
    v = "v.w[0]"
    fold = {"op": "a.w[0] < b.w[0] ? b : a"}
    less, equal = {"compare": "a.w[0] < b.w[0]"}, {"equal": "a.w[0] == b.w[0]"}
    sample = {"type": "i32", "load": "in.w[0]"}
init = {"init": np.zeros((), x.dtype)}
ordered, parts = x[np.argsort(keys, kind="stable")], {"offsets": np.array([0, 3, 3, n])}
def for_each():
    total = np.zeros(1, "i4")
    pj.for_each(x, params={"total": ("i32*", total)}, store=f"atomicAdd(total, {v});")
    return total
calls = {
    "adjacent_difference": lambda: pj.adjacent_difference(x, op="b"),
    "argmax": lambda: pj.argmax(x, **sample),
    "argmin": lambda: pj.argmin(x, **sample),
    "argsort": lambda: pj.argsort(x, **less),
    "batched_copy": lambda: pj.batched_copy([5, 0], [0, 2], [2, n - 5], in_=x),
    "find": lambda: pj.find(x, predicate=f"{v} == 60").index,
    "for_each": for_each,
    "histogram": lambda: pj.histogram(x, 60000, lower=0, upper=60000, **sample),
    "lower_bound": lambda: pj.lower_bound(ordered, x, **less),
    "merge": lambda: pj.merge(ordered, ordered, **less),
    "partition": lambda: pj.partition(x, predicate=f"{v} > 9"),
    "reduce": lambda: pj.reduce(x, **fold, **init),
    "reduce_by_key": lambda: pj.reduce_by_key(keys // 9, x, **fold),
    "run_length_decode": lambda: pj.run_length_decode(x, keys.astype("i8") % 3),
    "run_length_encode": lambda: pj.run_length_encode(ordered, **equal),
    "scan": lambda: pj.scan(x, **fold),
    "scan_by_key": lambda: pj.scan_by_key(keys // 9, x, **fold),
    "scatter_reduce": lambda: pj.scatter_reduce(x, keys, places=61, **fold, **init),
    "segmented_argmax": lambda: pj.segmented_argmax(x, **parts, **sample),
    "segmented_argmin": lambda: pj.segmented_argmin(x, **parts, **sample),
    "segmented_argsort": lambda: pj.segmented_argsort(x, **parts, **less),
    "segmented_reduce": lambda: pj.segmented_reduce(x, **parts, **fold, **init),
    "segmented_scan": lambda: pj.segmented_scan(x, **parts, **fold),
    "segmented_sort": lambda: pj.segmented_sort(x, **parts, **less),
    "segmented_top_k": lambda: pj.segmented_top_k(x, 3, segment_size=35, **less),
    "select": lambda: pj.select(x, predicate=f"{v} > 9"),
    "sort": lambda: pj.sort(x, **less),
    "top_k": lambda: pj.top_k(x, 3, **less),
    "transform": lambda: pj.transform(x, load="in"),
    "unique": lambda: pj.unique(ordered, **equal),
    "unique_by_key": lambda: pj.unique_by_key(keys // 9, x),
    "upper_bound": lambda: pj.upper_bound(ordered, x, **less),
}
assert {*calls, "kernel"} == set(pj._core.registry())
def run_all(results):
    for name, call in calls.items():
        results[name] = pickle.dumps(call())
small, large = {}, {}
threading.stack_size(65536)
thread = threading.Thread(target=run_all, args=(small,))
thread.start()
thread.join()
run_all(large)
assert (pickle.loads(small["sort"]) == ordered).all()
print([name for name in calls if small[name] != large[name]])
"""


@pytest.mark.parametrize("words", [0, 950])
def test_every_primitive_runs_in_64_kib_of_stack(run_python, words):
    assert run_python("-c", ON_A_SMALL_STACK, words) == "[]\n"


# Each of these would go on for far longer than the test's patience.
ENDLESS = """
import os, signal, threading, numpy as np, primjit as pj
from pathlib import Path
signal.signal(signal.SIGINT, signal.default_int_handler)
flag = np.zeros(1, "i4")
params = {"flag": ("i32*", flag)}
SLOW = '''
template <int N> constexpr int spin() {
  int x = N; for (int k = 0; k < 100000; ++k) x ^= k; return x; }
template <int N, int D> constexpr int all = all<2 * N, D - 1> ^ all<2 * N + 1, D - 1>;
template <int N> constexpr int all<N, 0> = spin<N>();
static_assert(all<1, 16> != 1);'''
def compile():
    pj.compile("reduce", type="i32", preamble=SLOW, target="cpu")
def wait_for_a_thread():
    threading.Thread(target=compile, daemon=True).start()
    while not any(file.read_text() for file in Path("/proc/self/task").glob("*/children")):
        pass
    compile()
def long_sum():
    pj.reduce(type="f64", inputs={}, load="flag[0] + sin(f64(i))", count=2**45, params=params)
def loop():
    pj.for_each(flag, params=params, store="while (atomicAdd(flag, 0) == 0) {}")
def loop_in_a_later_tile():
    spin = "[&] { while (i == 900000 && atomicAdd(flag, 0) == 0) {} return in; }()"
    pj.scan(np.ones(10**6, "i4"), type="i32", params=params, load=spin)
def recursion():
    fibonacci = "__device__ i64 f(i64 n) { return n < 2 ? n : f(n - 1) + f(n - 2); }"
    pj.transform(np.array([90]), type="i64", load="f(in)", preamble=fibonacci)
def kernel():
    source = "__global__ void k(volatile int* flag) { while (*flag == 0) {} }"
    pj.kernel(source, "k", params=params, grid=4, block=32)
def kernel_that_only_stores():
    loop = "for (unsigned k = 9; k >= 0; --k) *flag = k;"
    pj.kernel("__global__ void k(int* flag) {" + loop + "}", "k", params=params)
def many_blocks():
    pj.kernel("__global__ void k() {}", "k", grid=(2**31 - 1, 1000), block=32)
"""

# A thread sends the signal once the call has its plan, or is compiling. The second round shows that
# the first has left nothing locked.
INTERRUPTED = """
import sys
work = globals()[sys.argv[1]]
for first in (True, False):
    before = pj.counters()
    def press_ctrl_c():
        while first and work not in (compile, wait_for_a_thread) and pj.counters() == before:
            threading.Event().wait(0.01)
        threading.Event().wait(0.2)
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=press_ctrl_c).start()
    try:
        work()
    except KeyboardInterrupt:
        print("interrupted")
print(pj.reduce(np.arange(10**6), load="in + 1"))
"""


@pytest.mark.parametrize(
    "work",
    [
        "compile",
        "wait_for_a_thread",
        "long_sum",
        "loop",
        "loop_in_a_later_tile",
        "recursion",
        "kernel",
        "kernel_that_only_stores",
        "many_blocks",
    ],
)
def test_ctrl_c_ends_a_call_and_the_next_works(work):
    done = subprocess.run(
        [sys.executable, "-c", ENDLESS + INTERRUPTED, work],
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert (done.stderr, done.stdout) == ("", "interrupted\ninterrupted\n500000500000\n")


def test_ctrl_c_ends_a_wait_for_another_process(tmp_path):
    env = {**os.environ, "PRIMJIT_CACHE_DIR": str(tmp_path / "cache")}

    def wait_until(condition):
        deadline = time.monotonic() + 100
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    # The waiter would start a worker if it outlasted its wait, and reports whether it has.
    waiting = """
import resource
faults = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
try:
    compile()
except KeyboardInterrupt:
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - faults)
"""
    with subprocess.Popen([sys.executable, "-c", ENDLESS + "compile()"], env=env) as holder:
        try:
            wait_until(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text)
            waiter = subprocess.Popen(
                [sys.executable, "-c", ENDLESS + waiting], env=env, stdout=subprocess.PIPE
            )
            descriptors = Path(f"/proc/{waiter.pid}/fd")
            wait_until(
                lambda: any(os.path.realpath(fd).endswith("/locks") for fd in descriptors.iterdir())
            )
            waiter.send_signal(signal.SIGINT)
            assert waiter.communicate(timeout=100)[0] == b"0\n"
        finally:
            holder.kill()


def test_a_handler_that_does_not_raise_runs_during_a_call(run_python):
    script = """
signal.signal(signal.SIGALRM, lambda *_: flag.fill(1))
flag[0] = 1
loop()
flag[0] = 0
signal.setitimer(signal.ITIMER_REAL, 0.1)
loop()
print("finished")
"""
    assert run_python("-c", ENDLESS + script) == "finished\n"


def test_an_exit_leaves_a_whole_store_and_no_temporary_folder(run_python, tmp_path):
    script = """
import os, primjit
primjit.compile("reduce", type="i32", target="cpu")
try:
    primjit.compile("reduce", type="i32", target="gfx942")
except primjit.Error as error:
    assert error.code == "compiler_missing" and "CI" not in os.environ
if os.fork() == 0:
    primjit.compile("reduce", type="i8", target="cpu")
    os._exit(0)
os.wait()
print(primjit.counters()["compiles"])
"""
    cache, temporary = tmp_path / "cache", tmp_path / "tmp"
    temporary.mkdir()
    env = {**os.environ, "PRIMJIT_CACHE_DIR": str(cache), "TMPDIR": str(temporary)}
    compiles = int(run_python("-c", script, env=env))
    assert os.listdir(temporary) == []
    assert sorted(os.listdir(cache)) == ["counters", "locks", "store-1.sqlite"]
    stats = run_python("-m", "primjit", "cache", "stats", "--json", env=env)
    assert f'"compiles":{compiles}' in stats
    assert f'"entries":{compiles + 1}' in stats
