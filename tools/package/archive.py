"""The .tar.gz: an installation whose binaries are the standalone ones."""

import platform
import shutil
from pathlib import Path

from .build import Build, run


def make(build: Build, licences: Path, stage: Path) -> list[Path]:
    name = f"primjit-{build.version}-linux-{platform.machine()}"
    prefix = stage / name
    run("cmake", "--install", build.folder, "--prefix", prefix)
    libraries = prefix / build.settings["CMAKE_INSTALL_LIBDIR"]
    shutil.copy(build.standalone / f"libprimjit.so.{build.version}", libraries)
    build.copy_runtime(libraries)
    shutil.copytree(licences, prefix / "share/doc/primjit/licences")

    archive = stage / f"{name}.tar.gz"
    run(
        "tar", "--sort=name", "--owner=root:0", "--group=root:0", "-C", stage, "-czf", archive, name
    )
    return [archive]
