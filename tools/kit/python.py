"""How a step starts one of the kit's modules that use the Python package."""

import importlib.util
import os
import sys

from .host import Host
from .step import UnavailableError


def is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        # The package that it would be part of is missing.
        return False


def require_modules(host: Host, *choices: tuple[str, ...]) -> None:
    """Raises `UnavailableError` unless there is primjit, and one module of each choice."""
    version = "".join(map(str, sys.version_info[:2]))
    package = host.kit / "python/primjit"
    has_stable_abi = sys.version_info >= (3, 12) and (package / "_core.abi3.so").exists()
    if not has_stable_abi and not any(package.glob(f"_core.cpython-{version}-*.so")):
        raise UnavailableError(
            f"the kit has no extension for Python {sys.version.split()[0]}; use python3.12 run"
        )
    for modules in choices:
        if not any(map(is_installed, modules)):
            raise UnavailableError(f"{sys.executable} has no {' or '.join(modules)}")


def python_command(module: str) -> list[str]:
    # With -P, a folder named kit in the working directory cannot be taken for the package.
    return [sys.executable, "-P", "-X", "faulthandler", "-m", module]


def python_environment(host: Host) -> dict[str, str]:
    paths = [str(host.kit / "python"), host.environment.get("PYTHONPATH", "")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "PYTHONUNBUFFERED": "1"}
