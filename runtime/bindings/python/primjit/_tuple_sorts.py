"""Sorts with a direction for each key, or with several arrays of values, as plain calls."""

import math
from collections.abc import Mapping
from typing import Any

from . import _dispatch
from ._dispatch import call
from ._errors import bad_argument, bad_request
from ._overlaps import overlap
from ._results import results_class
from ._shapes import is_tuple_of_arrays


def call_sort(primitive: str, keywords: dict[str, Any]) -> Any:
    """`keywords` are the function's own."""
    if not isinstance(keywords["descending"], bool):
        keywords = with_order(keywords)
    values = keywords.get("values")
    if not is_tuple_of_arrays(values):
        return call(primitive, keywords)
    if _can_follow_positions(keywords):
        return _sort_positions(primitive, keywords)
    return _sort_each(primitive, keywords)


def with_order(keywords: dict[str, Any]) -> dict[str, Any]:
    flags, keys = keywords["descending"], keywords["in_"]
    if not isinstance(flags, tuple | list):
        return keywords
    if keywords["order"] is not None:
        raise bad_request("'order' does not go with a 'descending' for each key")
    if any(flag not in (False, True) for flag in flags):
        raise bad_request(f"'descending' is a bool, or one for each key, and not {flags!r}")
    # The fields of a struct, or those that a tuple's items become.
    names = getattr(getattr(keys, "dtype", None), "names", None) or getattr(keys, "_fields", None)
    if callable(keywords["options"].get("load")):
        names = [f"item{k}" for k in range(len(flags))] if len(flags) > 1 else None
    elif not names and is_tuple_of_arrays(keys):
        names = [f"item{k}" for k in range(len(keys))]
    if len(flags) != (count := len(names) if names else 1):
        raise bad_request(f"'descending' has {len(flags)} flags for {count} keys")
    if not names:
        return {**keywords, "descending": bool(flags[0])}
    order = [f"-{name}" if flag else name for name, flag in zip(names, flags, strict=True)]
    return {**keywords, "descending": False, "order": order}


def _can_follow_positions(keywords: dict[str, Any]) -> bool:
    """Not if the values may be differentiated, since C++ of ours would gather them.

    Nor if the sort would write over them before that.
    """
    values = keywords["values"]
    return (
        len(values) > 1
        and keywords["values_out"] is None
        and keywords["value_type"] is None
        and not _dispatch.has_hidden_gradients()
        and all(
            hasattr(each, "__dlpack__")
            and each.shape == values[0].shape
            and not getattr(each, "requires_grad", False)
            and not hasattr(each, "_trace")
            for each in values
        )
        and not any(overlap(array, each) for array in _written(keywords) for each in values)
    )


def _written(keywords: dict[str, Any]) -> list[Any]:
    names = ["out", "index", "outputs", "scratch"]
    if keywords["overwrite_input"]:
        names += ["in_", "inputs"]
    return [*_arrays_under(keywords | keywords["options"], *names).values()]


def _sort_positions(primitive: str, keywords: dict[str, Any]) -> Any:
    """One sort moves each key's position, and one pass then fetches all values."""
    values = keywords["values"]
    device = keywords["options"].get("device")
    # Positions count from 1, since 0 is what a place holds that no item reaches.
    position = "i32" if math.prod(values[0].shape) < 2**31 else "i64"
    numbering = {"in_": values[0], "type": position, "load": "i + 1", "device": device}
    results = call(primitive, {**keywords, "values": call("transform", numbering)})
    numbers = range(len(values))
    gather = {
        "in_": results.values_out,
        "params": {f"from_{k}": values[k] for k in numbers},
        "outputs": {f"to_{k}": values[k].dtype for k in numbers},
        "store": "\n".join(f"if (v > 0) to_{k}[i] = from_{k}[v - 1];" for k in numbers),
        "device": device,
    }
    return _with_values(results, values, call("transform", gather))


def _sort_each(primitive: str, keywords: dict[str, Any]) -> Any:
    """The sorts are stable, and so agree. Only the last may write over the keys."""
    values = keywords["values"]
    outputs = keywords["values_out"]
    if outputs is None:
        outputs = (None,) * len(values)
    if not isinstance(outputs, tuple) or len(outputs) != len(values):
        raise bad_argument(f"'values_out' must be a tuple of {len(values)} arrays")
    # Each sort checks its own arrays, but none sees those of the later ones.
    shared = _arrays_under(keywords, "in_", "offsets", "out", "index", "options")
    for k, out in enumerate(outputs[:-1]):
        later = {f"values[{j}]": values[j] for j in range(k + 1, len(values))}
        later |= {f"values_out[{j}]": outputs[j] for j in range(k + 1, len(values))}
        for name, array in (shared | later).items():
            if out is not None and overlap(out, array):
                raise bad_argument(f"'values_out[{k}]' overlaps '{name}'")
    apart = {**keywords, "out": None, "index": None, "overwrite_input": False}
    moved = [
        call(primitive, {**apart, "values": each, "values_out": out}).values_out
        for each, out in zip(values[:-1], outputs[:-1], strict=True)
    ]
    results = call(primitive, {**keywords, "values": values[-1], "values_out": outputs[-1]})
    return _with_values(results, values, [*moved, results.values_out])


def _arrays_under(keywords: dict[str, Any], *names: str) -> dict[str, Any]:
    """The values of these keywords, and those in their tuples and dictionaries, by name."""
    found: dict[str, Any] = {}
    for name in names:
        value = keywords.get(name)
        label = "in" if name == "in_" else name
        if isinstance(value, tuple):
            value = {f"{label}[{k}]": item for k, item in enumerate(value)}
        if isinstance(value, Mapping):
            found |= _arrays_under(dict(value), *value)
        elif value is not None:
            found[label] = value
    return found


def _with_values(results: Any, given: Any, moved: Any) -> Any:
    """A named tuple of values keeps its names."""
    names = getattr(given, "_fields", None)
    values_out = results_class(" ".join(names))._make(moved) if names else tuple(moved)
    return results._replace(values_out=values_out)
