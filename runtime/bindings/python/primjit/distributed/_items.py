"""How items are held between the local calls of a distributed one: as an array for each *part*.

A tuple has a part for each of its members, as in a function's results, so that gradients can be
derived for these calls too. Any other item is one part.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .._calls import Abstract, Call, Slot
from .._core import Type
from .._dtypes import NUMPY_NAMES
from .._options import Translated
from .._translate.values import leaves, tuple_members
from ._expressions import PREFIX

Keywords = dict[str, Any]


def is_scalar(item: Type) -> bool:
    """Any other item lies along the last axis of a tensor."""
    return item.name in NUMPY_NAMES


@lru_cache(maxsize=256)
def element_of(item: Type) -> torch.dtype:
    """The dtype of a tensor that a call makes for such items, unless an input has them too."""
    if not is_scalar(item):
        call = Call("transform", {"in_": Slot(0), "type": item, "load": "{}"}, ("in",))
        item = call.evaluate([Abstract(Type("bool"), (1,))]).results[0].array.type
    return getattr(torch, NUMPY_NAMES[item.name])


class Parts:
    def __init__(self, item: Type) -> None:
        self.item, self.is_tuple = item, bool(tuple_members(item))
        members = [*leaves(item, "")]
        self.types = {f"{PREFIX}part_{k}": member for k, (member, _) in enumerate(members)}
        # For each part, how many axes of its array one item takes.
        self.item_axes = [int(not is_scalar(member)) for member, _ in members]
        self._paths = dict(zip(self.types, (path for _, path in members), strict=True))

    def __len__(self) -> int:
        return len(self.types)

    def loaded(self, arrays: Sequence[Tensor]) -> Keywords:
        """The keywords with which a call reads items from these arrays."""
        if not self.is_tuple:
            return {"inputs": {"in": (self.item, arrays[0])}}
        pairs = zip(self.types.values(), arrays, strict=True)
        inputs = {f"{name}_in": pair for name, pair in zip(self.types, pairs, strict=True)}
        lines = [f"pj_result{path} = {name}_in;" for name, path in self._paths.items()]
        load = "\n".join([f"{self.item.name} pj_result{{}};", *lines, "return pj_result;"])
        return {"inputs": inputs, "load": Translated(load)}

    def stored(self) -> Keywords:
        """The keywords with which a call's first results are the parts, not rounded."""
        if not self.is_tuple:
            return {}
        return {"outputs": self.types, "store": Translated(self.assignments("i"))}

    def assignments(self, index: str) -> str:
        return "\n".join(f"{name}[{index}] = v{path};" for name, path in self._paths.items())

    def as_init(self, arrays: Sequence[Tensor]) -> Any:
        return tuple(arrays) if self.is_tuple else arrays[0]


parts_of = lru_cache(maxsize=256)(Parts)
