"""A test that takes `ranks` runs in that many processes, which form a Gloo group on loopback.

PyTorch is slow to import, so each group is forked from pytest's process once, after the tests have
been collected, and then runs one test after another. That process itself computes nothing.
"""

import importlib.util
import multiprocessing
import multiprocessing.connection
import os
import traceback
import warnings

import pytest

if not (os.environ.get("CI") or importlib.util.find_spec("torch")):
    collect_ignore_glob = ["*"]

os.environ["GLOO_SOCKET_IFNAME"] = "lo"

SECONDS_TO_HANG = 240
GROUPS = pytest.StashKey[dict]()


def serve(rank, size, store, tests, pipe):
    import torch

    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", store.as_uri(), rank=rank, world_size=size)
    for number, arguments in iter(pipe.recv, None):
        # So all ranks make the same joined arrays.
        torch.manual_seed(1)
        try:
            tests[number].obj(**arguments)
            pipe.send(None)
        except BaseException:
            pipe.send(f"On rank {rank} of {size}:\n{traceback.format_exc()}")


class Group:
    def __init__(self, size, store, tests):
        context = multiprocessing.get_context("fork")
        self.pipes, self.processes = [], []
        for rank in range(size):
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(rank, size, store, tests, theirs))
            with warnings.catch_warnings():
                # NumPy's import has started threads, which the ranks do not need.
                warnings.simplefilter("ignore", DeprecationWarning)
                process.start()
            theirs.close()
            self.pipes.append(ours)
            self.processes.append(process)

    def run(self, number, arguments):
        """Returns the first failure, if there is one."""
        for pipe in self.pipes:
            pipe.send((number, arguments))
        running = set(self.pipes)
        while running:
            ready = multiprocessing.connection.wait(running, SECONDS_TO_HANG)
            if not ready:
                return f"The ranks {sorted(map(self.pipes.index, running))} hang"
            for pipe in ready:
                running.remove(pipe)
                try:
                    if failure := pipe.recv():
                        return failure
                except EOFError:
                    return f"Rank {self.pipes.index(pipe)} has died"
        return None

    def end(self, is_idle):
        for pipe, process in zip(self.pipes, self.processes, strict=True):
            if is_idle:
                pipe.send(None)
                process.join(10)
            process.kill()
            process.join()


def pytest_configure(config):
    config.addinivalue_line("markers", "full: compiles much, so only `ctest -C full` runs it")


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("parametrize")
    if "ranks" in metafunc.fixturenames and not any(mark.args[0] == "ranks" for mark in marks):
        metafunc.parametrize("ranks", [1, 2, 4])


@pytest.fixture(scope="session", autouse=True)
def _groups(request, tmp_path_factory):
    groups = request.config.stash[GROUPS] = {}
    yield tmp_path_factory
    for group in groups.values():
        group.end(is_idle=True)


def pytest_pyfunc_call(pyfuncitem):
    if "ranks" not in pyfuncitem.funcargs:
        return None
    function = pyfuncitem.obj.__code__
    arguments = {
        name: pyfuncitem.funcargs[name] for name in function.co_varnames[: function.co_argcount]
    }
    groups, size, tests = (
        pyfuncitem.config.stash[GROUPS],
        arguments["ranks"],
        pyfuncitem.session.items,
    )
    if size not in groups:
        folder = pyfuncitem.funcargs["_groups"].mktemp("group")
        groups[size] = Group(size, folder / "store", tests)
    if failure := groups[size].run(tests.index(pyfuncitem), arguments):
        # The other ranks may be waiting in a collective.
        groups.pop(size).end(is_idle=False)
        pytest.fail(failure, pytrace=False)
    return True
