"""The steps that check results: our own programs, the conformance suite, and the frameworks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .host import DEVICE, Host
from .python import python_command, python_environment, require_modules
from .results import Verdict
from .step import Step, UnavailableError, last_line

# The exit status with which a framework's check says that it cannot run here.
SKIPPED_STATUS = 77


class Basics(Step):
    """Each case is one of our programs, which exits with 0 if all is well."""

    always_logs = True

    def cases(self, host: Host) -> list[str]:
        return ["doctor", "graph example"]

    def command(self, host: Host, cases: Sequence[str]) -> list[str]:
        if cases[0] == "doctor":
            return [host.program("primjit"), "doctor"]
        return [host.program("example-graph")]


class DriverTests(Step):
    """The tests of the CUDA executor that need no double of the driver."""

    def cases(self, host: Host) -> list[str]:
        listing = host.query(*self._doctest(host), "--list-test-cases").splitlines()
        return [line for line in listing if not line.startswith(("[doctest]", "==="))]

    def command(self, host: Host, cases: Sequence[str]) -> list[str]:
        # To doctest, a plain comma separates two names.
        return [*self._doctest(host), "--test-case=" + cases[0].replace(",", "\\,")]

    def verdict_at_exit(self, case: str, status: int, output: str) -> Verdict:
        if error := re.search(r"^.*ERROR: .*", output, re.MULTILINE):
            return Verdict("failed", error[0][-300:])
        if status == 0 and not re.search(r"test cases: +1 \| +1 passed", output):
            return Verdict("failed", "doctest did not run exactly this case")
        return super().verdict_at_exit(case, status, output)

    def _doctest(self, host: Host) -> list[str]:
        return [host.program("primjit-cuda-tests"), "--test-suite=driver", "--no-colors"]


def is_protocol(case: str) -> bool:
    return case.startswith("protocol:")


def is_large(case: str) -> bool:
    return case.startswith("large:")


def is_ordinary(case: str) -> bool:
    return not is_protocol(case) and not is_large(case)


def selftest_command(host: Host, cases: Sequence[str]) -> list[str]:
    return [host.program("primjit"), "selftest", "--device", DEVICE] + [
        f"--case={case}" for case in cases
    ]


@dataclass(kw_only=True)
class Selftest(Step):
    """A part of the conformance suite. Its processes compile side by side, into one store."""

    takes: Callable[[str], bool]
    # Starting a process on a GPU takes longer than most cases do.
    batch = 6

    def cases(self, host: Host) -> list[str]:
        cases = list(filter(self.takes, host.suite))
        if host.small and all(map(is_large, cases)):
            raise UnavailableError("more than 2^32 items are too many for --small")
        return cases

    def command(self, host: Host, cases: Sequence[str]) -> list[str]:
        return selftest_command(host, cases)

    def verdict_so_far(self, case: str, output: str) -> tuple[Verdict, int] | None:
        line = rf"{re.escape(case)} \([0-9.]+ s\)\n"
        if passed := re.search(rf"^ok +{line}", output, re.MULTILINE):
            return Verdict("passed"), passed.end()
        if failed := re.search(rf"^FAILED {line}  (.*)\n", output, re.MULTILINE):
            return Verdict("failed", failed[1][:300]), len(output)
        return None


class Framework(Step):
    """The checks of kit.frameworks, on the library that the step is named after.

    Each has a process of its own, since some are about primjit's very first call.
    """

    def cases(self, host: Host) -> list[str]:
        require_modules(host, ("numpy",), (self.name,))
        listing = host.query(*self._checks(), "--list", environment=self.environment(host))
        return listing.splitlines()

    def command(self, host: Host, cases: Sequence[str]) -> list[str]:
        return [*self._checks(), "--case", cases[0]]

    def environment(self, host: Host) -> dict[str, str]:
        return python_environment(host)

    def verdict_at_exit(self, case: str, status: int, output: str) -> Verdict:
        if status == SKIPPED_STATUS:
            return Verdict("skipped", last_line(output))
        return super().verdict_at_exit(case, status, output)

    def _checks(self) -> list[str]:
        return [*python_command("kit.frameworks"), self.name]
