"""python -m bench.cpu [FILTER [POWER...]]: prints a JSON object per row, for `primjit bench`."""

import json
import sys

from . import suite
from .libraries import VERSIONS


def main(wanted: str = "", *powers: str) -> None:
    for library, version in VERSIONS.items():
        print(f"NOTE cpu: {library} {version}" if version else f"{library}, which is not installed")
    for items in [1 << int(power) for power in powers] or suite.SIZES:
        for row in suite.rows(items, wanted, with_growth=not powers and items == suite.LARGE):
            print(json.dumps(row), flush=True)


main(*sys.argv[1:])
