"""Parallel primitives for NumPy, PyTorch, CuPy and JAX arrays, compiled on demand and cached.

    >>> primjit.reduce(x, op="max", axis=1)
    >>> running = primjit.plan("scan", type="f32", op="a + b")
    >>> running(x, out=y)

Fields and arguments have the names that they have in C++, but `in` is `in_`. Beside its own, each
function takes the common ones: `type`, `inputs`, `outputs`, `params`, `load`, `store`, `preamble`,
`headers`, `include_dirs`, `defines`, `block_size`, `items_per_thread`, `count`, `scratch`,
`device`, `stream` and `backward`.
"""

import typing as _typing

from . import _core
from ._core import Binary as Binary
from ._core import Plan as Plan
from ._core import Type as Type
from ._core import counters as counters
from ._core import devices as devices
from ._core import trim_scratch as trim_scratch
from ._errors import Error as Error
from ._errors import InvalidError as InvalidError
from ._folds import adjacent_difference as adjacent_difference
from ._folds import argmax as argmax
from ._folds import argmin as argmin
from ._folds import for_each as for_each
from ._folds import histogram as histogram
from ._folds import reduce as reduce
from ._folds import scan as scan
from ._folds import transform as transform
from ._generic import function_for as _function_for
from ._imports import watch_for_torch as _watch_for_torch
from ._kernel import kernel as kernel
from ._plans import compile as compile
from ._plans import plan as plan
from ._results import Results as Results
from ._scatter import scatter_reduce as scatter_reduce
from ._segmented import segmented_argmax as segmented_argmax
from ._segmented import segmented_argmin as segmented_argmin
from ._segmented import segmented_argsort as segmented_argsort
from ._segmented import segmented_reduce as segmented_reduce
from ._segmented import segmented_scan as segmented_scan
from ._segmented import segmented_sort as segmented_sort
from ._segmented import segmented_top_k as segmented_top_k
from ._selections import batched_copy as batched_copy
from ._selections import partition as partition
from ._selections import reduce_by_key as reduce_by_key
from ._selections import run_length_decode as run_length_decode
from ._selections import run_length_encode as run_length_encode
from ._selections import scan_by_key as scan_by_key
from ._selections import select as select
from ._selections import unique as unique
from ._selections import unique_by_key as unique_by_key
from ._sorts import argsort as argsort
from ._sorts import find as find
from ._sorts import lower_bound as lower_bound
from ._sorts import merge as merge
from ._sorts import sort as sort
from ._sorts import top_k as top_k
from ._sorts import upper_bound as upper_bound

if _typing.TYPE_CHECKING:
    from . import distributed as distributed
    from ._tools import Finding as Finding
    from ._tools import Prewarmed as Prewarmed
    from ._tools import Tuned as Tuned
    from ._tools import check as check
    from ._tools import prewarm as prewarm
    from ._tools import tune as tune

__version__: str = _core.version

globals().update({name: _function_for(name) for name in _core.registry() if name not in globals()})
_watch_for_torch()

# A type checker cannot work these out, and goes by the imports' `as` instead.
if not _typing.TYPE_CHECKING:
    # Most programs use none of these, which would take a fifth of the time to import.
    _TOOLS = ("Finding", "Prewarmed", "Tuned", "check", "prewarm", "tune")
    __all__ = sorted([*_TOOLS, *(name for name in globals() if not name.startswith("_"))])

    def __getattr__(name: str) -> object:
        if name == "distributed":
            # It imports PyTorch, so it is in neither `__all__` nor `dir`.
            from importlib import import_module

            return import_module(".distributed", __name__)
        if name not in _TOOLS:
            raise AttributeError(f"module 'primjit' has no attribute '{name}'", name=name)
        from . import _tools

        return getattr(_tools, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_TOOLS})
