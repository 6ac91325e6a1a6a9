"""One rank's view of a distributed call: its shard, and where that lies in the joined array.

An algorithm makes a local call on the shard, exchanges that call's results, and makes another local
call on what it receives. A `Shard` has the keywords of those calls. Their types are inferred once,
from the user's call, so that the results are those of the local function.
"""

from __future__ import annotations

import copy
import itertools
import json
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._calls import leaves, replaced
from .._core import Type
from .._dtypes import NARROW_FLOATS, host_array
from .._errors import bad_argument, bad_request
from .._folds import transform
from .._namespace import broadcast_shape, is_read_flat
from .._options import Translated
from ._expressions import (
    PREFIX,
    names_in,
    rounded_load,
    rounded_store,
    with_own_subscripts,
    with_values,
)
from ._items import Keywords, element_of, is_scalar, parts_of
from ._ranks import Ranks, digest, host_bytes

# What users' code needs, wherever it runs.
SOURCE = ("params", "preamble", "headers", "include_dirs", "defines", "device")
# How items are combined or ordered, whichever items they are.
_ALGORITHM = (
    *("type", "op", "commutative", "determinism", "compare", "descending", "order"),
    *("begin_bit", "end_bit", "block_size", "items_per_thread"),
)
# The arguments that every rank must give alike.
_COMMON = ("init", "k", "bins", "lower", "upper", "edges", "begin_bit", "end_bit")
_BUILT_IN = ("sum", "prod", "min", "max", "and", "or", "xor")

_serial_numbers = itertools.count()


