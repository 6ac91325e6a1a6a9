"""Rewrites a call's code, so that on a shard it sees the `i` and `n` of the joined array.

A translated Python function has its names replaced, which keeps it in the form that gradients are
derived from. A user's C++ may declare such names itself or reach them through a macro, so it goes
unchanged into a block in which they are shadowed.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from .._errors import bad_request
from .._options import Translated

# Begins the names of all the params, inputs and variables that this package adds.
PREFIX = "ranks_"

_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'\\])*'""", re.DOTALL
)
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_BRACKETS = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_MACRO = re.compile(r"#\s*define\s+(\w+)((?:\\\n|[^\n])*)")
_ABSOLUTE_INCLUDE = re.compile(r'#\s*include\s*["<]/')


def _plain(text: str) -> str:
    return _COMMENT_OR_LITERAL.sub(" ", text).strip()


def _outside_brackets(text: str) -> str:
    """With an `@` for each pair of brackets and all within it."""
    while (shorter := _BRACKETS.sub("@", text)) != text:
        text = shorter
    return text


def _is_lambda(text: str) -> bool:
    plain = _plain(text)
    return plain.startswith("[") and plain.endswith("}")


def names_in(text: str, request: Mapping[str, Any]) -> set[str]:
    """The names that code uses, by itself or through the macros that the request's JSON shows."""
    names = set(_NAME.findall(_plain(text)))
    if isinstance(text, Translated):
        return names
    sources = [request.get("preamble", ""), *dict(request.get("headers", {})).values()]
    macros = [macro for source in sources for macro in _MACRO.findall(source)]
    if isinstance(defines := request.get("defines"), Mapping):
        macros += [(name.partition("(")[0], str(body)) for name, body in defines.items()]
    while (
        more := {used for name, body in macros if name in names for used in _NAME.findall(body)}
        - names
    ):
        names |= more
    # Nothing is known of the macros in a header on disk.
    reads_files = request.get("include_dirs") or any(map(_ABSOLUTE_INCLUDE.search, sources))
    if (reads_files or isinstance(defines, str | list)) and not _is_lambda(text):
        names |= {"i", "n", "pj_position"}
    return names


def _as_statements(field: str, text: str) -> str:
    """It tells statements from an expression as `is_statements` in `user_code/tokens.cpp` does."""
    if _is_lambda(text):
        raise bad_request(
            f"across ranks, this '{field}' cannot be a C++ lambda; write its body alone, or a "
            "Python function"
        )
    plain = _plain(text)
    is_statements = (
        field == "store"
        or re.match(r"(?s)(if|for|while|do|switch)\b|\{.*\breturn\b", plain)
        or re.search(r"\breturn\b|;\s*\S", _outside_brackets(plain))
    )
    return f"{text}\n;" if is_statements else f"return {text}\n;"


def with_values(field: str, text: str, values: Mapping[str, str]) -> str:
    """Code in which each of these names has the value of some C++, which may use the old one."""
    if not values:
        return text
    if isinstance(text, Translated):
        return Translated(_NAME.sub(lambda name: values.get(name[0], name[0]), text))
    new = [f"const i64 {PREFIX}new_{name} = {value};" for name, value in values.items()]
    shadows = [f"const i64 {name} = {PREFIX}new_{name};" for name in values]
    return f"{' '.join(new)} {{ {' '.join(shadows)} {{ {_as_statements(field, text)} }} }}"


def with_own_subscripts(store: str, outputs: Collection[str]) -> str:
    """A scan's `store`, in which `OUTPUT[i]` is `OUTPUT[ranks_place]`."""
    for name in outputs:
        store = re.sub(rf"(?<![\w.]){name}\s*\[\s*i\s*\]", f"{name}[{PREFIX}place]", store)
        if re.search(rf"(?<![\w.]){name}\b(?!\[{PREFIX}place\])", _plain(store)):
            raise bad_request(
                f"'{name}' has only this rank's results, so 'store' may use it only as {name}[i]"
            )
    return store


def rounded_load(load: str, scalar: str) -> str:
    """A `load` whose value is converted to that type."""
    if not isinstance(load, Translated):
        return f"return [&]() -> {scalar} {{ {_as_statements('load', load)} }}();"
    *lines, last = load.split("\n")
    value = last.removeprefix("return ").rstrip(";")
    return Translated("\n".join([*lines, f"return {scalar}({value});"]))


def rounded_store(store: str, scalar: str) -> str:
    """A `store` whose `v` is converted to that type."""
    body = _as_statements("store", store)
    return f"const {scalar} {PREFIX}v(v); {{ {scalar} v = {PREFIX}v; {{ {body} }} }}"
