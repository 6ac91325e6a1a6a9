"""Finds whose code the packages carry, and gathers the texts of its licences.

Ninja knows every header and library that went into the binaries. Each that is not ours must belong
to one of COMPONENTS, and those must be the rows of docs/licences.md. So a new dependency stops the
packaging until it has a row and a text.
"""

import importlib.metadata
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .build import ROOT, Build, run

COMMON_LICENCES = Path("/usr/share/common-licenses")


def distribution_file(distribution: str, ending: str) -> str:
    files = importlib.metadata.files(distribution) or []
    return next(file for file in files if str(file).endswith(ending)).read_text()


def opening_comment(distribution: str, header: str) -> str:
    return distribution_file(distribution, header).split("*/")[0] + "*/\n"


@dataclass(frozen=True)
class Component:
    name: str
    #: The Debian source package that its files come from. Its `copyright` file is the text.
    source: str = ""
    #: A pattern for the paths of the files that come from elsewhere.
    paths: str = ""
    #: For one that is not Debian's.
    text: Callable[[], str] | None = None

    @property
    def file_name(self) -> str:
        return re.sub(r"\W+", "-", self.name).strip("-") + ".txt"


COMPONENTS = [
    Component("Boost.Context", r"boost[\d.]+"),
    Component("CLI11", "cli11"),
    Component(
        "DLPack",
        paths=r"/dlpack/dlpack\.h$",
        text=lambda: (
            opening_comment("apache-tvm-ffi", "dlpack/dlpack.h")
            + (COMMON_LICENCES / "Apache-2.0").read_text()
        ),
    ),
    Component("fmt", "fmtlib"),
    Component("GCC's runtime libraries", r"gcc-\d+", r"/lib/lib(stdc\+\+|gcc_s)\.so[.\d]*$"),
    Component("glibc", "glibc", "-conda-linux-gnu/sysroot/"),
    Component("hiredis", "hiredis"),
    Component("libsodium", "libsodium"),
    Component("Linux's headers", "linux"),
    Component("LLVM, Clang and LLD", r"llvm-toolchain-\d+"),
    Component(
        "nanobind",
        paths="/nanobind/(include|src)/",
        text=lambda: distribution_file("nanobind", "licenses/LICENSE"),
    ),
    Component("nlohmann/json", "nlohmann-json3"),
    Component("oneTBB", "onetbb", r"/libtbb\.so[.\d]*$"),
    Component("OpenSSL", "openssl"),
    Component(
        "Python's headers",
        paths=r"/include/(\S+/)?python3\.\d+/",
        text=lambda: Path(sysconfig.get_path("stdlib"), "LICENSE.txt").read_text(),
    ),
    Component(
        "robin-map",
        paths="/robin_map/include/",
        text=lambda: opening_comment("nanobind", "tsl/robin_map.h"),
    ),
    Component("SLEEF", "sleef"),
    Component("SQLite", "sqlite3"),
    Component("xxHash", "xxhash"),
    Component("zlib", "zlib"),
    Component("Zstandard", "libzstd"),
]


def foreign_inputs(build: Build) -> set[str]:
    """The files from outside the project that were compiled or linked."""
    inputs = shlex.split(run("ninja", "-t", "inputs", "standalone", folder=build.folder))
    objects = [name for name in inputs if name.endswith(".o")]
    listing = run("ninja", "-t", "deps", *objects, folder=build.folder)
    inputs += re.findall(r"^    (.+)$", listing, re.MULTILINE)
    paths = {Path(os.path.normpath(build.folder / name)) for name in set(inputs)}
    return {
        str(path.resolve())
        for path in paths
        if not path.is_relative_to(ROOT) and not path.is_relative_to(build.folder)
    }


def debian_owners(files: set[str]) -> dict[str, tuple[str, str]]:
    """The binary and the source package of each file that Debian installed."""
    # Debian 12 still lists some files of /usr/lib under /lib.
    spellings = {name: file for file in files for name in (file, file.removeprefix("/usr"))}
    listing = run("dpkg-query", "--show", "--showformat=${Package} ${source:Package}\n")
    sources = dict(line.split() for line in listing.splitlines())
    search = ["dpkg-query", "--search", "--", *spellings]
    found = subprocess.run(search, capture_output=True, text=True, check=False).stdout
    return {
        spellings[name]: (package, sources[package])
        for package, name in re.findall(r"^([^\s:,]+)\S*: (/.*)$", found, re.MULTILINE)
    }


def debian_text(packages: set[str]) -> str:
    """Debian's statements of copyright, and the licences that they only refer to."""
    files = [Path("/usr/share/doc", package, "copyright") for package in sorted(packages)]
    text = "\n".join(dict.fromkeys(file.read_text() for file in files))
    referred = set(re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", text))
    for file in sorted(COMMON_LICENCES.iterdir()):
        if file.name in referred:
            text += f"\n\n==== {file} ====\n\n{file.read_text()}"
    return text


def attribute(files: set[str]) -> dict[Component, set[str]]:
    """The components that the files belong to, each with its Debian packages."""
    owners = debian_owners(files)
    used: dict[Component, set[str]] = {}
    for file in sorted(files):
        package, source = owners.get(file, (None, None))
        for component in COMPONENTS:
            if package and source and re.fullmatch(component.source, source):
                used.setdefault(component, set()).add(package)
                break
            if component.paths and re.search(component.paths, file):
                used.setdefault(component, set())
                break
        else:
            sys.exit(
                f"package: the packages would carry {file} without its licence. Add "
                f"{source or 'its project'} to tools/package/licences.py and docs/licences.md."
            )
    return used


def check_manual(carried: set[str], page: str) -> None:
    """The table's rows have three columns, and its heading is the first."""
    listed = set(re.findall(r"^\| (.+?) \| .+ \| .+ \|$", page, re.MULTILINE)[1:])
    if listed != carried:
        sys.exit(
            f"package: docs/licences.md lacks {sorted(carried - listed)}, "
            f"and lists {sorted(listed - carried)}, which the packages do not carry"
        )


def gather(build: Build, folder: Path) -> None:
    """Makes `folder`, with a file for each component."""
    used = attribute(foreign_inputs(build))
    check_manual({component.name for component in used}, (ROOT / "docs/licences.md").read_text())
    folder.mkdir()
    for component, packages in used.items():
        text = component.text() if component.text else debian_text(packages)
        if not text.strip():
            sys.exit(f"package: there is no text of the licence of {component.name}")
        (folder / component.file_name).write_text(text)
