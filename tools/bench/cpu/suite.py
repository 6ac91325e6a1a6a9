"""Holds every contest, and makes the rows that `primjit bench` prints."""

from collections.abc import Iterator
from typing import Any

from . import bins, folds, kernels, maps, selections, sorts
from .contest import Contest, Inputs, library_of, median_seconds

FAMILIES = (folds, maps, selections, bins, sorts, kernels)
LARGE = 1 << 23
SIZES = (LARGE, 1 << 14, 1 << 10)


def contests(items: int, wanted: str = "") -> Iterator[Contest]:
    for family in FAMILIES:
        yield from (each for each in family.contests(Inputs(items)) if wanted in each.name)


def row_of(contest: Contest, items: int) -> dict[str, Any]:
    """The row's peer is the fastest. Each library's best has a further column."""
    contest.check()
    ours, theirs = median_seconds(contest.ours, contest.installed_peers())
    fastest = min(theirs, key=theirs.__getitem__)
    ratios: dict[str, float] = {}
    for peer, seconds in theirs.items():
        library = library_of(peer)
        ratios[library] = min(seconds / ours, ratios.get(library, float("inf")))
    return {
        "measure": contest.name,
        "items": items,
        "unit": "M items/s",
        "ours": items / ours / 1e6,
        "peer": fastest,
        "theirs": items / theirs[fastest] / 1e6,
        "further": list(ratios.items()),
    }


def rows(items: int, wanted: str, with_growth: bool) -> Iterator[dict[str, Any]]:
    """The growth is the time per item at ten times the size, over that at this size."""
    tenfold = contests(10 * items, wanted)
    for contest in contests(items, wanted):
        larger = next(tenfold).ours if with_growth else None
        if not contest.installed_peers():
            continue
        row = row_of(contest, items)
        if larger:
            seconds, _ = median_seconds(larger, {})
            row["further"].append(("Growth", seconds * row["ours"] * 1e6 / (10 * items)))
        yield row
