"""python -m package BUILD [KIND...]: writes packages to BUILD/packages."""

import argparse
import tempfile
from pathlib import Path

from . import archive, licences, wheels
from .build import Build, run


def make_deb(build: Build, texts: Path, stage: Path) -> list[Path]:
    """The only package that takes its libraries from the host."""
    run(
        *("cpack", "--config", build.folder / "CPackConfig.cmake", "-G", "DEB", "-B", stage),
        *("-D", f"CPACK_INSTALLED_DIRECTORIES={texts};share/doc/primjit/licences"),
    )
    return list(stage.glob("*.deb"))


MAKERS = {"wheel": wheels.make, "archive": archive.make, "deb": make_deb}


def main() -> None:
    parser = argparse.ArgumentParser(prog="package", description=__doc__)
    parser.add_argument("build", type=Path, help="a build with Ninja and PRIMJIT_SYSROOT")
    parser.add_argument("kinds", nargs="*", help=f"of {', '.join(MAKERS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.kinds) - set(MAKERS):
        parser.error(f"no such kind of package: {', '.join(sorted(unknown))}")

    build = Build(arguments.build)
    run("cmake", "--build", build.folder, "--target", "primjit", "primjit-cli", "standalone")
    packages = build.folder / "packages"
    packages.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=build.folder) as work:
        texts = Path(work, "licences")
        licences.gather(build, texts)
        for kind in arguments.kinds or MAKERS:
            stage = Path(work, kind)
            stage.mkdir()
            for made in MAKERS[kind](build, texts, stage):
                package = made.replace(packages / made.name)
                print(f"{package} has {package.stat().st_size / 1e6:.0f} MB")


main()
