"""`primjit tune` for each tuning table of runtime/primitives."""

import json
import shlex
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .host import DEVICE, Host
from .results import Verdict
from .step import Step, last_line

# Each table, as its file and name, with a request that reads it. `Tuning.command` fills in the
# braces, and adds the type.
TABLES = {
    "reduce.cpp commutative_table": "reduce {count}",
    "scan.cpp scan_table": "scan {count}",
    "sort_tuning.hpp radix_table": "sort {count}",
    "select.hpp select_table": "select --predicate 'v % 2 == 0' {count}",
    "transform.cpp transform_table": "transform --load '2 * in + 1' {count}",
    "reduce.cpp ordered_table": "reduce --op 'a + b' {count}",
    "select.cpp partition_table": "partition --predicate 'v % 2 == 0' {count}",
    "runs.cpp runs_table": "reduce_by_key {count}",
    "segmented_fold.cpp axis_table": "segmented_reduce segment_size=1024 {count}",
    "segmented_fold.cpp segmented_table": "segmented_reduce offsets={offsets} {count}",
    "histogram.cpp histogram_table": "histogram bins=256 lower=0 upper={greatest} {count}",
    "sort_tuning.hpp merge_table": "sort --compare 'a < b' {count}",
    "segmented_sort.hpp segment_table": "segmented_sort segment_size=1024 {count}",
    "argmin.cpp argmin_table": "argmin {count}",
    "merge.cpp two_array_table": "merge in={ascending} in2={ascending}",
    "bounds.cpp bound_table": "lower_bound sorted={ascending} {count}",
    "find.cpp find_table": "find --predicate 'v % 2 == 0 && i > n - 99' {count}",
    "adjacent_difference.cpp difference_table": "adjacent_difference {count}",
    "expansion.hpp expansion_table": "run_length_decode in={run_items} lengths={run_lengths}",
}
SECONDS_PER_TABLE = 8
# Beyond the last cache of any GPU, and what an emulator does in a moment.
BYTES, SMALL_BYTES = 1 << 28, 1 << 15


def write_npy(file: Path, dtype: str, items: Iterable[int]) -> None:
    """Writes integers in NumPy's format. `dtype` is as NumPy spells it."""
    data = array({"u4": "I", "u8": "Q", "i8": "q"}[dtype], items)
    header = f"{{'descr': '<{dtype}', 'fortran_order': False, 'shape': ({len(data)},)}}"
    padded = header.ljust(117).encode() + b"\n"
    file.write_bytes(
        b"\x93NUMPY\x01\x00" + len(padded).to_bytes(2, "little") + padded + bytes(data)
    )


@dataclass(kw_only=True)
class Tuning(Step):
    item_bytes: int
    most_jobs: int = 1
    always_logs = True

    def cases(self, host: Host) -> list[str]:
        return list(TABLES)

    def command(self, host: Host, cases: Sequence[str]) -> list[str]:
        count = (SMALL_BYTES if host.small else BYTES) // self.item_bytes
        runs = count // 64
        span = 1 << 8 * self.item_bytes
        # The inputs that `tune` cannot make up by itself.
        inputs = {
            "ascending": (f"u{self.item_bytes}", range(0, span, span // (count // 2))),
            "offsets": ("i8", range(0, count + 1, 64)),
            "run_items": (f"u{self.item_bytes}", range(runs)),
            "run_lengths": ("i8", (k * 7919 % 128 for k in range(runs))),
        }
        request = TABLES[cases[0]]
        words = {"count": f"count={count}", "greatest": str(span - 1)}
        for name, (dtype, items) in inputs.items():
            if f"{{{name}}}" in request:
                file = host.temporary / f"{name}.npy"
                write_npy(file, dtype, items)
                words[name] = str(file)

        command = [host.program("primjit"), "tune", "--json", "--device", DEVICE]
        command += ["--type", f"u{8 * self.item_bytes}"]
        command += ["--budget", str(2 if host.small else SECONDS_PER_TABLE)]
        return command + [word.format(**words) for word in shlex.split(request)]

    def environment(self, host: Host) -> dict[str, str]:
        # In the common store, a winner would replace the default that other steps are to test.
        return {"PRIMJIT_CACHE_DIR": str(host.temporary / "tuned")}

    def verdict_at_exit(self, case: str, status: int, output: str) -> Verdict:
        if status != 0 or not last_line(output).startswith("{"):
            return super().verdict_at_exit(case, status or 1, output)
        report = json.loads(last_line(output))
        measured = sum("seconds" in candidate for candidate in report["candidates"])
        figures = {key: report[key] for key in ("row", "outcome", "speedup", "winner", "untried")}
        return Verdict("passed", figures=figures | {"measured": measured})