def _summary(value: Any, name: str) -> Any:
    """For JSON. It stands for the contents of an array."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Tensor):
        dtype, data = value.dtype, host_bytes(value)
    elif hasattr(value, "__array__") and not isinstance(value, type | np.generic):
        value = host_array(value, name, None)
        dtype, data = value.dtype, value.tobytes()
    else:
        return repr(value)
    return f"{dtype}{list(value.shape)} with the hash {digest(data).hex()}"


def _axes_of(axis: Any, dimensions: int) -> tuple[int, ...]:
    try:
        axes = [*map(operator.index, axis if isinstance(axis, tuple | list) else [axis])]
    except TypeError:
        raise bad_argument(f"'axis' is an integer or a tuple of those, not {axis!r}") from None
    if not axes:
        raise bad_argument("'axis' is empty, but must have the axis along which the shards join")
    for each in axes:
        if not -dimensions <= each < dimensions:
            raise bad_argument(f"'axis' is {each}, but the shard has {dimensions} axes")
    return tuple(sorted(each % dimensions for each in axes))


def _outputs_of(keywords: Keywords, types: dict[str, Type]) -> Keywords:
    """Each with its type, and with its array if the user has given one."""
    given = {
        name: each[-1] if isinstance(each, tuple) else each
        for name, each in dict(keywords.get("outputs", ())).items()
        if isinstance(each, tuple) or hasattr(type(each), "__dlpack__")
    }
    if "out" in keywords:
        if "out" in given or "out" not in types:
            raise bad_argument("'out' does not go with these 'outputs' or this 'store'")
        given["out"] = keywords["out"]
    return {name: (item, given[name]) if name in given else item for name, item in types.items()}


class Shard:
    """Making one is a collective, which checks that the ranks agree.

    `keywords` have C++ in place of Python functions, and lack `values`, which may be a tuple.
    """

    def __init__(self, ranks: Ranks, primitive: str, keywords: Keywords, values: Keywords) -> None:
        self.ranks, self.primitive = ranks, primitive
        arrays = {"in": keywords["in_"]} if "in_" in keywords else {}
        for name, given in dict(keywords.get("inputs", ())).items():
            arrays[name] = given[-1] if isinstance(given, tuple) else given
        self.device = self._device_of(arrays)
        request = _core.complete(primitive, keywords)
        described = _core.describe(request)
        self.request: Keywords = json.loads(request)
        for name in (*described["params"], *described["inputs"], *described["outputs"]):
            if name.startswith(PREFIX):
                raise bad_request(f"'{name}' has the prefix {PREFIX}, which is reserved")

        self.keywords = {k: v for k, v in (keywords | values).items() if k not in ("in_", "out")}
        self.keywords["type"] = described["type"]
        self.keywords["inputs"] = {
            name: (item, self._tensor(name, arrays[name]))
            for name, item in described["inputs"].items()
        }
        self.keywords["outputs"] = _outputs_of(keywords, described["outputs"])
        op = keywords.get("op", "sum").strip().lower()
        self.built_in = op if described["is_fold"] and op in _BUILT_IN else None
        self.is_reverse = self.request.get("reverse") in (True, "true")
        self._widen_accumulator()
        self.parts = parts_of(self.keywords["type"])
        self._find_shape()
        self.is_differentiated: bool = torch.is_grad_enabled() and any(
            x.requires_grad for x in self.tensors()
        )

        numbers = ranks.agree(self._terms(), [self.length, next(_serial_numbers)])
        # How many items of a segment each rank has.
        self.lengths = [length for length, _ in numbers]
        # Tells this call from the group's others.
        self.serial_number = numbers[0][1]
        self.first, self.joined_length = sum(self.lengths[: ranks.rank]), sum(self.lengths)
        self._give_joined_indices()

    @staticmethod
    def _device_of(arrays: Keywords) -> torch.device:
        tensors = [x for x in arrays.values() if isinstance(x, Tensor)]
        if not tensors:
            kinds = " and ".join(type(x).__name__ for x in arrays.values()) or "None"
            raise bad_argument(
                f"a shard is a torch.Tensor, and not {kinds}; torch.as_tensor makes one"
            )
        return next((x.device for x in tensors if x.device.type != "cpu"), tensors[0].device)

    def _tensor(self, name: str, array: Any) -> Tensor:
        """Beside a tensor, an input may be a number, a list or a NumPy array."""
        if not isinstance(array, Tensor):
            return torch.from_numpy(host_array(array, name, None).copy()).to(self.device)
        return array

    def _widen_accumulator(self) -> None:
        """A built-in sum of 16-bit floats carries an `f32`, which it must from rank to rank too.

        As in a local call, the items, `init` and the `v` of `store` keep the narrow type, but an
        array with an `init` for each row does not.
        """
        item = self.keywords["type"]
        if self.built_in not in ("sum", "prod") or item.name not in NARROW_FLOATS:
            return
        self.keywords["type"] = Type("f32")
        name, (first, _) = next(iter(self.keywords["inputs"].items()))
        if "load" in self.keywords or first != item:
            load = self.keywords.get("load") or Translated(f"return {name};")
            self.keywords["load"] = rounded_load(load, item.name)
        init = self.keywords.get("init")
        if init is not None and math.prod(getattr(init, "shape", ())) == 1:
            init = self._tensor("init", init)
            self.keywords["init"] = transform(init, type=item).to(self.device, torch.float32)
        if "store" in self.keywords:
            self.keywords["store"] = rounded_store(self.keywords["store"], item.name)

    def _find_shape(self) -> None:
        keywords, inputs = self.keywords, self.keywords["inputs"]
        if "values" in keywords:
            values = keywords["values"]
            if isinstance(values, tuple) and any(isinstance(x, Tensor) for x in values):
                made = [self._tensor("values", x) for x in values]
                values = type(values)(*made) if hasattr(values, "_fields") else tuple(made)
            else:
                values = self._tensor("values", values)
            keywords["values"] = values
        # Each array that has an item for each index, with the type of that if it is stated.
        arrays = [*inputs.values()]
        arrays += [(keywords.get("value_type"), x) for x in leaves(keywords.get("values", ()))]
        if isinstance(keywords.get("weights"), Tensor):
            arrays.append((None, keywords["weights"]))
        shapes = [
            tuple(x.shape if item is None or is_scalar(Type(item)) else x.shape[:-1])
            for item, x in arrays
        ]
        flat = [is_read_flat(shape, shapes) for shape in shapes]
        shape = broadcast_shape(
            each for each, is_flat in zip(shapes, flat, strict=True) if not is_flat
        )
        self.axes = _axes_of(keywords["axis"], len(shape)) if "axis" in keywords else None
        self.shape: tuple[int, ...] = shape or (1,)
        for name, own, is_flat in zip(inputs, shapes, flat, strict=False):
            item, array = inputs[name]
            if not shape or (is_flat and own[0] == math.prod(shape)):
                inputs[name] = item, array.reshape(*self.shape, *array.shape[len(own) :])

        folded = range(len(self.shape)) if self.axes is None else self.axes
        # The axis along which the shards join.
        self.axis = folded[0]
        self.length = math.prod(self.shape[k] for k in folded)
        # The shape of one result for each segment. Without `axis`, all is flat.
        self.kept = (
            (1,)
            if self.axes is None
            else tuple(1 if k in folded else size for k, size in enumerate(self.shape))
        )

    def _terms(self) -> Keywords:
        """All that must be the same on every rank, under the names that an error gives it."""
        keywords = self.keywords
        terms = {"the device": self.device.type, "'axis'": self.axes}
        if self.axes is not None:
            sizes = ("any" if k == self.axis else size for k, size in enumerate(self.shape))
            terms["the shape"] = f"({', '.join(map(str, sizes))})"
        fields = {"type": self.request.get("type"), **self.request}
        del fields["primitive"]
        # It follows from the shape of the shard.
        fields.pop("segment_form", None)
        fields |= {name: replaced(keywords.get(name), _summary, name) for name in _COMMON}
        fields["values"] = [str(x.dtype) for x in leaves(keywords.get("values", ()))]
        terms |= {f"'{name}'": value for name, value in fields.items()}
        # What only `load` reads may differ, as the items do.
        for field in ("op", "compare"):
            names = names_in(keywords.get(field, ""), self.request)
            read = {k: v for k, v in dict(keywords.get("params", ())).items() if k in names}
            terms[f"the values that '{field}' reads"] = replaced(read, _summary)
        terms["whether a tensor requires a gradient"] = self.is_differentiated
        return terms

    def _give_joined_indices(self) -> None:
        inner = math.prod(self.kept[self.axis :])
        numbers = {"n": self.joined_length * math.prod(self.kept), "first": self.first}
        sizes = {"n": f"{PREFIX}n"}
        indices = {"i": f"(i + {PREFIX}first)"}
        if self.axes is not None:
            # Before item `i` of the joined array come the other ranks' parts of all earlier rows.
            numbers |= {"inner": inner, "row": self.length * inner}
            numbers["others"] = (self.joined_length - self.length) * inner
            skipped = f" + i / {PREFIX}row * {PREFIX}others" if self.axis else ""
            indices["i"] = f"(i + {PREFIX}first * {PREFIX}inner{skipped})"
            indices["pj_position"] = f"(pj_position + {PREFIX}first)"

        used: set[str] = set()
        for field in self.keywords.keys() & {"load", "op", "compare", "store"}:
            if field == "op" and self.built_in:
                continue
            text = given = self.keywords[field]
            sees_shard = field == "load" or (field == "store" and self.primitive == "scan")
            if field == "store" and isinstance(text, Translated):
                continue
            if field == "store" and sees_shard:
                text = with_own_subscripts(text, self.keywords["outputs"])
            names = names_in(text, self.request)
            values = {
                k: v for k, v in (sizes | indices if sees_shard else sizes).items() if k in names
            }
            if values:
                text = with_values(field, text, values)
                is_placed = f"{PREFIX}place" in text
                given = f"const i64 {PREFIX}place = i; {text}" if is_placed else text
                used |= names_in(" ".join(values.values()), {})
            self.keywords[field] = given
        params = {f"{PREFIX}{k}": v for k, v in numbers.items() if f"{PREFIX}{k}" in used}
        if params:
            self.keywords["params"] = dict(self.keywords.get("params", ())) | params

    @property
    def is_empty(self) -> bool:
        """Whether the joined array is. The local call on any shard then gives the results."""
        return self.joined_length * math.prod(self.kept) == 0

    def tensors(self) -> list[Tensor]:
        return [x for x in leaves(self.keywords) if isinstance(x, Tensor)]

    def empty_parts(self, shape: Sequence[int]) -> list[Tensor]:
        """Tensors for so many items, with the dtypes that a local call would give them."""
        like = {item: x.dtype for item, x in reversed(self.keywords["inputs"].values())}
        arrays = []
        for item in self.parts.types.values():
            dtype = like.get(item) or element_of(item)
            last = () if is_scalar(item) else (item.size // dtype.itemsize,)
            arrays.append(torch.empty((*shape, *last), dtype=dtype, device=self.device))
        return arrays

    def with_keywords(self, keywords: Keywords) -> Shard:
        other = copy.copy(self)
        other.keywords = keywords
        return other

    def only(self, *names: str) -> Keywords:
        return {name: self.keywords[name] for name in names if name in self.keywords}

    def own(self) -> Keywords:
        """The keywords of a call on this rank's items."""
        return self.only(*SOURCE, *_ALGORITHM, "inputs", "load", "axis")

    def on(self, parts: Sequence[Tensor]) -> Keywords:
        """The keywords of a call on items that earlier calls have given."""
        return self.only(*SOURCE, *_ALGORITHM, "axis") | self.parts.loaded(parts)

    def results(self) -> Keywords:
        """The keywords with which a call writes the results as the user has asked."""
        return self.only("outputs", "store")
