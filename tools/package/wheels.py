"""A manylinux wheel for each standalone extension."""

import json
import platform
import re
import shutil
import sys
from pathlib import Path

from .build import ROOT, Build, run

GLIBC = (2, 28)
PLATFORM = f"manylinux_{GLIBC[0]}_{GLIBC[1]}_{platform.machine()}"
# The most that an index usually takes.
MOST_BYTES = 100_000_000
EXTENSIONS = {"_core.abi3.so": "cp312-abi3", "_core.cpython-311-*.so": "cp311-cp311"}


def write_metadata(tree: Path, tag: str, licences: Path) -> None:
    """The metadata is what `pip install .` would give, with our tag and the licences."""
    hook = "from scikit_build_core.build import prepare_metadata_for_build_wheel as prepare"
    run(sys.executable, "-c", f"{hook}; prepare({str(tree)!r})", folder=ROOT)
    (info,) = tree.glob("*.dist-info")
    (info / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: primjit\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    shutil.copytree(licences, info / "licenses")
    version, rest = (info / "METADATA").read_text().split("\n", 1)
    # The field License-File came with 2.4.
    version = max(version, "Metadata-Version: 2.4")
    fields = "".join(f"License-File: {text.name}\n" for text in sorted(licences.iterdir()))
    (info / "METADATA").write_text(f"{version}\n{fields}{rest}")


def check(wheel: Path) -> None:
    """Fails unless the wheel is what its name says, in auditwheel's judgement."""
    report = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel))
    needs = re.fullmatch(r"manylinux_(\d+)_(\d+)_\w+", report["overall_tag"])
    if needs is None or (int(needs[1]), int(needs[2])) > GLIBC:
        sys.exit(f"package: {wheel.name} is not {PLATFORM}:\n{json.dumps(report, indent=2)}")
    if (size := wheel.stat().st_size) >= MOST_BYTES:
        sys.exit(f"package: {wheel.name} has {size} bytes, and must stay under {MOST_BYTES}")


def make(build: Build, licences: Path, stage: Path) -> list[Path]:
    for pattern, interpreter in EXTENSIONS.items():
        for extension in build.standalone.glob(pattern):
            tree = stage / interpreter
            package = tree / "primjit"
            sources = ROOT / "runtime/bindings/python/primjit"
            shutil.copytree(sources, package, ignore=shutil.ignore_patterns("__pycache__"))
            shutil.copy(extension, package)
            build.copy_runtime(package)
            write_metadata(tree, f"{interpreter}-{PLATFORM}", licences)
            run(sys.executable, "-m", "wheel", "pack", "--dest-dir", stage, tree)
    wheels = sorted(stage.glob("*.whl"))
    for wheel in wheels:
        check(wheel)
    return wheels
