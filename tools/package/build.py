"""What the packages are made from: a build folder, with what CMakeLists.txt links there."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*command: str | Path, folder: Path | None = None) -> str:
    """The command's output. If it fails, this program shows that and ends."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}package: {command[0]} failed")
    return done.stdout


class Build:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.standalone = self.folder / "standalone"
        cache = (self.folder / "CMakeCache.txt").read_text()
        self.settings: dict[str, str] = dict(re.findall(r"^(\w+):\w+=(.*)$", cache, re.MULTILINE))
        self.version = self.settings["CMAKE_PROJECT_VERSION"]
        if not self.settings.get("PRIMJIT_SYSROOT"):
            sys.exit(f"package: {self.folder} was configured without PRIMJIT_SYSROOT")

    def copy_runtime(self, folder: Path) -> None:
        """Puts into `folder` all that a library or an extension there looks for."""
        helpers = folder / "primjit"
        helpers.mkdir(exist_ok=True)
        for name in ("primjit", "primjit-worker", "llvm.so", "libssl.so.3"):
            shutil.copy(self.standalone / name, helpers)
        for library in self.standalone.glob("libprimjit-*.so"):
            shutil.copy(library, folder)
