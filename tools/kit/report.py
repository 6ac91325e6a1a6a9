"""Turns the journal into the short summary, report.md and bench.json."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from .benchmark import Measurement
from .results import Journal, StepResults
from .step import Step
from .tuning import Tuning

NO_MEASUREMENT = "EMULATED GPU: the figures are no measurement, and the rows are not to be pasted."
FAILURES_IN_SUMMARY = 12


def figures_of(journal: Journal, step: Step) -> dict[str, dict[str, Any]]:
    results = journal.steps.get(step.name, StepResults())
    return {case: results.results[case].verdict.figures for case in results.having("passed")}


def advantage(row: dict[str, Any]) -> float:
    """Above 1 where primjit is ahead."""
    ours, theirs = row["ours"], row["theirs"]
    if min(ours, theirs) <= 0:
        return 0
    return ours / theirs if row["unit"].endswith("/s") else theirs / ours


def state_of(results: StepResults | None) -> str:
    if results is None:
        return "not run"
    if results.obstacle is not None:
        word = "skipped" if results.obstacle.status == "skipped" else "FAILED"
        return f"{word}: {results.obstacle.reason.splitlines()[0][:200]}"
    counts = {
        "passed": results.having("passed"),
        "FAILED": results.having("failed"),
        "skipped": results.having("skipped"),
        "not run": results.having(None),
    }
    state = ", ".join(f"{len(cases)} {word}" for word, cases in counts.items() if cases)
    if skipped := counts["skipped"]:
        state += f" ({results.results[skipped[0]].verdict.reason[:100]})"
    return state


def failures(journal: Journal, steps: Sequence[Step]) -> list[str]:
    return [
        f"{step.name}: {case}: {results.results[case].verdict.reason}"
        for step in steps
        if (results := journal.steps.get(step.name))
        for case in results.having("failed")
    ]


def origin_lines(journal: Journal) -> list[str]:
    here = journal.origin
    lines = [f"GPU: {here.gpu}. Kit: build {here.build}."]
    origins = Counter(
        result.origin for step in journal.steps.values() for result in step.results.values()
    )
    lines += [
        f"{count} of the results are from an earlier run, of build {origin.build} on {origin.gpu}."
        for origin, count in origins.items()
        if origin != here
    ]
    return lines + [NO_MEASUREMENT] * here.emulated


def headline(journal: Journal, step: Step) -> str | None:
    """One line on a benchmark: how we compare, over all of its rows that have a real peer."""
    ratios = {
        case: advantage(row)
        for case, row in figures_of(journal, step).items()
        if row["peer"] != "a copy" and advantage(row) > 0
    }
    if not ratios or journal.origin.emulated:
        return None
    worst = min(ratios, key=ratios.__getitem__)
    return (
        f"{step.name}: over {len(ratios)} rows, the geometric mean of our advantage is "
        f"{geometric_mean(ratios.values()):.3f}, and the least is {ratios[worst]:.3f} ({worst})"
    )


def tuning_row(table: str, found: dict[str, Any]) -> str:
    """A line of C++: the winner as a row of its table, or only a comment if there is none."""
    tried = f"{found['measured']} measured, {found['untried']} untried"
    if found["outcome"] == "unbeaten":
        return f"// {table}: the default stands, as {found['row']}; {tried}"
    # The tables that are in headers spell the family out.
    row = found["row"].replace("{", "{Target::Family::") if ".hpp " in table else found["row"]
    return f"{row},  // {table}: {found['speedup']:.2f} times as fast; {tried}"


def summary(journal: Journal, steps: Sequence[Step]) -> str:
    """Short enough for the last screen of a terminal or a log."""
    lines = ["== summary", *origin_lines(journal)]
    lines += [f"  {step.name:<12} {state_of(journal.steps.get(step.name))}" for step in steps]
    for step in steps:
        if isinstance(step, Measurement) and (line := headline(journal, step)):
            lines.append(line)
        if isinstance(step, Tuning) and not journal.origin.emulated:
            found = figures_of(journal, step)
            if winners := [table for table in found if found[table]["outcome"] != "unbeaten"]:
                lines.append(f"{step.name}: rows that beat the default")
                lines += [f"  {tuning_row(table, found[table])}" for table in winners]
    failed = failures(journal, steps)
    lines += [f"FAILED {line[:200]}" for line in failed[:FAILURES_IN_SUMMARY]]
    if len(failed) > FAILURES_IN_SUMMARY:
        lines.append(f"{len(failed) - FAILURES_IN_SUMMARY} more failures are in report.md.")
    return "\n".join(lines)


def benchmark_table(rows: dict[str, dict[str, Any]]) -> list[str]:
    def figure(value: float) -> str:
        return f"{value:.{max(2 - math.floor(math.log10(value)), 0) if value > 0 else 0}f}"

    lines = ["| Measure | primjit | Peer | Peer's figure | Advantage |", "|---|--:|---|--:|--:|"]
    return lines + [
        f"| {case} | {figure(row['ours'])} {row['unit']} | {row['peer']} "
        f"| {figure(row['theirs'])} {row['unit']} | {advantage(row):.2f}x |"
        for case, row in rows.items()
    ]


def full_report(journal: Journal, steps: Sequence[Step]) -> str:
    lines = ["# GPU kit", "", "```", summary(journal, steps), "```"]
    if failed := failures(journal, steps):
        lines += ["", "## Failures", "", "log.txt has what each printed.", ""]
        lines += [f"- {line}" for line in failed]
    for step in steps:
        if not isinstance(step, Measurement | Tuning) or not (found := figures_of(journal, step)):
            continue
        lines += ["", f"## {step.name}: {step.about}", ""]
        lines += [NO_MEASUREMENT, ""] * journal.origin.emulated
        if isinstance(step, Measurement):
            lines += benchmark_table(found)
        else:
            lines += ["```cpp", *(tuning_row(table, found[table]) for table in found), "```"]
    return "\n".join(lines) + "\n"


def benchmark_json(journal: Journal, steps: Sequence[Step]) -> str:
    """As `primjit bench --save` writes it, so that tools/bench/plot.py can draw it."""
    rows = [
        row
        | {
            "part": step.part,
            "further": dict(row["further"]),
            "advantage": advantage(row),
        }
        for step in steps
        if isinstance(step, Measurement)
        for row in figures_of(journal, step).values()
    ]
    return json.dumps({"context": origin_lines(journal), "rows": rows, "skipped": []}) + "\n"


def write_reports(folder: Path, journal: Journal, steps: Sequence[Step]) -> None:
    (folder / "report.md").write_text(full_report(journal, steps), encoding="utf-8")
    (folder / "bench.json").write_text(benchmark_json(journal, steps), encoding="utf-8")
