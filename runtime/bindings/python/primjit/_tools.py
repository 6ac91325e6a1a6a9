"""`check`, `tune` and `prewarm`, for the calls that a function makes."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Callable, Mapping, Sequence
from json import dumps, loads
from typing import Any, Literal, NamedTuple, get_args

from . import _core, _paths
from ._core import Plan
from ._errors import Error, bad_argument, from_native
from ._observers import Observer, as_function
from ._options import Path
from ._plans import plan

Outcome = Literal["unbeaten", "stored", "unstored", "to_pin"]


class Finding(NamedTuple):
    """A bug that `check` has found. `str` gives the report that the command line prints."""

    kind: str
    message: str
    places: list[dict[str, Any]]
    request: str
    report: str

    def __str__(self) -> str:
        return self.report


class Candidate(NamedTuple):
    """One way to compile a request. If it was `dropped`, that says why, and it has no `seconds`."""

    block_size: int
    items_per_thread: int
    variant: str
    seconds: float
    dropped: str


class Tuned(NamedTuple):
    """What `tune` has found for a request. The first of the `candidates` is the default."""

    request: str
    outcome: Outcome
    winner: Candidate
    speedup: float
    candidates: list[Candidate]
    untried: int


class Prewarmed(NamedTuple):
    """What `prewarm` has done, in pairs of a request and a target."""

    compiled: int
    cached: int


def _command(arguments: Sequence[str], given: bytes) -> tuple[Any, str]:
    """Runs the `primjit` program. Returns the JSON that it prints, and its messages."""
    import subprocess

    done = subprocess.run(
        [_paths.command(), *arguments, "--json"],
        input=given,
        capture_output=True,
        env=_paths.command_environment(),
        check=False,
    )
    messages = done.stderr.decode(errors="replace").strip()
    if not done.stdout.strip():
        if done.returncode < 0:
            raise Error("device_failed", f"primjit {arguments[0]} got signal {-done.returncode}")
        raise bad_argument(messages.removeprefix("primjit: "))
    return loads(done.stdout), messages


def _require_runs(count: int, tool: str) -> None:
    if count == 0:
        raise bad_argument(f"the function made no call of primjit, so there is nothing to {tool}")


class _FoundBugsError(BaseException):
    """Ends the user's function, whatever that catches."""


class _Checker(Observer):
    def __init__(self, options: list[str], unordered: Sequence[str]) -> None:
        super().__init__()
        self.options = options
        self.unordered = set(unordered)
        self.written: set[str] = set()
        self.findings: list[Finding] = []

    def run(self, run: _core.Run) -> bool:
        arguments, memory = run.saved()
        described = [*map(loads, arguments)]
        header = {"request": run.request, "arguments": described, "sizes": [*map(len, memory)]}
        written = {each["name"] for each in described if each.get("writable")}
        self.written |= written
        unordered = [f"--unordered={name}" for name in sorted(written & self.unordered)]
        saved = b"".join([dumps(header).encode(), b"\n", *memory])
        printed, _ = _command(["check", "--saved-run", *self.options, *unordered], saved)
        self.findings += [
            Finding(each["kind"], each["message"], each["places"], run.request, each["report"])
            for each in printed["findings"]
        ]
        # On a real device, such a run could hang or corrupt the interpreter.
        if self.findings:
            raise _FoundBugsError
        return super().run(run)


def check(
    function: Callable[..., object] | str,
    /,
    *args: Any,
    schedules: int = 4,
    seed: int = 1,
    timeout: float = 10,
    unordered: str | Sequence[str] = (),
    **keywords: Any,
) -> list[Finding]:
    """Looks for races, stray accesses and broken operators in `function(*args, **keywords)`.

    `function` is one of primjit's, a plan, or your own. Each call of primjit in it is first run on
    the simulators, in `schedules` orders from `seed` on, and then as usual. The first call that has
    findings is not run, and ends the function. `unordered` names the outputs whose items may come
    in any order.
    """
    checker = _Checker(
        [f"--schedules={schedules}", f"--seed={seed}", f"--timeout={timeout}"],
        [unordered] if isinstance(unordered, str) else unordered,
    )
    with contextlib.suppress(_FoundBugsError):
        checker.watch(as_function(function, args, keywords))
    _require_runs(checker.runs + len(checker.findings), "check")
    if not checker.findings and (unknown := checker.unordered - checker.written):
        raise bad_argument(
            f"'unordered' lists '{min(unknown)}', which is no array that a run writes"
        )
    return checker.findings


class _Tuner(Observer):
    def __init__(self, budget: float) -> None:
        super().__init__()
        self.milliseconds = math.ceil(1000 * budget)
        self.reports: dict[str, Tuned] = {}
        self.refusal: Error | None = None

    def run(self, run: _core.Run) -> bool:
        if run.request in self.reports:
            return False
        try:
            outcome, rows, winner, speedup, untried = run.tune(self.milliseconds)
        except Error as error:
            if run.is_tunable:
                raise
            self.refusal = error
            return False
        tried = [Candidate(*row) for row in rows]
        self.reports[run.request] = Tuned(
            run.request, get_args(Outcome)[outcome], tried[winner], speedup, tried, untried
        )
        return True


def tune(
    function: Callable[..., object] | str, /, *args: Any, budget: float = 30, **keywords: Any
) -> list[Tuned]:
    """Finds the fastest binary for each request in `function(*args, **keywords)`, on its GPU.

    `function` is one of primjit's, a plan, or your own. Each request is tuned on the arguments of
    its first call, for up to `budget` seconds. The arrays end up as the function leaves them.
    """
    if not 0 < budget < 1e9:
        raise bad_argument(f"'budget' is a positive number of seconds, not {budget}")
    tuner = _Tuner(budget)
    tuner.watch(as_function(function, args, keywords))
    if tuner.refusal and not tuner.reports:
        raise tuner.refusal
    _require_runs(len(tuner.reports), "tune")
    return [*tuner.reports.values()]


class _Recorder(Observer):
    needs_runs = False


def prewarm(
    calls: object,
    /,
    *args: Any,
    targets: str | Sequence[str] = (),
    bundle: Path | None = None,
    jobs: int | None = None,
    **keywords: Any,
) -> Prewarmed:
    """Compiles into the cache all that `calls(*args, **keywords)` needs, for each of the `targets`.

    `calls` is one of primjit's functions or your own, and is run once. It can also be a plan, a
    request as a `dict`, the path of a manifest, or a list of all these. The `targets` are such as
    "sm_90" and "gfx942"; by default, the current device's. `bundle` is a file to write them to.
    """
    observer, files = _Recorder(), []
    for each in calls if isinstance(calls, list | tuple) else [calls]:
        is_function = callable(each) or (isinstance(each, str) and each in _core.registry())
        if is_function and (args or keywords or not isinstance(each, Plan)):
            observer.watch(as_function(each, args, keywords))
        elif args or keywords:
            raise bad_argument(f"{each!r} is no function, so it takes no arguments")
        elif isinstance(each, Plan | Mapping):
            observer.need((each if isinstance(each, Plan) else plan(**each)).request)
        elif isinstance(each, str | os.PathLike):
            files.append(os.path.abspath(each))
        else:
            raise bad_argument(f"expected a function, a plan, a request or a path, not {each!r}")
    _require_runs(len(observer.requests) + len(files), "prewarm")

    arguments = ["prewarm", "-", *files]
    if targets:
        arguments.append(f"--target={targets if isinstance(targets, str) else ','.join(targets)}")
    if bundle is not None:
        arguments.append(f"--bundle={os.fspath(bundle)}")
    if jobs is not None:
        arguments.append(f"--jobs={jobs}")
    counts, messages = _command(arguments, "\n".join(observer.requests).encode())
    if counts["failed"]:
        raise from_native(counts["error_code"], messages.encode())
    return Prewarmed(counts["compiled"], counts["cached"])
